"""The likeliest division of records into people, and the odds of the divisions next to it.

Likely pairs are merged first. Then each person, alone and against each neighbour, tries every
simple change, until none gains. The changes that lose are what is left to doubt.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numba
import numpy as np

from erstwhile.compare.pairs import Comparable
from erstwhile.default.moves import MEMBER, NOBODY, People, divide, gain, gather
from erstwhile.default.score import Scorer, Scratch, scratch
from erstwhile.kernels import Array, in_threads, inline, kernel, stable_order, step
from erstwhile.linkage.components import components
from erstwhile.linkage.constraints import Constraints, adjacency, allows
from erstwhile.linkage.pairs import Pairs

LEAST_TO_MERGE = -3.0
_LEAST_GAIN = 1e-6
_NEGLIGIBLE = -8.0
_MARGIN = 10.0
"""How much better a change may turn out than its pairs alone suggest."""
_MOST_SWEEPS = 8
_TASKS = 64

DOUBT = np.dtype([("alone", np.float32), ("cut", np.float32), ("any", np.float32)])
"""The summed odds of the changes that take the record alone from its person, that cut the person
just before it, and that touch its person at all."""


class Graph(NamedTuple):
    start: Array
    neighbour: Array
    pair: Array
    weight: Array


class _Search(NamedTuple):
    people: People
    graph: Graph
    constraints: Constraints
    doubts: Array
    pair_doubts: Array
    buffers: Array
    bonus: float


@dataclass(frozen=True)
class Division:
    person: Array
    """The first record of each one's person."""
    doubts: Array
    pair_doubts: Array
    """For each pair, the summed odds of the changes that would join it, or part it."""


