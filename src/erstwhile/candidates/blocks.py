"""Pairs that agree on a combination of keys that few others share.

Records are grouped by one key, and a block that is too large is split by each later key in turn.
A pair belongs to the block reached through its first agreeing keys, so it is found only once.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from erstwhile.candidates.keys import Keys
from erstwhile.kernels import Array, in_threads, inline, kernel

Kept = TypeVar("Kept")

_DEEPEST = 4
_ENTRIES_A_TASK = 20_000
_NEIGHBOURS = 2
"""In a block that cannot be split further, each record meets only this many of the next."""


def search_blocks(keys: Keys, largest: int, keep: Callable[[Array], Kept]) -> list[Kept]:
    """Call `keep` on batches of pairs, each pair a row of two records, the earlier first."""
    size = int(keys.values.max()) + 1

    def partition(root: int) -> list[tuple[int, Array]]:
        key = keys.values[:, root]
        entries = np.sort(key.astype(np.int64) << 32 | np.arange(len(key)))
        entries = entries[np.searchsorted(entries, 0) :]
        cuts = np.unique(np.searchsorted(entries, entries[::_ENTRIES_A_TASK] >> 32 << 32))
        return [(root, part.astype(np.int32)) for part in np.split(entries, cuts[1:]) if len(part)]

    def search(task: tuple[int, Array]) -> Kept:
        root, entries = task
        values, record = keys.values.take(entries, axis=0), keys.record[entries].astype(np.int32)
        room = len(entries) * (_DEEPEST * values.shape[1] + 1)
        members, blocks = np.empty(room, np.int32), np.empty((room // 2 + 1, 4), np.int32)
        counts = np.zeros(size, np.int32)
        pairs = np.empty((len(entries) * largest, 2), np.int32)
        while (found := _search(values, record, root, largest, members, blocks, counts, pairs)) > len(pairs):
            pairs = np.empty((found, 2), np.int32)
        return keep(pairs[:found])

    tasks = [task for part in in_threads(partition, range(keys.roots)) for task in part]
    return in_threads(search, tasks)


@kernel
def _search(
    values: Array,
    record: Array,
    root: int,
    largest: int,
    members: Array,
    blocks: Array,
    counts: Array,
    pairs: Array,
) -> int:
    """Fill `pairs` as far as it has room, and return how many there are."""
    found, keys = 0, values.shape[1]
    for i in range(len(values)):
        members[i] = i
    waiting, _ = _split(values, 0, len(values), root, 0, len(values), members, blocks, 0, counts)
    while waiting:
        waiting -= 1
        start, stop, path, last = blocks[waiting]
        depth = 0
        for key in range(keys):
            depth += path >> key & 1
        reach = stop - start
        if reach > largest:
            can_split = depth < _DEEPEST and last < keys - 1
            reach = 0 if can_split else _NEIGHBOURS
            top = stop
            for key in range(last + 1, keys if can_split else 0):
                before = top
                waiting, top = _split(values, start, stop, key, path, top, members, blocks, waiting, counts)
                if top - before == stop - start == blocks[waiting - 1, 1] - blocks[waiting - 1, 0]:
                    break  # all agree on this key, so every pair lies in that one block
        for i in range(start, stop):
            for j in range(i + 1, min(i + 1 + reach, stop)):
                a, b = record[members[i]], record[members[j]]
                if a != b and _belongs(values[members[i]], values[members[j]], path, last):
                    if found < len(pairs):
                        pairs[found, 0], pairs[found, 1] = min(a, b), max(a, b)
                    found += 1
    return found


@inline
def _belongs(a: Array, b: Array, path: int, last: int) -> bool:
    agreeing = 0
    for key in range(last):
        agreeing |= ((a[key] == b[key]) & (a[key] >= 0)) << key
    return agreeing & ~path == 0


@inline
def _split(
    values: Array,
    start: int,
    stop: int,
    key: int,
    path: int,
    top: int,
    members: Array,
    blocks: Array,
    waiting: int,
    counts: Array,
) -> tuple[int, int]:
    """Stack the blocks of two or more that `key` makes of `members[start:stop]`, from `top` on."""
    for member in members[start:stop]:
        if values[member, key] >= 0:
            counts[values[member, key]] += 1
    first = waiting
    for member in members[start:stop]:
        value = values[member, key]
        if value < 0:
            continue
        count = counts[value]
        if count == 1:
            counts[value] = 0
            continue
        if count > 1:
            block = blocks[waiting]
            block[0], block[1], block[2], block[3] = top, top + count, path | 1 << key, key
            waiting, top, count = waiting + 1, top + count, -top
        # From here on, a count is minus the block's next free place.
        members[-count], counts[value] = member, count - 1
    for i in range(first, waiting):
        counts[values[members[blocks[i, 0]], key]] = 0
    return waiting, top
