"""The people who best fit one description, which is not among the records."""

from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.compare import levels
from erstwhile.compare.strings import is_unlike, text_level
from erstwhile.default.constants import PRIORS
from erstwhile.default.model import Model
from erstwhile.default.reasons import field_weights, observe_people
from erstwhile.kernels import Array, kernel
from erstwhile.linkage.pairs import Pairs
from erstwhile.records.cleaned import Cleaned
from erstwhile.records.coded import MISSING
from erstwhile.records.encode import Records
from erstwhile.records.fields import NAMES, YEAR_STEPS, Kind
from erstwhile.records.vocabulary import Vocabulary, build_vocabulary, joined

_CANDIDATES = 400
_LIKENESS = np.repeat([1, 0.7, 0.4, 0], [1, levels.VARIANT, levels.DIFFERENT - levels.MISPLACED, 1])
"""What each level of agreement counts for, in choosing the candidates."""


class Matches(NamedTuple):
    records: Array
    """Of each person, the one that fits best."""
    odds: Array
    """Against someone who is not in the table, which is taken to be as likely as not."""
    unseen: float
    """The summed odds of the people who were left out."""


def query(model: Model, person: Array, asked: Cleaned) -> Matches:
    """`person` is the first record of each one's person, and `asked` is one row."""
    codes, vocabulary = _coded(model.records, asked)
    fit = _rough_fit(model.records, codes, vocabulary)
    rows = np.flatnonzero(fit >= _cutoff(fit))[::-1]
    left_out = max(len(rows) / _CANDIDATES - 1, 0)
    rows = rows[np.argsort(~fit[rows], kind="stable")[:_CANDIDATES]]
    if not len(rows):
        return Matches(rows, np.zeros(0), 0.0)
    rows = rows[np.unique(person[rows], return_index=True)[1]]
    odds = _likelihoods(model, person, rows, codes, vocabulary, asked.time[0])
    odds /= np.count_nonzero(person == np.arange(len(person), dtype=np.int32))
    # They fit about as well as the last that were taken.
    return Matches(rows, odds, left_out * len(rows) * odds[fit[rows] == fit[rows].min()].mean())


def _coded(records: Records, asked: Cleaned) -> tuple[Array, Vocabulary]:
    """The query's code in each field, and a vocabulary that has any new value too."""
    codes, names = np.full(len(records.fields), MISSING, np.int32), [f.name for f in records.fields]
    unseen: list[tuple[pl.Series, Array, bool]] = []
    for column in asked.columns:
        f = names.index(column.name)
        field, codes[f] = records.fields[f], column.codes()[0]
        if column.values is not None and field.values is not None:
            text = column.values[int(codes[f])]
            at = min(field.values.search_sorted(text, "left"), len(field.values) - 1)
            codes[f] = field.first_code + at
            if field.values[at] != text:
                codes[f] = len(records.vocabulary.values) + len(unseen)
                unseen.append((pl.Series([text]), np.zeros(1), field.kind in NAMES))
    if not unseen:
        return codes, records.vocabulary
    return codes, joined([records.vocabulary, build_vocabulary(unseen)])


def _rough_fit(records: Records, codes: Array, vocabulary: Vocabulary) -> Array:
    """For each record, about how rare the things are that it has in common with the query."""
    fit, middle = np.zeros(len(records), np.uint8), records.find(Kind.MIDDLE)
    for f in np.flatnonzero(codes >= 0).tolist():
        field = records.fields[f]
        if field.kind == Kind.YEAR:
            years = np.abs(np.arange(3_000 * YEAR_STEPS) - codes[f]) // YEAR_STEPS
            likeness = np.maximum(1 - years / 5, 0)
        elif field.values is None or not field.is_spelt:
            likeness = (
                np.arange(32 if field.values is None else len(field.values))
                == codes[f] - field.first_code
            )
        else:
            level = np.empty(len(field.values), np.uint8)
            _levels(vocabulary, codes[f], field.first_code, np.zeros(128, np.int64), level)
            likeness = _LIKENESS.take(level)
        worth = min(-2 * np.log(PRIORS[field.kind].share), 160 // np.count_nonzero(codes >= 0))
        points = np.round(likeness * worth).astype(np.uint8)
        _add_points(records.codes[f], field.first_code, points, fit)
        if field.kind in (Kind.GIVEN, Kind.FAMILY) and middle >= 0:
            _add_points(records.codes[middle], field.first_code, points * (likeness == 1) // 3, fit)
    return fit


@kernel
def _levels(vocabulary: Vocabulary, code: int, first: int, masks: Array, found: Array) -> None:
    for i in range(len(found)):
        other = first + i
        found[i] = levels.EXACT if other == code else levels.DIFFERENT
        if other != code and not is_unlike(vocabulary.values[other], vocabulary.values[code]):
            found[i], _ = text_level(vocabulary, other, code, 1.0, 1.0, masks)


@kernel
def _add_points(codes: Array, first: int, points: Array, fit: Array) -> None:
    for record, code in enumerate(codes):
        if code >= 0:
            fit[record] += points[code - first]


def _cutoff(fit: Array) -> int:
    """The highest fit that enough records reach, or else the least."""
    cutoff = int(fit.max())
    while cutoff > 1 and np.count_nonzero(fit >= cutoff) < _CANDIDATES:
        cutoff -= 1
    return max(cutoff, 1)


def _likelihoods(
    model: Model, person: Array, best: Array, codes: Array, vocabulary: Vocabulary, time: float
) -> Array:
    """How much likelier the query is of each `best` record's person than of a stranger."""
    is_wanted = np.zeros(len(person), bool)
    is_wanted[person[best]] = True
    rows, fields = np.flatnonzero(is_wanted.take(person)), np.flatnonzero(codes >= 0)
    data, scorer = model.view(rows, fields.tolist())
    asked, held = data.cells[:1].copy(), data.cells["code"]
    for f in fields:
        # A value that none of them has is as rare as their rarest.
        is_same = held[:, f] == codes[f]
        share = data.cells["share"][is_same if is_same.any() else held[:, f] >= 0, f].min(initial=1)
        asked["share"][:, f] = asked["local_share"][:, f] = share
    asked["code"] = codes
    seen = np.append(scorer.sightings, scorer.sightings[:1])
    seen["rows"][-1] = 1
    data = data._replace(cells=np.concatenate([data.cells, asked]), vocabulary=vocabulary)
    scorer, own = scorer._replace(sightings=seen), np.searchsorted(rows, best)
    pairs = Pairs(own, np.full(len(own), len(rows)))
    steps, _ = observe_people(data, scorer, np.append(person[rows], len(person)), pairs)
    # The query is weighed as a later record from the source of the one that fits best.
    steps.junction["pairing"] = np.diagonal(scorer.pairing)[seen["source"][own]]
    steps.junction["support"] = seen["support"][own]
    steps.junction["gap"] = np.nan_to_num(np.abs(model.records.time[best] - time))
    return np.exp(field_weights(scorer, steps).sum(axis=1))