def divide_into_people(
    data: Comparable,
    scorer: Scorer,
    pairs: Pairs,
    weight: Array,
    constraints: Constraints,
    bonus: float,
    sweeps: int = _MOST_SWEEPS,
) -> Division:
    """Each connected group is resolved apart from all others. `bonus` is added to each link.

    With no `sweeps`, likely pairs are merged and that is all.
    """
    count = len(scorer.sightings)
    everyone = np.arange(count, dtype=np.int32)
    group = components(
        count, np.append(pairs.earlier, everyone), np.append(pairs.later, constraints.together)
    )
    records = everyone[np.bincount(group)[group] > 1]
    records = records[stable_order(group[records])]
    likely = np.flatnonzero(weight + bonus > LEAST_TO_MERGE)
    likely = likely[stable_order(-1000 * weight[likely])]
    likely = likely[stable_order(group[pairs.later[likely]])]

    people = People(everyone.copy(), np.zeros(count, MEMBER), np.zeros(count, np.int8))
    people.members["next"] = people.members["met"] = NOBODY
    graph = Graph(*adjacency(count, *pairs), weight)
    doubts, pair_doubts = np.zeros(count, DOUBT), np.zeros(len(weight), np.float32)
    record_groups, pair_groups = group[records], group[pairs.later[likely]]

    def resolve(groups: tuple[int, int]) -> None:
        own = records[slice(*np.searchsorted(record_groups, groups))]
        merges = pairs.where(likely[slice(*np.searchsorted(pair_groups, groups))])
        buffers = np.empty((4, 3 * len(own) + 1), np.int32)
        search = _Search(people, graph, constraints, doubts, pair_doubts, buffers, bonus)
        _resolve(data, scorer, search, own, merges, sweeps, scratch(len(scorer.weights)))

    in_threads(resolve, pairwise([*np.unique(record_groups[:: len(records) // _TASKS + 1]), count]))
    return Division(people.person, doubts, pair_doubts)


@kernel
def _resolve(
    data: Comparable,
    scorer: Scorer,
    search: _Search,
    records: Array,
    merges: Pairs,
    sweeps: int,
    work: Scratch,
) -> None:
    people = search.people
    for i in range(len(records) + len(merges.later)):
        is_known = i < len(records)
        a = (
            search.constraints.together[records[i]]
            if is_known
            else merges.earlier[i - len(records)]
        )
        b = records[i] if is_known else merges.later[i - len(records)]
        if people.person[a] != people.person[b]:
            members = search.buffers[
                0, : gather(people, people.person[a], people.person[b], search.buffers[0])
            ]
            for record in members:
                people.side[record] = 0
            if is_known or allows(search.constraints, members, people.side, people.person):
                gained = gain(data, scorer, people, members, search.buffers[2:], work, is_known)
                if is_known or gained + search.bonus > _LEAST_GAIN:
                    divide(people, members, 0)
    for sweep in range(sweeps + 1 if sweeps else 0):
        _sweep(data, scorer, search, records, sweep, sweep == sweeps, work)


@inline
def _sweep(
    data: Comparable,
    scorer: Scorer,
    search: _Search,
    records: Array,
    sweep: int,
    is_last: bool,
    work: Scratch,
) -> None:
    """Examine the people who changed lately or, on the last sweep, note the doubts of all."""
    people, graph = search.people, search.graph
    for a in records:
        people.members[a].met = NOBODY
        if _is_due(people, a, sweep, is_last) and people.members[a].next != NOBODY:
            _examine(data, scorer, search, a, numba.int32(NOBODY), sweep, is_last, work)
    for a in records:
        record = a
        while record != NOBODY and _is_due(people, a, sweep, is_last):
            for other in graph.neighbour[graph.start[record] : graph.start[record + 1]]:
                b = people.person[other]
                if b == a or people.members[b].met == a or people.person[a] != a:
                    continue
                people.members[b].met = a
                is_due = _is_due(people, b, sweep, is_last)
                if (is_due and a < b) or not (is_due or is_last):
                    _examine(data, scorer, search, a, b, sweep, is_last, work)
            record = people.members[record].next


@inline
def _is_due(people: People, a: int, sweep: int, is_last: bool) -> bool:
    member = people.members[a]
    return bool(
        people.person[a] == a and (member.doubtful if is_last else member.examined >= sweep)
    )


@step
def _examine(
    data: Comparable,
    scorer: Scorer,
    search: _Search,
    a: int,
    b: int,
    sweep: int,
    is_last: bool,
    work: Scratch,
) -> None:
    """Try every change to person `a`, or to `a` and `b`. Make the best, or note the doubts."""
    people = search.people
    records = search.buffers[0, : gather(people, a, b, search.buffers[0])]
    best_pull = _measure_pull(search, records, a, b)
    tried, best, best_gain = 0, -1, _LEAST_GAIN
    for move in range(3 * len(records)):
        if not _is_promising(scorer, people, records, move, b, best_pull):
            continue
        signature, links = _arrange(people, records, move, a, b)
        is_new = signature != 0 or b != NOBODY
        for earlier in search.buffers[1, :tried]:
            is_new &= earlier != signature
        if not is_new or not allows(search.constraints, records, people.side, people.person):
            continue
        search.buffers[1, tried] = signature
        tried += 1
        gained = gain(data, scorer, people, records, search.buffers[2:], work, numba.boolean(False))
        if b == NOBODY and move < len(records):
            people.members[records[move]].hold = -gained
        if gained > _NEGLIGIBLE:
            people.members[a].doubtful = True
            people.members[a if b == NOBODY else b].doubtful = True
            if is_last:
                _note_doubt(search, records, a, b, np.exp(min(gained, 20.0)))
        if gained + links * search.bonus > best_gain:
            best, best_gain = move, gained + links * search.bonus
    if best >= 0 and not is_last:
        _arrange(people, records, best, a, b)
        gain(data, scorer, people, records, search.buffers[2:], work, numba.boolean(True))
        divide(people, records, sweep)


@inline
def _measure_pull(search: _Search, records: Array, a: int, b: int) -> float:
    people, graph, best = search.people, search.graph, -np.inf
    for record in records:
        member, other = people.members[record], b if people.person[record] == a else a
        member.pull = -np.inf
        for i in range(graph.start[record], graph.start[record + 1]):
            if people.person[graph.neighbour[i]] == other:
                member.pull = max(member.pull, graph.weight[graph.pair[i]])
        best = max(best, member.pull)
    return best


# With n records, move i < n sends record i across, move n + i swaps records i - 1 and i, and move
# 2n + i sends across all from i on. Move n merges.
@inline
def _is_promising(
    scorer: Scorer, people: People, records: Array, move: int, b: int, best_pull: float
) -> bool:
    kind, i = divmod(move, len(records))
    here = people.members[records[i]]
    if kind == 0:
        return bool(b == NOBODY or here.pull + _MARGIN > here.hold)
    if i == 0:
        return kind == 1 and b != NOBODY
    same_wave = scorer.sightings[records[i - 1]].wave == scorer.sightings[records[i]].wave
    if kind == 1:
        before = people.members[records[i - 1]]
        rivals = same_wave and people.person[records[i - 1]] != people.person[records[i]]
        return bool(rivals and here.pull + before.pull + _MARGIN > here.hold + before.hold)
    return bool(not same_wave and (b == NOBODY or 2 * max(best_pull, 0) + _MARGIN > here.weight))


@inline
def _arrange(people: People, records: Array, move: int, a: int, b: int) -> tuple[int, int]:
    """Set each record's side. Returns a hash of the division, and the change in links."""
    kind, at = divmod(move, len(records))
    start = at - 1 if kind == 1 else at
    stop = len(records) if kind == 2 else at + 1
    signature = 0
    for i, record in enumerate(records):
        side = (people.person[record] != a) != (start <= i < stop)
        people.side[record] = side and move != len(records)
        if people.side[record] != people.side[records[0]]:
            signature = (signature * 1_000_003 + i) % 2_147_483_647
    return signature, int(signature == 0) - int(b == NOBODY)


@inline
def _note_doubt(search: _Search, records: Array, a: int, b: int, odds: float) -> None:
    people, graph = search.people, search.graph
    for first in (a, b):
        record, turns, turned = first, 0, NOBODY
        while record != NOBODY:
            search.doubts[record].any += odds
            following = people.members[record].next
            if following != NOBODY and people.side[following] != people.side[record]:
                turns, turned = turns + 1, following if turns == 0 else turned
            record = following
        if turns == 1:
            search.doubts[turned].cut += odds
        elif turns:
            search.doubts[turned].alone += odds
    for record in records:
        for i in range(graph.start[record], graph.start[record + 1]):
            other = graph.neighbour[i]
            if other < record and people.person[other] in (a, b):
                together = people.person[other] == people.person[record]
                if together != (people.side[other] == people.side[record]):
                    search.pair_doubts[graph.pair[i]] += odds
