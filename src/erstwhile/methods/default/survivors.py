"""The candidate pairs that could be one person, and their weights."""

from typing import NamedTuple

import numpy as np

from erstwhile.candidates.blocks import search_blocks
from erstwhile.candidates.keys import Keys
from erstwhile.compare.pairs import Comparable
from erstwhile.kernels import Array, in_threads, kernel, spans
from erstwhile.methods.default.score import Scorer, Scratch, observe, odds, prior_odds, scratch

_LEAST_WEIGHT = -8.0
_LEAST_KIN_ODDS = 0.05
_MOST_RIVALS = 16


class Pairs(NamedTuple):
    """Sorted by `later`, then `earlier`."""

    earlier: Array
    later: Array

    def where(self, chosen: Array) -> "Pairs":
        return Pairs(self.earlier[chosen], self.later[chosen])


def distinct_pairs(earlier: Array, later: Array) -> Pairs:
    packed = np.sort(later.astype(np.int64) << 32 | earlier)
    packed = packed[np.diff(packed, prepend=-1) != 0]
    return Pairs(packed.astype(np.int32), (packed >> 32).astype(np.int32))


def find_survivors(data: Comparable, scorer: Scorer, keys: Keys, largest: int, sample: Array) -> Pairs:
    """Pairs that may be one person and, for records in the learning `sample`, likely relatives."""

    def keep(found: Array) -> tuple[Array, Array]:
        weight, kin = _weigh(data, scorer, Pairs(found[:, 0].copy(), found[:, 1].copy()))
        kept = (weight > _LEAST_WEIGHT) | ((kin > _LEAST_KIN_ODDS) & sample[found[:, 1]])
        STATS[0] += len(found)
        return found[kept], weight[kept]

    batches = [(np.zeros((0, 2), np.int32), np.zeros(0, np.float32)), *search_blocks(keys, largest, keep)]
    found, weight = (np.concatenate(part) for part in zip(*batches, strict=True))
    crowded = np.flatnonzero(np.bincount(found[:, 1])[found[:, 1]] > _MOST_RIVALS)
    crowded = crowded[np.lexsort((-found[crowded, 0], -weight[crowded], found[crowded, 1]))]
    later = found[crowded, 1]
    found = np.delete(found, crowded[np.arange(len(later)) - np.searchsorted(later, later) >= _MOST_RIVALS], axis=0)
    return distinct_pairs(found[:, 0], found[:, 1])

STATS=[0]
def pair_weights(data: Comparable, scorer: Scorer, pairs: Pairs) -> Array:
    """The log odds of each pair alone, with no history and no rivals."""
    parts = spans(len(pairs.later), 20_000)
    weights = in_threads(lambda p: _weigh(data, scorer, Pairs(pairs.earlier[p], pairs.later[p]))[0], parts)
    return np.concatenate([np.zeros(0, np.float32), *weights])


def _weigh(data: Comparable, scorer: Scorer, pairs: Pairs) -> tuple[Array, Array]:
    weight, kin = np.empty((2, len(pairs.later)), np.float32)
    _weigh_pairs(data, scorer, pairs, scratch(len(scorer.weights)), weight, kin)
    return weight, kin


@kernel
def _weigh_pairs(
    data: Comparable, scorer: Scorer, pairs: Pairs, work: Scratch, weight: Array, kin: Array
) -> None:
    for i in range(len(weight)):
        a, b = pairs.earlier[i], pairs.later[i]
        observe(data, scorer, pairs.earlier[i : i + 1], b, work, work.evidence)
        same, relative, namesake = odds(scorer, work.evidence, a, b)
        kin[i] = relative + namesake
        weight[i] = np.log(prior_odds(scorer, a, b) * same / (1 + relative + namesake))
