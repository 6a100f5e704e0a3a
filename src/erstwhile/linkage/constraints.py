"""Must-link and cannot-link: the one way in which rules and decisions reach a resolver."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from erstwhile.kernels import Array, stable_order
from erstwhile.linkage.components import components
from erstwhile.linkage.pairs import Pairs, distinct_pairs

Rule = Callable[[Pairs], Array]
"""Marks the pairs that cannot be one person, where there are too many to list."""
NO_ROWS = np.zeros((0, 2), np.int32)


class Constraints(NamedTuple):
    """Arrays over records."""

    together: Array
    """The first record of each one's known person. Such a person may grow, but never splits."""
    exclusive: Array
    """Rows of (first, last) source or date, or no rows. Records that overlap are two people."""
    apart_start: Array
    apart: Array
    """`apart[apart_start[r] : apart_start[r + 1]]` are never the same person as `r`."""
    rule: Rule | None = None

    def keeping_apart(self, pairs: Pairs) -> "Constraints":
        left, right = (
            np.concatenate([self._owners(), *pairs]),
            np.concatenate([self.apart, *pairs[::-1]]),
        )
        start, apart, _ = adjacency(len(self.together), left, right, both_ways=False)
        return self._replace(apart_start=start, apart=apart)

    def are_exclusive(self, pairs: Pairs) -> Array:
        if not len(self.exclusive):
            return np.zeros(len(pairs.later), bool)
        a, b = (self.exclusive[ends] for ends in pairs)
        return (a[:, 0] <= b[:, 1]) & (b[:, 0] <= a[:, 1])

    def forbid(self, pairs: Pairs) -> Array:
        """Marks the pairs that are kept apart."""
        a, b = pairs
        is_listed = np.isin(a.astype(np.int64) << 32 | b, self._owners() << 32 | self.apart)
        return is_listed | self.are_exclusive(pairs)

    def verdicts(self, pairs: Pairs) -> Array:
        """1 for the pairs that are one person by decision, -1 for two people, and otherwise 0."""
        a, b = (self.together[ends] for ends in pairs)
        apart = Pairs(self.together[self._owners()], self.together[self.apart])
        return (a == b).astype(np.int8) - np.isin(Pairs(a, b).packed(), apart.packed())

    def decided(self) -> Pairs:
        """Enough pairs to show every decision."""
        joined = np.flatnonzero(self.together != np.arange(len(self.together), dtype=np.int32))
        a, b = np.append(self.together[joined], self._owners()), np.append(joined, self.apart)
        return distinct_pairs(np.minimum(a, b), np.maximum(a, b))

    def among(self, rows: Array) -> "Constraints":
        """For those records alone, numbered in that order, and with no rule."""
        place = np.full(len(self.together), -1, np.int32)
        place[rows] = np.arange(len(rows), dtype=np.int32)
        decided = self.decided()
        decided = decided.where(np.minimum(*decided.among(place)) >= 0)
        is_same = self.together[decided.earlier] == self.together[decided.later]
        ends = np.stack(decided.among(place), axis=1)
        exclusive = self.exclusive[rows] if len(self.exclusive) else self.exclusive
        return constrain(len(rows), ends[is_same], ends[~is_same], exclusive)

    def _owners(self) -> Array:
        return np.searchsorted(self.apart_start, np.arange(len(self.apart)), side="right") - 1


def constrain(
    count: int,
    same: Array = NO_ROWS,
    different: Array = NO_ROWS,
    exclusive: Array = NO_ROWS,
    rule: Rule | None = None,
) -> Constraints:
    """From rows of two records each that are the `same` person, or `different` people."""
    start, apart, _ = adjacency(count, different[:, 0], different[:, 1])
    together = components(count, same[:, 0], same[:, 1])
    return Constraints(together, exclusive.astype(np.int32, copy=False), start, apart, rule)


def adjacency(
    count: int, left: Array, right: Array, *, both_ways: bool = True
) -> tuple[Array, Array, Array]:
    """Where each record's neighbours start, the neighbours, and the pair that gives each."""
    ends, others = (np.append(left, right), np.append(right, left)) if both_ways else (left, right)
    order = stable_order(ends)
    start = np.zeros(count + 1, np.int32)
    if len(ends):
        np.cumsum(np.bincount(ends, minlength=count), out=start[1:])
    return start, others.astype(np.int32)[order], order % np.int32(max(len(left), 1))
