"""The candidate pairs that could be one person, and their weights."""

from collections.abc import Callable

import numpy as np

from erstwhile.blocking.budget import Judge
from erstwhile.compare.pairs import Comparable, look_ahead
from erstwhile.default.score import Scorer, Scratch, observe, odds, prior_odds, scratch
from erstwhile.kernels import Array, in_threads, kernel, spans
from erstwhile.linkage.pairs import Pairs

_MOST_RIVALS = 16

Viewer = Callable[[Pairs], tuple[Comparable, Scorer, Pairs]]
"""Lays out the records of some pairs for the kernels, and numbers the pairs to match."""


def weigh_pairs(data: Comparable, scorer: Scorer, pairs: Pairs) -> tuple[Array, Array]:
    """The log odds of each pair alone, with no history and no rivals, and its odds of kinship."""
    weight, kin = np.empty((2, len(pairs.later)), np.float32)

    def weigh(part: slice) -> None:
        work = scratch(len(scorer.weights))
        _weigh_pairs(data, scorer, pairs.where(part), work, weight[part], kin[part])

    in_threads(weigh, spans(len(weight), 8_000))
    return weight, kin


def judge(view: Viewer, benefit: float, kin_worth: float = 0.0) -> Judge:
    """Judges pairs with the `benefit` of the doubt, and counts relatives as part of a match."""

    def chances(pairs: Pairs) -> Array:
        weight, kin = weigh_pairs(*view(pairs))
        same: Array = 1 / (1 + np.exp(np.minimum(-2 * (weight + benefit), 50)))
        return np.maximum(same, kin_worth * (1 - 1 / (1 + kin)))

    return chances


def best_of(pairs: Pairs, weight: Array, chosen: Array) -> Array:
    """The positions of the `chosen` pairs, but for each record only of its best few."""
    kept = np.flatnonzero(chosen)
    later = pairs.later[kept]
    crowded = np.flatnonzero(np.bincount(later)[later] > _MOST_RIVALS)
    crowded = crowded[np.lexsort((-crowded, -weight[kept[crowded]], later[crowded]))]
    rank = np.arange(len(crowded)) - np.searchsorted(later[crowded], later[crowded])
    return np.delete(kept, crowded[rank >= _MOST_RIVALS])


@kernel
def _weigh_pairs(
    data: Comparable, scorer: Scorer, pairs: Pairs, work: Scratch, weight: Array, kin: Array
) -> None:
    for i in range(len(weight)):
        look_ahead(data, pairs.earlier, pairs.later, i)
        a, b = pairs.earlier[i], pairs.later[i]
        observe(data, scorer, pairs.earlier[i : i + 1], b, work, work.evidence)
        same, relative, namesake = odds(scorer, work.evidence, a, b)
        kin[i] = relative + namesake
        weight[i] = np.log(prior_odds(scorer, a, b) * same / (1 + relative + namesake))
