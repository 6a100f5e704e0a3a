"""The maximisation step: the parameters that best explain the expected counts, given the priors."""

import numpy as np

from erstwhile.compare import levels
from erstwhile.kernels import Array
from erstwhile.methods.default.expect import Counts, Steps
from erstwhile.methods.default.model import GAPS, FieldModel, Ideas, Model, prior_field
from erstwhile.methods.default.turnover import (
    Turnover,
    Waves,
    fit_rates,
    fit_strata,
    prior_turnover,
)
from erstwhile.records.fields import NAME_PARTS, Kind

_PRIOR_LINKS = 30
"""The priors are worth this many links."""
_PRIOR_CHANGES = 5
_PERSONAL = (Kind.GIVEN, Kind.MIDDLE, Kind.SEX, Kind.SUFFIX, Kind.YEAR, Kind.MONTH, Kind.DAY)
"""What relatives share of these is not learned, lest "a relative" come to mean "the same person"."""


def fit_fields(model: Model, counts: Counts, ideas: Ideas) -> None:
    for f, field in enumerate(model.fields):
        prior = prior_field(field.name, field.kind, field.parents[0] if field.parents else None)
        trials, changes = counts.change[:, :, f].transpose(3, 2, 0, 1)
        _fit_hazard(field, prior, trials, changes, ideas)
        slips = counts.slips[f, : levels.DIFFERENT] + _PRIOR_LINKS * prior.slips
        field.slips = slips / slips.sum()
        if field.kind not in _PERSONAL:
            compared, shared = counts.kin[f].T
            field.kin = (shared + _PRIOR_LINKS * prior.kin) / (compared + _PRIOR_LINKS)


def _fit_hazard(field: FieldModel, prior: FieldModel, trials: Array, changes: Array, ideas: Ideas) -> None:
    """Errors and real changes are two Poisson processes, and a value differs if either struck."""
    if not ideas.gap:
        field.drift = np.zeros_like(field.drift)
    if not ideas.support:
        field.support = np.ones_like(field.support)
    exposure = np.einsum("csg,s->cg", trials, field.support)
    mean_gap = max(float((exposure * GAPS).sum() / max(exposure.sum(), 1e-9)), 1.0)
    for _ in range(3):
        hazard = field.hazard()
        events = changes * hazard / -np.expm1(-hazard)
        by_gap = field.error[:, None] + field.drift[:, None] * GAPS
        struck, exposure = events.sum(axis=1), np.einsum("csg,s->cg", trials, field.support)
        errors = (struck * field.error[:, None] / by_gap).sum(axis=1)
        field.error = (errors + _PRIOR_LINKS * prior.error) / (exposure.sum(axis=1) + _PRIOR_LINKS)
        if ideas.gap:
            drifts, prior_years = struck.sum(axis=1) - errors, _PRIOR_LINKS * mean_gap
            field.drift = np.maximum(drifts + prior_years * prior.drift, 0) / (exposure @ GAPS + prior_years)
        if ideas.support:
            expected = np.einsum("csg,cg->s", trials, field.error[:, None] + field.drift[:, None] * GAPS)
            field.support = (events.sum(axis=(0, 2)) + _PRIOR_CHANGES * prior.support) / (expected + _PRIOR_CHANGES)


def fit_turnover(
    waves: Waves, steps: Steps, chances: Array, counts: Counts, people: Array, sample: Array
) -> Turnover:
    count, wave = len(people), waves.of_record
    rows = np.flatnonzero(sample)
    scale = count / len(rows)
    has_next, has_last = (
        np.minimum(np.bincount(ends, chances, count)[rows], 1) for ends in (steps.last, steps.record)
    )
    cell = wave[steps.last] * len(waves) + wave[steps.record]
    links = np.bincount(cell, chances * sample[steps.record], len(waves) ** 2)
    ends, starts = (np.bincount(wave[rows], 1 - has, len(waves)) for has in (has_next, has_last))
    rate = fit_rates(waves, links.reshape(len(waves), -1), ends, starts * scale)
    stay, arrive = fit_strata(waves, rows, has_next, has_last, people[rows] == rows)

    sizes = np.bincount(wave).astype(np.float64)
    within = (sizes**2).sum() / 2
    persons = np.count_nonzero(people == np.arange(count)) / count
    pairs = np.array([count**2 / 2 - within, within]) * persons / scale
    prior = prior_turnover(waves).kin
    kin = (counts.kin_pairs + _PRIOR_CHANGES) / (pairs + _PRIOR_CHANGES / prior)
    return Turnover(rate, stay[wave, waves.stratum], arrive[wave, waves.stratum], kin)
