"""How people come and go in one file: the odds of a link before any value is compared."""

from dataclasses import dataclass, replace

import numpy as np

from erstwhile.kernels import Array
from erstwhile.records.coded import ranks
from erstwhile.records.encode import SEXES, Records

_MOST_SOURCES = 12
_MOST_DATES = 400
_PERIODS = 12
_COHORTS = 16
STRATA = (_COHORTS + 1) * len(SEXES)
_STEPS = (1, 2, 3, 5, 9, 17)
_UNSEEN_PEOPLE = 1_000
"""A table is taken to be drawn from at least this many people."""
_PRIOR_PEOPLE = 20
SELDOM = 0.12
"""With fewer repeats than this for each other link, a wave is meant to hold each person once."""


@dataclass(frozen=True)
class Waves:
    """A wave is one source at one date, or in one period when dates are many and small."""

    source: Array
    period: Array
    sizes: Array
    of_record: Array
    last_of_record: Array
    """Later, for a record that stands for a run through snapshots."""
    stratum: Array
    """Each record's sex and birth cohort."""
    are_periods: bool
    """Whether records are events on dates of their own, rather than rows of snapshots."""
    hold_people_once: bool
    """Whether they are known to, without the links having to show it."""

    def __len__(self) -> int:
        return len(self.source)

    def scale(self, is_chosen: Array) -> Array:
        """How many of each wave's records a chosen one stands for."""
        chosen = np.bincount(self.of_record[is_chosen], minlength=len(self))
        return (self.sizes + self.sizes.sum() / chosen.sum()) / (chosen + 1)

    def among(self, rows: Array) -> "Waves":
        first, last = self.of_record[rows], self.last_of_record[rows]
        return replace(self, of_record=first, last_of_record=last, stratum=self.stratum[rows])

    def beside(self) -> Array:
        """For each wave, that of each source in the same period, or else the wave itself."""
        beside = np.repeat(np.arange(len(self), dtype=np.int16)[:, None], _MOST_SOURCES, axis=1)
        own, other = np.nonzero(self.period[:, None] == self.period)
        beside[own, self.source[other]] = other
        return beside

    def leaving(self, last: Array, record: Array) -> Array:
        """The wave from which a step starts. It is -1 within a run, which teaches nothing."""
        first, end, now = self.of_record[last], self.last_of_record[last], self.of_record[record]
        is_past = self.period[end] < self.period[now]
        return np.where(is_past, end, np.where(self.period[first] == self.period[now], first, -1))


@dataclass(frozen=True)
class Turnover:
    """The prior odds that record `b` comes next after `a` are `rate * stay[a] * arrive[b]`."""

    rate: Array
    """By the two waves."""
    stay: Array
    """By wave and stratum, as is `arrive`."""
    arrive: Array
    kin: Array
    """The odds that two records are of [relatives, namesakes], [across waves, within one]."""


