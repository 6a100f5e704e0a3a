"""How common each record's values are, counted over people and given the fields they follow."""

import numpy as np

from erstwhile.compare.pairs import Comparable
from erstwhile.kernels import Array, in_threads, kernel
from erstwhile.methods.default.model import FieldModel, Model
from erstwhile.methods.default.priors import PRIORS
from erstwhile.records.encode import Records
from erstwhile.records.fields import ADDRESS, BIRTH, Kind

_UNSEEN_PEOPLE = 300
"""In a table of this many people, the counts and the priors weigh the same."""
_STRENGTHS = 4.0 ** np.arange(-1, 11)
_LEAST_GAIN = 0.03
_COHORT_YEARS = 8


def count_shares(records: Records, data: Comparable, people: Array, model: Model) -> None:
    """Fill in the shares of `data.cells`. `people` gives the first record of each one's person."""

    def count(f: int) -> None:
        field = model.fields[f]
        share = _shares(records, f, people)
        data.cells["share"][:, f] = share
        values = records.categories(f)
        groups = np.zeros(len(records), np.int64)
        for parent, strength in zip(field.parents, field.strengths, strict=True):
            groups = _refine(groups, _as_parent(records, model.position(parent)))
            both, either = _local_counts(values, groups, people)
            local = (np.maximum(both - 1, 1) + strength * share) / (np.maximum(either - 1, 1) + strength)
            share = np.where(either > 0, local, share)
        data.cells["local_share"][:, f] = share

    in_threads(count, range(len(records.fields)))


def _shares(records: Records, f: int, people: Array) -> Array:
    """The chance that someone else has each record's value."""
    kind, values = records.fields[f].kind, records.categories(f)
    base = PRIORS[kind].share
    counted = _is_first_use(values, people)
    counts = np.bincount(values[counted], minlength=values.max() + 2).astype(np.float64)
    if kind == Kind.SUFFIX:
        total = np.count_nonzero(people == np.arange(len(people)))
        shares = (counts + _UNSEEN_PEOPLE * base) / (total + _UNSEEN_PEOPLE)
        shares[-1] = max(1 - shares[:-1].sum(), 0.5)
    elif kind == Kind.YEAR:
        smooth = np.convolve(counts, [0.25, 0.5, 0.25])[1:-1]
        shares = (smooth + _UNSEEN_PEOPLE * base) / (counts.sum() + _UNSEEN_PEOPLE)
    else:
        # Kneser and Ney's discount: a value seen once overstates its own frequency.
        once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
        others = np.maximum(counts - 1, 1) - once / (once + 2 * twice + 20)
        seen = counts.sum()
        trust = seen**2 / (seen**2 + _UNSEEN_PEOPLE**2)
        shares = trust * others / seen + (1 - trust) * base
    return np.minimum(shares, 1).astype(np.float32)[values]


def _is_first_use(values: Array, people: Array) -> Array:
    """Marks about one record for each value that each person has had."""
    is_first: Array = (people == np.arange(len(people))) | (values != values[people])
    later = np.flatnonzero(is_first & (people != np.arange(len(people))) & (values >= 0))
    _, kept = np.unique(people[later].astype(np.int64) << 32 | values[later], return_index=True)
    is_first[later] = False
    is_first[later[kept]] = True
    return is_first & (values >= 0)


def _as_parent(records: Records, f: int) -> Array:
    values = records.categories(f)
    return values // _COHORT_YEARS if records.fields[f].kind == Kind.YEAR else values


def _refine(groups: Array, values: Array) -> Array:
    """Numbers for the distinct (group, value) pairs, from 0, and -1 where either is missing."""
    numbers = np.empty(len(groups), np.int32)
    size = 1 << int(2 * len(groups)).bit_length()
    _number_pairs(groups.astype(np.int32), values, np.full(size, -1, np.int32), numbers)
    return numbers


@kernel
def _number_pairs(groups: Array, values: Array, slots: Array, numbers: Array) -> None:
    count = 0
    for i in range(len(groups)):
        numbers[i] = -1
        if groups[i] < 0 or values[i] < 0:
            continue
        slot = ((groups[i] * 0x9E3779B1 + values[i] * 0x85EBCA6B) >> 7) & (len(slots) - 1)
        j = slots[slot]
        while j >= 0 and (groups[j] != groups[i] or values[j] != values[i]):
            slot = (slot + 1) & (len(slots) - 1)
            j = slots[slot]
        if j < 0:
            slots[slot], numbers[i] = i, count
            count += 1
        else:
            numbers[i] = numbers[j]


