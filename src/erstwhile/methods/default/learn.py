"""Expectation maximisation over one table, and the scorer that comes of it."""

from dataclasses import dataclass, replace

import numpy as np

from erstwhile.compare.pairs import Comparable, comparable
from erstwhile.kernels import Array
from erstwhile.methods.default import expect
from erstwhile.methods.default.calibrate import calibrate
from erstwhile.methods.default.decoys import discount_decoys
from erstwhile.methods.default.maximise import fit_fields, fit_memory, fit_turnover, prior_worth
from erstwhile.methods.default.model import Ideas, Model
from erstwhile.methods.default.rarity import choose_parents, count_shares, localise_shares
from erstwhile.methods.default.sample import Sample
from erstwhile.methods.default.score import Scorer, build_scorer, sightings
from erstwhile.methods.default.turnover import Turnover, Waves, find_waves, prior_turnover
from erstwhile.records.encode import Records

_PARENT_SAMPLE = 20_000


@dataclass
class Learner:
    """What is known of one table so far. A person is named by their first record throughout."""

    records: Records
    data: Comparable
    waves: Waves
    seen: Array
    model: Model
    turnover: Turnover
    ideas: Ideas
    unforeseen: float = 0.0
    """The share of links that decoys show to be false, beyond those that the model doubts."""

    @classmethod
    def start(cls, records: Records, model: Model, ideas: Ideas) -> "Learner":
        waves = find_waves(records)
        seen = sightings(records, waves)
        return cls(records, comparable(records), waves, seen, model, prior_turnover(waves), ideas)

    def scorer(self) -> Scorer:
        return build_scorer(
            self.records, self.waves, self.seen, self.model, self.turnover, self.ideas
        )

    def count(self, people: Array, *, with_parents: bool) -> None:
        """Measure how common values are among `people`, and how often strangers look alike."""
        count_shares(self.records, self.data, people, self.ideas)
        if with_parents:
            firsts = np.flatnonzero(people == np.arange(len(people)))
            sample = firsts[:: len(firsts) // _PARENT_SAMPLE + 1]
            choose_parents(self.records, self.data, sample, self.model)
            localise_shares(self.records, self.data, people, self.model, self.ideas)
        calibrate(self.data, people, self.model)

    def within(self, sample: Sample) -> "Learner":
        """A learner of the same model that sees only the sample."""
        data = self.data._replace(cells=self.data.cells.take(sample.rows, axis=0))
        return replace(
            self, data=data, waves=self.waves.among(sample.rows), seen=self.seen.take(sample.rows)
        )

    def fit(self, sample: Sample, people: Array, rounds: int, *, are_known: bool = False) -> None:
        """Improve the model and the turnover. `people` supply the histories."""
        fit_memory(self.model, self.data.cells["code"], self.seen["time"], people)
        scorer = self.scorer()
        steps = expect.find_steps(self.data, scorer, sample.pairs, people, sample.is_chosen)
        is_first = (people == np.arange(len(people))) & sample.is_chosen
        for _ in range(rounds):
            odds = expect.step_odds(scorer, steps)
            if are_known:
                chances = (people[steps.last] == people[steps.record]) * 1.0
                odds[:, 0] = 0
            else:
                chances = expect.link_chances(scorer, steps, odds)
            counts = expect.expected_counts(scorer, steps, odds, chances, sample.is_chosen)
            found = expect.Expectation(steps, odds, chances, counts, sample.is_chosen, is_first)
            if not are_known:
                counts, self.unforeseen = discount_decoys(scorer, self.waves, found)
            fit_fields(self.model, counts, self.ideas, prior_worth(found))
            self.turnover = fit_turnover(self.waves, found)
            scorer = self.scorer()
