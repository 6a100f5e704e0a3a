"""The likeliest division of records into people, and the odds of the divisions next to it.

Likely pairs are merged first. Then, round by round, every small change is weighed and the best are
made, until none gains. The changes that lose are what is left to doubt.
"""

from typing import NamedTuple

import numpy as np

from erstwhile.compare.pairs import Comparable
from erstwhile.default import constants
from erstwhile.default.alternatives import (
    CHANGE,
    PART,
    PERSON,
    RECORD,
    Found,
    find_changes,
    measure_holds,
)
from erstwhile.default.merging import NOBODY, Search, first_records, merge, start_search
from erstwhile.default.scorer import Scorer
from erstwhile.default.weighing import Weighed
from erstwhile.kernels import Array, stable_order
from erstwhile.linkage.constraints import Constraints
from erstwhile.linkage.pairs import Pairs
from erstwhile.records.coded import number

_LEAST_GAIN = 1e-3
_MOST_ROUNDS = 6


class Division(NamedTuple):
    person: Array
    """The first record of each one's person."""
    part: Array
    """A record of those that each is joined to by sure links alone."""
    changes: Array
    """Those that were not made, but for the negligible."""
    joining: Array
    """For each pair of two people, the summed odds of the changes that would join it."""


def merged_people(
    data: Comparable, scorer: Scorer, weighed: Weighed, constraints: Constraints
) -> Array:
    """The first record of each one's person, after merging alone."""
    return first_records(_merged(data, scorer, weighed, constraints, 0.0).members)


def divide_into_people(
    data: Comparable, scorer: Scorer, weighed: Weighed, constraints: Constraints, bonus: float
) -> Division:
    """`bonus` is added to each link."""
    search = _merged(data, scorer, weighed, constraints, bonus)
    members, (a, b) = search.members, weighed.pairs
    is_bound = np.bincount(constraints.together)[constraints.together] > 1
    found = Found(np.zeros((len(members), 2), np.float32), np.zeros(len(a), np.float32))
    changes, is_due = np.zeros(0, CHANGE), np.ones(len(members), bool)
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        due = np.flatnonzero(is_due).astype(np.int32)
        _settle_parts(members, due)
        measure_holds(search, due, is_bound, found)
        near = np.flatnonzero(is_due[a] | is_due[b])
        near = near[members["person"][a[near]] != members["person"][b[near]]]
        is_stale = is_due[changes["moved"]] | (is_due[changes["target"]] & (changes["target"] >= 0))
        fresh = [_cuts(search, due, found.hold), find_changes(search, weighed, near, found)]
        changes = np.concatenate([changes[~is_stale], *fresh])
        gain = changes["gain"] + bonus * changes["links"]
        best = np.flatnonzero(gain > _LEAST_GAIN)
        if not len(best) or not rounds_left:
            break
        best = best[np.lexsort((changes["target"][best], changes["moved"][best], -gain[best]))]
        is_due = _make(search, changes[best])
    return Division(first_records(members), members["part"].copy(), changes, found.joining)


def _merged(
    data: Comparable, scorer: Scorer, weighed: Weighed, constraints: Constraints, bonus: float
) -> Search:
    search = start_search(data, scorer, constraints, bonus)
    merge(search, weighed.where(np.flatnonzero(weighed.weight + bonus > constants.WORTH_MERGING)))
    return search


def _settle_parts(members: Array, records: Array) -> None:
    """Have each record name its part directly."""
    part = members["part"]
    while len(records := records[part[part[records]] != part[records]]):
        part[records] = part[part[records]]


def _cuts(search: Search, records: Array, hold: Array) -> Array:
    """The changes that leave the smaller side of a person alone."""
    members = search.members
    records = records[members["size"][members["person"][records]] > 1]
    person, part = members["person"][records], members["part"][records]
    rows = search.scorer.sightings["rows"][records] * 1.0
    total, cuts = np.bincount(person, rows)[person], []
    for unit, label, head in ((RECORD, records, person), (PART, part, members["part"][person])):
        side = 2 * (rows if unit == RECORD else np.bincount(label, rows)[label])
        is_smaller = (side < total) | ((side == total) & (label != head))
        is_weak = (hold[records, unit] < -constants.NEGLIGIBLE) & (label == records)
        moved = records[is_smaller & is_weak]
        own = np.zeros(len(moved), CHANGE)
        own["moved"], own["unit"], own["gain"] = moved, unit, -hold[moved, unit]
        own["target"] = own["displaced"] = own["links"] = NOBODY
        cuts.append(own)
    return np.concatenate(cuts)


def _make(search: Search, changes: Array) -> Array:
    """Make the changes in turn, but for those that an earlier one upsets. Marks who changed."""
    members = search.members
    before = members["person"].copy()
    sources = before[changes["moved"]]
    targets = np.where(changes["target"] < 0, sources, before[changes["target"]])
    is_merge, is_made = changes["unit"] == PERSON, np.zeros(len(changes), bool)
    merged: set[int] = set()
    moved: set[int] = set()
    for i, people in enumerate(zip(sources.tolist(), targets.tolist(), strict=True)):
        if moved.isdisjoint(people) and (is_merge[i] or merged.isdisjoint(people)):
            (merged if is_merge[i] else moved).update(people)
            is_made[i] = True
    _move(members, changes[is_made & ~is_merge])
    merges = changes[is_made & is_merge]
    merge(
        search,
        Weighed(Pairs(merges["target"].copy(), merges["moved"].copy()), merges["gain"].copy()),
    )
    is_changed = np.zeros(len(members), bool)
    is_changed[list(merged | moved)] = True
    return is_changed[before]


def _move(members: Array, changes: Array) -> None:
    """Carry out changes, of which no two concern one person."""
    which, person = np.full(len(members), -1, np.int32), members["person"]
    for end in ("moved", "target"):
        named = np.flatnonzero(changes[end] >= 0)
        which[person[changes[end][named]]] = named
    records = np.flatnonzero(which[person] >= 0).astype(np.int32)
    own, part = changes[which[person[records]]], members["part"][records]
    is_behind = person[records] == person[own["moved"]]
    is_behind &= np.where(
        own["unit"] == PART, part != members["part"][own["moved"]], records != own["moved"]
    )
    place = np.where(records == own["displaced"], 2 * ~own["is_swap"], ~is_behind)
    people = 3 * which[person[records]].astype(np.int64) + place
    known = np.ones(len(records), bool)
    for name, keys in (("part", people << 32 | part), ("person", people)):
        numbers, firsts = number(keys, known)
        members[name][records] = records[firsts][numbers]
    order = records[stable_order(numbers)]
    members["next"][order] = np.where(
        person[order] == np.roll(person[order], -1), np.roll(order, -1), NOBODY
    )
    members["next"][order[-1:]] = NOBODY
    members["size"][records[firsts]] = np.bincount(numbers)
