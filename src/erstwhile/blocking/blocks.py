"""Pairs that agree on a combination of keys that few others share.

Records are grouped by one key, and a block that is too large is split by each later key in turn.
A pair belongs to the block reached through its first agreeing keys, so it is found only once.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from erstwhile.blocking.keys import MOST_KEYS, Keys
from erstwhile.kernels import Array, Outcome, in_threads, inline, kernel
from erstwhile.parts import (
    Kept,
    Selection,
    discard_selected,
    divided,
    in_tasks,
    keep,
    parts_for,
    select,
)
from erstwhile.records.coded import MISSING

DEEPEST = 4
DEPTH_UNIT = 16 << MOST_KEYS
PATTERNS = DEEPEST * DEPTH_UNIT
"""A pair's pattern says which keys agree, roughly how many are missing, which names have nearly
the same letters, and how many keys it took to make its block small, which shows how common its
values are."""
_ENTRIES_A_TASK = 20_000
_NEIGHBOURS = 2
_MOST_TWINS = 6
"""A record meets so many later ones that have all its keys, which is enough to join them all."""
_SPLITTING = 2
"""Putting an entry into a block costs about as much as meeting so many pairs."""
_NO_EFFORT = np.zeros(1 << MOST_KEYS, np.int64)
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
    effort: Array


class Search(NamedTuple):
    largest: int
    """A larger block is split."""
    wanted: Array
    """Marks the patterns to keep."""
    paths: Array
    """Marks the paths of keys to follow."""
    stride: int = 1
    """Only one in so many of the first blocks is searched."""
    all_active: bool = False


def search_blocks(
    keys: Keys, search: Search, finish: Callable[[Array], Outcome]
) -> tuple[list[Outcome], Array]:
    """Pairs with an active record, as rows of (earlier, later, pattern): each part `finish`ed.

    Also gives the effort spent on each path, in pairs met.
    """
    roots = [root for root in range(keys.roots) if search.paths[1 << root]]
    parts, columns, size = parts_for(keys.entries), keys.columns, keys.size

    def entries_by_part(root: int) -> list[Kept[Array]]:
        key = columns[root]()
        entries = _entries(key, columns[MOST_KEYS](), size, search)
        shares = divided(key[entries] // search.stride, parts_for(len(entries)))
        return [keep(entries[share].astype(np.int32)) for share in shares]

    if parts == search.stride == 1:
        tasks = [(roots, Selection(columns))]
    else:
        by_root = zip(roots, in_tasks(entries_by_part, roots), strict=True)
        shares = [([root], share) for root, own in by_root for share in own]
        selections = select(columns, [share for _, share in shares])
        tasks = [(own, each) for (own, _), each in zip(shares, selections, strict=True)]

    def run(task: tuple[list[int], Selection]) -> tuple[Outcome, Array]:
        rows, effort = _search_part(*task, size, search)
        return finish(rows), effort

    found = in_tasks(run, tasks)
    discard_selected(selection for _, selection in tasks if selection.columns is not columns)
    return [part for part, _ in found], sum((effort for _, effort in found), _NO_EFFORT)


def _entries(key: Array, marked: Array, size: int, search: Search) -> Array:
    """Those in the blocks of `key` that are to be searched."""
    is_searched = np.zeros(size + 1, bool)
    is_searched[: size : search.stride] = True
    if not search.all_active:
        is_searched &= np.bincount(key[(marked & 1) > 0] % (size + 1), minlength=size + 1) > 0
    return np.flatnonzero(is_searched.take(key))


def _search_part(
    roots: list[int], selection: Selection, size: int, search: Search
) -> tuple[Array, Array]:
    table = selection.table()

    def column(key: int) -> Array:
        return table[:, key].copy() if selection.rows else selection.columns[key]()

    def partition(root: int) -> list[tuple[int, Array]]:
        key = column(root)
        entries = _entries(key, column(MOST_KEYS), size, search)
        packed = key.take(entries).astype(np.int64) << 32 | entries
        packed.sort()
        cuts = np.unique(np.searchsorted(packed, packed[::_ENTRIES_A_TASK] >> 32 << 32))
        entries = packed.astype(np.int32)
        return [(root, part) for part in np.split(entries, cuts[1:]) if len(part)]

    spare: list[Array] = []  # counts, which a search leaves as zeros

    def run(task: tuple[int, Array]) -> tuple[Array, Array]:
        root, entries = task
        room = len(entries) * (DEEPEST * MOST_KEYS + 1)
        try:
            counts = spare.pop()
        except IndexError:
            counts = np.zeros(size, np.int32)
        marks = np.empty((len(entries), 2), np.uint16)
        space = _Space(
            np.empty(room, np.int32),
            np.empty((room, 4), np.int32),
            counts,
            marks,
            _NO_EFFORT.copy(),
        )
        values, found = table.take(entries, axis=0), len(entries) * search.largest
        while True:
            pairs, space.effort[:] = np.empty((found, 3), np.int32), 0
            found = _search(values, root, search, space, pairs)
            if found <= len(pairs):
                spare.append(counts)
                return pairs[:found].copy(), space.effort

    tasks = [task for part in in_threads(partition, roots) for task in part]
    found = in_threads(run, tasks)
    rows = np.concatenate([np.zeros((0, 3), np.int32), *(rows for rows, _ in found)])
    return rows, sum((effort for _, effort in found), _NO_EFFORT)


@kernel
def _search(values: Array, root: int, search: Search, space: _Space, pairs: Array) -> int:
    """Fill `pairs` as far as it has room, and return how many there are."""
    members, blocks, marks = space.members, space.blocks, space.marks
    largest, wanted, paths, _, all_active = search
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
        reach, depth, idle = stop - start, 0, start
        while idle < stop and not (values[members[idle], MOST_KEYS] | all_active) & 1:
            idle += 1
        if idle == stop:
            continue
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
        for i in range(start, stop if reach else start):
            space.effort[path] += min(reach, stop - i - 1)
            twins = 0
            for j in range(i + 1, min(i + 1 + reach, stop)):
                pattern = _pattern(values, marks, members[i], members[j]) + (depth - 1) * DEPTH_UNIT
                is_twin = pattern % (1 << MOST_KEYS) == marks[members[i], 0] | marks[members[j], 0]
                twins += is_twin
                if (
                    pattern & earlier_keys == 0
                    and wanted[pattern]
                    and twins * is_twin <= _MOST_TWINS
                ):
                    a, b = values[members[i], MOST_KEYS], values[members[j], MOST_KEYS]
                    if found < len(pairs):
                        pair = pairs[found]
                        pair[0], pair[1], pair[2] = min(a, b) >> 1, max(a, b) >> 1, pattern
                    found += (a != b) & (a | b | all_active)
    return found


@inline
def _pattern(values: Array, marks: Array, a: int, b: int) -> int:
    equal = 0
    for key in range(MOST_KEYS):
        equal |= (values[a, key] == values[b, key]) << key
    alike = 0
    for name in range(2):
        x, y = np.int64(values[a, MOST_KEYS + 1 + name]), np.int64(values[b, MOST_KEYS + 1 + name])
        rest = (x ^ y) & (x ^ y) - 1
        alike |= ((rest & rest - 1 == 0) & (x != 0) & (y != 0)) << MOST_KEYS + 2 + name
    return int(alike | equal & marks[a, 0] | _MISSING_PART[marks[a, 1] | marks[b, 1]])


@inline
def _split(
    values: Array, start: int, stop: int, key: int, path: int, top: int, space: _Space, waiting: int
) -> int:
    """Stack the blocks of two or more that `key` makes of `members[start:stop]`, from `top` on."""
    members, blocks, counts, _, effort = space
    effort[path | 1 << key] += _SPLITTING * (stop - start)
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
