"""Pairs of records."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from erstwhile.kernels import Array, in_threads, stable_order, taken


class Pairs(NamedTuple):
    earlier: Array
    later: Array

    def where(self, chosen: Array | slice) -> "Pairs":
        if isinstance(chosen, np.ndarray) and chosen.dtype == bool:
            chosen = np.flatnonzero(chosen)
        return Pairs(self.earlier[chosen], self.later[chosen])

    def among(self, rows: Array) -> "Pairs":
        """From positions in `rows` to the records that those are."""
        return Pairs(taken(rows, self.earlier), taken(rows, self.later))

    def in_order(self) -> "Pairs":
        return Pairs(np.minimum(*self), np.maximum(*self))

    def packed(self) -> Array:
        """One number for each pair, which sorts by the later record and then the earlier."""
        return self.later.astype(np.int64) << 32 | self.earlier


NO_PAIRS = Pairs(*np.zeros((2, 0), np.int32))


def joined(parts: Iterable[Pairs]) -> Pairs:
    parts = list(parts)
    return parts[0] if len(parts) == 1 else Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def touched(count: int, pairs: Pairs) -> Array:
    """Marks those of `count` records that are in any of the `pairs`."""
    is_used = np.zeros(count, bool)
    is_used[pairs.earlier] = is_used[pairs.later] = True
    return is_used


def renumbered(pairs: Pairs, is_used: Array) -> Pairs:
    """Among the records that are used, counted from 0."""
    number = np.cumsum(is_used, dtype=np.int32) - 1
    return Pairs(*in_threads(lambda ends: taken(number, ends), pairs))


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
    packed = Pairs(earlier, later).packed()
    packed.sort()
    packed = packed[np.append(True, packed[1:] != packed[:-1])[: len(packed)]]
    return Pairs(packed.astype(np.int32), (packed >> 32).astype(np.int32))
