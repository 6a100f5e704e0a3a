"""The weight of evidence that a record continues a person's history."""

from typing import NamedTuple

import numpy as np

from erstwhile.compare import levels
from erstwhile.compare.pairs import AGREEMENT, Comparable, compare, is_vague
from erstwhile.kernels import Array, inline, step
from erstwhile.methods.default import model as parameters
from erstwhile.methods.default.model import AGE_BANDS, GAPS, Ideas, Model
from erstwhile.methods.default.priors import PRIORS
from erstwhile.methods.default.turnover import Turnover, Waves
from erstwhile.records.encode import Records
from erstwhile.records.fields import Kind

LONGEST_HISTORY = 8
_MEMO_SIZE = 1 << 12
_GAP_STEPS = 20
_GAP_INDEX = np.abs(np.arange(40 * _GAP_STEPS)[:, None] / _GAP_STEPS - GAPS).argmin(axis=1)
_UNKNOWN_GAP = 2.0

SIGHTING = np.dtype(
    [
        ("time", np.float32),
        ("stay", np.float32),
        ("arrive", np.float32),
        ("wave", np.int16),
        ("source", np.int8),
        ("support", np.int8),
    ]
)
WEIGHTS = np.dtype(
    [
        ("parent", np.int32),
        ("parent_same", np.int32),  # the last level of the parent that counts as the same
        ("memory", np.float32),
        ("kin", np.float32, (len(parameters.PARENT_STATES),)),
        ("slips", np.float32, (levels.UNKNOWN,)),
        ("scale", np.float32, (levels.UNKNOWN,)),
        ("floor", np.float32, (levels.UNKNOWN,)),
    ]
)
EVIDENCE = np.dtype([("level", np.int16), ("context", np.int16), ("rarity", np.float32)])
"""A field's closest level over a history, and one over the chance that a stranger does as well."""
_TALLY = np.dtype(
    [("total", np.float32), ("weight", np.float32), ("count", np.int32), ("specific", np.int32)]
)


class Scorer(NamedTuple):
    """A model and a file's turnover, laid out for the kernels."""

    sightings: Array
    weights: Array
    change: Array
    """`change[support, gap, field, context]`"""
    rate: Array
    kin: Array
    history: int
    given: int
    middle: int
    year: int
    suffix: int


class Scratch(NamedTuple):
    """One thread's working memory, with a memo of the pairs that it compared last."""

    masks: Array
    memo_keys: Array
    memo: Array
    tallies: Array
    evidence: Array


def scratch(fields: int) -> Scratch:
    return Scratch(
        np.zeros(128, np.int64),
        np.full(_MEMO_SIZE, -1, np.int64),
        np.zeros((_MEMO_SIZE, fields), AGREEMENT),
        np.zeros(fields, _TALLY),
        np.zeros(fields, EVIDENCE),
    )


def sightings(records: Records, waves: Waves) -> Array:
    table = np.zeros(len(records), SIGHTING)
    age = records.time - records.born
    band = np.where(np.isnan(age), len(AGE_BANDS) + 1, np.searchsorted(AGE_BANDS, age, side="right"))
    table["time"], table["wave"] = records.time, waves.of_record
    table["source"] = waves.source[waves.of_record]
    table["support"] = records.sex * (len(AGE_BANDS) + 2) + band
    return table


def build_scorer(
    records: Records, seen: Array, model: Model, turnover: Turnover, ideas: Ideas
) -> Scorer:
    weights = np.zeros(len(model.fields), WEIGHTS)
    weights["scale"] = weights["floor"] = 1
    for row, field in zip(weights, model.fields, strict=True):
        row["parent"] = model.position(field.parents[0]) if field.parents else -1
        row["parent_same"] = levels.WITHIN_A_YEAR if field.parents[:1] == ["birth_year"] else 0
        row["memory"], row["kin"] = PRIORS[field.kind].memory, field.kin
        for name in ("slips", "scale", "floor"):
            row[name][: levels.DIFFERENT] = getattr(field, name)
    change = -np.expm1(-np.array([field.hazard() for field in model.fields], np.float32))
    seen["stay"], seen["arrive"] = turnover.stay, turnover.arrive
    return Scorer(
        seen,
        weights,
        np.ascontiguousarray(change.transpose(2, 3, 0, 1)),
        turnover.rate,
        turnover.kin,
        LONGEST_HISTORY if ideas.history else 1,
        *map(records.find, (Kind.GIVEN, Kind.MIDDLE, Kind.YEAR, Kind.SUFFIX)),
    )


@inline
def situation(scorer: Scorer, last: int, record: int) -> tuple[int, int]:
    """The support and the gap that a step's chances of change depend on."""
    before, now = scorer.sightings[last], scorer.sightings[record]
    gap = now.time - before.time
    if np.isnan(gap):
        gap = 0.0 if before.wave == now.wave else _UNKNOWN_GAP
    return now.support, _GAP_INDEX[min(int(gap * _GAP_STEPS), len(_GAP_INDEX) - 1)]


@inline
def _memo_slot(data: Comparable, a: int, b: int, work: Scratch) -> int:
    key, slot = np.int64(a) << 32 | b, (a * 67 + b) % _MEMO_SIZE
    if work.memo_keys[slot] != key:
        work.memo_keys[slot] = key
        compare(data, a, b, work.memo[slot], work.masks)
    return slot


