"""The small changes that could be made to a division into people, and what each would gain."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from erstwhile.default import constants
from erstwhile.default.evidence import Scratch, scratch
from erstwhile.default.merging import (
    NOBODY,
    Search,
    count,
    describe,
    may_join,
    record_may_join,
    weigh_profiles,
)
from erstwhile.default.profile import clear
from erstwhile.default.scorer import dates_between
from erstwhile.default.weighing import Weighed
from erstwhile.kernels import Array, in_threads, inline, int32, int64, kernel, stable_order, step
from erstwhile.records.encode import mix_one

RECORD, PART, PERSON = range(3)
_PAIRS_TRIED = 2
"""For each two people, changes are sought around so many of their best pairs."""
_MOST_CHANGES = 1 + 8 * _PAIRS_TRIED
_MOST_WITH_RIVALS = 64
"""A larger person has room for any number of records of one date."""
_TASK = 4_000

CHANGE = np.dtype(
    [
        ("moved", np.int32),  # a record, which moves with its `unit`
        ("target", np.int32),  # a record of the person that it joins, or nobody
        ("displaced", np.int32),  # the record that it pushes out of that person, or nobody
        ("gain", np.float32),  # in log odds
        ("unit", np.uint8),
        ("is_swap", np.bool_),  # whether the displaced record takes the moved one's place
        ("links", np.int8),  # how many links it adds
    ],
    align=True,
)


class Found(NamedTuple):
    """Arrays that the kernels fill."""

    hold: Array
    """`hold[record, unit]`: the log odds that the record, or its part, belongs with the rest."""
    joining: Array
    """For each pair of two people, the summed odds of the changes that would join it."""


def _whole_groups(keys: Array) -> list[slice]:
    cuts = [*np.unique(np.searchsorted(keys, keys[::_TASK])), len(keys)]
    return [slice(start, stop) for start, stop in pairwise(cuts)]


def measure_holds(search: Search, records: Array, is_bound: Array, found: Found) -> None:
    """`records` are all those of some people."""
    members = search.members
    records = records[members["size"][members["person"][records]] > 1]
    records = records[stable_order(members["person"][records])]

    def work(part: slice) -> None:
        _measure_holds(search, records[part], found.hold, scratch(len(search.scorer.fields)))

    in_threads(work, _whole_groups(members["person"][records]))
    found.hold[records[is_bound[records]], RECORD] = np.inf


@kernel
def _measure_holds(search: Search, records: Array, hold: Array, work: Scratch) -> None:
    members, rest, unit, start = search.members, work.profiles[0], work.profiles[1], 0
    while start < len(records):
        person = members[records[start]].person
        own = records[start : start + members[person].size]
        describe(search, person, NOBODY, rest)
        for record in own:
            hold[record, PART] = np.nan
        for i, record in enumerate(own):
            if i == 1 and len(own) == 2:
                hold[record, RECORD] = hold[own[0], RECORD]
                break
            clear(unit)
            count(search, unit, record, 1)
            count(search, rest, record, -1)
            neighbour = own[i - 1] if i else own[1]
            hold[record, RECORD] = weigh_profiles(search, rest, unit, neighbour, record, work)
            count(search, rest, record, 1)
        for record in own:
            if members[record].part == record:
                _measure_part(search, own, int32(record), hold, work)
        start += len(own)


@inline
def _measure_part(search: Search, own: Array, part: int, hold: Array, work: Scratch) -> None:
    """A part of one record, or of all of them, is left without a hold."""
    members, rest, unit = search.members, work.profiles[0], work.profiles[1]
    size, inside, outside = 0, part, part
    for i, record in enumerate(own):
        size += members[record].part == part
        if i and (members[record].part == part) != (members[own[i - 1]].part == part):
            inside, outside = (
                (record, own[i - 1]) if members[record].part == part else (own[i - 1], record)
            )
    if not 1 < size < len(own):
        return
    describe(search, members[part].person, part, unit)
    weight = 0.0
    for sign in (-1, 1):
        for record in own:
            if members[record].part == part:
                count(search, rest, record, sign)
                hold[record, PART] = weight
        if sign < 0:
            weight = weigh_profiles(search, rest, unit, outside, inside, work)


def find_changes(search: Search, weighed: Weighed, chosen: Array, found: Found) -> Array:
    """The changes that the `chosen` pairs, each of two people, suggest between those people."""
    members = search.members
    a, b = weighed.pairs.where(chosen)
    one, other = members["person"][a], members["person"][b]
    sizes = members["size"][one] - members["size"][other]
    is_turned = np.where(sizes == 0, one > other, sizes < 0)
    a, b = np.where(is_turned, b, a), np.where(is_turned, a, b)
    people = members["person"][a].astype(np.int64) << 32 | members["person"][b]
    order = stable_order(-1000 * weighed.weight[chosen])
    order = order[np.argsort(people[order], kind="stable")]
    ends, weight = np.stack([a[order], b[order]], axis=1), weighed.weight[chosen[order]]
    joining = np.zeros(len(order), np.float32)

    def work(part: slice) -> Array:
        changes = np.empty(_MOST_CHANGES * len(weight[part]), CHANGE)
        tried, space = np.empty(_MOST_CHANGES, np.uint64), scratch(len(search.scorer.fields))
        task = _Task(ends[part], weight[part], found.hold, joining[part], changes, tried)
        return changes[: _find_changes(search, task, space)].copy()

    changes = in_threads(work, _whole_groups(people[order]))
    found.joining[chosen[order]] = joining
    return np.concatenate([np.zeros(0, CHANGE), *changes])


class _Task(NamedTuple):
    ends: Array
    """Of each pair: the record of the larger person, and that of the smaller."""
    weight: Array
    hold: Array
    joining: Array
    changes: Array
    tried: Array


@kernel
def _find_changes(search: Search, task: _Task, work: Scratch) -> int:
    members, ends = search.members, task.ends
    start, made, described = 0, 0, int32(NOBODY)
    while start < len(ends):
        a, b, stop, first = ends[start, 0], ends[start, 1], start + 1, made
        large, small = members[a].person, members[b].person
        while stop < len(ends) and (
            members[ends[stop, 0]].person,
            members[ends[stop, 1]].person,
        ) == (large, small):
            stop += 1
        gain = task.weight[start] + 0.0
        if members[large].size > 1:
            if described != large:
                describe(search, large, NOBODY, work.profiles[0])
            describe(search, small, NOBODY, work.profiles[1])
            gain, described = (
                weigh_profiles(search, work.profiles[0], work.profiles[1], a, b, work),
                large,
            )
        if may_join(search, small, NOBODY, large, NOBODY):
            made = _note(task.changes, made, b, PERSON, a, NOBODY, False, 1, gain)
        for i in range(
            start, min(stop, start + _PAIRS_TRIED) if members[large].size > 1 else start
        ):
            for side in range(2):
                made = _try_moves(search, task, i, side, made, work)
        made = _without_twins(search, task, first, made)
        for change in task.changes[first:made]:
            for i in range(start, stop):
                if lands(members, change, ends[i, 0]) == lands(members, change, ends[i, 1]):
                    task.joining[i] += np.exp(min(change.gain, 20))
        start = stop
    return made


@inline
def _note(
    changes: Array,
    made: int,
    moved: int,
    unit: int,
    target: int,
    displaced: int,
    is_swap: bool,
    links: int,
    gain: float,
) -> int:
    change = changes[made]
    change.moved, change.unit, change.target, change.displaced = moved, unit, target, displaced
    change.is_swap, change.links, change.gain = is_swap, links, gain
    return made + (gain > constants.NEGLIGIBLE)


@step
def _try_moves(search: Search, task: _Task, i: int, side: int, made: int, work: Scratch) -> int:
    """Move one end of a pair to the other's person: alone, with its part, or in a rival's place."""
    members, hold, changes = search.members, task.hold, task.changes
    record, other = task.ends[i, side], task.ends[i, 1 - side]
    source, target, part = members[record].person, members[other].person, members[record].part
    ours, theirs, unit, rest = (
        work.profiles[side],
        work.profiles[1 - side],
        work.profiles[2],
        work.profiles[3],
    )
    hope, is_alone = (
        task.weight[i] + constants.MARGIN - constants.NEGLIGIBLE,
        members[source].size == 1,
    )
    own = 0.0 if is_alone else hold[record, RECORD]
    if (
        not is_alone
        and hope > hold[record, PART]
        and may_join(search, source, part, target, NOBODY)
    ):
        describe(search, source, part, unit)
        gain = weigh_profiles(search, theirs, unit, other, record, work) - hold[record, PART]
        made = _note(changes, made, record, PART, other, NOBODY, False, 0, gain)
    if hope + max(task.weight[i], 0) < own:
        return made
    clear(unit)
    count(search, unit, record, 1)
    if not is_alone and hope > own and _may_move(search, record, target, NOBODY):
        gain = weigh_profiles(search, theirs, unit, other, record, work) - own
        made = _note(changes, made, record, RECORD, other, NOBODY, False, 0, gain)
    rival = _rival(search, record, other)
    if rival == NOBODY or not _may_move(search, record, target, rival):
        return made
    if hope + max(task.weight[i], 0) * (not is_alone) < own + hold[rival, RECORD]:
        return made
    _without(search, theirs, rival, rest)
    gain = weigh_profiles(search, rest, unit, other, record, work) - own - hold[rival, RECORD]
    made = _note(changes, made, record, RECORD, other, rival, False, is_alone - 1, gain)
    if not is_alone and _may_move(search, rival, source, record):
        _without(search, ours, record, rest)
        clear(unit)
        count(search, unit, rival, 1)
        left = members[source].next if record == source else source
        gain += weigh_profiles(search, rest, unit, left, rival, work)
        made = _note(changes, made, record, RECORD, other, rival, True, 0, gain)
    return made


@inline
def _may_move(search: Search, record: int, target: int, displaced: int) -> bool:
    return record_may_join(
        search.constraints, search.members, int64(record), int64(target), int64(displaced)
    )


@inline
def _without(search: Search, profile: Array, record: int, rest: Array) -> None:
    for f in range(len(profile)):
        rest[f] = profile[f]
    count(search, rest, record, -1)


@inline
def _rival(search: Search, record: int, other: int) -> int:
    """The record of `other`'s person that `record` could replace: of its date, or the only one."""
    members, seen = search.members, search.scorer.sightings
    person = members[other].person
    rival, size = (
        person if members[person].size <= _MOST_WITH_RIVALS else NOBODY,
        members[person].size,
    )
    while rival != NOBODY:
        x, y = seen[min(rival, record)], seen[max(rival, record)]
        if rival != other and (size == 2 or (x.source == y.source and not dates_between(x, y))):
            break
        rival = members[rival].next
    return int32(rival)


