"""A fitted model of one dataset, and views of some of its records for the kernels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from erstwhile.compare import levels
from erstwhile.compare.pairs import Comparable, no_records, with_cells
from erstwhile.default import constants, parameters
from erstwhile.default.calendar import SIGHTING, Calendar
from erstwhile.default.checking import uncalibrated
from erstwhile.default.frequencies import Frequencies
from erstwhile.default.parameters import Parameters
from erstwhile.default.rates import Rates, prior_rates
from erstwhile.default.scorer import FIELD, Scorer
from erstwhile.kernels import Array
from erstwhile.linkage.pairs import Pairs, renumbered, touched
from erstwhile.parts import Kept, Selection, discard_selected, keep, select, share
from erstwhile.records.encode import Records
from erstwhile.records.fields import Kind

_PLACES = (Kind.REGION, Kind.POSTCODE, Kind.STREET)
_ROLES = (Kind.GIVEN, Kind.YEAR, Kind.SUFFIX, Kind.SEX, Kind.HOUSEMATES)


class Learned(NamedTuple):
    """The numbers that were learned. They hold nothing of any one record."""

    fields: Parameters
    error: Array
    """The fields' `error`, for each pairing of this table's sources."""
    m: Array
    """The same for their `m`."""
    strangers: Array
    """As `chance_agreement` gives it."""
    rates: Rates
    calibration: Array


class View(NamedTuple):
    """Some records, to be laid out for the kernels wherever their task runs."""

    rules: Kept[tuple[Comparable, Scorer]]
    cells: Selection
    seen: Selection

    def open(self, places: Array | None = None) -> tuple[Comparable, Scorer]:
        data, scorer = self.rules()
        seen = self.seen.table(places).ravel()
        return with_cells(data, self.cells.table(places)), scorer._replace(sightings=seen)

    def close(self) -> None:
        discard_selected([self.cells, self.seen])


@dataclass(frozen=True)
class Model:
    records: Records
    """The dataset's, with only the fields that are evidence."""
    calendar: Calendar
    seen: Kept[Array]
    members: Array
    frequencies: Frequencies
    learned: Learned
    candidates: Sequence[Kept[Pairs]] = ()
    """The pairs that blocking found. Those that end in one record are in one part."""

    def scorer(self, seen: Array) -> Scorer:
        learned, calendar = self.learned, self.calendar
        return Scorer(
            seen,
            calendar.times,
            calendar.period,
            calendar.pairing,
            _laid_out(learned),
            learned.error.astype(np.float32),
            np.pad(learned.m, [(0, 0)] * 3 + [(0, 2)]).astype(np.float32),
            learned.rates,
            learned.calibration[calendar.kind_of_pairing],
            self.members,
            *map(self.records.find, _ROLES),
        )

    def views(
        self, row_sets: Sequence[Kept[Array]], fields: Collection[int] | None = None
    ) -> list[View]:
        """With the frequencies of those `fields`, or of all."""
        fields = range(len(self.records.fields)) if fields is None else fields
        overall, local = (
            self.frequencies.overall(fields),
            self.frequencies.local(fields, self.learned.fields),
        )
        rules = share((no_records(self.records), self.scorer(np.zeros(0, SIGHTING))))
        columns, uncounted = [], partial(np.ones, len(self.records), np.float32)
        for f, codes in enumerate(self.records.codes.kept):
            columns += [codes, overall.get(f, uncounted), local.get(f, uncounted)]
        selected = zip(select(columns, row_sets), select([self.seen], row_sets), strict=True)
        return [View(rules, *own) for own in selected]

    def view(self, rows: Array, fields: Collection[int] | None = None) -> tuple[Comparable, Scorer]:
        (view,) = self.views([keep(rows)], fields)
        opened = view.open()
        view.close()
        return opened

    def view_pairs(self, pairs: Pairs) -> tuple[Comparable, Scorer, Pairs]:
        is_used = touched(len(self.records), pairs)
        return *self.view(np.flatnonzero(is_used)), renumbered(pairs, is_used)


def unlearned(fields: Parameters, calendar: Calendar) -> Learned:
    """Where all pairings of one kind are alike, and nothing has been measured."""
    error, m = (np.stack([getattr(own, name) for own in fields], axis=1) for name in ("error", "m"))
    kinds, strangers = calendar.kind_of_pairing, np.ones((len(fields), 2, levels.DIFFERENT))
    calibration = uncalibrated()
    return Learned(fields, error[kinds], m[kinds], strangers, prior_rates(calendar), calibration)


def _laid_out(learned: Learned) -> Array:
    names = [field.name for field in learned.fields]
    table = np.zeros(len(names), FIELD)
    table["scale"] = table["floor"] = 1
    table["scale"][:, : levels.DIFFERENT] = learned.strangers[:, 0]
    table["floor"][:, : levels.DIFFERENT] = learned.strangers[:, 1]
    for row, field in zip(table, learned.fields, strict=True):
        row["parent"] = names.index(next(iter(field.parents), field.name))
        row["follows"] = names.index(field.follows or field.name)
        if field.follows:
            row["states"][: levels.UNKNOWN] = _states(learned.fields[row["follows"]].kind)
        row["is_fixed"] = constants.PRIORS[field.kind].is_fixed
        row["is_place"] = field.is_nested and field.kind in _PLACES
        for name in ("memory", "shared", "drift", "support"):
            row[name] = getattr(field, name)
    return table


def _states(kind: Kind) -> Array:
    states = np.full(levels.UNKNOWN, parameters.PARENT_NEAR)
    states[[levels.EXACT, levels.DIFFERENT]] = parameters.PARENT_SAME, parameters.PARENT_DIFFERENT
    if kind != Kind.YEAR:
        states[[levels.MISPLACED, levels.MISPLACED_INITIAL]] = parameters.PARENT_MISPLACED
    return states
