"""The weights of pairs of records, each taken alone."""

from typing import NamedTuple

import numpy as np

from erstwhile.compare.pairs import Comparable, look_ahead
from erstwhile.default.evidence import Scratch, observe_pair, scratch
from erstwhile.default.scorer import Scorer, calibrated, likelihoods, raw_weight
from erstwhile.kernels import Array, in_threads, kernel, spans
from erstwhile.linkage.pairs import Pairs

_MOST_RIVALS = 16


class Weighed(NamedTuple):
    pairs: Pairs
    weight: Array

    def where(self, chosen: Array | slice) -> "Weighed":
        return Weighed(self.pairs.where(chosen), self.weight[chosen])

    def best(self, chosen: Array) -> "Weighed":
        """The `chosen` pairs, but for each later record only its best few."""
        kept = np.flatnonzero(chosen)
        later = self.pairs.later[kept]
        crowded = np.flatnonzero(np.bincount(later)[later] > _MOST_RIVALS)
        crowded = crowded[np.lexsort((-crowded, -self.weight[kept[crowded]], later[crowded]))]
        rank = np.arange(len(crowded)) - np.searchsorted(later[crowded], later[crowded])
        return self.where(np.delete(kept, crowded[rank >= _MOST_RIVALS]))


def weigh_pairs(data: Comparable, scorer: Scorer, pairs: Pairs) -> tuple[Array, Array]:
    """The log odds that each pair is one person, and its odds of relatives against strangers."""
    weight, relative = np.empty((2, len(pairs.later)), np.float32)
    pairs = Pairs(*(np.ascontiguousarray(ends, np.int32) for ends in pairs))

    def weigh(part: slice) -> None:
        work = scratch(len(scorer.fields))
        _weigh_pairs(data, scorer, pairs.where(part), work, weight[part], relative[part])

    in_threads(weigh, spans(len(weight), 8_000))
    return weight, relative


@kernel
def _weigh_pairs(
    data: Comparable, scorer: Scorer, pairs: Pairs, work: Scratch, weight: Array, relative: Array
) -> None:
    for i in range(len(weight)):
        look_ahead(data, pairs.earlier, pairs.later, i)
        observe_pair(data, scorer, pairs.earlier[i], pairs.later[i], work)
        odds = likelihoods(scorer, work.evidence, work.junction[0])
        weight[i], relative[i] = calibrated(scorer, work.junction[0], raw_weight(*odds)), odds[2]