def _local_counts(values: Array, groups: Array, people: Array | None) -> tuple[Array, Array]:
    """For each record, the people in its group who have its value, and who have any."""
    cells = _refine(groups, values)
    counted = cells >= 0 if people is None else _is_first_use(cells, people)
    both = np.bincount(cells[counted], minlength=cells.max() + 2)
    either = np.bincount(groups[counted], minlength=groups.max() + 2)
    return both.astype(np.float32)[cells], either.astype(np.float32)[groups]


def choose_parents(records: Records, data: Comparable, sample: Array, model: Model) -> None:
    """Give each field up to two coarser fields that predict it in `sample`, one record a person."""
    shares = data.cells["share"][sample]
    is_known = records.codes[:, sample] >= 0
    spread = [-np.log(shares[known, f]).sum() / max(known.sum(), 1) for f, known in enumerate(is_known)]
    order = _coarse_to_fine(model.fields, spread)
    groupings = {f: _as_parent(records, f)[sample] for f in order}

    def choose(f: int) -> None:
        field, kind = model.fields[f], records.fields[f].kind
        if kind in (Kind.YEAR, Kind.SUFFIX):
            return
        values, share = records.categories(f)[sample], shares[:, f]
        options = [g for g in order[: order.index(f)] if _may_follow(kind, records.fields[g].kind)]
        groups = np.zeros(len(sample), np.int32)
        parents: list[str] = []
        strengths: list[float] = []
        while options and len(parents) < 2:
            is_nested = not parents and field.is_nested
            tried = [model.position(field.parents[0])] if is_nested else options
            fits = {g: _fit(values, _refine(groups, groupings[g]), share) for g in tried}
            best = max(fits, key=lambda g: fits[g][0])
            gain, strength, share = fits[best]
            if gain < _LEAST_GAIN and not is_nested:
                break
            parents.append(model.fields[best].name)
            strengths.append(strength)
            groups = _refine(groups, groupings[best])
            options = [g for g in options if g != best]
        field.parents, field.strengths = parents, strengths

    in_threads(choose, order)


def _coarse_to_fine(fields: list[FieldModel], spread: list[float]) -> list[int]:
    """Fields by their spread, each nested field after the one that holds it."""
    rank = {field.name: spread[f] for f, field in enumerate(fields)}
    for chain in (ADDRESS, BIRTH):
        present = [name for name in chain if name in rank]
        for outer, inner in zip(present, present[1:], strict=False):
            rank[inner] = max(rank[inner], rank[outer] + 1e-6)
    return sorted(range(len(fields)), key=lambda f: rank[fields[f].name])


def _may_follow(child: Kind, parent: Kind) -> bool:
    """What the members of one household share is the business of the kinship model."""
    if parent in (Kind.SUFFIX, Kind.UNIT, Kind.IDENTIFIER, Kind.ALIAS):
        return False
    names = (Kind.GIVEN, Kind.MIDDLE, Kind.FAMILY, Kind.ALIAS)
    if parent in names:
        return child in names
    return not (parent == Kind.STREET and child in names)


def _fit(values: Array, groups: Array, share: Array) -> tuple[float, float, Array]:
    """The gain in leave-one-out log likelihood a person, at the best strength of the prior."""
    both, either = _local_counts(values, groups, None)
    usable = np.flatnonzero((both > 0) & (either > 1))
    hits, others, base = both[usable] - 1, either[usable] - 1, share[usable]
    strengths = _STRENGTHS.astype(np.float32)[:, None]
    local = (hits + strengths * base) / (others + strengths)
    gains = np.log(local).sum(axis=1) - np.log(base).sum()
    # On a tie, as in a tiny table, trust the parent least.
    best = len(gains) - 1 - int(gains[::-1].argmax())
    refined = share.copy()
    refined[usable] = local[best]
    known = np.count_nonzero(values >= 0)
    return float(gains[best]) / (known + _UNSEEN_PEOPLE), float(_STRENGTHS[best]), refined