@step
def observe(
    data: Comparable, scorer: Scorer, history: Array, record: int, work: Scratch, evidence: Array
) -> None:
    """Fill `evidence` with how `record` agrees with a person's `history`, given oldest first."""
    fields = len(evidence)
    for f in range(fields):
        evidence[f].level, evidence[f].rarity = levels.UNKNOWN, 0
        tally = work.tallies[f]
        tally.total, tally.weight, tally.count, tally.specific = 0, 1, 0, 0
    for i in range(len(history) - 1, max(len(history) - scorer.history, 0) - 1, -1):
        found = work.memo[_memo_slot(data, history[i], record, work)]
        fades = i > 0 and scorer.sightings[history[i - 1]].time < scorer.sightings[history[i]].time
        for f in range(fields):
            level, tally, best = found[f].level, work.tallies[f], evidence[f]
            if level == levels.UNKNOWN:
                continue
            # Once a person has a full value, their vague one vouches for no other full value.
            if len(history) > 1 and not is_vague(data, record, f):
                if is_vague(data, history[i], f):
                    if tally.specific:
                        continue
                elif not tally.specific:
                    tally.specific, tally.total, tally.count, best.level = 1, 0, 0, levels.UNKNOWN
            weights = scorer.weights[f]
            if level < best.level:
                best.level, best.rarity = level, 0
            if level == best.level:
                chance = weights.scale[level] * (found[f].chance + weights.floor[level])
                best.rarity += tally.weight / chance
            tally.total += tally.weight
            tally.count += 1
            if fades:
                tally.weight *= weights.memory
    for f in range(fields):
        best, weights, state = evidence[f], scorer.weights[f], parameters.NO_PARENT
        if best.level == levels.UNKNOWN:
            continue
        best.rarity /= work.tallies[f].total
        level = evidence[weights.parent].level
        if weights.parent >= 0 and level != levels.UNKNOWN:
            state = parameters.PARENT_DIFFERENT if level == levels.DIFFERENT else parameters.PARENT_NEAR
            if level <= weights.parent_same:
                state = parameters.PARENT_SAME
                best.rarity *= data.cells[record, f].share / data.cells[record, f].local_share
        best.context = state + len(parameters.PARENT_STATES) * (work.tallies[f].count > 1)


@inline
def kept_odds(scorer: Scorer, evidence: Array, f: int) -> float:
    """How much likelier the record's value is as a copy of the person's than as a stranger's."""
    return float(scorer.weights[f].slips[evidence[f].level] * evidence[f].rarity)


@inline
def kin_chance(scorer: Scorer, evidence: Array, f: int) -> float:
    return float(scorer.weights[f].kin[evidence[f].context % len(parameters.PARENT_STATES)])


@step
def odds(scorer: Scorer, evidence: Array, last: int, record: int) -> tuple[float, float, float]:
    """Against a stranger: the likelihood of one person, and the odds of a relative and a namesake."""
    change = scorer.change[situation(scorer, last, record)]
    same, household, relative, namesake, is_other_generation = 1.0, 1.0, 1.0, 1.0, False
    for f in range(len(evidence)):
        level = evidence[f].level
        if level == levels.UNKNOWN:
            continue
        kept, changes = kept_odds(scorer, evidence, f), change[f, evidence[f].context]
        same *= (1 - changes) * kept + changes
        shares = kin_chance(scorer, evidence, f)
        if f == scorer.given:
            relative *= 0.03 if level <= levels.NICKNAME else 1.0
            namesake *= kept
        elif f == scorer.middle:
            namesake *= 0.7 * kept + 0.3
        elif f == scorer.year:
            relative *= shares * kept + 1 - shares
            is_other_generation |= level == levels.DIFFERENT
            namesake *= 2.0 if level == levels.DIFFERENT else 0.001
        elif f == scorer.suffix:
            is_other_generation |= level == levels.DIFFERENT
            namesake *= 300.0 if level == levels.DIFFERENT else 10.0 if level == levels.INITIAL else 0.3
        else:
            household *= shares * kept + 1 - shares
    within = int(scorer.sightings[last].wave == scorer.sightings[record].wave)
    relative *= household * scorer.kin[0, within]
    namesake *= household * scorer.kin[1, within] * is_other_generation
    return same, relative, namesake


@inline
def prior_odds(scorer: Scorer, last: int, record: int) -> float:
    before, now = scorer.sightings[last], scorer.sightings[record]
    return float(scorer.rate[before.wave, now.wave] * before.stay * now.arrive)


@inline
def history_odds(scorer: Scorer, history: Array, record: int) -> float:
    """What the history before its last record does to the prior odds."""
    now, last = scorer.sightings[record], scorer.sightings[history[-1]]
    in_wave, factor = 1, 1.0
    for i in range(len(history) - 1, max(len(history) - scorer.history, 0) - 1, -1):
        before = scorer.sightings[history[i]]
        in_wave += before.wave == now.wave
        if before.source == now.source != last.source:
            factor = min(factor, scorer.rate[before.wave, now.wave] / scorer.rate[last.wave, now.wave])
    # Records of one wave have no order, so the kth could have taken any of k places.
    return factor * max(in_wave / 2, 1.0)


@step
def weigh(data: Comparable, scorer: Scorer, history: Array, record: int, work: Scratch) -> float:
    """The log odds that `record` is next in `history`, against its being someone new."""
    observe(data, scorer, history, record, work, work.evidence)
    same, relative, namesake = odds(scorer, work.evidence, history[-1], record)
    prior = prior_odds(scorer, history[-1], record) * history_odds(scorer, history, record)
    return float(np.log(prior * same / (1 + relative + namesake)))
