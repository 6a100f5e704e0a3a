"""Tell what a file holds from its first bytes, unpack it, and hand it to its reader."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path, PurePath

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.delimited import read_delimited
from erstwhile.read.excel import read_workbook
from erstwhile.read.header import Records
from erstwhile.read.limits import check_expansion

TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xls", ".ods", ".parquet"}
ARCHIVE_SUFFIXES = {".gz", ".zip"}

_PARQUET, _GZIP, _ZIP, _OLD_EXCEL = b"PAR1\x15", b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SIGNATURE_BYTES = 16
_NOT_TABLES = {
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"<stata_dta>": "a Stata file",
    b"SQLite format": "a database",
    b"<?xml": "XML",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b'{"': "JSON",
    b"[{": "JSON",
}


def is_table_name(path: PurePath, suffixes: set[str]) -> bool:
    """False also for hidden files and the lock files that spreadsheets leave."""
    return path.suffix.lower() in suffixes and not path.name.startswith((".", "~$"))


def read_file(path: Path, name: str) -> dict[str, Records]:
    """The tables in a file, by name. A workbook or a zip may hold several."""
    try:
        with path.open("rb") as file:
            if file.peek().startswith(_PARQUET) and file.seekable():
                return {name: _read_parquet(path, name)}
            if file.peek().startswith(_GZIP):
                return _read_unpacked(_gunzip(file, name), name)
            if file.peek().startswith(_ZIP):
                return _read_zip(file, name)
            return _read_unpacked(io.BytesIO(file.read()), name)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ErstwhileError(f"{name} is damaged or cut short: fetch it again.") from error
    except OSError as error:
        raise ErstwhileError(f"Cannot read {path}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise ErstwhileError(f"{name} does not fit in memory: split it.") from error


def _read_unpacked(content: io.BytesIO, name: str) -> dict[str, Records]:
    start = content.getvalue()[:_SIGNATURE_BYTES]
    if not start:
        raise ErstwhileError(f"{name} is empty: give a table with a header and records.")
    for signature, kind in _NOT_TABLES.items():
        if start.startswith(signature):
            raise ErstwhileError(f"{name} is {kind}: save the table as CSV, Excel or Parquet.")
    if start.startswith(_PARQUET):
        return {name: _read_parquet(content.getvalue(), name)}
    if start.startswith(_ZIP):
        _check_archive(zipfile.ZipFile(content), name)
    if start.startswith((_ZIP, _OLD_EXCEL)):
        return read_workbook(content.getvalue(), name)
    return {name: read_delimited(content, name)}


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


def _read_zip(file: io.BufferedReader, name: str) -> dict[str, Records]:
    archive = zipfile.ZipFile(file)
    _check_archive(archive, name)
    contents = sorted(archive.namelist())
    if "xl/workbook.xml" in contents or "content.xml" in contents:
        file.seek(0)
        return read_workbook(file.read(), name)
    members = [member for member in contents if is_table_name(PurePath(member), TABLE_SUFFIXES)]
    if not members:
        raise ErstwhileError(f"{name} holds no table: give a CSV, Excel or Parquet file.")
    tables: dict[str, Records] = {}
    for member in members:
        label = name if len(members) == 1 else f"{name}/{member}"
        try:
            tables |= _read_unpacked(io.BytesIO(archive.read(member)), label)
        except (RuntimeError, NotImplementedError) as error:
            raise ErstwhileError(
                f"{name} has a password or an unusual compression: unpack it first."
            ) from error
    return tables


def _check_archive(archive: zipfile.ZipFile, name: str) -> None:
    members = archive.infolist()
    packed = sum(member.compress_size for member in members)
    check_expansion(name, packed, sum(member.file_size for member in members))
