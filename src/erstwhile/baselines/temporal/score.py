"""The weighted similarity of two records, merged or not: Equations 3, 4 and 6."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.baselines.temporal.attributes import Attributes
from erstwhile.baselines.temporal.model import METHODS, Model
from erstwhile.baselines.temporal.options import Options
from erstwhile.baselines.temporal.similarity import Comparer, build_comparer, value_similarity
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array, inline, kernel
from erstwhile.linkage.pairs import Pairs
from erstwhile.linkage.reasons import Reasons
from erstwhile.records.coded import MISSING

_NOTHING = 1e-9


class Scorer(NamedTuple):
    comparer: Comparer
    order: Array
    """The attributes, the quickest to compare first."""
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
            equal, unequal, own_row = model.curves[name].discounts(method, records.offered)
            row[:, a] = len(if_equal) + own_row
            if_equal, if_unequal = np.r_[if_equal, equal], np.r_[if_unequal, unequal]
        if not row.any():
            raise ErstwhileError(
                "The training records share no attribute with the input: "
                "give their columns the same roles."
            )
    comparer = build_comparer(table, options.comparisons(records), cache(pairs))
    order = np.argsort(table.select(pl.all().str.len_chars().mean().fill_null(0)).row(0))
    return Scorer(comparer, order, time, row, *map(np.ascontiguousarray, (if_equal, if_unequal)))


def own_sources(scorer: Scorer) -> Array:
    """`sources[record, attribute]` is the record that gives the value, or -1: at first, itself."""
    codes = scorer.comparer.spelling.codes
    return np.where(codes < 0, np.int32(MISSING), np.arange(len(codes), dtype=np.int32)[:, None])


def score_pairs(scorer: Scorer, pairs: Pairs) -> Array:
    scores = np.empty(len(pairs.earlier))
    _score_pairs(scorer, own_sources(scorer), pairs, scorer.comparer.scratch(), scores)
    return scores


def reasons(scorer: Scorer, names: list[str], threshold: float, pairs: Pairs) -> Reasons:
    """Each attribute's similarity, and its share of the weighted mean."""
    alike, weight = np.full((2, len(pairs.earlier), len(names)), np.nan)
    _terms(scorer, pairs, scorer.comparer.scratch(), alike, weight)
    is_compared = ~np.isnan(alike)
    weight = np.where(np.nansum(weight, 1, keepdims=True) > _NOTHING, weight, is_compared)
    share = np.nan_to_num(alike * weight / np.nansum(weight, 1, keepdims=True).clip(_NOTHING))
    agreement = np.where(is_compared, np.char.mod("similarity %.2f", alike), "")
    return Reasons(names, agreement, share, threshold)


@kernel
def _terms(scorer: Scorer, pairs: Pairs, scratch: Array, alike: Array, weight: Array) -> None:
    codes = scorer.comparer.spelling.codes
    for i in range(len(alike)):
        one, other = pairs.earlier[i], pairs.later[i]
        for a in scorer.order:
            x, y = codes[one, a], codes[other, a]
            if min(x, y) >= 0:
                equal, unequal = _weights(scorer, a, one, other)
                alike[i, a] = value_similarity(scorer.comparer, a, x, y, scratch)
                weight[i, a] = _blend(alike[i, a], equal, unequal)


@kernel
def _score_pairs(scorer: Scorer, sources: Array, pairs: Pairs, scratch: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = similarity(
            scorer, sources[pairs.earlier[i]], sources[pairs.later[i]], 0.0, scratch
        )


@inline
def _weights(scorer: Scorer, a: int, one: int, other: int) -> tuple[float, float]:
    """What equal and unequal values of an attribute weigh. The earlier record gives the support."""
    first, last = min(one, other), max(one, other)
    gap = min(max(scorer.time[last] - scorer.time[first], 0), scorer.if_equal.shape[1] - 1)
    row = scorer.row[first, a]
    return 1 - scorer.if_equal[row, gap], 1 - scorer.if_unequal[row, gap]


@inline
def _blend(alike: float, equal: float, unequal: float) -> float:
    return alike * equal + (1 - alike) * unequal


@inline
def similarity(scorer: Scorer, ours: Array, theirs: Array, least: float, scratch: Array) -> float:
    """Of two rows of sources. Gives -1 as soon as it is sure to fall short of `least`."""
    codes, slack = scorer.comparer.spelling.codes, 0.0
    for a in scorer.order:
        if min(ours[a], theirs[a]) >= 0:
            equal, unequal = _weights(scorer, a, ours[a], theirs[a])
            slack += _most_gain(equal, unequal, least)
    weighted = weights = plain = compared = 0.0
    for a in scorer.order:
        if min(ours[a], theirs[a]) >= 0:
            equal, unequal = _weights(scorer, a, ours[a], theirs[a])
            x, y = codes[ours[a], a], codes[theirs[a], a]
            alike = value_similarity(scorer.comparer, a, x, y, scratch)
            weight = _blend(alike, equal, unequal)
            slack += weight * (alike - least) - _most_gain(equal, unequal, least)
            if slack < -_NOTHING:
                return -1.0
            weighted, weights = weighted + weight * alike, weights + weight
            plain, compared = plain + alike, compared + 1
    return weighted / weights if weights > _NOTHING else plain / max(compared, 1)


@inline
def _most_gain(equal: float, unequal: float, least: float) -> float:
    """A bound on weight * (similarity - least) for one attribute."""
    return (1 - least) * max(equal, least * equal + (1 - least) * unequal)
