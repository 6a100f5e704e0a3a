"""All that a method is given: distinct records, with their sources, groups, keys and relatives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from erstwhile.dataset.groups import find_groups
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.linkage.components import successive
from erstwhile.linkage.constraints import NO_ROWS, Constraints, constrain
from erstwhile.linkage.flags import RedFlags
from erstwhile.records.coded import MISSING, number, ranks
from erstwhile.records.encode import Records
from erstwhile.records.fields import Kind
from erstwhile.records.layout import REMOVED


@dataclass(frozen=True)
class Dataset:
    """A record stands for one input row, or for its copies too. Arrays are over records."""

    records: Records
    of_row: Array
    """The record of each input row."""
    date_of_row: Array
    """Each input row's place in `times`."""
    times: Array
    """The distinct dates, in years and in order. The last is NaN if some rows have none."""
    flags: RedFlags | None = None
    """For personas."""
    ties: Mapping[str, Array] = field(default_factory=dict)
    """Rows of (record, its relative), for each kind of relative."""

    @classmethod
    def of(cls, records: Records, flags: RedFlags | None = None) -> "Dataset":
        """With one record for each row."""
        of_row = records.of_row()
        kinship = flags.personas.kinship.ties() if flags else {}
        ties = {kind: of_row[rows] for kind, rows in kinship.items()}
        date, times = ranks(records.time)[of_row], np.unique(records.time)
        return cls(records, of_row, date, times, flags, ties)

    def __len__(self) -> int:
        return len(self.records)

    @property
    def has_copies(self) -> bool:
        return len(self.of_row) > len(self)

    @cached_property
    def rows(self) -> Array:
        """How many input rows each record stands for."""
        if not self.has_copies:
            return np.ones(len(self), np.int32)
        return np.bincount(self.of_row, minlength=len(self)).astype(np.int32)

    @cached_property
    def first_date(self) -> Array:
        return self.date_of_row[self.records.rows]

    @cached_property
    def last_date(self) -> Array:
        if not self.has_copies:
            return self.first_date
        last = self.first_date.copy()
        np.maximum.at(last, self.of_row, self.date_of_row)
        return last

    @cached_property
    def group(self) -> Array | None:
        """Each record's household or entry, or -1."""
        return find_groups(self.records)

    def constraints(self, same: Array, different: Array, one_per_source: bool) -> Constraints:
        """All that is known of its records, with rows of two that are decided on."""
        records, exclusive = self.records, NO_ROWS
        if one_per_source:  # or, if there is only one source, one per date
            is_by_source = len(records.source_names) > 1
            spans = [records.source] * 2 if is_by_source else [self.first_date, self.last_date]
            exclusive = np.stack(spans, axis=1)
        same = np.concatenate([same, self._keyed()])
        constraints = constrain(len(self), same, different, exclusive, self.flags)
        if np.equal(*constraints.together[different].T).any():
            raise ErstwhileError(
                "Two records are marked different, but a key makes them one person: "
                "remove the decision, or give the key's column the role identifier."
            )
        return constraints

    def _keyed(self) -> Array:
        """Rows of two records to which one source gives the same key."""
        if (f := self.records.find(Kind.KEY)) == MISSING:
            return NO_ROWS
        names = [name.removesuffix(REMOVED) for name in self.records.source_names]
        source, codes = (
            np.unique(names, return_inverse=True)[1][self.records.source],
            self.records.codes[f],
        )
        key = number(source.astype(np.int64) << 32 | codes, codes >= 0)[0]
        pairs = np.stack(successive(key), axis=1)
        return pairs[key[pairs[:, 0]] >= 0]