def find_waves(records: Records) -> Waves:
    count, times = len(records), records.time
    if records.until is not None:
        # A removed row that stays in later snapshots says nothing of its person's life then.
        times = np.append(times, np.where(records.is_removed(), times, records.until))
    period = ranks(times)
    are_periods = bool(period.max() >= max(40, min(_MOST_DATES, count // 200)))
    period = _bands(times, _PERIODS).astype(np.int32) if are_periods else period
    sources = len(records.source_names) if len(records.source_names) <= _MOST_SOURCES else 1
    wave = period.reshape(-1, count) * sources + records.source % sources
    is_used = np.bincount(wave.ravel()) > 0
    used, wave = np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1).take(wave)
    return Waves(
        used % sources,
        used // sources,
        np.bincount(wave[0], minlength=len(used)) * 1.0,
        wave[0],
        wave[-1],
        _bands(np.floor(records.born), _COHORTS) * len(SEXES) + records.sex,
        are_periods,
        records.are_trees,
    )


def _bands(values: Array, count: int) -> Array:
    """Bands of about equal size, and band `count` for NaN."""
    known = values[~np.isnan(values)]
    known = known[:: len(known) // 20_000 + 1]
    cuts = np.quantile(known, np.arange(1, count) / count) if len(known) else np.zeros(0)
    bands = np.isnan(values) * np.uint8(count)
    for cut in cuts:
        bands += values > cut
    return bands


def usual_odds(records: float) -> float:
    """That two records are one person, before anything is learned."""
    return 1 / (records + _UNSEEN_PEOPLE)


def prior_turnover(waves: Waves) -> Turnover:
    odds = usual_odds(waves.sizes.sum())
    rate = np.full((len(waves), len(waves)), odds)
    if len(waves) > 1:
        np.fill_diagonal(rate, 0.1 * odds)
    ones = np.ones((len(waves), STRATA))
    return Turnover(rate, ones, ones, odds * np.array([[1, 1], [0.03, 0.03]]))


def exposure_of(waves: Waves, is_chosen: Array, ends: Array, starts: Array) -> Array:
    """How many pairs could link one wave to another, where the later record is chosen.

    `ends` and `starts` are each record's weight as the earlier and the later of a pair.
    """
    rows = np.flatnonzero(is_chosen)
    first, last = waves.of_record[rows], waves.last_of_record[rows]
    scale = waves.scale(is_chosen)
    ends = ends.take(rows) * scale[first]
    begun, ended = (np.bincount(own, ends, len(waves)) + scale for own in (first, last))
    steps = waves.period - waves.period[:, None]
    earlier = np.where(steps == 0, begun[:, None] / 2, ended[:, None] * (steps > 0))
    return earlier * (np.bincount(first, starts.take(rows), len(waves)) + 1)


def fit_rates(waves: Waves, links: Array, exposure: Array) -> Array:
    """A Poisson regression of the links between waves on their exposure."""
    earlier, later = np.indices(links.shape)
    within = earlier == later
    steps = waves.period[later] - waves.period[earlier]
    sources = waves.source[earlier] * _MOST_SOURCES + waves.source[later]
    # Each factor is a grouping of the cells, with the number of links that its prior is worth.
    factors = [
        (np.where(within, waves.source[later] + 1, 0), 1.0),
        (np.where(within, -1, sources), 5.0),
        (np.where(within, -1, np.searchsorted(_STEPS, steps, side="right")), 10.0),
        (np.where(within, -1, later), 20.0),
        (np.where(within, -1, earlier), 20.0),
    ]
    rate = prior_turnover(waves).rate
    effects = np.ones((len(factors), *links.shape))
    for _ in range(4):
        for (group, strength), effect in zip(factors, effects, strict=True):
            rate /= effect
            seen, expected = (
                np.bincount(group.ravel() + 1, n.ravel()) for n in (links, rate * exposure)
            )
            effect[:] = np.where(
                group < 0, 1, ((seen + strength) / (expected + strength))[group + 1]
            )
            rate *= effect
    return rate * _distrust_of_repeats(waves, rate, links, exposure)


def _distrust_of_repeats(waves: Waves, rate: Array, links: Array, exposure: Array) -> Array:
    """Where a wave or source seldom holds someone twice, most who seem to be are look-alikes.

    So a rate of repeats that is a fraction of the usual rate of links is cut by that fraction.
    """
    factor = np.ones_like(rate)
    same_source = waves.source[:, None] == waves.source
    if waves.hold_people_once:
        np.fill_diagonal(factor, np.minimum(rate.diagonal() / usual_odds(waves.sizes.sum()), 1))
    for repeats in (np.eye(len(waves), dtype=bool), same_source):
        if links[repeats].sum() < SELDOM * links[~repeats].sum():
            usual = np.average(rate[~repeats], weights=links[~repeats])
            for source in np.unique(waves.source):
                cells = repeats & (waves.source == source)
                own = np.average(rate[cells], weights=links[cells] + 1e-9 * exposure[cells])
                factor[cells] = np.minimum(factor[cells], own / usual)
    return factor


def fit_strata(
    waves: Waves, has_next: Array, has_last: Array, first_weight: Array
) -> tuple[Array, Array]:
    """`stay` and `arrive`: which sexes and cohorts tend to be seen again, and which to be new."""

    def total(weights: Array, wave: Array = waves.of_record) -> Array:
        cell = wave * STRATA + waves.stratum
        return np.bincount(cell, weights, len(waves) * STRATA).reshape(len(waves), STRATA) + 1e-9

    def relative(seen: Array, shares: Array) -> Array:
        expected = shares / shares.sum(axis=-1, keepdims=True) * seen.sum(axis=1, keepdims=True)
        return (seen + _PRIOR_PEOPLE) / (expected + _PRIOR_PEOPLE)

    arrive = 1 / relative(total(1 - has_last), total(first_weight).sum(axis=0))
    arrive[:, _COHORTS * len(SEXES) :] = 1
    last = waves.last_of_record
    return relative(total(has_next, last), total(1 - has_next, last)), arrive
