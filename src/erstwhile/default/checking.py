"""A check of the weights from outside the model: hide a field, and see how often it agrees.

Among the steps that the other fields give some weight, strangers betray themselves by differing
in the hidden one. That needs no belief about how the other fields depend on each other.
"""

from typing import NamedTuple

import numpy as np

from erstwhile.compare import levels
from erstwhile.compare.pairs import Comparable
from erstwhile.default import constants
from erstwhile.default.expect import RAW, Steps, link_chances, weigh_steps
from erstwhile.default.parameters import PAIRINGS, Parameters
from erstwhile.default.scorer import HIDDEN, Scorer
from erstwhile.kernels import Array, in_threads
from erstwhile.records.fields import Kind

_CHECKING = (Kind.GIVEN, Kind.MIDDLE, Kind.FAMILY, Kind.YEAR, Kind.REGION)
_BANDS = np.arange(-1, 16.1, 0.5)
"""Of weight. Below the first, blocking has left out most pairs that differ."""
_SLOPES, _SHIFTS, _ERRORS = np.meshgrid(
    np.linspace(0.2, 1.8, 17), np.linspace(-4, 4, 25), np.geomspace(1e-4, 0.3, 14), sparse=True
)
_CLOSE_YEARS = 9
"""How many years of birth count as agreeing with one."""


class Calibration(NamedTuple):
    """Near 0, a weight becomes `slope * weight - shift`, where that is lower."""

    slope: float = 1.0
    shift: float = 0.0
    steps: float = 0.0
    """How many steps the best attested check saw."""


def check(
    fields: Parameters, data: Comparable, scorer: Scorer, steps: Steps, counted: Array
) -> Array:
    """A `Calibration` for each kind of pairing, from the steps that are `counted` as of that kind.

    Blocking hides some disagreement, so no field shows all false links, and the worst counts.
    """
    is_given = data.cells["code"] >= 0
    shares = (data.cells["share"] * is_given).sum(axis=0) / is_given.sum(axis=0).clip(1)
    hidden = [
        f for f, field in enumerate(fields) if field.kind in _CHECKING and not field.is_nested
    ]
    weight, results = _chances_as_weights(scorer, steps), uncalibrated()
    found = np.array(
        in_threads(lambda f: _check_by(fields, f, scorer, steps, counted, shares[f]), hidden)
    )
    for kind, result in enumerate(results):
        if hidden and len(links := weight[(counted == kind) & (weight > 0)]):
            own = found[:, kind]
            false = np.array([_chance(shift - slope * links).mean() for slope, shift, _ in own])
            trust = (false / false.max()) ** constants.WORST_FIELD * own[:, 2].clip(
                1e-9, constants.CHECKED_STEPS
            )
            # The worst of several fields is bad by chance too, where steps are few.
            seen = own[:, 2].max()
            result += (
                (np.average(own, axis=0, weights=trust) - result)
                * seen
                / (seen + 2 * constants.PRIOR_EVENTS)
            )
            result[2] = seen
    return results


def uncalibrated() -> Array:
    return np.array([Calibration()] * len(PAIRINGS))


def _check_by(
    fields: Parameters, f: int, scorer: Scorer, steps: Steps, counted: Array, share: float
) -> list[Calibration]:
    level, evidence, names = steps.evidence["level"][:, f], steps.evidence.copy(), {fields[f].name}
    for _ in fields:
        names |= {field.name for field in fields if field.is_nested and field.follows in names}
    evidence["level"][:, [field.name in names for field in fields]] = HIDDEN
    weight = _chances_as_weights(scorer, steps._replace(evidence=evidence))
    used = np.flatnonzero((level != levels.UNKNOWN) & (weight > _BANDS[0]))
    differs, junction, context = (
        level[used] == levels.DIFFERENT,
        steps.junction[used],
        evidence["context"][used, f],
    )
    if fields[f].kind == Kind.YEAR:
        differs, share = level[used] >= levels.LATER_7, share * _CLOSE_YEARS
    # Where the value may well have changed, as a young woman's family name may, it tells little.
    change = (
        scorer.error[junction["pairing"], f, context] + fields[f].drift[context] * junction["gap"]
    )
    worth = 1 / (1 + (change * fields[f].support[junction["support"]] / constants.RELIABLE) ** 4)
    return [
        fit_calibration(weight[used], differs, worth * (counted[used] == kind), share)
        for kind in range(len(PAIRINGS))
    ]


def fit_calibration(weight: Array, differs: Array, worth: Array, agreement: float) -> Calibration:
    """The posterior mean, where one person differs at some fixed rate and strangers mostly do."""
    band = np.searchsorted(_BANDS, weight)
    steps, differing, total = (np.bincount(band, worth * own) for own in (1, differs, weight))
    belief = ((_SLOPES - 1) / constants.SLOPE_SPREAD) ** 2 + (_SHIFTS / constants.SHIFT_SPREAD) ** 2
    belief = -belief / 2 + np.zeros_like(_ERRORS)
    for i in np.flatnonzero(steps > 0.01):
        mean = total[i] / steps[i]
        same = _chance(mean - (1 - _SLOPES) * min(mean, constants.CHECKED_UP_TO) - _SHIFTS)
        differ = same * _ERRORS + (1 - same) * (1 - min(agreement, 0.9))
        fit = differing[i] * np.log(differ) + (steps[i] - differing[i]) * np.log1p(-differ)
        belief += fit / (1 + steps[i] / constants.CHECKED_STEPS)  # the curve is never exact
    belief = np.exp(belief - belief.max())
    slope, shift = (float((belief * own).sum() / belief.sum()) for own in (_SLOPES, _SHIFTS))
    return Calibration(slope, shift, float(steps.sum()))


def _chances_as_weights(scorer: Scorer, steps: Steps) -> Array:
    """The uncalibrated log odds of each step, once its rivals have had their share."""
    weight = weigh_steps(scorer, steps)[:, RAW]
    chance = link_chances(steps, weight, len(scorer.sightings)).clip(1e-9, 1 - 1e-9)
    return np.log(chance / (1 - chance))


def _chance(weight: Array) -> Array:
    return 1 / (1 + np.exp(-weight))
