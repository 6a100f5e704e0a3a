"""How people come and go in one table: the odds of a link before any value is compared."""

from typing import NamedTuple

import numpy as np

from erstwhile.default import constants
from erstwhile.default.calendar import COHORTS, STRATA, Calendar
from erstwhile.kernels import Array
from erstwhile.records.encode import SEXES

LAGS = np.array([0, 1, 2, 3, 5, 9, 17, 33, 65, 129, 257, 513, 1025])
"""The least number of dates between two records, for each class of lag."""


class Rates(NamedTuple):
    """The prior odds that record b continues record a are `link * stay * arrive`."""

    link: Array
    """By the two sources and the lag."""
    stay: Array
    """By a's wave and stratum: who tends to be seen again."""
    arrive: Array
    """By b's wave and stratum: who is seldom new."""
    copy: Array
    """The further odds of a row copied whole, by source, at the same date and at the next."""
    relative: Array
    """The odds that two records are of relatives: of two waves, and of one source and date."""


class Turnover(NamedTuple):
    """What the links of a sample show. The first four arrays are over its chosen records."""

    seen: Array
    has_repeat: Array
    """The chance that the next record of its person is of its own source and date."""
    has_next: Array
    """The chance that it is of another."""
    has_last: Array
    links: Array
    """Shaped as `Rates.link`: those that start from a chosen record."""
    repeats: Array
    """The same for a record's own copies, where they are like any other link."""
    copies: Array
    """Shaped as `Rates.copy`."""
    relatives: Array
    """Shaped as `Rates.relative`: pairs that end in a chosen record."""


def usual_odds(calendar: Calendar) -> float:
    """That two records are one person, before anything is learned."""
    return 1 / (float(calendar.volume.sum()) + constants.LEAST_POPULATION)


def prior_rates(calendar: Calendar) -> Rates:
    odds, sources = usual_odds(calendar), calendar.sources
    link = np.full((sources, sources, len(LAGS)), odds)
    if calendar.volume.size > 1:
        link[np.arange(sources), np.arange(sources), 0] *= constants.REPEATS
    ones = np.ones((calendar.waves, STRATA))
    copy = np.diagonal(link)[:2].T * constants.REPEATS
    return Rates(link, ones, ones, copy.copy(), np.full(2, odds))


def beyond_first(counts: Array) -> Array:
    """Each count without its first case, so that no pair is its own precedent."""
    return np.maximum(counts - 1, 0)


