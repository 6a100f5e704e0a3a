"""Write a table in the format that its path's suffix names."""

import json
from collections.abc import Iterator
from contextvars import copy_context
from functools import partial
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from erstwhile.errors import ErstwhileError
from erstwhile.write.excel import write_workbook
from erstwhile.write.files import FilePath, Writer

Rows = pl.DataFrame | Iterator[pl.DataFrame]
"""A table, whole or in parts."""

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_SUFFIXES = (*_SEPARATORS, ".parquet", ".xlsx")
_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
_HARMLESS = r"^\s*(?:[+-](?:\d+(?:[.,]\d+)*\.?|[.,]\d+)(?:[eE][+-]?\d+)?|-*)\s*$"


def check_table_path(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise ErstwhileError(
            f"Cannot tell the format of {path}: end its name in one of {', '.join(_SUFFIXES)}."
        )


def is_gedcom_path(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".ged"


def table_writer(path: FilePath, rows: Rows, exact: bool) -> tuple[FilePath, Writer]:
    check_table_path(Path(path))
    return path, partial(write_table, rows, exact=exact)


def write_table(rows: Rows, path: Path, *, exact: bool = False) -> int:
    """Write `rows`, and return the number of cells neutralised.

    In CSV and TSV, unless `exact`, text that a spreadsheet would run as a formula gets an
    apostrophe in front. Parquet and Excel keep every value as it is.
    """
    check_table_path(path)
    suffix, parts = path.suffix.lower(), iter([rows]) if isinstance(rows, pl.DataFrame) else rows
    if suffix == ".parquet":
        _write_parquet(parts, path)
        return 0
    parts = (pl.DataFrame({column.name: _flat(column) for column in part}) for part in parts)
    if suffix == ".xlsx":
        write_workbook(pl.concat(parts), path)
        return 0
    total = 0
    with path.open("wb") as file:
        for i, part in enumerate(parts):
            part, neutralised = (part, 0) if exact else _neutralise_frame(part, not i)
            part.write_csv(
                file, separator=_SEPARATORS[suffix], include_bom=not i, include_header=not i
            )
            total += neutralised
    return total


def _write_parquet(parts: Iterator[pl.DataFrame], path: Path) -> None:
    parts = (
        pl.DataFrame({c.name: _flat(c) if c.dtype == pl.Object else c for c in part})
        for part in parts
    )
    first, context, faults = next(parts), copy_context(), list[Exception]()

    def source(*_: object) -> Iterator[pl.DataFrame]:
        """Runs on a thread of Polars, which would hide a fault within its own."""
        yield first
        try:
            while (part := context.run(next, parts, None)) is not None:
                yield part
        except Exception as fault:
            faults.append(fault)

    try:
        register_io_source(source, schema=first.schema).sink_parquet(path, compression_level=1)
    except pl.exceptions.ComputeError as error:  # How Polars reports a full disk here.
        raise OSError(str(error)) from error
    if faults:
        raise faults[0]


def _flat(column: pl.Series) -> pl.Series:
    """Text for the types that a cell cannot hold: JSON for lists and structs."""
    dtype = column.dtype
    if dtype.is_nested():
        return _as_text([None if v is None else _to_json(v) for v in column.to_list()])
    if dtype == pl.Object:
        return _as_text([None if value is None else str(value) for value in column])
    if dtype == pl.Binary:
        return column.bin.encode("hex")
    if dtype == pl.Duration:
        return column.dt.to_string("iso")
    return column.cast(pl.String) if dtype in (pl.Categorical, pl.Enum) else column


_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def _as_text(values: list[str | None]) -> pl.Series:
    return pl.Series(values, dtype=pl.String)


def _neutralise_frame(frame: pl.DataFrame, has_header: bool) -> tuple[pl.DataFrame, int]:
    names, total = _neutralise(pl.Series(frame.columns, dtype=pl.String))
    columns, total = {}, total * has_header
    at_risk = frame.select(pl.col(pl.String).str.contains(_FORMULA).any())
    for name, column in zip(names, frame, strict=True):
        while name != column.name and (name in frame.columns or name in columns):
            name = f"'{name}"
        columns[name], count = (
            _neutralise(column)
            if at_risk.get_column(column.name, default=pl.Series([False]))[0]
            else (column, 0)
        )
        total += count
    return pl.DataFrame(columns), total


def _neutralise(text: pl.Series) -> tuple[pl.Series, int]:
    text = text.rename("")  # Polars would take a header such as ^a$ for a pattern
    risky = text.str.contains(_FORMULA)
    if not risky.any():
        return text, 0
    risky = (risky & ~text.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + text).zip_with(risky, text), int(risky.sum())
