"""The u probabilities: how common each record's values are, counted over people."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from erstwhile import parts
from erstwhile.default import constants
from erstwhile.default.parameters import Parameters
from erstwhile.kernels import Array, kernel, prefetch, taken, tally
from erstwhile.parts import Kept, discard, in_tasks, keep
from erstwhile.records.coded import MISSING, number
from erstwhile.records.encode import Records
from erstwhile.records.fields import NAME_PARTS, Kind

_COHORT_YEARS = 8
NAMES = (*NAME_PARTS, Kind.ALIAS)


class People(NamedTuple):
    """A rough guess at the people, good enough to count them by."""

    person: Array
    several: Array
    """The records whose copies are taken to be different people."""
    copies: Array
    """How many rows each of those stands for."""

    @classmethod
    def of(cls, person: Array) -> "People":
        return cls(person, *np.zeros((2, 0), np.int32))

    def firsts(self) -> Array:
        return self.person == np.arange(len(self.person), dtype=np.int32)


@dataclass(frozen=True)
class Frequencies:
    """Each field is counted when it is first asked for."""

    records: Records
    people: People
    _overall: dict[int, Kept[Array]] = field(default_factory=dict)
    _local: dict[int, Kept[Array]] = field(default_factory=dict)

    def overall(self, fields: Collection[int]) -> dict[int, Kept[Array]]:
        """For each field, the share of people who have each record's value."""
        if wanted := [f for f in fields if f not in self._overall]:
            records = self.records
            ages = np.fmax(records.time - records.born, MISSING).clip(max=125).astype(np.int8)
            kinds, categories = [own.kind for own in records.fields], records.categories
            shared = parts.share((self.people, ages))
            found = in_tasks(lambda f: keep(_shares(kinds[f], categories[f], *shared())), wanted)
            self._overall.update(zip(wanted, found, strict=True))
        return {f: self._overall[f] for f in fields}

    def local(self, fields: Collection[int], parameters: Parameters) -> dict[int, Kept[Array]]:
        """The same, among the people who have what the record has in the field's parents."""
        overall, names = self.overall(fields), [own.name for own in parameters]
        nested = [f for f in fields if parameters[f].parents]
        nested = [f for f in nested if names.index(next(iter(parameters[f].parents))) in fields]
        if wanted := [f for f in reversed(nested) if f not in self._local]:
            categories, shared = self.records.categories, parts.share(self.people)

            def count(f: int) -> Kept[Array]:
                parents = [
                    (as_parent(parameters[g].kind, categories[g]), strength)
                    for name, strength in parameters[f].parents.items()
                    for g in [names.index(name)]
                ]
                return keep(
                    _localised(parameters[f].kind, categories[f], overall[f](), parents, shared())
                )

            self._local.update(zip(wanted, in_tasks(count, wanted), strict=True))
        return overall | {f: self._local[f] for f in nested}

    def discard(self) -> None:
        discard([*self._overall.values(), *self._local.values()])


def _shares(kind: Kind, values: Array, people: People, ages: Array) -> Array:
    """The chance that someone else has each record's value."""
    base, unseen = constants.PRIORS[kind].share, constants.UNSEEN_PEOPLE
    counts = _count(values, _is_first_use(values, people.person), people)
    if kind == Kind.SUFFIX:
        total = np.count_nonzero(people.firsts()) + (people.copies - 1).sum()
        shares = (counts + unseen * base) / (total + unseen)
        shares[-1] = max(1 - shares[:-1].sum(), 0.5)
    elif kind == Kind.YEAR:
        smooth = np.convolve(counts, [0.25, 0.5, 0.25])[1:-1]
        shares = (smooth + unseen * base) / (counts.sum() + unseen)
        # A year of birth that is rare in the table may still be a usual age at its own date.
        by_age = _count(ages, ages >= 0, None) / np.float32(np.count_nonzero(ages >= 0) + unseen)
        return np.maximum(taken(shares.astype(np.float32), values), 0.8 * by_age.take(ages))
    else:
        # Kneser and Ney's discount: a value seen once overstates its own frequency.
        once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
        discount, seen = once / (once + 2 * twice + 20), max(counts.sum(), 1)
        shares = (np.maximum(counts - 1, 1) - discount) / seen
        trust = seen**2 / (seen**2 + unseen**2)
        shares = trust * shares + (1 - trust) * base
    return taken(np.minimum(shares, 1).astype(np.float32), values)


def _localised(
    kind: Kind, values: Array, share: Array, parents: list[tuple[Array, float]], people: People
) -> Array:
    holders = np.count_nonzero(people.firsts() & (values >= 0))
    expected, groups = np.minimum(share * np.float32(holders), 1), None
    for by, strength in parents:
        groups = by if groups is None else refine(groups, by)
        both, either = local_counts(values, groups, people)
        hits = np.where(both > 2, both - 1, expected)
        local = blend(kind, hits, np.maximum(either - 1, 1), share, strength)
        share = np.where(either > 0, local, share)
    return share


def blend(kind: Kind, hits: Array, others: Array, share: Array, strength: Array | float) -> Array:
    """A value's share within a group, from its `hits` among the group's `others`."""
    if kind in NAMES:
        # Most names are too rare to show a preference, so each is shrunk apart from the rest.
        return share * (hits + strength) / (others * share + strength)
    return (hits + strength * share) / (others + strength)


def as_parent(kind: Kind, values: Array) -> Array:
    return values // _COHORT_YEARS if kind == Kind.YEAR else values


def refine(groups: Array, values: Array) -> Array:
    """Numbers for the distinct (group, value) pairs, and -1 where either is missing."""
    is_known, width = (groups | values) >= 0, int(values.max()) + 1
    if width * (int(groups.max()) + 1) <= len(values):
        return np.where(is_known, groups * width + values, MISSING)
    return number(groups.astype(np.int64) << 32 | values, is_known)[0]


def local_counts(values: Array, groups: Array, people: People | None) -> tuple[Array, Array]:
    """For each record, the people in its group who have its value, and who have any."""
    cells = refine(groups, values)
    counted = cells >= 0 if people is None else _is_first_use(cells, people.person)
    both, either = (taken(_count(own, counted, people), own) for own in (cells, groups))
    if people is not None:  # a record's own copies are what is in question
        both[people.several] -= people.copies - 1
    return both, either


def _count(values: Array, counted: Array, people: People | None) -> Array:
    """How many `counted` records have each value, and a last 0 for those that have none."""
    counts = tally(values, max(values.max(), 0) + 2, counted).astype(np.float32)
    if people is not None:
        np.add.at(counts, values[people.several], (people.copies - 1) * counted[people.several])
    return counts


def _is_first_use(values: Array, people: Array) -> Array:
    """Marks one record for each value that a person has had, as near as one pass can tell."""
    is_first = np.empty(len(values), bool)
    _mark_first_uses(values, people, np.empty((len(values), 2), np.int32), is_first)
    return is_first


@kernel
def _mark_first_uses(values: Array, people: Array, recent: Array, is_first: Array) -> None:
    """`recent` holds the last two distinct values that each person used."""
    for record, value in enumerate(values):
        prefetch(recent, 2 * people[min(record + 16, len(people) - 1)])
        held = recent[people[record]]
        if people[record] == record:
            held[0] = held[1] = MISSING
        is_first[record] = value >= 0 and value != held[0] and value != held[1]
        if value >= 0 and value != held[0]:
            held[0], held[1] = value, held[0]
