"""Must-link and cannot-link: the one way in which rules and decisions reach a resolver."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from erstwhile.kernels import Array, inline, stable_order
from erstwhile.linkage.components import components
from erstwhile.linkage.pairs import Pairs, distinct_pairs, touched
from erstwhile.records.coded import ranks
from erstwhile.records.encode import Records

Rule = Callable[[Pairs], Array]
"""Marks the pairs that cannot be one person, where there are too many to list."""


class Constraints(NamedTuple):
    """Arrays over records."""

    together: Array
    """The first record of each one's known person. Such a person may grow, but never splits."""
    exclusive: Array
    """Records with the same number here, unless it is negative, are different people."""
    apart_start: Array
    apart: Array
    """`apart[apart_start[r] : apart_start[r + 1]]` are never the same person as `r`."""

    def keeping_apart(self, pairs: Pairs) -> "Constraints":
        left, right = (
            np.concatenate([self._owners(), *pairs]),
            np.concatenate([self.apart, *pairs[::-1]]),
        )
        start, apart, _ = adjacency(len(self.together), left, right, both_ways=False)
        return self._replace(apart_start=start, apart=apart)

    def forbid(self, pairs: Pairs) -> Array:
        """Marks the pairs that are kept apart."""
        a, b = pairs
        is_listed = np.isin(a.astype(np.int64) << 32 | b, self._owners() << 32 | self.apart)
        return is_listed | ((self.exclusive[a] == self.exclusive[b]) & (self.exclusive[a] >= 0))

    def verdicts(self, pairs: Pairs) -> Array:
        """1 for the pairs that are one person by decision, -1 for two people, and otherwise 0."""
        a, b = (self.together[ends] for ends in pairs)
        apart = Pairs(self.together[self._owners()], self.together[self.apart])
        return (a == b).astype(np.int8) - np.isin(Pairs(a, b).packed(), apart.packed())

    def decided(self) -> Pairs:
        """Enough pairs to show every decision."""
        joined = np.flatnonzero(self.together != np.arange(len(self.together)))
        a, b = np.append(self.together[joined], self._owners()), np.append(joined, self.apart)
        return distinct_pairs(np.minimum(a, b), np.maximum(a, b))

    def among(self, rows: Array) -> "Constraints":
        """For those records alone, numbered in that order. One person's must keep their own."""
        place = np.full(len(self.together), -1, np.int32)
        place[rows] = np.arange(len(rows), dtype=np.int32)
        decided = self.decided()
        decided = decided.where(np.minimum(*decided.among(place)) >= 0)
        is_same = self.together[decided.earlier] == self.together[decided.later]
        ends = np.stack(decided.among(place), axis=1)
        return constrain(len(rows), ends[is_same], ends[~is_same], self.exclusive[rows])

    def _owners(self) -> Array:
        return np.searchsorted(self.apart_start, np.arange(len(self.apart)), side="right") - 1

    def is_free(self) -> Array:
        """Marks the records that nothing constrains."""
        return ~touched(len(self.together), self.decided()) & (self.exclusive < 0)


def constrain(
    count: int,
    same: Array | None = None,
    different: Array | None = None,
    exclusive: Array | None = None,
) -> Constraints:
    """From rows of two records each that are the `same` person, or `different` people."""
    none = np.zeros((0, 2), np.int32)
    same, different = (none if pairs is None else pairs for pairs in (same, different))
    start, apart, _ = adjacency(count, different[:, 0], different[:, 1])
    exclusive = np.full(count, -1, np.int32) if exclusive is None else exclusive
    return Constraints(
        components(count, same[:, 0], same[:, 1]),
        exclusive.astype(np.int32, copy=False),
        start,
        apart,
    )


def exclusive_sources(records: Records) -> Array:
    """Each record's source or, if there is only one, its date."""
    return records.source if len(records.source_names) > 1 else ranks(records.time)


def adjacency(
    count: int, left: Array, right: Array, *, both_ways: bool = True
) -> tuple[Array, Array, Array]:
    """Where each record's neighbours start, the neighbours, and the pair that gives each."""
    ends, others = (np.append(left, right), np.append(right, left)) if both_ways else (left, right)
    order = stable_order(ends)
    start = np.append(0, np.cumsum(np.bincount(ends, minlength=count)))
    return start, others.astype(np.int32)[order], order % np.int32(max(len(left), 1))


@inline
def allows(constraints: Constraints, members: Array, side: Array, person: Array) -> bool:
    """Whether `members`, all those of one or two people, may be divided as `side` says."""
    a = b = person[members[0]]
    for record in members:
        b = b if person[record] == a else person[record]
    for i, record in enumerate(members):
        if side[constraints.together[record]] != side[record]:
            return False
        for other in constraints.apart[
            constraints.apart_start[record] : constraints.apart_start[record + 1]
        ]:
            if (
                person[other] != person[record]
                and person[other] in (a, b)
                and side[other] == side[record]
            ):
                return False
        if constraints.exclusive[record] >= 0:
            for other in members[:i]:
                newly_joined = side[other] == side[record] and person[other] != person[record]
                if newly_joined and constraints.exclusive[other] == constraints.exclusive[record]:
                    return False
    return True
