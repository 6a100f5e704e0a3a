"""The default method from end to end: learning and resolving, each improving the other."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from erstwhile.blocking.budget import Candidates, find_candidates
from erstwhile.blocking.repeats import Repeats, find_repeats
from erstwhile.default.confidence import false_share
from erstwhile.default.learn import Learned, Learner
from erstwhile.default.model import ALL_IDEAS, Ideas, Model, starting_model
from erstwhile.default.resolver import Resolver
from erstwhile.default.sample import Sample, choose_records, draw_sample
from erstwhile.default.search import LEAST_TO_MERGE, divide_into_people
from erstwhile.default.survivors import best_of, judge, weigh_pairs
from erstwhile.kernels import Array
from erstwhile.linkage.components import connect, successive
from erstwhile.linkage.constraints import Constraints, Rule
from erstwhile.linkage.pairs import Pairs, distinct_pairs, joined, touched
from erstwhile.linkage.result import Linkage
from erstwhile.parts import Held
from erstwhile.records.encode import Records

THRESHOLD = 0.5
_SAMPLE_SIZE, _SAMPLE_OF_OLD, _SAMPLE_OF_NEW = 40_000, 10_000, 8_000
_WORTH_LEARNING = -8.0
_LEAST_KIN_ODDS = 0.02
_LEAST_YIELD = 0.0003
_CAUTION = 1.0
"""Taken off each link until the fields have been learned."""
_TURNS, _ROUNDS = 2, 4
"""How often the sample's people are found anew, and the rounds of learning after each."""


class Before(NamedTuple):
    """An earlier linkage to go on from."""

    linkage: Linkage
    is_due: Array
    """Marks the new records. People who are not connected with one stay as they were."""
    settled: Learned | None
    """What was learned then, if it can stand."""


def link_records(
    records: Records,
    constraints: Constraints,
    threshold: float = THRESHOLD,
    known: Model | None = None,
    ideas: Ideas = ALL_IDEAS,
    tell: Callable[[str], None] = lambda stage: None,
    rule: Rule | None = None,
    before: Before | None = None,
) -> tuple[Linkage, Learner]:
    """Find the people among `records`, with what is `known` from another table if anything."""
    tell("Finding candidates")
    learner = Learner.start(records, starting_model(records, known), ideas)
    repeats, count = find_repeats(records, learner.waves.of_record), len(records)
    people = before.linkage.person.copy() if before else np.arange(count, dtype=np.int32)
    is_due = before.is_due if before else np.ones(count, bool)
    is_update = 4 * np.count_nonzero(is_due) < count
    settled = before.settled if before and is_update else None
    decided = constraints.decided()
    is_chosen = _choose(records, is_due if is_update else None) | touched(count, decided)
    learner.count(_connected(people, _ties(repeats)))
    if settled:
        learner.model = settled.model
    else:
        learner.calibrate(people)
    candidates = _candidates(learner, repeats, is_due if settled else is_due | is_chosen)

    tell("Learning")
    if not is_update:
        learner.count(_connected(people, candidates.sure()))
        learner.calibrate(people)
    if not settled:
        learner.choose_parents(people)
    learner.measure(people)
    near = candidates.touching(is_chosen)
    if settled:  # all that is new is how people came and went
        links = Pairs(*successive(people))
        near = joined([near, links.where(is_chosen[links.earlier] | is_chosen[links.later])])
    sample = _sample(learner, distinct_pairs(*near), decided, is_chosen, rule)
    _learn(learner, sample, constraints.among(sample.rows), 1 if settled else _TURNS)
    if settled:
        learner.turnover = replace(learner.turnover, kin=settled.turnover.kin)
        learner.unforeseen = settled.unforeseen

    tell("Resolving")
    resolver = Resolver(learner, constraints, threshold, rule)
    if before:
        linkage = relink(resolver, repeats, before.linkage, is_due, candidates.touching(is_due))
    else:
        parts = candidates.screened(judge(learner.view_pairs, 1 + resolver.bonus), _LEAST_YIELD)
        del candidates
        linkage = _with_surplus(resolver.people(resolver.survivors(parts)), repeats, constraints)
    share = false_share(linkage.person, linkage.false_pairs, learner.unforeseen)
    return replace(linkage, false_share=share), learner


