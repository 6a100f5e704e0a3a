"""Pairs that agree on a combination of keys that few others share.

Records are grouped by one key, and a block that is too large is split by each later key in turn.
A pair belongs to the block reached through its first agreeing keys, so it is found only once.
"""

from typing import NamedTuple

import numpy as np

from erstwhile.candidates.keys import MOST_KEYS, Keys
from erstwhile.kernels import Array, in_threads, inline, kernel, stable_order
from erstwhile.records.coded import MISSING

DEEPEST = 4
DEPTH_UNIT = 4 << MOST_KEYS
PATTERNS = DEEPEST * DEPTH_UNIT
"""A pair's pattern says which keys agree, roughly how many are missing, and how many keys it took
to make its block small, which shows how common its values are."""
_ENTRIES_A_TASK = 20_000
_NEIGHBOURS = 2
_MISSING_PART = np.array(
    [min((n.bit_count() + 1) // 2, 3) << MOST_KEYS for n in range(1 << MOST_KEYS)], np.uint16
)


class _Space(NamedTuple):
    members: Array
    blocks: Array
    """A stack of (start in `members`, stop, a bit for each key on its path, last key)."""
    counts: Array
    marks: Array
    """For each entry, a bit for each key that it has, and a bit for each that it lacks."""


def search_blocks(keys: Keys, largest: int, wanted: Array, paths: Array, stride: int = 1) -> Array:
    """Rows of (earlier record, later record, pattern), for pairs whose pattern is `wanted`.

    Only the `paths` of keys that are marked are followed. A `stride` above 1 searches
    only that fraction of the first blocks.
    """
    size = keys.size

    def partition(root: int) -> list[tuple[int, Array]]:
        key = keys.columns[root]
        is_searched = np.zeros(size + 1, bool)
        is_searched[:size:stride] = True
        entries = np.flatnonzero(is_searched[key])
        entries = entries[stable_order(key[entries])]
        cuts = np.unique(np.searchsorted(key[entries], key[entries[::_ENTRIES_A_TASK]]))
        return [(root, part) for part in np.split(entries, cuts[1:]) if len(part)]

    def search(task: tuple[int, Array]) -> Array:
        root, entries = task
        values, record = keys.values.take(entries, axis=0), keys.record[entries]
        room = len(entries) * (DEEPEST * MOST_KEYS + 1)
        space = _Space(
            np.empty(room, np.int32),
            np.empty((room, 4), np.int32),
            np.zeros(size, np.int32),
            np.empty((len(entries), 2), np.uint16),
        )
        found = len(entries) * largest
        while True:
            pairs = np.empty((found, 3), np.int32)
            found = _search(values, record, root, largest, wanted, paths, space, pairs)
            if found <= len(pairs):
                return pairs[:found].copy()

    roots = [root for root in range(len(keys.columns)) if paths[1 << root]]
    tasks = [task for part in in_threads(partition, roots) for task in part]
    return np.concatenate([np.zeros((0, 3), np.int32), *in_threads(search, tasks)])


@kernel
def _search(
    values: Array,
    record: Array,
    root: int,
    largest: int,
    wanted: Array,
    paths: Array,
    space: _Space,
    pairs: Array,
) -> int:
    """Fill `pairs` as far as it has room, and return how many there are."""
    members, blocks, marks = space.members, space.blocks, space.marks
    for i in range(len(values)):
        members[i], known, missing = i, 0, 0
        for key in range(MOST_KEYS):
            known |= (values[i, key] >= 0) << key
            missing |= (values[i, key] == MISSING) << key
        marks[i, 0], marks[i, 1] = known, missing
    found, waiting = 0, _split(values, 0, len(values), root, 0, len(values), space, 0)
    while waiting:
        waiting -= 1
        start, stop, path, last = blocks[waiting]
        reach, depth = stop - start, 0
        for key in range(MOST_KEYS):
            depth += path >> key & 1
        if reach > largest:
            # A block that stays large is of near-identical records: each meets only the next few.
            reach = largest if depth == DEEPEST else 0
            first, top = waiting, stop
            for key in range(last + 1, 0 if reach else MOST_KEYS):
                if not paths[path | 1 << key]:
                    continue
                before, waiting = (
                    waiting,
                    _split(values, start, stop, key, path, top, space, waiting),
                )
                if waiting > before:
                    top = blocks[waiting - 1, 1]
                    if top - blocks[waiting - 1, 0] == stop - start:
                        break  # all agree on this key, so every pair lies in that one block
            if waiting == first:
                reach = max(reach, _NEIGHBOURS)
        earlier_keys = (1 << last) - 1 & ~path
        for i in range(start, stop):
            for j in range(i + 1, min(i + 1 + reach, stop)):
                pattern = _pattern(values, marks, members[i], members[j]) + (depth - 1) * DEPTH_UNIT
                if pattern & earlier_keys == 0 and wanted[pattern]:
                    a, b = record[members[i]], record[members[j]]
                    if found < len(pairs):
                        pair = pairs[found]
                        pair[0], pair[1], pair[2] = min(a, b), max(a, b), pattern
                    found += a != b
    return found


@inline
def _pattern(values: Array, marks: Array, a: int, b: int) -> int:
    equal = 0
    for key in range(MOST_KEYS):
        equal |= (values[a, key] == values[b, key]) << key
    return int(equal & marks[a, 0] | _MISSING_PART[marks[a, 1] | marks[b, 1]])


@inline
def _split(
    values: Array, start: int, stop: int, key: int, path: int, top: int, space: _Space, waiting: int
) -> int:
    """Stack the blocks of two or more that `key` makes of `members[start:stop]`, from `top` on."""
    members, blocks, counts, _ = space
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
    return waiting
