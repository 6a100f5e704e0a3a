"""Columns of raw text as integers, for kernels."""

from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.kernels import Array
from erstwhile.records.coded import MISSING, Coded


class Spelling(NamedTuple):
    codes: Array
    """`codes[record, column]` numbers the value, or is negative. Columns share no numbers."""
    start: Array
    letters: Array
    """Value `v` has the code points `letters[start[v] : start[v + 1]]`."""
    numbers: Array
    """Each value as a number, or NaN."""


def spell(table: pl.DataFrame) -> tuple[Spelling, pl.Series]:
    """The table's spelling, and the text of each value."""
    codes, values = np.empty(table.shape, np.int32), pl.Series(dtype=pl.String)
    for c, column in enumerate(map(Coded.of, table)):
        codes[:, c] = np.where(column.index < 0, MISSING, column.index + len(values))
        values.append(column.values.drop_nulls())
    start = np.append(0, values.str.len_chars().to_numpy().cumsum(dtype=np.int64))
    letters = np.frombuffer(values.str.join("").item().encode("utf-32-le"), np.int32).copy()
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    return Spelling(codes, start, letters, np.where(np.isfinite(numbers), numbers, np.nan)), values
