"""When and where each record was made, in the few numbers that the prior depends on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from erstwhile.dataset import Dataset
from erstwhile.default.parameters import ACROSS, LATER, REPEAT, support_of
from erstwhile.kernels import Array, tally
from erstwhile.records.encode import SEXES

_MOST_SOURCES = 12
_MOST_DATES = 60_000
_MOST_PERIODS = 32
_MOST_ROWS = 60_000
COHORTS = 16
STRATA = (COHORTS + 1) * len(SEXES)

SIGHTING = np.dtype(
    [
        ("date", np.uint16),
        ("last_date", np.uint16),  # of its copies
        ("rows", np.uint16),
        ("source", np.uint8),
        ("stratum", np.uint8),  # sex and birth cohort
        ("support", np.uint8),  # sex and age
    ],
    align=True,
)


@dataclass(frozen=True)
class Calendar:
    """A wave is one source in one period. Up to 32 dates are each a period of their own."""

    times: Array
    """Of each date, in years."""
    volume: Array
    """How many records begin in each source at each date."""

    @property
    def sources(self) -> int:
        return len(self.volume)

    @property
    def is_of_events(self) -> bool:
        """Whether the dates are too many to be those of snapshots."""
        return len(self.times) > _MOST_PERIODS

    @cached_property
    def period(self) -> Array:
        dates = len(self.times)
        return np.arange(dates) * min(dates, _MOST_PERIODS) // dates

    @property
    def waves(self) -> int:
        return int(self.period[-1] + 1) * self.sources

    def wave(self, seen: Array, date: str = "date") -> Array:
        return self.period[seen[date]] * self.sources + seen["source"]

    @cached_property
    def pairing(self) -> Array:
        """A number for each two sources. Those below `sources` are for repeats at one date."""
        pairing = np.zeros((self.sources, self.sources), np.int64)
        upper = np.triu_indices(self.sources)
        pairing[upper] = pairing.T[upper] = self.sources + np.arange(len(upper[0]))
        return pairing

    @cached_property
    def kind_of_pairing(self) -> Array:
        one, other = np.triu_indices(self.sources)
        return np.append([REPEAT] * self.sources, np.where(one == other, LATER, ACROSS))


def sightings(dataset: Dataset) -> tuple[Calendar, Array]:
    records, seen = dataset.records, np.zeros(len(dataset), SIGHTING)
    stride = len(dataset.times) // _MOST_DATES + 1
    seen["date"] = dataset.first_date // stride
    # A removed row that stays in later snapshots says nothing of its person's life then.
    seen["last_date"] = np.where(records.is_removed(), seen["date"], dataset.last_date // stride)
    seen["rows"] = np.minimum(dataset.rows, _MOST_ROWS)
    sizes = tally(records.source, len(records.source_names))
    is_large = np.isin(
        np.arange(len(sizes)), np.argsort(-sizes, kind="stable")[: _MOST_SOURCES - 1]
    )
    # The smallest of very many sources count as one.
    number = np.where(is_large, np.cumsum(is_large) - 1, _MOST_SOURCES - 1).astype(np.uint8)
    seen["source"] = number.take(records.source)
    seen["stratum"] = _cohorts(np.floor(records.born)) * len(SEXES) + records.sex
    seen["support"] = support_of(records)
    times, sources = dataset.times[::stride], int(number.max()) + 1
    cell = seen["source"].astype(np.int32) * len(times) + seen["date"]
    return Calendar(times, tally(cell, sources * len(times)).reshape(sources, -1) * 1.0), seen


def _cohorts(years: Array) -> Array:
    """Bands of about equal size, and a last one for those of no known birth."""
    known = years[~np.isnan(years)]
    known = known[:: len(known) // 20_000 + 1]
    cuts = np.quantile(known, np.arange(1, COHORTS) / COHORTS) if len(known) else np.zeros(0)
    bands = np.isnan(years) * np.uint8(COHORTS)
    for cut in cuts:
        bands += years > cut
    return bands
