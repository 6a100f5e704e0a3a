"""The maximisation step: the parameters that best explain the expected counts, given the priors."""

from dataclasses import replace

import numpy as np

from erstwhile.compare import levels
from erstwhile.default import constants
from erstwhile.default.calendar import Calendar
from erstwhile.default.expect import Counts
from erstwhile.default.model import Learned
from erstwhile.default.parameters import PAIRINGS, REPEAT, FieldParameters, Parameters
from erstwhile.default.rates import beyond_first
from erstwhile.kernels import Array
from erstwhile.linkage.components import previous_records
from erstwhile.records.fields import Kind

_PERSONAL = (Kind.GIVEN, Kind.SEX, Kind.SUFFIX, Kind.YEAR, Kind.MONTH, Kind.DAY)
"""What relatives share of these is fixed, lest "a relative" come to mean "the same person"."""


def fit_fields(
    learned: Learned, priors: Parameters, counts: Counts, calendar: Calendar, gap: float
) -> Learned:
    """`gap` is the usual one between linked records."""
    kinds = calendar.kind_of_pairing
    of_kind = (kinds == np.arange(len(PAIRINGS))[:, None]) * 1.0
    fields, error, m = [], learned.error.copy(), learned.m.copy()
    for f, (field, prior) in enumerate(zip(learned.fields, priors, strict=True)):
        if field.is_frozen:
            fields.append(field)
            continue
        worth = constants.PRIOR_LINKS + prior.links
        changes = _as_cases(counts.error[:, f], error[:, f])
        by_kind = np.tensordot(of_kind, changes, 1)
        most = _most_error(field, pooled := _odds(by_kind, prior.error, worth), by_kind)
        pooled = np.minimum(pooled, most)
        # Each pair of sources has its own noise, shrunk towards that of its kind of pairing.
        shared = of_kind.sum(axis=1)[kinds] > 1
        error[:, f] = np.where(
            shared[:, None], _odds(changes, pooled[kinds], worth), pooled[kinds]
        ).clip(max=most[kinds])
        seen = beyond_first(counts.levels[:, f, :, : levels.DIFFERENT])
        by_kind = np.tensordot(of_kind, seen, 1)
        overall = _shares(by_kind.sum(axis=1, keepdims=True), prior.m, worth)
        pooled_m = _shares(by_kind, prior.m if prior.links else overall, worth)
        m[:, f] = np.where(
            shared[:, None, None], _shares(seen, pooled_m[kinds], worth), pooled_m[kinds]
        )
        drift = field.drift
        if prior.drift.any():
            drift = _odds(_as_cases(counts.drift[f], drift * gap), prior.drift * gap, worth) / gap
        drift = drift.clip(max=constants.PRIORS[field.kind].most_drift)
        fields.append(
            replace(
                field,
                error=pooled,
                drift=drift,
                support=_support(counts.support[f], field.support, prior.support),
                m=pooled_m,
                shared=_shared(counts.shared[f], prior),
                links=float(counts.levels[:, f].sum() + changes[..., 0].sum()),
            )
        )
    return learned._replace(fields=fields, error=error, m=m)


def _most_error(field: FieldParameters, error: Array, cases: Array) -> Array:
    """By kind of pairing and context. Where repeats are seldom, only near copies are repeats."""
    most, links = (
        np.full(error.shape, constants.PRIORS[field.kind].most_error),
        cases.sum(axis=(1, 2)),
    )
    others = links[REPEAT + 1 :] + 1e-9
    usual = np.average(error[REPEAT + 1 :], axis=0, weights=others)
    leeway = 1 + (links[REPEAT] / others.sum() / constants.SELDOM) ** 2
    most[REPEAT] = np.minimum(most[REPEAT], usual * leeway)
    return most


def _as_cases(sides: Array, odds: Array) -> Array:
    """The changes and the other cases that would give these sides, if these odds stood alone."""
    return sides * (1 + odds)[..., None] / np.stack([np.ones_like(odds), odds], axis=-1)


def _odds(cases: Array, prior: Array, worth: float) -> Array:
    changes, others = beyond_first(cases[..., 0]), cases[..., 1]
    return (changes + worth * prior / (1 + prior)) / (others + worth / (1 + prior))


def _shares(counts: Array, prior: Array, worth: float) -> Array:
    return (counts + worth * prior) / (counts.sum(axis=-1, keepdims=True) + worth)


def _support(sides: Array, support: Array, prior: Array) -> Array:
    """What all supports have in common is left to the error and the drift."""
    seen, expected = sides.T
    expected = expected * (seen.sum() + 1) / (expected.sum() + 1) / support
    return (seen + constants.PRIOR_EVENTS * prior) / (expected + constants.PRIOR_EVENTS)


def _shared(cases: Array, prior: FieldParameters) -> Array:
    if prior.kind in _PERSONAL:
        return prior.shared
    worth = constants.PRIOR_EVENTS
    return np.minimum(
        (cases[:, 0] + worth * prior.shared) / (cases.sum(axis=1) + worth), constants.MOST_SHARED
    )


def with_memory(fields: Parameters, codes: Array, date: Array, people: Array) -> Parameters:
    """After two different values, how often the next is the older one, against the newer."""
    previous = previous_records(people)
    third = np.flatnonzero((previous >= 0) & (previous[previous] >= 0))
    third = third[date[previous[previous[third]]] < date[previous[third]]]
    now, newer, older = codes[third], codes[previous[third]], codes[previous[previous[third]]]
    differed = (older != newer) & (older >= 0) & (newer >= 0)
    returned, stayed = ((differed & (now == value)).sum(axis=0) for value in (older, newer))
    prior = np.array([constants.PRIORS[field.kind].memory for field in fields])
    memory = (returned + constants.PRIOR_EVENTS * prior) / (stayed + constants.PRIOR_EVENTS)
    return [
        field if field.is_frozen else replace(field, memory=float(own))
        for field, own in zip(fields, memory.clip(0.05, 1), strict=True)
    ]
