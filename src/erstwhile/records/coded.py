"""A column held as its distinct values, so that each is parsed and cleaned once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from erstwhile.kernels import Array

MISSING = -1


@dataclass(frozen=True)
class Coded:
    """Row `i` holds `values[index[i]]`. The last of `values` is null."""

    index: Array
    values: pl.Series

    @classmethod
    def of(cls, column: pl.Series) -> "Coded":
        distinct = column.drop_nulls().unique()
        return cls(positions(column, distinct), distinct.extend_constant(None, 1))

    def map(self, change: Callable[[pl.Series], pl.Series]) -> "Coded":
        return self.holding(change(self.values))

    def holding(self, values: pl.Series) -> "Coded":
        return Coded(self.index, values)

    def numbers(self) -> Array:
        """Each row's value as a float, NaN where it has none."""
        numbers: Array = self.values.cast(pl.Float64).to_numpy()[self.index]
        return numbers

    def texts(self) -> pl.Series:
        return self.values.gather(self.index % len(self.values))


def positions(values: pl.Series, distinct: pl.Series) -> Array:
    """Where each of `values` stands in `distinct`."""
    lookup = distinct.to_frame("value").with_row_index("position")
    found = values.to_frame("value").join(lookup, on="value", how="left", maintain_order="left")
    return found["position"].cast(pl.Int32).fill_null(MISSING).to_numpy()


def sorted_values(columns: Sequence[Coded]) -> pl.Series:
    return pl.concat([column.values for column in columns]).drop_nulls().unique().sort()


def first_present(columns: Sequence[Coded], distinct: pl.Series) -> Array:
    """For each row, the position in `distinct` of the first value that any of `columns` has."""
    codes = positions(columns[0].values, distinct)[columns[0].index]
    for column in columns[1:]:
        if column.values.null_count() < len(column.values):
            codes = np.where(codes < 0, positions(column.values, distinct)[column.index], codes)
    return codes
