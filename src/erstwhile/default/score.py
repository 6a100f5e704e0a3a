"""The weight of evidence that a record continues a person's history."""

from typing import NamedTuple

import numpy as np

from erstwhile.compare import levels
from erstwhile.compare.pairs import AGREEMENT, Comparable, compare, is_vague
from erstwhile.default import model as parameters
from erstwhile.default.model import GAPS, Ideas, Model, support_of
from erstwhile.default.turnover import Turnover, Waves, usual_odds
from erstwhile.kernels import Array, inline, step
from erstwhile.records.encode import Records
from erstwhile.records.fields import Kind

_HISTORY, _HISTORY_OF_EVENTS = 8, 32
"""Records of a person that are looked back on. Events repeat less than snapshots, so get more."""
_FAINTEST = 0.05
"""However old a value is, it keeps this weight against the newest."""
_MEMO_SIZE = 1 << 10
_GAP_STEPS = 20
_GAP_INDEX = np.abs(np.arange(40 * _GAP_STEPS)[:, None] / _GAP_STEPS - GAPS).argmin(axis=1)
_UNKNOWN_GAP = 2.0
_OTHERS_ALIKE = 10.0
"""With no given name to go by, a family name and places fit this many others as well."""
_COMMUNAL = (Kind.FAMILY, Kind.REGION, Kind.POSTCODE, Kind.STREET, Kind.UNIT, Kind.ORIGIN)

SIGHTING = np.dtype(
    [
        ("time", np.float32),
        ("until", np.float32),
        ("wave", np.int16),
        ("last_wave", np.int16),
        ("stratum", np.int8),
        ("source", np.int8),
        ("support", np.int8),
    ],
    align=True,
)
WEIGHTS = np.dtype(
    [
        ("parent", np.uint32),  # the field itself, if it has none
        ("follows", np.uint32),
        ("states", np.uint8, (levels.UNKNOWN + 2,)),  # for each level of the field it follows
        ("is_communal", np.uint32),
        ("memory", np.float32),
        ("kin", np.float32, (len(parameters.PARENT_STATES),)),
        ("slips", np.float32, (len(parameters.PARENT_STATES), levels.UNKNOWN)),
        ("scale", np.float32, (levels.UNKNOWN + 1,)),
        ("floor", np.float32, (levels.UNKNOWN + 1,)),
    ]
)
EVIDENCE = np.dtype(
    [("level", np.uint8), ("state", np.uint8), ("context", np.uint8), ("rarity", np.float32)],
    align=True,
)
"""A field's closest level over a history, and one over the chance that a stranger does as well."""
_TALLY = np.dtype(
    [
        ("total", np.float32),
        ("matched", np.float32),
        ("weight", np.float32),
        ("count", np.int32),
        ("is_vague", np.int32),
    ]
)


class Scorer(NamedTuple):
    """A model and a file's turnover, laid out for the kernels."""

    sightings: Array
    weights: Array
    change: Array
    """`change[support, gap, field, context]`"""
    beside: Array
    rate: Array
    strata: Array
    """`stay` and `arrive`."""
    kin: Array
    usual_odds: float
    are_events: bool
    history: int
    given: int
    middle: int
    year: int
    suffix: int
    sex: int
    street: int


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
    table["time"], table["wave"], table["stratum"] = records.time, waves.of_record, waves.stratum
    table["source"] = waves.source[waves.of_record]
    table["last_wave"], table["until"] = waves.last_of_record, records.time
    if records.until is not None:
        table["until"] = np.where(
            waves.last_of_record > waves.of_record, records.until, records.time
        )
    table["support"] = support_of(records)
    return table


def build_scorer(
    records: Records, waves: Waves, seen: Array, model: Model, turnover: Turnover, ideas: Ideas
) -> Scorer:
    weights = np.zeros(len(model.fields), WEIGHTS)
    weights["scale"] = weights["floor"] = 1
    for row, field in zip(weights, model.fields, strict=True):
        row["parent"] = model.position(field.parents[0] if field.parents else field.name)
        row["follows"] = model.position(field.follows or field.name)
        if field.follows:
            row["states"][: levels.UNKNOWN] = _states(model.fields[row["follows"]].kind)
        row["is_communal"] = field.kind in _COMMUNAL
        row["memory"], row["kin"] = field.memory, field.kin
        for name in ("slips", "scale", "floor"):
            row[name][..., : levels.DIFFERENT] = getattr(field, name)
    change = -np.expm1(-np.array([field.hazard() for field in model.fields], np.float32))
    return Scorer(
        seen,
        weights,
        np.ascontiguousarray(change.transpose(2, 3, 0, 1)),
        waves.beside(),
        turnover.rate,
        np.stack([turnover.stay, turnover.arrive]),
        turnover.kin,
        usual_odds(len(records)),
        waves.are_periods,
        (_HISTORY_OF_EVENTS if waves.are_periods else _HISTORY) if ideas.history else 1,
        *map(
            records.find, (Kind.GIVEN, Kind.MIDDLE, Kind.YEAR, Kind.SUFFIX, Kind.SEX, Kind.STREET)
        ),
    )


