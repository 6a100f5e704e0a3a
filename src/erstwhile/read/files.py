"""Tell what a file holds from its first bytes, unpack it, and hand it to its reader."""

import gzip
import io
import re
import shutil
import zipfile
import zlib
from pathlib import Path, PurePath
from typing import NamedTuple

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.delimited import has_header_of_columns, read_delimited
from erstwhile.read.excel import read_workbook
from erstwhile.read.header import Records
from erstwhile.read.limits import check_expansion
from erstwhile.read.stata import read_stata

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


Contents = dict[str, Records | Document]


def is_table_name(path: PurePath, suffixes: set[str]) -> bool:
    """False also for hidden files and the lock files that spreadsheets leave."""
    return path.suffix.lower() in suffixes and not path.name.startswith((".", "~$"))


def read_file(path: Path, name: str, format: str | None) -> Contents:
    """The tables in a file, by name. A workbook or a zip may hold several."""
    try:
        with path.open("rb") as file:
            if file.peek().startswith(_PARQUET) and file.seekable():
                return {name: _read_parquet(path, name)}
            if file.peek().startswith(_GZIP):
                return _read_unpacked(_gunzip(file, name), name, path.stem, format)
            if file.peek().startswith(_ZIP):
                return _read_zip(file, name, format)
            return _read_unpacked(io.BytesIO(file.read()), name, path.name, format)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ErstwhileError(f"{name} is damaged or cut short: fetch it again.") from error
    except OSError as error:
        raise ErstwhileError(f"Cannot read {path}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise ErstwhileError(f"{name} does not fit in memory: split it.") from error


def _read_unpacked(content: io.BytesIO, name: str, file_name: str, format: str | None) -> Contents:
    content.seek(0)
    start = content.getvalue()[:_SIGNATURE_BYTES]
    if not start:
        raise ErstwhileError(f"{name} is empty: give a file with records in it.")
    for signature, kind in _NOT_TABLES.items():
        if start.startswith(signature):
            raise ErstwhileError(f"{name} is {kind}: give CSV, Excel, Parquet, GEDCOM or text.")
    if start.startswith(_PARQUET):
        return {name: _read_parquet(content.getvalue(), name)}
    if _STATA.match(start):
        return {name: read_stata(content, name)}
    if start.startswith(_ZIP):
        _check_archive(zipfile.ZipFile(content), name)
    if start.startswith((_ZIP, _OLD_EXCEL)):
        return {**read_workbook(content.getvalue(), name)}
    format = format or _format(content.getvalue(), PurePath(file_name).suffix.lower())
    if format == "table":
        return {name: read_delimited(content, name)}
    return {name: Document(format, content.getvalue())}


def _format(data: bytes, suffix: str) -> str:
    if suffix == ".ged" or _GEDCOM.match(data[:_SIGNATURE_BYTES].replace(b"\0", b"")):
        return "gedcom"
    is_book = suffix == ".txt" and not has_header_of_columns(data)
    return "book" if is_book else "table"


def _read_parquet(source: Path | bytes, name: str) -> Records:
    try:
        frame = pl.read_parquet(source, glob=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ErstwhileError(f"{name} is damaged or cut short: fetch it again.") from error
    return Records(frame, pl.int_range(1, frame.height + 1, eager=True))


def _gunzip(file: io.BufferedReader, name: str) -> io.BytesIO:
    unpacked = io.BytesIO()
    with gzip.open(file) as stream:
        while chunk := stream.read(2**24):
            unpacked.write(chunk)
            check_expansion(name, file.tell(), unpacked.tell())
    return unpacked


def _read_zip(file: io.BufferedReader, name: str, format: str | None) -> Contents:
    archive = zipfile.ZipFile(file)
    _check_archive(archive, name)
    contents = sorted(archive.namelist())
    if "xl/workbook.xml" in contents or "content.xml" in contents:
        file.seek(0)
        return {**read_workbook(file.read(), name)}
    members = [member for member in contents if is_table_name(PurePath(member), INPUT_SUFFIXES)]
    if "gedcom.ged" in members:  # A GEDZIP, whose other files are the tree's media.
        members = ["gedcom.ged"]
    if not members:
        raise ErstwhileError(f"{name} holds no table: give a CSV, Excel, Parquet or GEDCOM file.")
    tables: Contents = {}
    for member in members:
        label = name if len(members) == 1 else f"{name}/{member}"
        try:
            with archive.open(member) as stream:
                shutil.copyfileobj(stream, content := io.BytesIO())
            tables |= _read_unpacked(content, label, member, format)
        except (RuntimeError, NotImplementedError) as error:
            raise ErstwhileError(
                f"{name} has a password or an unusual compression: unpack it first."
            ) from error
    return tables


def _check_archive(archive: zipfile.ZipFile, name: str) -> None:
    members = archive.infolist()
    packed = sum(member.compress_size for member in members)
    check_expansion(name, packed, sum(member.file_size for member in members))
