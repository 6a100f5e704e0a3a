"""The pairs most worth comparing, within a budget that grows in step with the records.

Pairs are judged by their pattern of agreeing keys: a pilot search shows how often each pattern
turns out to be one person, and the full search keeps the best patterns that the budget allows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from erstwhile.blocking.blocks import DEEPEST, DEPTH_UNIT, PATTERNS, Search, search_blocks
from erstwhile.blocking.groups import pairs_across_groups
from erstwhile.blocking.keys import MOST_KEYS, choose_keys
from erstwhile.kernels import Array, in_threads, kernel, spans
from erstwhile.linkage.pairs import Pairs, distinct_pairs, joined
from erstwhile.parts import Kept, discard, divided, in_tasks, keep, parts_for
from erstwhile.records.encode import MIX, Records

Judge = Callable[[Pairs], Array]
"""The chance that each pair is one person."""


_TRIALS = 100_000
_FEWEST_TRIALS = 100
"""A pattern is dropped only after so many without a match."""
_PILOT_RECORDS = 25_000
_HOPE = 0.05
"""The matches credited to a pattern before it is tried."""
_SEARCH_COST = 0.0001
"""A search of a million records or more must find this many matches for each pair that it meets."""
_SURE = 0.9
_ALIKE_KEYS = 7
"""Records that agree on so many keys, and on all but a field's three, are taken for a match."""
_EVERYONE = np.zeros(0, bool)


class _Found(NamedTuple):
    rows: Kept[Array]
    """(earlier record, later record, pattern)"""
    seen: Array
    """How many have each pattern."""

    @classmethod
    def of(cls, rows: Array) -> "_Found":
        return cls(keep(rows), np.bincount(rows[:, 2], minlength=PATTERNS))


@dataclass(frozen=True)
class Candidates:
    found: list[_Found]
    yields: Array
    """How often each pattern was one person in the pilot."""

    def sure(self) -> Iterator[Pairs]:
        """A part at a time."""
        for part in self.found:
            yield _pairs(_thinned(part.rows(), self.yields > _SURE))

    def with_housemates(self, group: Array, judge: Judge) -> "Candidates":
        """With the pairs across two groups that have a sure match, as a pattern of no keys."""
        likely = joined(_pairs(_thinned(part.rows(), self.yields > _HOPE)) for part in self.found)
        pairs = pairs_across_groups(group, likely.where(judge(likely) > _SURE))
        rows = np.column_stack([*pairs, np.zeros_like(pairs.later)])
        return Candidates([*self.found, _Found.of(rows)], self.yields)

    def touching(self, is_chosen: Array) -> Pairs:
        def near(part: _Found) -> Pairs:
            return _pairs(_thinned(part.rows(), np.ones(PATTERNS), is_chosen))

        return distinct_pairs(*joined(in_tasks(near, self.found)))

    def screened(self, judge: Judge, least_yield: float) -> list[Kept[Pairs]]:
        """All but those of patterns in which `judge` finds next to no matches.

        The pairs that end in one record are in one part.
        """
        is_kept, seen = np.ones(PATTERNS, bool), sum(part.seen for part in self.found)
        if np.sum(seen) > 3 * _TRIALS:
            hits, trials = _try_patterns(self.found, judge)
            is_kept = hits + _FEWEST_TRIALS * least_yield > least_yield * trials
        parts = parts_for(int(np.dot(seen, is_kept)))

        def deal(part: _Found) -> list[Kept[Pairs]]:
            pairs = _pairs(_thinned(part.rows(), is_kept))
            return [keep(pairs.where(own)) for own in divided(pairs.later, parts)]

        dealt = zip(*in_tasks(deal, self.found), strict=True)
        return in_tasks(lambda own: keep(distinct_pairs(*joined(each() for each in own))), dealt)


def _pairs(found: Array) -> Pairs:
    return Pairs(found[:, 0].copy(), found[:, 1].copy())


