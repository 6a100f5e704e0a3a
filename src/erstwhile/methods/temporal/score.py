"""The weighted similarity of two records, merged or not: Equations 3, 4 and 6."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from erstwhile.candidates.pairs import Pairs
from erstwhile.compare.similarity import Comparer, build_comparer, value_similarity
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array, kernel, step
from erstwhile.methods.temporal.model import METHODS, Model
from erstwhile.methods.temporal.options import Options
from erstwhile.records.attributes import Attributes


class Scorer(NamedTuple):
    comparer: Comparer
    time: Array
    row: Array
    """`row[record, attribute]` of the two tables below, whose columns are gaps."""
    if_equal: Array
    if_unequal: Array


def build_scorer(
    records: Attributes,
    method: str,
    model: Model | None,
    options: Options,
    pairs: Callable[[], Pairs],
) -> Scorer:
    """Ready to score the `pairs`, and records merged from them."""
    if method not in METHODS:
        raise ErstwhileError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    table, time = records.table, records.times(model.unit if model else options.unit)
    row = np.zeros(table.shape, np.int32)
    if_equal = if_unequal = np.zeros((1, model.horizon + 1 if model else 1))
    if method != "none":
        if model is None:
            raise ErstwhileError(f"The method {method} needs a trained model.")
        if time.max() < 0:
            raise ErstwhileError(
                f"The method {method} needs dates: give them with --role or --date FILE=DATE."
            )
        for a, name in enumerate(table.columns):
            if name not in model.curves:
                continue
            equal, unequal, own_row = model.curves[name].discounts(method, table)
            row[:, a] = len(if_equal) + own_row
            if_equal, if_unequal = np.r_[if_equal, equal], np.r_[if_unequal, unequal]
        if not row.any():
            raise ErstwhileError(
                "The training records share no attribute with the input: "
                "give their columns the same roles."
            )
    comparer = build_comparer(table, options.comparisons(records), cache(pairs))
    return Scorer(comparer, time, row, *map(np.ascontiguousarray, (if_equal, if_unequal)))


def score_pairs(scorer: Scorer, pairs: Pairs) -> Array:
    scores = np.empty(len(pairs.earlier))
    _score_pairs(scorer, pairs.earlier, pairs.later, scorer.comparer.scratch(), scores)
    return scores


@kernel
def _score_pairs(scorer: Scorer, left: Array, right: Array, scratch: Array, scores: Array) -> None:
    for i in range(len(scores)):
        scores[i] = similarity(scorer, left[i : i + 1], right[i : i + 1], scratch)


@step
def similarity(scorer: Scorer, ours: Array, theirs: Array, scratch: Array) -> float:
    """Each attribute counts by its most alike two values, and of those the nearest in time."""
    codes, time = scorer.comparer.spelling.codes, scorer.time
    weighted = weights = plain = 0.0
    compared = 0
    for a in range(codes.shape[1]):
        best, gap, earlier = -1.0, 0, 0
        for one in ours:
            for other in theirs:
                first, last = min(one, other), max(one, other)
                x, y = codes[first, a], codes[last, a]
                if x < 0 or y < 0:
                    continue
                alike = value_similarity(scorer.comparer, a, x, y, scratch)
                apart = max(time[last] - time[first], 0)
                if alike > best or (alike == best and (apart, first) < (gap, earlier)):
                    best, gap, earlier = alike, apart, first
        if best >= 0:
            at = scorer.row[earlier, a], min(gap, scorer.if_equal.shape[1] - 1)
            weight = 1 - best * scorer.if_equal[at] - (1 - best) * scorer.if_unequal[at]
            weighted, weights = weighted + weight * best, weights + weight
            plain, compared = plain + best, compared + 1
    return weighted / weights if weights > 1e-9 else plain / max(compared, 1)
