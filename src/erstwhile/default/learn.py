"""What is known of one table: its shares by counting, and the rest by expectation maximisation."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from erstwhile.compare.pairs import Comparable, no_records, with_cells
from erstwhile.default import expect
from erstwhile.default.calibrate import calibrate, strangers
from erstwhile.default.decoys import discount_decoys
from erstwhile.default.maximise import fit_fields, fit_memory, fit_turnover, prior_worth
from erstwhile.default.model import Ideas, Model
from erstwhile.default.rarity import choose_parents, count_shares, localise_shares
from erstwhile.default.sample import Sample
from erstwhile.default.score import SIGHTING, Scorer, build_scorer, sightings
from erstwhile.default.turnover import Turnover, Waves, find_waves, prior_turnover
from erstwhile.kernels import Array
from erstwhile.linkage.pairs import Pairs, renumbered, touched
from erstwhile.parts import Kept, Selection, discard, discard_selected, keep, select, share
from erstwhile.records.encode import Records

_PARENT_SAMPLE = 20_000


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


class Learned(NamedTuple):
    model: Model
    turnover: Turnover
    unforeseen: float


@dataclass
class Learner:
    """A person is named by their first record throughout."""

    records: Records
    waves: Waves
    seen: Kept[Array]
    model: Model
    turnover: Turnover
    ideas: Ideas
    shares: dict[int, Kept[Array]] = field(default_factory=dict)
    local_shares: dict[int, Kept[Array]] = field(default_factory=dict)
    unforeseen: float = 0.0
    """The share of links that decoys show to be false, beyond those that the model doubts."""

    @classmethod
    def start(cls, records: Records, model: Model, ideas: Ideas) -> "Learner":
        waves = find_waves(records)
        seen = keep(sightings(records, waves))
        return cls(records, waves, seen, model, prior_turnover(waves), ideas)

    def scorer(self, seen: Array) -> Scorer:
        return build_scorer(self.records, self.waves, seen, self.model, self.turnover, self.ideas)

    def views(self, row_sets: Sequence[Kept[Array]]) -> list[View]:
        rules = share((no_records(self.records), self.scorer(np.zeros(0, SIGHTING))))
        columns, unmeasured = [], partial(np.ones, len(self.records), np.float32)
        for f, codes in enumerate(self.records.codes.kept):
            overall = self.shares.get(f, unmeasured)
            columns += [codes, overall, self.local_shares.get(f, overall)]
        selected = zip(select(columns, row_sets), select([self.seen], row_sets), strict=True)
        return [View(rules, *own) for own in selected]

    def view(self, rows: Array) -> tuple[Comparable, Scorer]:
        return self.views([keep(rows)])[0].open()

    def view_pairs(self, pairs: Pairs) -> tuple[Comparable, Scorer, Pairs]:
        is_used = touched(len(self.records), pairs)
        return *self.view(np.flatnonzero(is_used)), renumbered(pairs, is_used)

    def count(self, people: Array) -> None:
        """Measure anew how common each value is among `people`."""
        discard([*self.shares.values(), *self.local_shares.values()])
        self.shares, self.local_shares = {}, {}
        self.measure(people, locally=False)

    def choose_parents(self, people: Array) -> None:
        firsts = np.flatnonzero(people == np.arange(len(people)))
        sample = firsts[:: len(firsts) // _PARENT_SAMPLE + 1]
        choose_parents(self.records, self.shares, sample, self.model)

    def measure(
        self, people: Array, fields: Collection[int] | None = None, *, locally: bool = True
    ) -> None:
        """Measure what is not yet known of the `fields`' shares, and of those within a parent."""
        records, model = self.records, self.model
        fields = range(len(model.fields)) if fields is None else fields
        if wanted := [f for f in fields if f not in self.shares]:
            found = count_shares(records, wanted, people, self.ideas)
            self.shares |= zip(wanted, found, strict=True)
        parents = {
            f: model.position(own.parents[0]) for f, own in enumerate(model.fields) if own.parents
        }
        nested = [f for f in fields if parents.get(f, -1) in fields and f not in self.local_shares]
        if locally and nested:
            found = localise_shares(records, nested[::-1], self.shares, people, model, self.ideas)
            self.local_shares |= zip(nested[::-1], found, strict=True)

    def calibrate(self, people: Array) -> None:
        """Measure how often strangers look alike."""
        data, _, apart = self.view_pairs(strangers(people))
        calibrate(data, apart, self.model)

    def fit(
        self,
        sample: Sample,
        view: tuple[Comparable, Scorer],
        people: Array,
        rounds: int,
        verdicts: Callable[[Pairs], Array] | None,
    ) -> None:
        """Improve the model and the turnover on a `view` of the sample.

        `people` supply the histories. `verdicts` gives 1 for a pair that is known to be one person,
        -1 for two and 0 otherwise. Without it, the `people` are the whole truth.
        """
        data, seen, waves = view[0], view[1].sightings, self.waves.among(sample.rows)
        fit_memory(self.model, data.cells["code"], seen["time"], people)
        scorer = self.scorer(seen)
        steps = expect.find_steps(data, scorer, sample.pairs, people, sample.is_chosen)
        if self.records.until is not None:
            steps = steps.where(np.flatnonzero(waves.leaving(steps.last, steps.record) >= 0))
        is_first = (people == np.arange(len(people))) & sample.is_chosen
        known = verdicts(Pairs(steps.last, steps.record)) if verdicts else None
        for _ in range(rounds):
            odds = expect.step_odds(scorer, steps)
            if known is None:
                chances = (people[steps.last] == people[steps.record]) * 1.0
                odds[:, 0] = 0
            else:
                odds[known > 0, 0], odds[known < 0, 0] = expect.SUREST, 0
                chances = expect.link_chances(scorer, steps, odds)
            counts = expect.expected_counts(scorer, steps, odds, chances, sample.is_chosen)
            found = expect.Expectation(steps, odds, chances, counts, sample.is_chosen, is_first)
            if known is not None:
                counts, self.unforeseen = discount_decoys(scorer, waves, found)
            fit_fields(self.model, counts, self.ideas, prior_worth(found))
            self.turnover = fit_turnover(waves, found)
            scorer = self.scorer(seen)