def _try_patterns(found: list[_Found], judge: Judge) -> tuple[Array, Array]:
    """Matches and trials for each pattern, from a sample that favours the rare patterns."""
    seen = np.sum([part.seen for part in found], axis=0)
    wanted = np.sqrt(seen) * _TRIALS / max(np.sqrt(seen).sum(), 1)
    portion = 1 / np.maximum(seen // np.maximum(wanted, 1), 1)
    tried = np.concatenate(in_tasks(lambda part: _thinned(part.rows(), portion), found))
    tried = tried[np.argsort(_pairs(tried).packed())]
    trials = np.bincount(tried[:, 2], minlength=len(seen))
    return np.bincount(tried[:, 2], judge(_pairs(tried)), len(seen)), trials


def _thinned(rows: Array, portion: Array, is_chosen: Array = _EVERYONE) -> Array:
    """That `portion` of each pattern's pairs, by their hash, among those with a chosen record."""
    limits = (portion * 2.0**32).astype(np.uint64)

    def thin(part: slice) -> Array:
        kept = np.empty_like(rows[part])
        return kept[: _thin(rows[part], limits, is_chosen, kept)].copy()

    return np.concatenate([rows[:0], *in_threads(thin, spans(len(rows), 500_000))])


@kernel
def _thin(rows: Array, limits: Array, is_chosen: Array, kept: Array) -> int:
    count = 0
    for i in range(len(rows)):
        a, b, pattern = rows[i, 0], rows[i, 1], rows[i, 2]
        kept[count, 0], kept[count, 1], kept[count, 2] = a, b, pattern
        hashed = np.uint64(np.int64(a) << 32 | b) * MIX
        hashed = (hashed ^ hashed >> np.uint64(32)) * MIX >> np.uint64(32)
        is_near = len(is_chosen) == 0 or is_chosen[a] or is_chosen[b]
        count += is_near & (hashed < limits[pattern])
    return count


def find_candidates(records: Records, is_active: Array, judge: Judge) -> Candidates:
    """Those of the records that are active, and perhaps some others."""
    keys = choose_keys(records, is_active)
    count, all_active = len(records), bool(is_active.all())
    # A small table can afford to look harder.
    largest = int(np.clip(4_000_000 / count, 10, 40))
    budget = max(4 * count, min(20 * count, 2_000_000))
    stride = count // (_PILOT_RECORDS if all_active else _PILOT_RECORDS // 2) + 1
    every_pattern, every_path = np.ones(PATTERNS, bool), np.ones(1 << MOST_KEYS, bool)
    pilot, effort = search_blocks(
        keys, Search(largest, every_pattern, every_path, stride, True), _Found.of
    )
    seen = np.sum([part.seen for part in pilot], axis=0) * stride
    hits, trials = _try_patterns(pilot, judge)
    # Someone on most rows of a table has values so common that the judge takes them for chance.
    agreeing = np.bitwise_count(np.flatnonzero(trials) % (1 << MOST_KEYS))
    alike = np.flatnonzero(trials)[agreeing >= max(_ALIKE_KEYS, int(agreeing.max(initial=0)) - 3)]
    hits[alike] = trials[alike]
    yields = (hits + _HOPE) / (trials + 1)
    best_first = np.argsort(-yields, kind="stable")
    misses = (seen * (1 - yields))[best_first]
    affordable = best_first[np.cumsum(misses) - misses < budget]
    wanted = np.isin(np.arange(len(seen)), affordable)

    if stride == 1:
        found = [_Found.of(_thinned(part.rows(), wanted)) for part in pilot]
    else:
        cost = stride * effort * _SEARCH_COST * min(count / 1e6, 1)
        matches = seen * wanted * hits / np.maximum(trials, 1)
        search = Search(largest, wanted, _paying_paths(matches, cost), 1, all_active)
        found, _ = search_blocks(keys, search, _Found.of)
    discard(keys.columns)
    return Candidates(found, hits / (trials + 0.1))


def _paying_paths(matches: Array, cost: Array) -> Array:
    """Marks each path of keys that repays its cost, with the best that go on from it."""
    patterns = np.flatnonzero(matches)
    left, path = patterns % (1 << MOST_KEYS), np.zeros_like(patterns)
    for depth in range(DEEPEST):
        key = (left & -left) * (depth <= patterns // DEPTH_UNIT)
        path, left = path | key, left ^ key
    profit = np.bincount(path, matches[patterns], len(cost)) - cost
    for last in reversed(range(MOST_KEYS)):  # the paths that end in a key go on from lower keys
        profit[: 1 << last] += np.maximum(profit[1 << last : 2 << last], 0)
    return profit > 0
