"""The one way in for tables: files, folders, patterns and frames."""

import glob
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.files import (
    ARCHIVE_SUFFIXES,
    INPUT_SUFFIXES,
    Document,
    is_table_name,
    read_file,
)
from erstwhile.read.frames import to_polars
from erstwhile.read.limits import MAX_CELL_BYTES, check_column_count, find_overlong_cell
from erstwhile.read.text import decode_text

FORMATS = ("table", "gedcom", "book")


class ArrowStream(Protocol):
    """A pandas or Arrow table, or anything else that can hand itself over as Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


_OneSource: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | ArrowStream
TableSource: TypeAlias = _OneSource | Sequence[_OneSource]


@dataclass(frozen=True)
class Table:
    """The rows of one file, sheet or frame. A family tree keeps its text, in UTF-8, as `gedcom`."""

    name: str
    path: Path | None
    frame: pl.DataFrame
    row_numbers: pl.Series | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()
    gedcom: bytes | None = field(default=None, repr=False)

    def row_name(self, index: int) -> str:
        """Where the frame's row `index` is, numbered as a spreadsheet would show it."""
        number = index + 1 if self.row_numbers is None else self.row_numbers[int(index)]
        return f"{self.name}, {'line' if self.gedcom else 'row'} {number}"


def read_tables(
    source: TableSource,
    *,
    format: str | None = None,
    examples: Path | None = None,
    may_be_empty: bool = False,
) -> list[Table]:
    """Read every table of `source`, in order, each under a name of its own.

    Text files and workbooks give String columns, with values as written and empty cells null.
    Parquet files and frames keep their types. Family trees and books give personas. `format`
    overrides what a text file seems to be, and `examples` adds templates for books.
    """
    if format not in (None, *FORMATS):
        raise ErstwhileError(f"There is no format {format!r}: choose {', '.join(FORMATS)}.")
    sources = list(expand_source(source))
    if not sources:
        raise ErstwhileError("No input was given: name at least one file or table.")
    names = file_names([each for each in sources if isinstance(each, Path)])
    tables: dict[str, Table] = {}
    for each in sources:
        for table in _read(each, names, format, examples):
            _check(table, may_be_empty)
            name, copy = table.name, 1
            while name in tables:
                copy += 1
                name = f"{table.name} {copy}"
            tables[name] = replace(table, name=name)
    return list(tables.values())


def expand_source(source: object) -> Iterator[object]:
    if isinstance(source, str | os.PathLike):
        yield from _find_files(Path(os.path.expanduser(source)))  # noqa: PTH111
    elif isinstance(source, Sequence) and not isinstance(source, bytes):
        for each in source:
            yield from expand_source(each)
    else:
        yield source


def _find_files(path: Path) -> list[Path]:
    suffixes = INPUT_SUFFIXES | ARCHIVE_SUFFIXES
    try:
        if path.is_dir():
            found = [file for file in path.iterdir() if is_table_name(file, suffixes)]
            complaint = f"The folder {path} holds no CSV, Excel, Parquet or GEDCOM file."
        elif path.exists():
            return [path]
        else:
            found = [Path(file) for file in glob.glob(str(path), recursive=True)]  # noqa: PTH207
            complaint = f"No such file: {path}. Check the name and the folder."
        files = sorted(file for file in found if file.is_file() and not file.name.startswith("~$"))
    except OSError as error:
        raise ErstwhileError(f"Cannot read {path}: {error.strerror}.") from error
    if not files:
        raise ErstwhileError(complaint)
    return files


def file_names(paths: list[Path]) -> dict[Path, str]:
    """Each file's name, with its folder where two files share a name."""
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise ErstwhileError(f"{path} is given more than once: name each file once.")
    uses = Counter(path.name for path in paths)
    return {
        path: path.name if uses[path.name] == 1 else f"{path.absolute().parent.name}/{path.name}"
        for path in paths
    }


def _read(
    source: object, names: dict[Path, str], format: str | None, examples: Path | None
) -> list[Table]:
    if not isinstance(source, Path):
        return [Table("table", None, to_polars(source))]
    return [
        replace(_read_document(content, name, examples), path=source)
        if isinstance(content, Document)
        else Table(name, source, *content)
        for name, content in read_file(source, names[source], format).items()
    ]


def _read_document(document: Document, name: str, examples: Path | None) -> Table:
    if document.format == "gedcom":
        from erstwhile.read.gedcom.people import read_gedcom

        return read_gedcom(document.data, name)
    from erstwhile.read.book import read_book

    return read_book(decode_text(document.data, name), name, examples)


def _check(table: Table, may_be_empty: bool) -> None:
    if table.frame.is_empty() and not (table.gedcom or may_be_empty):
        raise ErstwhileError(f"{table.name} has no rows: give a table with a header and records.")
    check_column_count(table.name, table.frame.width)
    if overlong := find_overlong_cell(table.frame):
        index, column = overlong
        raise ErstwhileError(
            f"{table.row_name(index)}: the cell in {column!r} is over the limit of "
            f"{MAX_CELL_BYTES:,} bytes; shorten it or remove the column."
        )
