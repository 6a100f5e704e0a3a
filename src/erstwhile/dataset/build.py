"""From rows to a dataset, in which copies of a row are one record."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from erstwhile.dataset import Dataset
from erstwhile.dataset.copies import RowHashes, first_copies
from erstwhile.kernels import Array, taken
from erstwhile.records.coded import Coded, ranks
from erstwhile.records.encode import Records


@dataclass(frozen=True)
class Distinct:
    """Which rows stand for the others. Arrays are over all rows."""

    first: Array
    date: Array
    times: Array

    @classmethod
    def among(
        cls, rows: RowHashes, time: Coded, pinned: Array, once_a_date: bool = False
    ) -> "Distinct":
        """`time` holds each row's date in years."""
        years = time.values.cast(float).to_numpy()
        is_used = np.bincount(time.index % len(years), minlength=len(years)) > 0
        place = np.zeros(len(years), np.int32)
        place[is_used] = ranks(years[is_used])
        date, times = taken(place, time.index % len(years)), np.unique(years[is_used])
        return cls(first_copies(rows, date, times, pinned, once_a_date), date, times)

    @cached_property
    def is_kept(self) -> Array | None:
        """None if all are."""
        is_kept = self.first == np.arange(len(self.first), dtype=np.int32)
        return None if is_kept.all() else is_kept

    def dataset(self, records: Records) -> Dataset:
        """Given the records that were made of the kept rows alone."""
        if (is_kept := self.is_kept) is None:
            return Dataset(records, records.of_row(), self.date, self.times)
        records = replace(records, rows=np.flatnonzero(is_kept).astype(np.int32)[records.rows])
        of_kept = np.empty(len(self.first), np.int32)
        of_kept[records.rows] = np.arange(len(records), dtype=np.int32)
        return Dataset(records, taken(of_kept, self.first), self.date, self.times)