def _states(kind: Kind) -> Array:
    states = np.full(levels.UNKNOWN, parameters.PARENT_NEAR)
    states[[levels.EXACT, levels.DIFFERENT]] = parameters.PARENT_SAME, parameters.PARENT_DIFFERENT
    if kind != Kind.YEAR:
        states[[levels.MISPLACED, levels.MISPLACED_INITIAL]] = parameters.PARENT_MISPLACED
    return states


@inline
def situation(scorer: Scorer, last: int, record: int) -> tuple[int, int]:
    """The support and the gap that a step's chances of change depend on."""
    before, now = scorer.sightings[last], scorer.sightings[record]
    gap = now.time - before.until
    gap = 0.0 if gap < 0 else gap
    if np.isnan(gap):
        gap = 0.0 if before.wave == now.wave else _UNKNOWN_GAP
    return now.support, _GAP_INDEX[min(int(gap * _GAP_STEPS), len(_GAP_INDEX) - 1)]


@inline
def leaving(scorer: Scorer, last: int, record: int) -> int:
    """The wave in which `last` was last seen, up to that of `record`."""
    before, now = scorer.sightings[last], scorer.sightings[record]
    is_over = before.last_wave <= now.wave
    return int(before.last_wave if is_over else scorer.beside[now.wave, before.source])


@inline
def _memo_slot(data: Comparable, a: int, b: int, work: Scratch) -> int:
    key, slot = np.int64(a) << 32 | b, (a * 67 + b) & (_MEMO_SIZE - 1)
    if work.memo_keys[slot] != key:
        work.memo_keys[slot] = key
        compare(data, a, b, work.memo[slot], work.masks)
    return slot


@inline
def _rarity(scorer: Scorer, found: Array, f: int) -> float:
    weights, level = scorer.weights[f], found[f].level
    return np.float32(1) / (weights.scale[level] * (found[f].chance + weights.floor[level]))


@step
def observe(
    data: Comparable, scorer: Scorer, history: Array, record: int, work: Scratch, evidence: Array
) -> None:
    """Fill `evidence` with how `record` agrees with a person's `history`, given oldest first."""
    found = work.memo[_memo_slot(data, history[-1], record, work)]
    for f in range(len(evidence)):
        evidence[f].level, evidence[f].context = found[f].level, 0
        evidence[f].rarity = _rarity(scorer, found, f)
    if min(len(history), scorer.history) > 1:
        _observe_earlier(data, scorer, history[-scorer.history :], record, work, evidence)
    has_changed = False
    for f in range(len(evidence)):
        best, weights, cell = evidence[f], scorer.weights[f], data.cells[record, f]
        is_local = (weights.parent != f) & (evidence[weights.parent].level == levels.EXACT)
        best.rarity *= cell.share / cell.local_share if is_local else np.float32(1)
        best.state = weights.states[evidence[weights.follows].level]
        best.state += has_changed & (best.state < parameters.PARENT_NEAR)
        best.context += best.state
        has_changed |= levels.BOTH_INITIALS < best.level < levels.UNKNOWN


@inline
def _observe_earlier(
    data: Comparable, scorer: Scorer, history: Array, record: int, work: Scratch, evidence: Array
) -> None:
    """Each field takes its closest level, weighted by the share of the history that reaches it."""
    for f in range(len(evidence)):
        tally, is_known = work.tallies[f], evidence[f].level != levels.UNKNOWN
        tally.total, tally.matched, tally.weight, tally.count = is_known, is_known, 1, is_known
        tally.is_vague = is_known and is_vague(data, history[-1], f)
    for i in range(len(history) - 2, -1, -1):
        found = work.memo[_memo_slot(data, history[i], record, work)]
        fades = scorer.sightings[history[i]].time < scorer.sightings[history[i + 1]].time
        for f in range(len(evidence)):
            level, tally, best = found[f].level, work.tallies[f], evidence[f]
            if level == levels.UNKNOWN:
                continue
            # Once a person has a full value, their vague one vouches for no other full value.
            vague = is_vague(data, history[i], f)
            if tally.count and vague != tally.is_vague and not is_vague(data, record, f):
                if vague:
                    continue
                tally.total, tally.weight, tally.count, best.level = 0, 1, 0, levels.UNKNOWN
            if fades and tally.count:
                tally.weight = max(tally.weight * scorer.weights[f].memory, _FAINTEST)
            if level < best.level:
                best.level, best.rarity, tally.matched = level, 0, 0
            if level == best.level:
                tally.matched += tally.weight
                best.rarity += tally.weight * _rarity(scorer, found, f)
            tally.total, tally.count, tally.is_vague = (
                tally.total + tally.weight,
                tally.count + 1,
                vague,
            )
    for f in range(len(evidence)):
        tally, parent = work.tallies[f], scorer.weights[f].follows
        if tally.count > 1:
            evidence[f].rarity /= tally.total
            if parent != f and evidence[parent].level == levels.EXACT:
                # Who goes back to an old town goes back to its postcode too.
                outer = work.tallies[parent]
                evidence[f].rarity /= max(outer.matched / outer.total, tally.matched / tally.total)
            evidence[f].context = len(parameters.PARENT_STATES)


