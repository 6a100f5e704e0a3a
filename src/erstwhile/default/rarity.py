"""How common each record's values are, counted over people and given the fields they follow."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from erstwhile import parts
from erstwhile.default.model import FieldModel, Ideas, Model
from erstwhile.default.priors import PRIORS
from erstwhile.kernels import Array, in_threads, kernel, prefetch, taken, tally
from erstwhile.parts import Kept, in_tasks, keep
from erstwhile.records.coded import MISSING, number
from erstwhile.records.encode import Records
from erstwhile.records.fields import ADDRESS, BIRTH, NAME_PARTS, Kind

_UNSEEN_PEOPLE = 300
"""In a table of this many people, the counts and the priors weigh the same."""
_STRENGTHS = 4.0 ** np.arange(-1, 10)
_LEAST_GAIN = 0.03
_COHORT_YEARS = 8
_OF_FAMILY = (Kind.EVENT, Kind.PARENT, Kind.RELATIVE, Kind.MATCHED)
_NAMES = (*NAME_PARTS, Kind.ALIAS)


def count_shares(
    records: Records, wanted: Sequence[int], people: Array, ideas: Ideas
) -> list[Kept[Array]]:
    """For each `wanted` field, the share of people who have each record's value."""
    ages = np.fmax(records.time - records.born, MISSING).clip(max=125).astype(np.int8)
    kinds, categories = [field.kind for field in records.fields], records.categories
    shared = parts.share((people, ages))

    def count(f: int) -> Kept[Array]:
        values = categories[f]
        share = _shares(kinds[f], values, *shared())
        if not ideas.rarity and kinds[f] != Kind.SUFFIX:
            share[:] = share[values >= 0].mean()
        return keep(share)

    return in_tasks(count, wanted)


def localise_shares(
    records: Records,
    wanted: Sequence[int],
    shares: Mapping[int, Kept[Array]],
    people: Array,
    model: Model,
    ideas: Ideas,
) -> list[Kept[Array]]:
    """The same, among the people who have what the record has in the field's parents."""
    categories, shared = records.categories, parts.share(people)

    def count(f: int) -> Kept[Array]:
        field, share, groups = model.fields[f], shares[f](), None
        values, people = categories[f], shared()
        holders = np.count_nonzero((people == np.arange(len(people))) & (values >= 0))
        expected = np.minimum(share * np.float32(holders), 1)
        for parent, strength in zip(field.parents, field.strengths, strict=True):
            g = model.position(parent)
            by = _as_parent(model.fields[g].kind, categories[g])
            groups = by if groups is None else _refine(groups, by)
            both, either = _local_counts(values, groups, people)
            hits = np.where(both > 2, both - 1, expected)
            local = _blend(field.kind, hits, np.maximum(either - 1, 1), share, strength)
            share = np.where(either > 0, local, share)
        if not ideas.rarity:
            share[:] = share[values >= 0].mean()
        return keep(share)

    return in_tasks(count, wanted)


def _blend(kind: Kind, hits: Array, others: Array, share: Array, strength: Array | float) -> Array:
    """A value's share within a group, from its `hits` among the group's `others`."""
    if kind in _NAMES:
        # Most names are too rare to show a preference, so each is shrunk apart from the rest.
        return share * (hits + strength) / (others * share + strength)
    return (hits + strength * share) / (others + strength)


def _shares(kind: Kind, values: Array, people: Array, ages: Array) -> Array:
    """The chance that someone else has each record's value."""
    base = PRIORS[kind].share
    counted = _is_first_use(values, people)
    counts = _tally(values, counted)
    if kind == Kind.SUFFIX:
        total = np.count_nonzero(people == np.arange(len(people)))
        shares = (counts + _UNSEEN_PEOPLE * base) / (total + _UNSEEN_PEOPLE)
        shares[-1] = max(1 - shares[:-1].sum(), 0.5)
    elif kind == Kind.YEAR:
        smooth = np.convolve(counts, [0.25, 0.5, 0.25])[1:-1]
        shares = (smooth + _UNSEEN_PEOPLE * base) / (counts.sum() + _UNSEEN_PEOPLE)
        # A year of birth that is rare in the table may still be a usual age at its own date.
        by_age = _tally(ages, ages >= 0) / np.float32(np.count_nonzero(ages >= 0) + _UNSEEN_PEOPLE)
        return np.maximum(taken(shares.astype(np.float32), values), 0.8 * by_age.take(ages))
    else:
        # Kneser and Ney's discount: a value seen once overstates its own frequency.
        once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
        discount, seen = once / (once + 2 * twice + 20), counts.sum()
        shares = (np.maximum(counts - 1, 1) - discount) / seen
        trust = seen**2 / (seen**2 + _UNSEEN_PEOPLE**2)
        shares = trust * shares + (1 - trust) * base
    return taken(np.minimum(shares, 1).astype(np.float32), values)


def _is_first_use(values: Array, people: Array) -> Array:
    """Marks one record for each value that a person has had, as near as one pass can tell."""
    is_first = np.empty(len(values), bool)
    _mark_first_uses(values, people, np.empty((len(values), 2), np.int32), is_first)
    return is_first


