"""The pairs most worth comparing, within a budget that grows in step with the records.

Pairs are judged by their pattern of agreeing keys: a pilot search shows how often each pattern
turns out to be one person, and the full search keeps the best patterns that the budget allows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from erstwhile.candidates.blocks import DEEPEST, DEPTH_UNIT, PATTERNS, search_blocks
from erstwhile.candidates.keys import MOST_KEYS, choose_keys
from erstwhile.candidates.pairs import Pairs, distinct_pairs
from erstwhile.candidates.repeats import Repeats
from erstwhile.kernels import Array, kernel
from erstwhile.records.encode import Records

Judge = Callable[[Pairs], Array]
"""The chance that each pair is one person."""


_TRIALS = 100_000
_PILOT_RECORDS = 25_000
_HOPE = 0.05
"""The matches credited to a pattern before it is tried."""
_SEARCH_COST = 0.0001
"""A search is worth following if it finds this many matches for each pair that it meets."""
_SURE = 0.9
_REPEAT = PATTERNS


@dataclass(frozen=True)
class Candidates:
    """Rows of (earlier record, later record, pattern)."""

    found: Array
    is_sure: Array
    """Marks the patterns that were nearly always one person in the pilot."""

    def sure(self) -> Pairs:
        return _pairs(self.found.compress(self.is_sure[self.found[:, 2]], axis=0))

    def touching(self, is_chosen: Array) -> Pairs:
        is_near = is_chosen.take(self.found[:, 0]) | is_chosen.take(self.found[:, 1])
        return distinct_pairs(*_pairs(self.found.compress(is_near, axis=0)))

    def screened(self, judge: Judge, least_yield: float) -> Pairs:
        """All but those of patterns in which `judge` finds next to no matches."""
        kept = self.found
        if len(kept) > 3 * _TRIALS:
            hits, trials = _try_patterns(kept, judge)
            kept = kept.compress(
                (hits + 20 * least_yield > least_yield * trials)[kept[:, 2]], axis=0
            )
        return distinct_pairs(*_pairs(kept))


def _pairs(found: Array) -> Pairs:
    return Pairs(found[:, 0].copy(), found[:, 1].copy())


def _try_patterns(found: Array, judge: Judge) -> tuple[Array, Array]:
    """Matches and trials for each pattern, from a sample that favours the rare patterns."""
    seen = np.bincount(found[:, 2], minlength=PATTERNS + 1)
    wanted = np.sqrt(seen) * _TRIALS / max(np.sqrt(seen).sum(), 1)
    every = np.maximum(seen / np.maximum(wanted, 1), 1).astype(np.int32)
    tried = np.empty((2 * _TRIALS + len(seen), 3), np.int32)
    tried = tried[: _thin(found, every, np.zeros_like(every), tried)]
    trials = np.bincount(tried[:, 2], minlength=len(seen))
    return np.bincount(tried[:, 2], judge(_pairs(tried)), len(seen)), trials


@kernel
def _thin(found: Array, every: Array, waits: Array, kept: Array) -> int:
    """Keep one in `every[pattern]` of each pattern's pairs."""
    count = 0
    for i in range(len(found)):
        pattern = found[i, 2]
        waits[pattern] -= 1
        if waits[pattern] < 0 and count < len(kept):
            waits[pattern] = every[pattern] - 1
            kept[count, 0], kept[count, 1], kept[count, 2] = found[i, 0], found[i, 1], pattern
            count += 1
    return count


def find_candidates(records: Records, repeats: Repeats, judge: Judge) -> Candidates:
    keys, count = choose_keys(records, repeats.searched), len(repeats.searched)
    # A small table can afford to look harder.
    largest = int(np.clip(4_000_000 / count, 10, 40))
    budget = max(4 * count, min(20 * count, 2_000_000))
    stride = count // _PILOT_RECORDS + 1
    pilot = search_blocks(
        keys, largest, np.ones(PATTERNS, bool), np.ones(1 << MOST_KEYS, bool), stride
    )
    seen = np.bincount(pilot[:, 2], minlength=PATTERNS + 1) * stride
    hits, trials = _try_patterns(pilot, judge)
    yields = (hits + _HOPE) / (trials + 1)
    best_first = np.argsort(-yields, kind="stable")
    affordable = best_first[np.cumsum(seen[best_first]) - seen[best_first] < budget]
    wanted = np.isin(np.arange(len(seen)), affordable)

    if stride == 1:
        found = pilot.compress(wanted[pilot[:, 2]], axis=0)
    else:
        profit = seen * (wanted * hits / np.maximum(trials, 1) - _SEARCH_COST)
        found = search_blocks(keys, largest, wanted, _paying_paths(profit[:PATTERNS]))
    found = np.concatenate([found, np.insert(repeats.pairs(), 2, _REPEAT, axis=1)])
    repeats.bring_up_to_date(found)
    is_sure = hits > _SURE * (trials + 0.1)
    is_sure[_REPEAT] = True
    return Candidates(found, is_sure)


def _paying_paths(profit: Array) -> Array:
    """Marks each path of keys if the patterns that start with it are worth the search."""
    patterns = np.flatnonzero(profit)
    left, profit = patterns % (1 << MOST_KEYS), profit[patterns]
    path, total = np.zeros_like(left), np.zeros(1 << MOST_KEYS)
    for depth in range(DEEPEST):
        key = (left & -left) * (depth <= patterns // DEPTH_UNIT)
        path, left = path | key, left ^ key
        total += np.bincount(path, profit * (key > 0), len(total))
    return total >= 0