@inline
def kept_odds(scorer: Scorer, evidence: Array, f: int) -> float:
    """How much likelier the record's value is as a copy of the person's than as a stranger's."""
    return float(scorer.weights[f].slips[evidence[f].state, evidence[f].level] * evidence[f].rarity)


@step
def odds(scorer: Scorer, evidence: Array, last: int, record: int) -> tuple[float, float, float]:
    """Against a stranger: the likelihood of one person, the odds of a relative, of a namesake."""
    change = scorer.change[situation(scorer, last, record)]
    same, household, relative, namesake, is_other_generation = 1.0, 1.0, 1.0, 1.0, False
    communal, is_copy = 1.0, True
    sexes_differ = scorer.sex >= 0 and evidence[scorer.sex].level == levels.DIFFERENT
    for f in range(len(evidence)):
        level = evidence[f].level
        if level == levels.UNKNOWN:
            continue
        kept, changes = kept_odds(scorer, evidence, f), change[f, evidence[f].context]
        factor = (1 - changes) * kept + changes
        same *= factor
        is_copy &= level <= levels.BOTH_INITIALS
        communal *= max(factor, 1.0) if scorer.weights[f].is_communal else 1.0
        shares = scorer.weights[f].kin[evidence[f].state]
        if f == scorer.given:
            relative *= 0.03 if level <= levels.NICKNAME and not sexes_differ else 1.0
            relative *= 1 + 0.03 * kept * sexes_differ  # a wife may go by her husband's name
            namesake *= kept
        elif f == scorer.middle:
            relative *= shares * kept + 1 - shares
            namesake *= 0.7 * kept + 0.3
        elif f == scorer.year:
            relative *= shares * kept + 1 - shares
            is_other_generation |= level == levels.DIFFERENT
            namesake *= 2.0 if level == levels.DIFFERENT else 0.001
        elif f == scorer.suffix:
            is_other_generation |= level == levels.DIFFERENT
            namesake *= (
                300.0 if level == levels.DIFFERENT else 10.0 if level == levels.INITIAL else 0.3
            )
        else:
            household *= shares * kept + 1 - shares
    if is_copy and min(scorer.given, scorer.year, scorer.street) >= 0:
        known = max(evidence[scorer.year].level, evidence[scorer.given].level)
        if max(known, evidence[scorer.street].level) == levels.EXACT:
            relative *= 0.03  # twins in one house are all but never alike in everything
    within = int(leaving(scorer, last, record) == scorer.sightings[record].wave)
    relative *= household * scorer.kin[0, within]
    namesake *= household * scorer.kin[1, within] * is_other_generation
    if scorer.given < 0 or evidence[scorer.given].level == levels.UNKNOWN:
        relative += (
            _OTHERS_ALIKE * min(prior_odds(scorer, last, record), 3 * scorer.usual_odds) * communal
        )
    return same, relative, namesake


@inline
def prior_odds(scorer: Scorer, last: int, record: int) -> float:
    before, now = scorer.sightings[last], scorer.sightings[record]
    wave = leaving(scorer, last, record)
    stay = scorer.strata[0, wave, before.stratum]
    return float(scorer.rate[wave, now.wave] * stay * scorer.strata[1, now.wave, now.stratum])


@inline
def history_odds(scorer: Scorer, history: Array, record: int) -> float:
    """What the history before its last record does to the prior odds."""
    now, last = scorer.sightings[record], scorer.sightings[history[-1]]
    alike, factor = 1, 1.0
    for i in range(len(history) - 1, max(len(history) - scorer.history, 0) - 1, -1):
        before = scorer.sightings[history[i]]
        alike += before.wave == now.wave or scorer.are_events
        if before.source == now.source != last.source:
            rates = scorer.rate[:, now.wave]
            own, other = leaving(scorer, history[i], record), leaving(scorer, history[-1], record)
            factor = min(factor, rates[own] / rates[other])
    # Records of one wave have no order, so the kth could have taken any of k places. Among
    # events, likewise, whoever has had many will have more.
    return factor * max(alike / 2, 1.0)


@step
def weigh(data: Comparable, scorer: Scorer, history: Array, record: int, work: Scratch) -> float:
    """The log odds that `record` is next in `history`, against its being someone new."""
    observe(data, scorer, history, record, work, work.evidence)
    same, relative, namesake = odds(scorer, work.evidence, history[-1], record)
    prior = prior_odds(scorer, history[-1], record) * history_odds(scorer, history, record)
    return float(np.log(prior * same / (1 + relative + namesake)))
