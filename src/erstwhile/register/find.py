"""The people who best fit a description."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from erstwhile.compare import levels
from erstwhile.compare.strings import is_unlike, text_level
from erstwhile.default.learn import Learner
from erstwhile.default.priors import PRIORS
from erstwhile.default.reasons import give_reasons
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array, kernel, using_threads
from erstwhile.linkage.pairs import Pairs
from erstwhile.read.table import Table
from erstwhile.records.align import together
from erstwhile.records.cleaned import Cleaned, clean_rows
from erstwhile.records.coded import MISSING
from erstwhile.records.encode import Records
from erstwhile.records.fields import NAMES, YEAR_STEPS, Kind
from erstwhile.records.layout import lay_out
from erstwhile.records.roles import FRAMING, Role, header_words, role_from_header
from erstwhile.records.vocabulary import Vocabulary, build_vocabulary, joined
from erstwhile.register.archive import as_written
from erstwhile.register.state import State
from erstwhile.register.store import LISTED

_CANDIDATES = 400
_LEAST_ODDS, _LEAST_SHARE = 1e-4, 1e-3
"""Nobody is shown with lower odds, or with a smaller share of the best odds."""
_LIKENESS = np.repeat([1, 0.7, 0.4, 0], [1, levels.VARIANT, levels.DIFFERENT - levels.MISPLACED, 1])
"""What each level of agreement counts for, in choosing the candidates."""


def find_people(state: State, values: Mapping[str, object], most: int) -> pl.DataFrame:
    """Each with the record that fits best. As likely as not, the person is in the register."""
    if most < 1:
        raise ErstwhileError("The limit must be 1 or more.")
    with using_threads(1):
        tries = [_candidates(state, own) for own in _readings(state, _cleaned(state, values))]
    rows, odds, unseen = (np.hstack(part) for part in zip(*tries, strict=True))
    numbers = state.index.numbers[rows].tolist()
    named = f"SELECT record, person_id, record_id FROM linked WHERE record IN {LISTED}"
    who = {record: ids for record, *ids in state.db.execute(named, (json.dumps(numbers),))}
    best: dict[str, tuple[str, float]] = {}
    for i in np.argsort(-odds, kind="stable").tolist():
        person_id, record_id = who[numbers[i]]
        best.setdefault(person_id, (record_id, float(odds[i])))
    total = 1 + unseen.sum() + sum(own for _, own in best.values())
    least = max(_LEAST_ODDS, _LEAST_SHARE * odds.max(initial=0))
    chances = {name: own / total for name, own in [*best.values()][:most] if own > least}
    found = as_written(state.db, f"record_id IN {LISTED}", json.dumps(list(chances)))
    chance = pl.Series("probability", [chances[name] for name in found["record_id"]], pl.Float64)
    found = found.drop("score", "probability", strict=False).insert_column(1, chance.round(4))
    return found[chance.arg_sort(descending=True)]


def _readings(state: State, query: Cleaned) -> Iterator[Cleaned]:
    """A persona has her own family name, and her married ones among her spouses' names."""
    yield query
    names = {column.name for column in query.columns}
    has_spouses = any(field.name == "spouse" for field in state.index.records.fields)
    if has_spouses and "family" in names and "spouse" not in names:
        as_married = [
            replace(own, name="spouse", kind=Kind.RELATIVE) if own.name == "family" else own
            for own in query.columns
        ]
        yield replace(query, columns=as_married)


def _candidates(state: State, query: Cleaned) -> tuple[Array, Array, float]:
    """The records that fit best, the odds of each, and the summed odds of those left out."""
    records = state.learner(fields=[]).records
    codes, vocabulary = _coded(records, query)
    fit = _rough_fit(records, codes, vocabulary)
    rows = np.flatnonzero(fit >= _cutoff(fit))
    left_out = len(rows) - _CANDIDATES
    rows = np.sort(rows[np.argsort(~fit[rows], kind="stable")[:_CANDIDATES]])
    learner = state.learner(np.flatnonzero(codes >= 0).tolist())
    odds = _likelihoods(learner, rows, codes, vocabulary, query.time[0]) / state.population
    # They fit about as well as the last that were taken.
    return rows, odds, left_out * odds[fit[rows] == fit[rows].min()].mean() if left_out > 0 else 0.0


def _cleaned(state: State, values: Mapping[str, object]) -> Cleaned:
    index = state.index
    known = {
        "_".join(header_words(column)): role
        for file in index.files
        for column, role in file.roles.items()
    }
    text = {name: str(value) for name, value in values.items() if value not in (None, "")}
    roles = {}
    for name in text:
        words = "_".join(header_words(name))
        role = known.get(words) or next((r for r in Role if r == words), role_from_header(name))
        if role in (None, Role.IGNORE, Role.RECORD_ID):
            usable = [
                column for column, own in known.items() if own not in (Role.IGNORE, Role.RECORD_ID)
            ]
            raise ErstwhileError(f"Cannot search by {name!r}: choose from {', '.join(usable)}.")
        roles[name] = Role(str(role))
    if not set(roles.values()) - FRAMING:
        raise ErstwhileError("Say something of the person, as in surname=Lee.")
    is_dated = not np.isnan(index.records.time[0])
    if Role.AGE in roles.values() and is_dated and Role.OBSERVED not in roles.values():
        raise ErstwhileError("An age needs its date: add one, as in observed=2014.")
    table = Table("The search", None, pl.DataFrame({name: [own] for name, own in text.items()}))
    aligned = together([lay_out(table, roles, None, ())])
    query = clean_rows(aligned, index.settings.get("day_first"), may_be_blank=True)
    fields = {field.name for field in index.records.fields}
    if not (columns := [column for column in query.columns if column.name in fields]):
        raise ErstwhileError(
            f"Cannot search by {' or '.join(text)}: the value is unreadable, or no record has one."
        )
    return replace(query, columns=columns)


def _coded(records: Records, query: Cleaned) -> tuple[Array, Vocabulary]:
    """The query's code in each field, and a vocabulary that has any new value too."""
    codes, names = np.full(len(records.fields), MISSING, np.int32), [f.name for f in records.fields]
    unseen: list[tuple[pl.Series, Array, bool]] = []
    for column in query.columns:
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
    learner: Learner, rows: Array, codes: Array, vocabulary: Vocabulary, time: float
) -> Array:
    """How much likelier the query is of each row's person than of a stranger."""
    data, scorer = learner.view(rows)
    # Each row is followed by its own copy of the query, which is as common as the row's value is.
    asked, later = data.cells.copy(), scorer.sightings.copy()
    for f in np.flatnonzero(codes >= 0):
        is_same = asked["code"][:, f] == codes[f]
        share = asked["share"][is_same if is_same.any() else asked["code"][:, f] >= 0, f]
        asked["share"][~is_same, f] = asked["local_share"][~is_same, f] = share.min(initial=1)
    asked["code"] = codes
    later["time"] += np.nan_to_num(np.abs(later["time"] - time))
    data = data._replace(cells=np.concatenate([data.cells, asked]), vocabulary=vocabulary)
    scorer = scorer._replace(sightings=np.concatenate([scorer.sightings, later]))
    pairs = Pairs(*np.arange(2 * len(rows), dtype=np.int32).reshape(2, -1))
    reasons = give_reasons(lambda own: (data, scorer, own), learner.model, 0.5, pairs)
    return np.exp(reasons.weight[:, : len(codes)].sum(axis=1))