def fit_rates(calendar: Calendar, found: Turnover) -> Rates:
    """A Poisson regression of the links on the pairs that were free to link."""
    seen, prior = found.seen, prior_rates(calendar)
    spans = seen["source"].astype(np.int64) << 32 | seen["date"].astype(np.int64) << 16
    _, example, span = np.unique(spans | seen["last_date"], return_index=True, return_inverse=True)
    ahead, source = _records_ahead(calendar, seen[example]), seen["source"][example]
    cell, is_repeat = (
        calendar.wave(seen, "last_date") * STRATA + seen["stratum"],
        _repeats(prior.link),
    )
    # A repeat can come before a later record, so it needs no one to be seen for the last time.
    is_free = 1 - found.has_repeat
    is_last = np.maximum(is_free - found.has_next, 0)

    def exposure(weights: Array) -> Array:
        total = np.zeros_like(prior.link)
        np.add.at(total, source, np.bincount(span, weights)[:, None, None] * ahead)
        return total

    def effect(group: Array, count: int, expected: Array) -> Array:
        links, expected = (np.bincount(group, own, count) for own in (found.has_next, expected))
        return (links + constants.PRIOR_PEOPLE) / (expected + constants.PRIOR_PEOPLE)

    stay, beside = prior.stay.ravel(), exposure(is_free)
    for _ in range(2):
        link = _link_rates(found.links, exposure(is_last * stay[cell]), prior) * ~is_repeat
        expected = is_last * (ahead * link[source]).sum(axis=(1, 2))[span]
        stay = np.repeat(effect(cell // STRATA, calendar.waves, expected), STRATA)
        stay *= effect(cell, len(stay), expected * stay[cell])
    pairs = np.where(is_repeat, beside, exposure(is_last * stay[cell]))
    link = _link_rates(found.links + found.repeats, pairs, prior)
    copy = _shrunk(beyond_first(found.copies), np.diagonal(pairs)[:2].T, prior.copy)
    arrive = _arrivals(calendar, found)
    return Rates(link, stay.reshape(-1, STRATA), arrive, copy, _relatives(calendar, found))


def _records_ahead(calendar: Calendar, seen: Array) -> Array:
    """For each of these records, how many others begin in each source at each lag after it."""
    before = np.pad(np.cumsum(calendar.volume, axis=1), ((0, 0), (1, 0)))
    dates, own = len(calendar.times), np.arange(len(seen))
    edges = np.minimum(seen["last_date"][:, None] + np.append(LAGS, dates), dates)
    edges[:, 0] = seen["date"] + 1
    ahead = np.diff(before[:, edges], axis=2).transpose(1, 0, 2)
    # At its own date, those of later sources come after it, and half of those of its own.
    order = np.sign(np.arange(calendar.sources) - seen["source"][:, None].astype(np.int64))
    ahead[own, :, 0] += calendar.volume[:, seen["date"]].T * (order + 1) / 2
    return ahead


def _shrunk(
    links: Array, pairs: Array, prior: Array, worth: float = constants.PRIOR_RATE_LINKS
) -> Array:
    return (links + worth) / (pairs + worth / prior)


def hastened(rates: Rates, before: Rates) -> Rates:
    """With a falling rate of repeats taken a step further.

    Where a list has none, look-alikes let it fall only slowly.
    """
    fall = np.minimum(rates.link / before.link, 1)
    return rates._replace(link=rates.link * np.where(_repeats(fall), fall, 1))


def _repeats(links: Array) -> Array:
    """Marks the entries of one source and date."""
    is_repeat = np.zeros(links.shape, bool)
    is_repeat[..., 0] = np.eye(len(links))
    return is_repeat


def _link_rates(links: Array, pairs: Array, prior: Rates) -> Array:
    """Each lag's rate is shrunk towards that of its two sources. Repeats stand alone."""
    is_repeat = _repeats(links)
    total, exposure = ((own * ~is_repeat).sum(axis=2, keepdims=True) for own in (links, pairs))
    overall = _shrunk(beyond_first(total), exposure, prior.link[..., 1:2])
    by_lag = _shrunk(beyond_first(links), pairs, overall, 1.0)
    return np.where(is_repeat, _shrunk(beyond_first(links), pairs, prior.link), by_lag)


def _arrivals(calendar: Calendar, found: Turnover) -> Array:
    """One over the share of a wave's records that are new, for each stratum's share of people."""
    wave, stratum, is_new = calendar.wave(found.seen), found.seen["stratum"], 1 - found.has_last
    new = np.bincount(wave * STRATA + stratum, is_new, calendar.waves * STRATA).reshape(-1, STRATA)
    in_wave, worth = new.sum(axis=1, keepdims=True), constants.PRIOR_PEOPLE
    by_stratum = (in_wave * new.sum(axis=0) / max(new.sum(), 1) + worth) / (new + worth)
    by_stratum[:, COHORTS * len(SEXES) :] = 1
    records = np.bincount(wave, minlength=calendar.waves)[:, None]
    return by_stratum * (records + worth) / (in_wave + worth)


def _relatives(calendar: Calendar, found: Turnover) -> Array:
    seen, is_new = found.seen, 1 - found.has_last
    beside = calendar.volume[seen["source"], seen["date"]].sum() / 2
    people = calendar.volume.sum() * np.mean(is_new)
    earlier = (np.cumsum(is_new) - is_new).sum() * people / max(is_new.sum(), 1)
    pairs = np.array([max(earlier - beside, 0), beside])
    return _shrunk(found.relatives, pairs, prior_rates(calendar).relative, constants.PRIOR_EVENTS)
