"""The maximisation step: the parameters that best explain the expected counts, given the priors."""

import numpy as np

from erstwhile.compare import levels
from erstwhile.default.expect import Counts, Expectation
from erstwhile.default.model import GAPS, FieldModel, Ideas, Model, prior_field
from erstwhile.default.priors import PRIORS
from erstwhile.default.turnover import (
    Turnover,
    Waves,
    exposure_of,
    fit_rates,
    fit_strata,
    prior_turnover,
)
from erstwhile.kernels import Array
from erstwhile.linkage.components import previous_records
from erstwhile.records.fields import Kind

_PRIOR_LINKS = 30.0
"""The priors are worth at least this many links."""
_SCARCE = 0.08
"""Links for each record."""
_PRIOR_CHANGES = 5
_PERSONAL = (Kind.GIVEN, Kind.SEX, Kind.SUFFIX, Kind.YEAR, Kind.MONTH, Kind.DAY, Kind.PARENT)
"""What relatives share of these is fixed, lest "a relative" come to mean "the same person"."""


def prior_worth(found: Expectation) -> float:
    """Where links are scarce, many are look-alikes, so the priors make up their number."""
    links = found.chances[found.is_chosen[found.steps.record]].sum()
    return max(_PRIOR_LINKS, _SCARCE * np.count_nonzero(found.is_chosen) - float(links))


def fit_fields(model: Model, counts: Counts, ideas: Ideas, prior_links: float) -> None:
    for f, field in enumerate(model.fields):
        if field.is_frozen:
            continue
        prior, worth = prior_field(field.name, field.kind, field.follows), prior_links
        if field.trained and field.trained.follows == field.follows:
            prior, worth = field.trained, worth + field.trained.links
        stays, changes = counts.change[:, :, f].transpose(3, 2, 0, 1)
        changes = changes * _unprompted(changes.sum(axis=(1, 2), keepdims=True))
        trials = stays + changes
        field.links = float(trials.sum())
        _fit_hazard(field, prior, worth, trials, changes, ideas)
        slips = counts.slips[f, :, : levels.DIFFERENT]
        slips = slips * _unprompted(slips)
        if prior is field.trained:
            field.slips = _shares(slips, prior.slips, worth)
        else:
            field.slips = _shares(slips, _shares(slips.sum(axis=0), prior.slips, worth), worth)
        if field.kind not in _PERSONAL:
            compared, shared = counts.kin[f].T
            kin = (shared + _PRIOR_CHANGES * prior.kin) / (compared + _PRIOR_CHANGES)
            field.kin = np.minimum(kin, 0.8 if field.kind == Kind.ORIGIN else 0.97)


def fit_memory(model: Model, codes: Array, time: Array, people: Array) -> None:
    """After two different values, how often the next is the older one, against the newer."""
    previous = previous_records(people)
    third = np.flatnonzero((previous >= 0) & (previous[previous] >= 0))
    third = third[time[previous[previous[third]]] < time[previous[third]]]
    now, newer, older = codes[third], codes[previous[third]], codes[previous[previous[third]]]
    differed = (older != newer) & (older >= 0) & (newer >= 0)
    returned, stayed = ((differed & (now == value)).sum(axis=0) for value in (older, newer))
    for f, field in enumerate(model.fields):
        if not field.is_frozen and field.kind != Kind.YEAR:
            prior = _PRIOR_CHANGES * PRIORS[field.kind].memory
            field.memory = float(
                np.clip((returned[f] + prior) / (stayed[f] + _PRIOR_CHANGES), 0.05, 1)
            )


def _unprompted(counts: Array) -> Array:
    """The share of each count beyond its first case, so that no pair is its own precedent."""
    return 1 - 1 / np.maximum(counts, 1)


def _shares(counts: Array, prior: Array, worth: float) -> Array:
    return (counts + worth * prior) / (counts.sum(axis=-1, keepdims=True) + worth)


def _fit_hazard(
    field: FieldModel, prior: FieldModel, worth: float, trials: Array, changes: Array, ideas: Ideas
) -> None:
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
        field.error = (errors + worth * prior.error) / (exposure.sum(axis=1) + worth)
        field.error = np.minimum(field.error, PRIORS[field.kind].most)
        if ideas.gap:
            drifts, prior_years = struck.sum(axis=1) - errors, worth * mean_gap
            field.drift = np.maximum(drifts + prior_years * prior.drift, 0) / (
                exposure @ GAPS + prior_years
            )
        if ideas.support:
            expected = np.einsum(
                "csg,cg->s", trials, field.error[:, None] + field.drift[:, None] * GAPS
            )
            field.support = (events.sum(axis=(0, 2)) + _PRIOR_CHANGES * prior.support) / (
                expected + _PRIOR_CHANGES
            )


def fit_turnover(waves: Waves, found: Expectation) -> Turnover:
    steps, chances, is_chosen = found.steps, found.chances, found.is_chosen
    has_next, has_last = (
        np.minimum(np.bincount(ends, chances, len(is_chosen)), 1) for ends in steps[:2]
    )
    cell = waves.leaving(steps.last, steps.record) * len(waves) + waves.of_record[steps.record]
    links = np.bincount(cell, chances * is_chosen[steps.record], len(waves) ** 2)
    free = exposure_of(waves, is_chosen, 1 - has_next, 1 - has_last)
    rate = fit_rates(waves, links.reshape(len(waves), -1), free)

    pairs = exposure_of(waves, is_chosen, found.is_first, is_chosen)
    pairs = np.array([pairs.sum() - np.trace(pairs), np.trace(pairs)])
    prior = prior_turnover(waves).kin
    kin = (found.counts.kin_pairs + _PRIOR_CHANGES) / (pairs + _PRIOR_CHANGES / prior)
    rows = np.flatnonzero(is_chosen)
    firsts = found.is_first[rows] * waves.scale(is_chosen)[waves.of_record[rows]]
    return Turnover(
        rate, *fit_strata(waves.among(rows), has_next[rows], has_last[rows], firsts), kin
    )