@inline
def lands(members: Array, change: Any, record: int) -> int:
    """Where a change leaves a record of its two people: 0 behind, 1 in the target, 2 alone."""
    moved = members[change.moved]
    if record == change.displaced:
        return 0 if change.is_swap else 2
    if members[record].person != moved.person or record == change.moved:
        return 1
    return int64(
        change.unit == PERSON or (change.unit == PART and members[record].part == moved.part)
    )


@inline
def _without_twins(search: Search, task: _Task, first: int, made: int) -> int:
    """Keep one of the changes from `first` on that give the same people."""
    if made - first < 2:
        return made
    members, kept = search.members, first
    for change in task.changes[first:made]:
        behind = joined = alone = np.uint64(0)
        for end in (change.moved, change.target):
            record = members[end].person
            while record != NOBODY:
                place, mark = lands(members, change, record), mix_one(np.uint64(1), record)
                behind += mark * np.uint64(place == 0)
                joined += mark * np.uint64(place == 1)
                alone += mark * np.uint64(place == 2)
                record = members[record].next
        signature = behind * behind + joined * joined + alone * alone
        is_new = True
        for earlier in task.tried[: kept - first]:
            is_new &= earlier != signature
        if is_new:
            task.tried[kept - first], task.changes[kept] = signature, change
            kept += 1
    return kept