@kernel
def _mark_first_uses(values: Array, people: Array, recent: Array, is_first: Array) -> None:
    """`recent` holds each person's last two distinct values."""
    for record, value in enumerate(values):
        prefetch(recent, 2 * people[min(record + 16, len(people) - 1)])
        held = recent[people[record]]
        if people[record] == record:
            held[0] = held[1] = MISSING
        is_first[record] = value >= 0 and value != held[0] and value != held[1]
        if is_first[record]:
            held[0], held[1] = value, held[0]


def _as_parent(kind: Kind, values: Array) -> Array:
    return values // _COHORT_YEARS if kind == Kind.YEAR else values


def _refine(groups: Array, values: Array) -> Array:
    """Numbers for the distinct (group, value) pairs, and -1 where either is missing."""
    is_known, width = (groups | values) >= 0, int(values.max()) + 1
    if width * (int(groups.max()) + 1) <= len(values):
        return np.where(is_known, groups * width + values, MISSING)
    return number(groups.astype(np.int64) << 32 | values, is_known)[0]


def _local_counts(values: Array, groups: Array, people: Array | None) -> tuple[Array, Array]:
    """For each record, the people in its group who have its value, and who have any."""
    cells = _refine(groups, values)
    counted = cells >= 0 if people is None else _is_first_use(cells, people)
    return taken(_tally(cells, counted), cells), taken(_tally(groups, counted), groups)


def _tally(values: Array, counted: Array) -> Array:
    """How many `counted` records have each value, and a last 0 for those that have none."""
    return tally(values, values.max() + 2, counted).astype(np.float32)


def choose_parents(
    records: Records, kept: Mapping[int, Kept[Array]], sample: Array, model: Model
) -> None:
    """Give each field up to two coarser fields that predict it in `sample`, one record a person."""
    shares = np.stack([kept[f]()[sample] for f in range(len(kept))], axis=1)
    sampled = np.array([values[sample] for values in records.categories])
    is_known = sampled >= 0
    spread = [
        -np.log(shares[known, f]).sum() / max(known.sum(), 1) for f, known in enumerate(is_known)
    ]
    order = _coarse_to_fine(model.fields, spread)
    groupings = {f: _as_parent(records.fields[f].kind, sampled[f]) for f in order}

    def choose(f: int) -> None:
        field, kind = model.fields[f], records.fields[f].kind
        if kind in (Kind.YEAR, Kind.SUFFIX, Kind.NAME_LENGTH, *_OF_FAMILY) or field.is_frozen:
            return
        values, share = sampled[f], shares[:, f]
        options = [
            g
            for g in order[: order.index(f)]
            if _may_follow(kind, records.fields[g].kind, spread[g])
        ]
        groups = np.zeros(len(sample), np.int32)
        parents: list[str] = []
        strengths: list[float] = []
        while options and len(parents) < 2:
            is_nested = not parents and field.is_nested
            tried = [model.position(field.follows or "")] if is_nested else options
            fits = {g: _fit(kind, values, _refine(groups, groupings[g]), share) for g in tried}
            best = max(fits, key=lambda g: fits[g][0])
            gain, strength, share = fits[best]
            if gain < _LEAST_GAIN and not is_nested:
                break
            parents.append(model.fields[best].name)
            strengths.append(strength)
            groups = _refine(groups, groupings[best])
            options = [g for g in options if g != best]
        field.parents, field.strengths = parents, strengths
        if kind not in _NAMES:
            field.follows = parents[0] if parents else None

    in_threads(choose, order)


def _coarse_to_fine(fields: list[FieldModel], spread: list[float]) -> list[int]:
    """Fields by their spread, each nested field after the one that holds it."""
    rank = {field.name: spread[f] for f, field in enumerate(fields)}
    for chain in (ADDRESS, BIRTH):
        present = [name for name in chain if name in rank]
        for outer, inner in pairwise(present):
            rank[inner] = max(rank[inner], rank[outer] + 1e-6)
    return sorted(range(len(fields)), key=lambda f: rank[fields[f].name])


def _may_follow(child: Kind, parent: Kind, spread: float) -> bool:
    """What the members of one household share is the business of the kinship model."""
    if parent in (
        Kind.SUFFIX,
        Kind.UNIT,
        Kind.IDENTIFIER,
        Kind.ALIAS,
        Kind.FURTHER,
        Kind.NAME_LENGTH,
    ):
        return False
    if parent in _OF_FAMILY:
        return False
    if parent in _NAMES:
        return child in _NAMES
    return child not in _NAMES or spread < 5


def _fit(kind: Kind, values: Array, groups: Array, share: Array) -> tuple[float, float, Array]:
    """The gain in leave-one-out log likelihood a person, at the best strength of the prior."""
    both, either = _local_counts(values, groups, None)
    usable = np.flatnonzero((both > 0) & (either > 1))
    hits, others, base = both[usable] - 1, either[usable] - 1, share[usable]
    # A few relatives from one place must not make their name seem typical of it.
    strengths = _STRENGTHS[(16 if kind == Kind.FAMILY else 0) <= _STRENGTHS, None].astype(
        np.float32
    )
    local = _blend(kind, hits, others, base, strengths)
    gains = np.log(local).sum(axis=1) - np.log(base).sum()
    # On a tie, as in a tiny table, trust the parent least.
    best = len(gains) - 1 - int(gains[::-1].argmax())
    refined = share.copy()
    refined[usable] = local[best]
    known = np.count_nonzero(values >= 0)
    return float(gains[best]) / (known + _UNSEEN_PEOPLE), float(strengths[best, 0]), refined
