"""Fitting a model to a dataset: frequencies by counting, the rest by expectation maximisation."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from erstwhile.blocking.budget import Candidates, Judge, find_candidates
from erstwhile.dataset import Dataset
from erstwhile.default import constants
from erstwhile.default.calendar import Calendar, sightings
from erstwhile.default.columns import only_fields, telling_fields, with_field
from erstwhile.default.dependence import with_parents
from erstwhile.default.frequencies import Frequencies, People
from erstwhile.default.housemates import NO_MEMBERS, list_members
from erstwhile.default.learning import learn
from erstwhile.default.model import Learned, Model, unlearned
from erstwhile.default.parameters import Parameters, starting_parameters
from erstwhile.default.rates import prior_rates
from erstwhile.default.resolving import Previous, resolve
from erstwhile.default.sampling import Sample, choose_records, draw_sample
from erstwhile.default.strangers import chance_agreement, strangers
from erstwhile.default.weighing import weigh_pairs
from erstwhile.kernels import Array
from erstwhile.linkage.components import connect, successive
from erstwhile.linkage.constraints import Constraints, constrain
from erstwhile.linkage.pairs import Pairs, distinct_pairs, joined, touched
from erstwhile.linkage.result import Linkage
from erstwhile.parts import keep
from erstwhile.records.coded import MISSING, number
from erstwhile.records.encode import Records, mix
from erstwhile.records.fields import Kind

_FAMILY_PASSES, _SETTLED = 3, 0.0005
"""Personas are linked again with their relatives' links, until no more than this share change."""


class Standing(NamedTuple):
    """An earlier linkage of most of the records, to go on from."""

    previous: Previous
    learned: Learned | None
    """What was learned then, if the fields need not be learned again."""


def fit(
    dataset: Dataset,
    constraints: Constraints,
    known: Parameters = (),
    standing: Standing | None = None,
    tell: Callable[[str], None] = lambda stage: None,
) -> Model:
    """A model of the dataset, starting from what is `known` from another table."""
    if standing:
        return _update(dataset, constraints, known, standing, tell)
    model, before = _fit(dataset, dataset.records, constraints, known, tell), None
    for _ in range(_FAMILY_PASSES if any(map(len, dataset.ties.values())) else 0):
        linkage = resolve(model, dataset, constraints)
        if before is not None and np.mean(linkage.person != before) <= _SETTLED:
            break
        records, before = _with_matched_relatives(dataset, linkage), linkage.person
        if len(records.fields) == len(dataset.records.fields):
            break
        model = _fit(dataset, records, constraints, known, tell)
    return model


def train(dataset: Dataset, person: Array, is_labelled: Array) -> Parameters:
    """Learn from records whose `person` is known, to have priors for another table."""
    everyone = np.arange(len(dataset))
    model = _counted(_start(dataset, dataset.records, (), is_labelled), People.of(person))
    pairs = _candidates(model, dataset, everyone >= 0).touching(is_labelled)
    pairs = pairs.where(is_labelled[pairs.earlier] & is_labelled[pairs.later])
    sample = Sample(everyone, is_labelled, pairs)
    return learn(_with_parents(model), sample, constrain(len(dataset)), truth=person).fields


def rebuild(dataset: Dataset, learned: Learned, linkage: Linkage) -> Model:
    """The model of a dataset from what was `learned` of it, with no candidates."""
    records, members = _with_housemates(dataset, _with_matched_relatives(dataset, linkage))
    records = only_fields(records, learned.fields)
    calendar, seen = sightings(dataset)
    several = np.flatnonzero(linkage.are_several if linkage.are_several is not None else ())
    people = People(linkage.person, several, dataset.rows[several])
    return Model(records, calendar, keep(seen), members, Frequencies(records, people), learned)


def _with_matched_relatives(dataset: Dataset, linkage: Linkage) -> Records:
    """Further fields: the first of the people that a record's parents, spouses and children are."""
    records, nobody = dataset.records, len(dataset)
    for name, ties in dataset.ties.items():
        first: Array = np.full(nobody, nobody, np.int32)
        record, relative = ties[linkage.score[ties[:, 1]] > 0.9].T
        np.minimum.at(first, record, linkage.person[relative])
        if (first < nobody).any():
            codes = np.where(first < nobody, first, np.int32(MISSING))
            records = with_field(records, f"matched_{name}", Kind.MATCHED, codes)
    return records


def _fit(
    dataset: Dataset,
    records: Records,
    constraints: Constraints,
    known: Parameters,
    tell: Callable[[str], None],
) -> Model:
    tell("Finding candidates")
    count = len(dataset)
    is_chosen = choose_records(records, constants.SAMPLE_SIZE) | touched(
        count, constraints.decided()
    )
    model = _with_strangers(_start(dataset, records, known, is_chosen))
    candidates = _candidates(model, dataset, np.ones(count, bool))

    tell("Learning")
    people = model.frequencies.people.person.copy()
    for pairs in candidates.sure():
        connect(people, *pairs)
    copied = np.flatnonzero(dataset.rows > 1).astype(np.int32)
    several = copied[weigh_pairs(*model.view_pairs(Pairs(copied, copied)))[0] < 0]
    model = _with_parents(_counted(model, People(people, several, dataset.rows[several])))
    sample = draw_sample(model, is_chosen, candidates.touching(is_chosen), constraints)
    model = replace(
        model,
        learned=learn(model, sample, constraints.among(sample.rows), checks=not constraints.rule),
    )
    tell("Resolving")
    return replace(model, candidates=candidates.screened(_judge(model, 1.0), constants.LEAST_YIELD))


