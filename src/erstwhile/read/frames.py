"""Take a table that is already in memory."""

import sys
from typing import Any

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.header import distinct_names


def to_polars(table: Any) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return table
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(table, pandas.DataFrame):
        return _from_pandas(table)
    if hasattr(table, "__arrow_c_stream__"):
        return pl.DataFrame(table)
    raise ErstwhileError(
        f"Cannot read a {type(table).__name__}: give a path, or a Polars, pandas or Arrow table."
    )


def _from_pandas(table: Any) -> pl.DataFrame:
    named_levels = [name for name in table.index.names if name and name not in table.columns]
    if named_levels:
        table = table.reset_index(named_levels)
    names = distinct_names(map(str, table.columns))
    return pl.DataFrame({name: _column(table.iloc[:, at]) for at, name in enumerate(names)})


def _column(values: Any) -> pl.Series:
    if values.dtype.name.startswith(("period", "interval")):
        values = values.astype("string")
    try:
        return pl.Series(pl.from_pandas(values))
    except (ImportError, TypeError, ValueError, OverflowError):  # Mixed types, or no pyarrow.
        cells = zip(values, values.isna(), strict=True)
        return pl.Series([None if absent else str(cell) for cell, absent in cells], dtype=pl.String)
