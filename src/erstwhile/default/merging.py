"""People as lists of records, and merging them, the likeliest pairs first."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from erstwhile.compare.pairs import Comparable
from erstwhile.default import constants
from erstwhile.default.evidence import Scratch, observe, scratch
from erstwhile.default.profile import WIDTH, add, clear, profiles
from erstwhile.default.scorer import Scorer, weigh
from erstwhile.default.weighing import Weighed
from erstwhile.kernels import (
    Array,
    in_threads,
    inline,
    int32,
    int64,
    kernel,
    stable_order,
    step,
)
from erstwhile.linkage.components import components
from erstwhile.linkage.constraints import Constraints
from erstwhile.linkage.pairs import Pairs
from erstwhile.records.fields import YEAR_STEPS

NOBODY = -1
FORCED = np.float32(np.inf)
"""The weight of a pair that is one person by decision."""
_TASKS = 64

MEMBER = np.dtype(
    [
        ("person", np.int32),  # the record that heads its person's list
        ("next", np.int32),
        ("size", np.int32),  # of the list, at its head
        ("part", np.int32),  # a record of those that it is joined to by sure links alone
        ("profile", np.int32),  # where a large person's is kept while merging, at its head
    ]
)


class Search(NamedTuple):
    data: Comparable
    scorer: Scorer
    constraints: Constraints
    members: Array
    bonus: float
    """What a threshold under one half adds to each link."""


def start_search(
    data: Comparable, scorer: Scorer, constraints: Constraints, bonus: float
) -> Search:
    """Everyone alone, but for those who are one person by decision."""
    members = np.empty(len(scorer.sightings), MEMBER)
    members["person"] = members["part"] = np.arange(len(members))
    members["next"], members["size"] = NOBODY, 1
    search = Search(data, scorer, constraints, members, bonus)
    bound = np.flatnonzero(constraints.together != members["person"]).astype(np.int32)
    merge(search, Weighed(Pairs(constraints.together[bound], bound), np.full(len(bound), FORCED)))
    return search


def first_records(members: Array) -> Array:
    """The first record of each one's person."""
    return components(len(members), members["person"], np.arange(len(members)))


def merge(search: Search, likely: Weighed) -> None:
    """Merge the people of each pair in turn, if they are likelier one than two.

    Each connected group is done apart from all others, so threads change nothing.
    """
    if not len(likely.weight):
        return
    members = search.members
    people = likely.pairs.among(np.ascontiguousarray(members["person"]))
    group = components(len(members), *people)[people.later]
    rank = np.minimum(likely.weight, 1000) - constants.UNLIKE_LATER * _are_unlike(
        search, likely.pairs
    )
    order = stable_order(-1000 * np.where(likely.weight > 0, rank, likely.weight - 1000))
    order = order[stable_order(group[order])]
    likely, group = likely.where(order), group[order]
    members["profile"] = NOBODY
    met = np.add(*(members["size"][ends[order]] for ends in people))

    def run(span: tuple[int, int]) -> None:
        own, fields = likely.where(slice(*span)), len(search.scorer.fields)
        kept = profiles(min(len(members), np.sum(met[slice(*span)])) // WIDTH + 2, fields)
        _merge(search, own.pairs, own.weight, kept, scratch(fields))

    cuts = np.unique(np.searchsorted(group, group[:: len(group) // _TASKS + 1]))
    in_threads(run, pairwise([*cuts, len(group)]))


def _are_unlike(search: Search, pairs: Pairs) -> Array:
    """Marks the pairs with two different given names, or births over a year apart."""
    scorer, unlike = search.scorer, np.zeros(len(pairs.later), bool)
    for f, reach in ((scorer.given, 0), (scorer.year, YEAR_STEPS)):
        if f >= 0:
            a, b = pairs.among(np.ascontiguousarray(search.data.cells["code"][:, f]))
            unlike |= (np.abs(a - b) > reach) & ((a | b) >= 0)
    return unlike


@kernel
def _merge(search: Search, pairs: Pairs, weights: Array, kept: Array, work: Scratch) -> None:
    """The first two of the `kept` profiles are for small people, and are made anew each time."""
    members, used = search.members, 2
    for i in range(len(weights)):
        a, b, weight = pairs.earlier[i], pairs.later[i], weights[i] + 0.0
        if members[members[a].person].size < members[members[b].person].size:
            a, b = b, a
        large, small = members[a].person, members[b].person
        if large == small or (
            weight != FORCED and not may_join(search, small, NOBODY, large, NOBODY)
        ):
            continue
        if members[large].size > WIDTH and members[large].profile == NOBODY:
            members[large].profile, used = used, used + 1
            describe(search, large, NOBODY, kept[used - 1])
        if weight != FORCED and members[large].size > 1:
            for spare, person in enumerate((large, small)):
                if members[person].profile == NOBODY:
                    describe(search, person, NOBODY, kept[spare])
            one, other = max(members[large].profile, 0), max(members[small].profile, 1)
            weight = weigh_profiles(search, kept[one], kept[other], a, b, work)
        if weight + search.bonus <= 0:
            continue
        if weight > constants.SURE:
            members[part_of(members, b)].part = part_of(members, a)
        record = last = small
        while record != NOBODY:
            if members[large].profile != NOBODY:
                count(search, kept[members[large].profile], record, 1)
            members[record].person, last, record = large, record, members[record].next
        members[last].next, members[large].next = members[large].next, small
        members[large].size += members[small].size


@inline
def part_of(members: Array, record: int) -> int:
    while members[record].part != record:
        members[record].part = members[members[record].part].part
        record = members[record].part
    return record


@inline
def count(search: Search, profile: Array, record: int, sign: int) -> None:
    rows = int32(sign * search.scorer.sightings[record].rows)
    add(search.data, search.scorer.year, profile, int32(record), rows)


@step
def describe(search: Search, person: int, part: int, profile: Array) -> None:
    """Make the profile of a person, or of one `part` of them."""
    clear(profile)
    record = person
    while record != NOBODY:
        if part == NOBODY or search.members[record].part == part:
            count(search, profile, record, 1)
        record = search.members[record].next


@step
def weigh_profiles(
    search: Search, one: Array, other: Array, a: int, b: int, work: Scratch
) -> float:
    observe(search.data, search.scorer, one, other, int32(a), int32(b), work)
    return weigh(search.scorer, work.evidence, work.junction[0])


@step
def may_join(search: Search, source: int, part: int, target: int, displaced: int) -> bool:
    """Whether a person, or a part of them, may join `target`, who loses any `displaced` record."""
    if not len(search.constraints.apart) and not len(search.constraints.exclusive):
        return True
    record = source
    while record != NOBODY:
        is_moved = part == NOBODY or search.members[record].part == part
        if is_moved and not record_may_join(
            search.constraints,
            search.members,
            int64(record),
            int64(target),
            int64(displaced),
        ):
            return False
        record = search.members[record].next
    return True


@step
def record_may_join(
    rules: Constraints, members: Array, record: int, target: int, displaced: int
) -> bool:
    for i in range(rules.apart_start[record], rules.apart_start[record + 1]):
        if members[rules.apart[i]].person == target and rules.apart[i] != displaced:
            return False
    other, spans = target if len(rules.exclusive) else NOBODY, rules.exclusive
    while other != NOBODY:
        overlaps = spans[other, 0] <= spans[record, 1] and spans[record, 0] <= spans[other, 1]
        if overlaps and other != displaced:
            return False
        other = members[other].next
    return True
