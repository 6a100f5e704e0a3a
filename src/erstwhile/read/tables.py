"""The one way in for tables: files, folders, patterns and frames."""

import glob
import os
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, groupby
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
from erstwhile.read.limits import check_column_count
from erstwhile.read.table import OnDisk, RowNumbers, Table, is_large
from erstwhile.read.text import decode_text

FORMATS = ("table", "gedcom", "book")


class ArrowStream(Protocol):
    """A pandas or Arrow table, or anything else that can hand itself over as Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


_OneSource: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | ArrowStream
TableSource: TypeAlias = _OneSource | Sequence[_OneSource]


def read_tables(
    source: TableSource,
    *,
    format: str | None = None,
    examples: Path | None = None,
    may_be_empty: bool = False,
    folder: Callable[[], Path] | None = None,
) -> list[Table]:
    """Read every table of `source`, in order, each under a name of its own.

    Text files and workbooks give String columns, with values as written and empty cells null.
    Parquet files and frames keep their types. Family trees and books give personas. `format`
    overrides what a text file seems to be, and `examples` adds templates for books. Given a
    `folder`, the rows that make the input large are put aside there.
    """
    if format not in (None, *FORMATS):
        raise ErstwhileError(f"There is no format {format!r}: choose {', '.join(FORMATS)}.")
    sources = list(expand_source(source))
    if not sources:
        raise ErstwhileError("No input was given: name at least one file or table.")
    names = file_names([each for each in sources if isinstance(each, Path)])
    tables: dict[str, Table] = {}
    for each in sources:
        for _, parts in groupby(_read(each, names, format, examples), lambda part: part.name):
            table = _joined(parts, sum(map(len, tables.values())), folder)
            if not len(table) and not (table.gedcom or may_be_empty):
                raise ErstwhileError(
                    f"{table.name} has no rows: give a table with a header and records."
                )
            name = unused_table_name(table.name, tables)
            tables[name] = replace(table, name=name)
    return list(tables.values())


def unused_table_name(name: str, taken: Container[str]) -> str:
    names = chain([name], (f"{name} {copy}" for copy in count(2)))
    return next(each for each in names if each not in taken)


def _joined(parts: Iterable[Table], rows: int, folder: Callable[[], Path] | None) -> Table:
    """One table of its parts, which come after so many `rows` of other tables."""
    held: list[Table] = []
    for part in parts:
        _check(part)
        held.append(part)
        rows += len(part)
        if folder and is_large(rows) and part.path and not (part.gedcom or part.book):
            held = [each.put_aside(folder()) for each in held]
    if len(held) == 1:
        return held[0]
    stored = [path for part in held if isinstance(part.rows, OnDisk) for path in part.rows.paths]
    return replace(
        held[0],
        rows=OnDisk(stored, held[0].name)
        if stored
        else pl.concat([part.frame for part in held], how="diagonal"),
        row_numbers=RowNumbers.chained([part.row_numbers for part in held if part.row_numbers]),
        warnings=tuple(warning for part in held for warning in part.warnings),
    )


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
    for path, times in Counter(path.resolve() for path in paths).items():
        if times > 1:
            raise ErstwhileError(f"{path} is given more than once: name each file once.")
    uses = Counter(path.name for path in paths)
    return {
        path: path.name if uses[path.name] == 1 else f"{path.absolute().parent.name}/{path.name}"
        for path in paths
    }


def _read(
    source: object, names: dict[Path, str], format: str | None, examples: Path | None
) -> Iterator[Table]:
    if not isinstance(source, Path):
        yield Table("table", None, to_polars(source))
        return
    for name, content in read_file(source, names[source], format):
        if isinstance(content, Document):
            yield replace(_read_document(content, name, examples), path=source)
        elif isinstance(content, OnDisk):
            yield Table(name, source, content)
        else:
            yield Table(
                name, source, content.frame, RowNumbers.of(content.row_numbers), content.warnings
            )


def _read_document(document: Document, name: str, examples: Path | None) -> Table:
    if document.format == "gedcom":
        from erstwhile.read.gedcom.people import read_gedcom

        return read_gedcom(document.data, name)
    from erstwhile.read.book import read_book

    return read_book(decode_text(document.data, name), name, examples)


def _check(table: Table) -> None:
    check_column_count(table.name, len(table.columns))
    if not isinstance(table.rows, OnDisk):
        table.check_cells(table.rows)
