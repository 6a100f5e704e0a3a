"""Tell what a file holds from its first bytes, unpack it, and hand it to its reader."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path, PurePath
from typing import IO, NamedTuple

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.delimited import has_header_of_columns, read_delimited
from erstwhile.read.excel import read_workbook
from erstwhile.read.header import Records
from erstwhile.read.limits import check_expansion
from erstwhile.read.stata import read_stata
from erstwhile.read.table import OnDisk, damaged, is_large

INPUT_SUFFIXES = {
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    ".xlsx",
    ".xls",
    ".ods",
    ".parquet",
    ".dta",
    ".ged",
}
ARCHIVE_SUFFIXES = {".gz", ".zip", ".gdz"}
CHUNK_BYTES = 32 * 2**20

_PARQUET, _GZIP, _ZIP, _OLD_EXCEL = b"PAR1\x15", b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SIGNATURE_BYTES = 256
_STATA = re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01")  # From release 117, and before.
_GEDCOM = re.compile(rb"[\s\xef\xbb\xbf\xfe\xff]*0 +HEAD\s")
_NOT_TABLES = {
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"SQLite format": "a database",
    b"<?xml": "XML",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b'{"': "JSON",
    b"[{": "JSON",
}


class Document(NamedTuple):
    """A family tree or a book, for its own reader."""

    format: str
    data: bytes


Contents = Iterator[tuple[str, Records | Document | OnDisk]]
"""Tables by name. A long one comes in several parts of the same name."""


def is_table_name(path: PurePath, suffixes: set[str]) -> bool:
    """False also for hidden files and the lock files that spreadsheets leave."""
    return path.suffix.lower() in suffixes and not path.name.startswith((".", "~$"))


def read_file(path: Path, name: str, format: str | None) -> Contents:
    """A workbook or a zip may hold several tables."""
    try:
        with path.open("rb") as file:
            if file.peek().startswith(_PARQUET) and file.seekable():
                stored = OnDisk([path], name)
                yield name, stored if is_large(stored.height) else _read_parquet(path, name)
            elif file.peek().startswith(_GZIP):
                yield from _read_unpacked(_gunzip(file, name), name, path.stem, format)
            elif file.peek().startswith(_ZIP):
                yield from _read_zip(file, name, format)
            else:
                yield from _read_unpacked(_chunks(file), name, path.name, format)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise damaged(name) from error
    except OSError as error:
        raise ErstwhileError(f"Cannot read {path}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise ErstwhileError(f"{name} does not fit in memory: split it.") from error


def _chunks(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK_BYTES), b"")


def _read_unpacked(
    chunks: Iterator[bytes], name: str, file_name: str, format: str | None
) -> Contents:
    start = next(chunks, b"")
    if not start:
        raise ErstwhileError(f"{name} is empty: give a file with records in it.")
    for signature, kind in _NOT_TABLES.items():
        if start.startswith(signature):
            raise ErstwhileError(f"{name} is {kind}: give CSV, Excel, Parquet, GEDCOM or text.")
    chunks = chain([start], chunks)
    if start.startswith(_PARQUET):
        yield name, _read_parquet(b"".join(chunks), name)
    elif _STATA.match(start):
        yield name, read_stata(io.BytesIO(b"".join(chunks)), name)
    elif start.startswith((_ZIP, _OLD_EXCEL)):
        workbook = b"".join(chunks)
        if start.startswith(_ZIP):
            _check_archive(zipfile.ZipFile(io.BytesIO(workbook)), name)
        yield from read_workbook(workbook, name).items()
    elif (format := format or _format(start, PurePath(file_name).suffix.lower())) == "table":
        yield from ((name, records) for records in read_delimited(chunks, name))
    else:
        yield name, Document(format, b"".join(chunks))


def _format(data: bytes, suffix: str) -> str:
    if suffix == ".ged" or _GEDCOM.match(data[:_SIGNATURE_BYTES].replace(b"\0", b"")):
        return "gedcom"
    is_book = suffix == ".txt" and not has_header_of_columns(data)
    return "book" if is_book else "table"


def _read_parquet(source: Path | bytes, name: str) -> Records:
    try:
        frame = pl.read_parquet(source, glob=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise damaged(name) from error
    return Records(frame, pl.int_range(1, frame.height + 1, eager=True))


def _gunzip(file: io.BufferedReader, name: str) -> Iterator[bytes]:
    with gzip.open(file) as stream:
        for chunk in _chunks(stream):
            check_expansion(name, file.tell(), stream.tell())
            yield chunk


def _read_zip(file: io.BufferedReader, name: str, format: str | None) -> Contents:
    archive = zipfile.ZipFile(file)
    _check_archive(archive, name)
    contents = sorted(archive.namelist())
    if "xl/workbook.xml" in contents or "content.xml" in contents:
        file.seek(0)
        yield from read_workbook(file.read(), name).items()
        return
    members = [member for member in contents if is_table_name(PurePath(member), INPUT_SUFFIXES)]
    if "gedcom.ged" in members:  # A GEDZIP, whose other files are the tree's media.
        members = ["gedcom.ged"]
    if not members:
        raise ErstwhileError(f"{name} holds no table: give a CSV, Excel, Parquet or GEDCOM file.")
    for member in members:
        label = name if len(members) == 1 else f"{name}/{member}"
        try:
            with archive.open(member) as stream:
                yield from _read_unpacked(_chunks(stream), label, member, format)
        except (RuntimeError, NotImplementedError) as error:
            raise ErstwhileError(
                f"{name} has a password or an unusual compression: unpack it first."
            ) from error


def _check_archive(archive: zipfile.ZipFile, name: str) -> None:
    members = archive.infolist()
    packed = sum(member.compress_size for member in members)
    check_expansion(name, packed, sum(member.file_size for member in members))
