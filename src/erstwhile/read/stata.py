"""Read Stata files."""

import io

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.header import Records


def read_stata(content: io.BytesIO, name: str) -> Records:
    import pyreadstat

    damage = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, pl.exceptions.PolarsError)
    try:
        frame, meta = pyreadstat.read_dta(content, output_format="polars")
    except (*damage, ValueError, OverflowError) as error:
        raise ErstwhileError(f"{name} is damaged or cut short: fetch it again.") from error
    labels = meta.variable_value_labels
    frame = pl.DataFrame([_as_meant(column, labels.get(column.name, {})) for column in frame])
    return Records(frame, pl.int_range(1, frame.height + 1, eager=True))


def _as_meant(column: pl.Series, labels: dict[float | int, str]) -> pl.Series:
    """Stata has no null text, and stores whole numbers as floats and categories as codes."""
    if column.dtype == pl.String:
        return column.replace("", None)
    if column.dtype.is_float() and (column.cast(pl.Int64, strict=False).eq_missing(column)).all():
        column = column.cast(pl.Int64)
    if labels and column.dtype.is_integer():
        words = {code: labels.get(code, "") for code in column.drop_nulls().unique()}
        if all(word and not word[0].isdigit() for word in words.values()):
            return column.replace_strict(words, default=None, return_dtype=pl.String)
    return column
