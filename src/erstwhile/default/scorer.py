"""A model laid out for the kernels, and the odds that it gives to observed evidence."""

from typing import Any, NamedTuple

import numpy as np

from erstwhile.compare import levels
from erstwhile.default import constants, parameters
from erstwhile.default.rates import LAGS, Rates
from erstwhile.kernels import Array, inline, int64, step

_LAG_CLASS = (np.searchsorted(LAGS, np.arange(LAGS[-1] + 1), side="right") - 1).astype(np.uint8)

HIDDEN = levels.UNKNOWN + 1
"""The level of a field that is left out of a weight, though it is not missing."""

FIELD = np.dtype(
    [
        ("parent", np.uint32),  # the field itself, if it has none
        ("follows", np.uint32),
        ("states", np.uint8, (levels.UNKNOWN + 2,)),  # for each level of the field it follows
        ("is_fixed", np.uint16),
        ("is_place", np.uint16),  # whether each value lies within one of the field it follows
        ("memory", np.float32),
        ("shared", np.float32, (len(parameters.STATES),)),
        ("drift", np.float32, (len(parameters.CONTEXTS),)),
        ("support", np.float32, (len(parameters.SUPPORTS),)),
        ("scale", np.float32, (levels.UNKNOWN + 1,)),
        ("floor", np.float32, (levels.UNKNOWN + 1,)),
    ]
)
JUNCTION = np.dtype(
    [
        ("earlier", np.int32),
        ("later", np.int32),  # the same record, for a step between its copies
        ("gap", np.float32),  # in years
        ("cap", np.float32),  # a factor of the prior, for what else stands between the two
        ("lag", np.uint8),
        ("pairing", np.uint8),
        ("support", np.uint8),
        ("concurrent", np.uint8),  # how many rows each side has within the other's time
    ],
    align=True,
)
"""Where two people would meet: their nearest records."""


class Scorer(NamedTuple):
    sightings: Array
    times: Array
    period: Array
    pairing: Array
    fields: Array
    error: Array
    """By pairing, field and context."""
    m: Array
    """By pairing, field, state and level."""
    rates: Rates
    calibration: Array
    """The numbers of a `Calibration`, by pairing."""
    members: Array
    given: int
    year: int
    suffix: int
    sex: int
    housemates: int


@inline
def dates_between(earlier: Any, later: Any) -> int:
    return max(int64(later.date) - int64(earlier.last_date), 0)


@inline
def find_junction(scorer: Scorer, a: int, b: int, junctions: Array) -> None:
    """From record `a` to the later `b`, or from one of its copies to the next."""
    x, y, junction = scorer.sightings[a], scorer.sightings[b], junctions[0]
    lag, start, end = dates_between(x, y), int64(x.last_date), int64(y.date)
    if a == b:
        lag = int64(x.rows <= x.last_date - x.date + 1)
        start, end = start - 1, start
    gap = scorer.times[end] - scorer.times[start] if lag else 0.0
    junction.earlier, junction.later, junction.cap, junction.support = a, b, 1.0, y.support
    junction.concurrent = 0
    junction.gap = constants.UNKNOWN_GAP if np.isnan(gap) else gap
    junction.lag = _LAG_CLASS[min(lag, len(_LAG_CLASS) - 1)]
    is_repeat = lag == 0 and x.source == y.source
    junction.pairing = int64(x.source) if is_repeat else scorer.pairing[x.source, y.source]


@inline
def prior_odds(scorer: Scorer, junction: Any) -> float:
    x, y, rates = scorer.sightings[junction.earlier], scorer.sightings[junction.later], scorer.rates
    sources = len(scorer.pairing)
    left = scorer.period[x.last_date] * sources + x.source
    link = rates.link[x.source, y.source, junction.lag]
    if junction.earlier == junction.later:
        many = (
            1.0 if junction.lag else min(x.rows, constants.MOST_COPIES) / 2
        )  # further copies join a larger person
        return float(link * many * rates.arrive[left, x.stratum])
    arrive = rates.arrive[scorer.period[y.date] * sources + y.source, y.stratum]
    stay = 1.0 if junction.pairing < sources else rates.stay[left, x.stratum]
    return float(link * stay * arrive * junction.cap)


