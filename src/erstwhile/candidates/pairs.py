"""Pairs of records."""

from typing import NamedTuple

import numpy as np

from erstwhile.kernels import Array, stable_order


class Pairs(NamedTuple):
    earlier: Array
    later: Array

    def where(self, chosen: Array | slice) -> "Pairs":
        if isinstance(chosen, np.ndarray) and chosen.dtype == bool:
            chosen = np.flatnonzero(chosen)
        return Pairs(self.earlier[chosen], self.later[chosen])


def pairs_within(person: Array) -> Pairs:
    """Every two records of one person."""
    order = stable_order(person)
    first = np.searchsorted(person[order], person[order])
    before = np.arange(len(order)) - first
    later = np.repeat(np.arange(len(order)), before)
    rank = np.arange(len(later)) - np.repeat(np.cumsum(before) - before, before)
    return Pairs(order[first[later] + rank], order[later])


def distinct_pairs(earlier: Array, later: Array) -> Pairs:
    """Sorted by the later record, then the earlier."""
    packed = np.sort(later.astype(np.int64) << 32 | earlier)
    packed = packed[np.diff(packed, prepend=-1) != 0]
    return Pairs(packed.astype(np.int32), (packed >> 32).astype(np.int32))