def _update(
    dataset: Dataset,
    constraints: Constraints,
    known: Parameters,
    standing: Standing,
    tell: Callable[[str], None],
) -> Model:
    """Search around the records that are due, and learn from a smaller sample."""
    tell("Finding candidates")
    (linkage, is_due), settled = standing
    records, size = dataset.records, constants.SAMPLE_SIZE // 4
    is_chosen = choose_records(records, size) | choose_records(records, size, is_due)
    is_chosen |= touched(len(dataset), constraints.decided())
    if settled:
        model = _standing_model(rebuild(dataset, settled, linkage))
    else:
        model = _counted(_start(dataset, records, known, is_chosen), People.of(linkage.person))
    candidates = _candidates(model, dataset, is_due if settled else is_due | is_chosen)

    tell("Learning")
    model = model if settled else _with_parents(model)
    links = Pairs(*successive(linkage.person))
    links = links.where(is_chosen[links.earlier] | is_chosen[links.later])
    near = distinct_pairs(*joined([candidates.touching(is_chosen), links]))
    sample = draw_sample(model, is_chosen, near, constraints)
    learned = learn(
        model, sample, constraints.among(sample.rows), rates_only=bool(settled), checks=not settled
    )
    tell("Resolving")
    return replace(model, learned=learned, candidates=[keep(candidates.touching(is_due))])


def _standing_model(model: Model) -> Model:
    """With rates to be learned for today's dates, and noise for today's sources."""
    learned, calendar = model.learned, model.calendar
    if len(learned.error) != len(calendar.kind_of_pairing):
        learned = unlearned(learned.fields, calendar)._replace(
            strangers=learned.strangers, calibration=learned.calibration
        )
    rates = prior_rates(calendar)._replace(relative=model.learned.rates.relative)
    return replace(model, learned=learned._replace(rates=rates))


def _candidates(model: Model, dataset: Dataset, is_active: Array) -> Candidates:
    plain = _plain(model)
    generous = _judge(plain, constants.BENEFIT, constants.RELATIVES_WORTH)
    found = find_candidates(model.records, is_active, generous)
    if dataset.group is None:
        return found
    return found.with_housemates(dataset.group, _judge(plain, 0.0))


def _counted(model: Model, people: People) -> Model:
    """With values counted over these `people`."""
    model.frequencies.discard()
    return _with_strangers(replace(model, frequencies=Frequencies(model.records, people)))


def _with_parents(model: Model) -> Model:
    fields = with_parents(model.learned.fields, model.frequencies)
    return replace(model, learned=model.learned._replace(fields=fields))


def _with_housemates(dataset: Dataset, records: Records) -> tuple[Records, Array]:
    if dataset.group is None or dataset.flags:  # a persona's relatives are fields already
        return records, NO_MEMBERS
    members, place = list_members(records, dataset.group)
    return with_field(records, "housemates", Kind.HOUSEMATES, place), members


def _start(dataset: Dataset, records: Records, known: Parameters, is_chosen: Array) -> Model:
    records, persistence = telling_fields(records, is_chosen, known)
    records, members = _with_housemates(dataset, records)
    calendar, seen = sightings(dataset)
    learned = unlearned(starting_parameters(records, persistence, known), calendar)
    people = People.of(_first_guess(records, calendar))
    return Model(records, calendar, keep(seen), members, Frequencies(records, people), learned)


def _first_guess(records: Records, calendar: Calendar) -> Array:
    """Among events, a person's identical rows are seldom of successive dates, and so not copies."""
    if not calendar.is_of_events:
        return np.arange(len(records), dtype=np.int32)
    hashes = reduce(mix, records.categories, np.zeros(len(records), np.uint64))
    which, first = number(hashes, np.ones(len(hashes), bool))
    return first[which]


def _with_strangers(model: Model) -> Model:
    data, _, apart = _plain(model).view_pairs(strangers(model.frequencies.people.person))
    found = chance_agreement(data, apart, [field.kind for field in model.records.fields])
    return replace(model, learned=model.learned._replace(strangers=found))


def _plain(model: Model) -> Model:
    """With no field's frequencies counted within another's, which is quicker."""
    fields = [replace(field, parents={}) for field in model.learned.fields]
    return replace(model, learned=model.learned._replace(fields=fields))


def _judge(model: Model, benefit: float, relatives: float = 0.0) -> Judge:
    """Judges pairs with the `benefit` of the doubt, and counts `relatives` as part of a match."""

    def chances(pairs: Pairs) -> Array:
        weight, relative = weigh_pairs(*model.view_pairs(pairs))
        same: Array = 1 / (1 + np.exp(np.minimum(-2 * (weight + benefit), 50)))
        return np.maximum(same, relatives * (1 - 1 / (1 + relative)))

    return chances
