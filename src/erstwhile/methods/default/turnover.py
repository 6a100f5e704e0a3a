"""How people come and go in one file: the odds of a link before any value is compared."""

from dataclasses import dataclass

import numpy as np

from erstwhile.kernels import Array
from erstwhile.records.encode import SEXES, Records

_MOST_SOURCES = 12
_MOST_DATES = 400
_PERIODS = 12
_COHORTS = 16
_STEPS = (1, 2, 3, 5, 9, 17)
_UNSEEN_PEOPLE = 1_000
"""A table is taken to be drawn from at least this many people."""


@dataclass(frozen=True)
class Waves:
    """A wave is one source at one date, or in one period when dates are many and small."""

    of_record: Array
    source: Array
    period: Array
    stratum: Array
    """Each record's sex and birth cohort."""

    def __len__(self) -> int:
        return len(self.source)


@dataclass(frozen=True)
class Turnover:
    """The prior odds that `b` is next after `a` are `rate[wave a, wave b] * stay[a] * arrive[b]`."""

    rate: Array
    stay: Array
    arrive: Array
    kin: Array
    """The odds that two records are of [relatives, namesakes], [across waves, within one]."""


def find_waves(records: Records) -> Waves:
    dates, period = np.unique(records.time, return_inverse=True)
    if len(dates) > max(40, min(_MOST_DATES, len(records) // 200)):
        period = _bands(records.time, _PERIODS)
    sources = len(records.source_names) if len(records.source_names) <= _MOST_SOURCES else 1
    wave = period * sources + records.source % sources
    used = np.flatnonzero(np.bincount(wave))
    number = np.zeros(used[-1] + 1, np.int32)
    number[used] = np.arange(len(used))
    stratum = _bands(np.floor(records.born), _COHORTS) * len(SEXES) + records.sex
    return Waves(number[wave], used % sources, used // sources, stratum)


def _bands(values: Array, count: int) -> Array:
    """Bands of about equal size, and band `count` for NaN."""
    known = values[~np.isnan(values)]
    known = known[:: len(known) // 20_000 + 1]
    cuts = np.quantile(known, np.arange(1, count) / count) if len(known) else np.zeros(0)
    return np.where(np.isnan(values), count, np.searchsorted(cuts, values))


def prior_turnover(waves: Waves) -> Turnover:
    count = len(waves.of_record)
    odds = 1 / (count + _UNSEEN_PEOPLE)
    rate = np.full((len(waves), len(waves)), odds)
    if len(waves) > 1:
        np.fill_diagonal(rate, 0.1 * odds)
    ones = np.ones(count, np.float32)
    return Turnover(rate, ones, ones, odds * np.array([[1, 1], [0.03, 0.03]]))


def fit_rates(waves: Waves, links: Array, ends: Array, starts: Array) -> Array:
    """The rate of each pair of waves, from its links and the people who end and start in each."""
    exposure = np.outer(ends + 1, starts + 1) * (np.triu(np.ones_like(links)) - np.eye(len(waves)) / 2)
    exposure += np.tril(np.outer(ends, starts), -1) * (waves.period[:, None] == waves.period) / 2
    earlier, later = np.indices(links.shape)
    within = earlier == later
    step = np.searchsorted(_STEPS, waves.period[later] - waves.period[earlier], side="right")
    sources = waves.source[earlier] * _MOST_SOURCES + waves.source[later]
    # Each factor is a grouping of the cells, with the number of links that its prior is worth.
    factors = [
        (np.where(within, waves.source[later] + 1, 0), 1.0),
        (np.where(within, 0, sources + 1), 5.0),
        (np.where(within, 0, step + 1), 10.0),
        (np.where(within, 0, later + 1), 20.0),
        (np.where(within, 0, earlier + 1), 20.0),
    ]
    rate = prior_turnover(waves).rate
    effects = [np.ones(group.max() + 1) for group, _ in factors]
    for _ in range(4):
        for (group, strength), effect in zip(factors, effects, strict=True):
            rate = rate / effect[group]
            seen = np.bincount(group.ravel(), links.ravel())
            expected = np.bincount(group.ravel(), (rate * exposure).ravel())
            effect[:] = (seen + strength) / (expected + strength)
            if strength > 1:
                effect[0] = 1
            rate = rate * effect[group]
    return rate


def fit_strata(waves: Waves, sample: Array, has_next: Array, has_last: Array, people: Array) -> tuple[Array, Array]:
    """`stay` and `arrive` by (wave, stratum): who tends to be seen again, and who to be new."""
    strata = (_COHORTS + 1) * len(SEXES)
    cell = waves.of_record[sample] * strata + waves.stratum[sample]

    def total(weights: Array) -> Array:
        return np.bincount(cell, weights, len(waves) * strata).reshape(len(waves), strata)

    def relative(seen: Array, shares: Array) -> Array:
        expected = shares / shares.sum(axis=-1, keepdims=True) * seen.sum(axis=1, keepdims=True)
        ratio: Array = (seen + 20) / (expected + 20)
        return ratio

    going_on, ending, starting = total(has_next), total(1 - has_next), total(1 - has_last)
    stay = relative(going_on, ending + 1e-6)
    arrive = 1 / relative(starting, total(people).sum(axis=0) + 1e-6)
    unknown = np.arange(strata) // len(SEXES) == _COHORTS
    arrive[:, unknown] = 1
    return stay, arrive