@inline
def field_odds(
    scorer: Scorer, evidence: Array, junction: Any, f: int
) -> tuple[float, float, float]:
    """The likelihood ratio of a value that was kept, the odds that it was not, and a discount."""
    own, field = evidence[f], scorer.fields[f]
    kept = np.float64(scorer.m[junction.pairing, f, own.state, own.level] * own.rarity)
    change = (
        scorer.error[junction.pairing, f, own.context] + field.drift[own.context] * junction.gap
    )
    change *= field.support[junction.support]
    if own.attested < 2 or not own.discord:
        return kept, change, 1.0
    # Values that the two sides give again and again differ by no slip of the pen. Nor is it one
    # change, if they are given side by side.
    is_other = field.is_fixed and own.level not in (
        levels.NICKNAME,
        levels.SHORTENED,
        levels.INITIAL,
    )
    rows = own.attested if is_other else min(own.attested, max(junction.concurrent, 1))
    power = -constants.ATTESTED * own.discord / (1 + change) ** 2
    if own.level != levels.EXACT:
        kept *= (own.attested / rows) ** (power * constants.RESPELT)
    return kept, change, np.float64(rows) ** power


@inline
def is_other_generation(scorer: Scorer, evidence: Array) -> bool:
    """Whether a namesake could be a parent, a child or a wife under her husband's name."""
    differs = False
    for f in (scorer.year, scorer.sex, scorer.suffix):
        differs |= f >= 0 and evidence[f].level == levels.DIFFERENT
    return differs or (scorer.suffix >= 0 and evidence[scorer.suffix].level == levels.INITIAL)


@inline
def _is_missing(evidence: Array, f: int) -> bool:
    return bool(f < 0 or evidence[f].level == levels.UNKNOWN)


@step
def likelihoods(scorer: Scorer, evidence: Array, junction: Any) -> tuple[float, float, float]:
    """The odds of one person, of a row copied whole and of two relatives, against strangers."""
    same, total, copied, relative = 1.0, 1.0, 1.0, 1.0
    for f in range(len(evidence)):
        level = evidence[f].level
        if level >= levels.UNKNOWN:
            continue
        kept, change, discount = field_odds(scorer, evidence, junction, f)
        same, total, copied = (
            same * (kept + change) * discount,
            total * (1 + change),
            copied * evidence[f].rarity,
        )
        shared = scorer.fields[f].shared[evidence[f].state]
        if f != scorer.given:
            relative *= shared * kept + 1 - shared
        elif is_other_generation(scorer, evidence):
            relative *= constants.NAMESAKES * kept + 1 - constants.NAMESAKES
        elif level == levels.EXACT:
            relative *= constants.SAME_NAME_IN_FAMILY
    if _is_missing(evidence, scorer.given) and _is_missing(evidence, scorer.year):
        total *= constants.NAMELESS
    prior, rates = prior_odds(scorer, junction), scorer.rates
    source = scorer.sightings[junction.earlier].source
    if junction.earlier == junction.later:
        copied *= (
            prior * rates.copy[source, junction.lag] / rates.link[source, source, junction.lag]
        )
    else:
        copied = 0.0
    is_repeat = int64(junction.pairing < len(scorer.pairing))
    return prior * same / total, copied, relative * rates.relative[is_repeat]


@inline
def raw_weight(same: float, copied: float, relative: float) -> float:
    return float(np.log((same + copied) / (1 + relative) + 1e-300))


@inline
def calibrated(scorer: Scorer, junction: Any, weight: float) -> float:
    slope, shift = scorer.calibration[junction.pairing, 0], scorer.calibration[junction.pairing, 1]
    return float(weight - max((1 - slope) * min(weight, constants.CHECKED_UP_TO) + shift, 0))


@inline
def weigh(scorer: Scorer, evidence: Array, junction: Any) -> float:
    """The log odds that the two sides are one person, and not two."""
    return calibrated(scorer, junction, raw_weight(*likelihoods(scorer, evidence, junction)))
