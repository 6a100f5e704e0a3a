"""How often strangers reach each inexact level, measured on random pairs."""

from collections.abc import Sequence

import numpy as np

from erstwhile.compare import levels
from erstwhile.compare.pairs import Comparable, compare_pairs
from erstwhile.kernels import Array
from erstwhile.linkage.pairs import Pairs
from erstwhile.records.fields import Kind

_PAIRS = 60_000
_PRIOR_PAIRS = 1_000
# How often the names of strangers reach each level of spelling.
_BY_CHANCE = {
    levels.NICKNAME: 0.002, levels.TYPO: 0.0002, levels.SHORTENED: 0.0005,
    levels.VARIANT: 0.0005, levels.SIMILAR: 0.001, levels.LOOSE: 0.004,
}  # fmt: skip
_SPELLINGS = list(_BY_CHANCE)
_WORDS = [levels.CONTAINED, levels.OVERLAPPING]
# The years that each level of a birth year spans.
_YEAR_SPANS = np.array([1, 1, 1, 1, 1, 2, 2, 3, 3, 1, 9, 1, 1])


def strangers(people: Array) -> Pairs:
    count = min(_PAIRS, len(people) ** 2 // 20 if len(people) > 100 else 0)
    first, second = np.random.default_rng(0).integers(len(people), size=(2, count), dtype=np.int32)
    return Pairs(first, second).where(people[first] != people[second])


def chance_agreement(data: Comparable, apart: Pairs, kinds: Sequence[Kind]) -> Array:
    """A `scale` and a `floor` for each field and level, so that its odds average 1 over strangers.

    A stranger reaches a level with a chance of `scale * (share + floor)`.
    """
    found, fitted = compare_pairs(data, *apart), np.ones((len(kinds), 2, levels.DIFFERENT))
    for f, kind in enumerate(kinds):
        level = np.ascontiguousarray(found["level"][:, f])
        pairs = np.count_nonzero(level != levels.UNKNOWN) + _PRIOR_PAIRS
        alike = np.flatnonzero(level < levels.DIFFERENT)
        level, chance = level[alike], found["chance"][alike, f]
        floor, prior = np.zeros(levels.DIFFERENT), np.ones(levels.DIFFERENT)
        if kind == Kind.YEAR:
            floor[:], prior = 0.001, _YEAR_SPANS
        else:
            reached = np.bincount(level, minlength=levels.DIFFERENT)[_SPELLINGS]
            floor[_SPELLINGS] = (reached + _PRIOR_PAIRS * np.array([*_BY_CHANCE.values()])) / pairs
            floor[_WORDS], prior[_SPELLINGS] = 3e-5, 0.2
        inverse = np.bincount(level, 1 / (chance + floor[level]), levels.DIFFERENT)
        scale = (inverse + _PRIOR_PAIRS * prior) / pairs
        if kind != Kind.YEAR:
            scale[[levels.EXACT, levels.MISPLACED]] = 1
            scale[_WORDS] = np.maximum(scale[_WORDS], 0.5)
        fitted[f] = scale, floor
    return fitted