def relink(
    resolver: Resolver, repeats: Repeats, before: Linkage, is_due: Array, candidates: Pairs
) -> Linkage:
    """Resolve anew the groups that hold a record that is due, and leave the rest as `before`."""
    (found,) = resolver.survivors([Held(candidates)])
    pairs = joined([*(each.pairs for each in found()), before.pairs, repeats.pairs()])
    ties = [pairs, *_ties(repeats), resolver.constraints.decided()]
    group = _connected(before.person.copy(), ties)
    is_touched = (np.bincount(group[is_due], minlength=len(group)) > 0)[group]
    pairs = distinct_pairs(*pairs.where(is_touched[pairs.later]))
    anew = resolver.people(resolver.survivors([Held(pairs)]))
    anew = _with_surplus(anew, repeats, resolver.constraints)
    stays = ~is_touched[before.pairs.later]
    return replace(
        anew,
        person=np.where(is_touched, anew.person, before.person),
        score=np.where(is_touched, anew.score, before.score),
        false_pairs=np.where(is_touched, anew.false_pairs, before.false_pairs),
        scored=[Held((before.pairs.where(stays), before.pair_score[stays])), *anew.scored],
    )


def train_model(records: Records, person: Array, is_labelled: Array) -> Model:
    """Learn from records whose `person` is known."""
    learner = Learner.start(records, starting_model(records, None), ALL_IDEAS)
    repeats, everyone = find_repeats(records, learner.waves.of_record), np.arange(len(records))
    learner.count(person)
    learner.calibrate(person)
    candidates = _candidates(learner, repeats, everyone >= 0)
    learner.choose_parents(person)
    learner.measure(person)
    pairs = candidates.touching(is_labelled)
    pairs = pairs.where(is_labelled[pairs.earlier] & is_labelled[pairs.later])
    learner.fit(Sample(everyone, is_labelled, pairs), learner.view(everyone), person, 8, None)
    return learner.model


def _choose(records: Records, is_new: Array | None) -> Array:
    if is_new is None:
        return choose_records(records, _SAMPLE_SIZE)
    return choose_records(records, _SAMPLE_OF_OLD) | choose_records(records, _SAMPLE_OF_NEW, is_new)


def _ties(repeats: Repeats) -> list[Pairs]:
    """A rough guess at the people, good enough to count them by."""
    return [repeats.pairs(), Pairs(*repeats.surplus.T[:2])]


def _candidates(learner: Learner, repeats: Repeats, is_active: Array) -> Candidates:
    generous = judge(learner.view_pairs, benefit=3.0, kin_worth=0.05)
    return find_candidates(learner.records, repeats, is_active, generous)


def _connected(people: Array, parts: Iterable[Pairs]) -> Array:
    for pairs in parts:
        connect(people, *pairs)
    return people


def _sample(
    learner: Learner, near: Pairs, decided: Pairs, is_chosen: Array, rule: Rule | None
) -> Sample:
    weight, kin = weigh_pairs(*learner.view_pairs(near))
    is_telling = (weight > _WORTH_LEARNING) | (kin > _LEAST_KIN_ODDS)
    if rule:
        # Those that are plainly two people stay, as examples of kin.
        is_likely = weight > -2
        is_telling[is_likely] &= ~rule(near.where(is_likely))
    pairs = joined([near.where(best_of(near, weight, is_telling)), decided])
    return draw_sample(is_chosen, distinct_pairs(*pairs))


def _learn(learner: Learner, sample: Sample, decisions: Constraints, turns: int) -> None:
    """Find the sample's people and learn from their histories, by turns."""
    decisions = decisions._replace(exclusive=np.full_like(decisions.exclusive, -1))
    data, scorer = learner.view(sample.rows)
    for turn in range(turns):
        scorer = learner.scorer(scorer.sightings)
        weight, _ = weigh_pairs(data, scorer, sample.pairs)
        bonus = -_CAUTION * (turn < turns - 1)
        is_likely = weight + bonus > LEAST_TO_MERGE
        likely = (sample.pairs.where(is_likely), weight[is_likely])
        people = divide_into_people(data, scorer, *likely, decisions, bonus, sweeps=0).person
        learner.fit(sample, (data, scorer), people, _ROUNDS, decisions.verdicts)


def _with_surplus(linkage: Linkage, repeats: Repeats, constraints: Constraints) -> Linkage:
    """Surplus repeats go where those that stood in for them went."""
    record, first, last = repeats.surplus.T
    follows = (linkage.person[first] == linkage.person[last]) & constraints.is_free()[record]
    record, last = record[follows], last[follows]
    linkage.score[last] = np.nan_to_num(linkage.score[last], nan=1.0)
    linkage.person[record], linkage.score[record] = linkage.person[last], linkage.score[last]
    return linkage
