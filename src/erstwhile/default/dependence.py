"""Which fields predict others among strangers, as a town predicts a postcode."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from erstwhile.default import constants
from erstwhile.default.frequencies import NAMES, Frequencies, as_parent, blend, local_counts, refine
from erstwhile.default.parameters import FieldParameters, Parameters
from erstwhile.kernels import Array, in_threads
from erstwhile.records.fields import ADDRESS, BIRTH, Kind

_SAMPLE_PEOPLE = 20_000
_STRENGTHS = 4.0 ** np.arange(-1, 10)
_OF_FAMILY = (Kind.EVENT, Kind.PARENT, Kind.RELATIVE, Kind.MATCHED, Kind.HOUSEMATES)
_NO_PARENTS = (Kind.SUFFIX, Kind.UNIT, Kind.IDENTIFIER, Kind.ALIAS, Kind.FURTHER, Kind.NAME_LENGTH)


def with_parents(fields: Parameters, frequencies: Frequencies) -> list[FieldParameters]:
    """Give each field up to two coarser fields that predict it, on one record for each person."""
    firsts = np.flatnonzero(frequencies.people.firsts())
    sample = firsts[:: len(firsts) // _SAMPLE_PEOPLE + 1]
    shares = [own()[sample] for own in frequencies.overall(range(len(fields))).values()]
    sampled = [values[sample] for values in frequencies.records.categories]
    entropy = [
        -np.log(share[values >= 0]).sum() / max(np.count_nonzero(values >= 0), 1)
        for share, values in zip(shares, sampled, strict=True)
    ]
    order, names = _coarse_to_fine(fields, entropy), [field.name for field in fields]
    groupings = [as_parent(own.kind, values) for own, values in zip(fields, sampled, strict=True)]

    def choose(f: int) -> FieldParameters:
        field, kind = fields[f], fields[f].kind
        if kind in (Kind.YEAR, Kind.SUFFIX, Kind.NAME_LENGTH, *_OF_FAMILY) or field.is_frozen:
            return field
        options = [
            g for g in order[: order.index(f)] if _may_follow(kind, fields[g].kind, entropy[g])
        ]
        groups, share = np.zeros(len(sample), np.int32), shares[f]
        parents: dict[str, float] = {}
        follows = field.follows if kind in NAMES or field.is_nested else None
        while options and len(parents) < 2:
            is_nested = not parents and field.is_nested
            tried = [names.index(field.follows or "")] if is_nested else options
            fits = {g: _fit(kind, sampled[f], refine(groups, groupings[g]), share) for g in tried}
            best = max(fits, key=lambda g: fits[g][0])
            gain, strength, share = fits[best]
            if gain < constants.LEAST_GAIN and not is_nested:
                break
            if not parents and kind not in NAMES and gain > constants.FOLLOWING_GAIN:
                follows = names[best]
            parents[names[best]] = strength
            groups = refine(groups, groupings[best])
            options = [g for g in options if g != best]
        return replace(field, parents=parents, follows=follows)

    return in_threads(choose, range(len(fields)))


def _coarse_to_fine(fields: Parameters, entropy: list[float]) -> list[int]:
    """Fields by their entropy, each nested field after the one that holds it."""
    rank = {field.name: entropy[f] for f, field in enumerate(fields)}
    for chain in (ADDRESS, BIRTH):
        present = [name for name in chain if name in rank]
        for outer, inner in pairwise(present):
            rank[inner] = max(rank[inner], rank[outer] + 1e-6)
    return sorted(range(len(fields)), key=lambda f: rank[fields[f].name])


def _may_follow(child: Kind, parent: Kind, entropy: float) -> bool:
    """What the members of one household share is left to the class of relatives."""
    if parent in (*_NO_PARENTS, *_OF_FAMILY):
        return False
    if parent in NAMES:
        return child in NAMES
    return child not in NAMES or entropy < 5


def _fit(kind: Kind, values: Array, groups: Array, share: Array) -> tuple[float, float, Array]:
    """The gain in leave-one-out log likelihood a person, at the best strength of the prior."""
    both, either = local_counts(values, groups, None)
    usable = np.flatnonzero((both > 0) & (either > 1))
    hits, others, base = both[usable] - 1, either[usable] - 1, share[usable]
    # A few relatives from one place must not make their name seem typical of it.
    weakest = 1.0 if kind == Kind.FAMILY else 0
    strengths = _STRENGTHS[weakest <= _STRENGTHS, None].astype(np.float32)
    local = blend(kind, hits, others, base, strengths)
    gains = np.log(local).sum(axis=1) - np.log(base).sum()
    # On a tie, as in a tiny table, trust the parent least.
    best = len(gains) - 1 - int(gains[::-1].argmax())
    refined = share.copy()
    refined[usable] = local[best]
    known = np.count_nonzero(values >= 0)
    return (
        float(gains[best]) / (known + constants.UNSEEN_PEOPLE),
        float(strengths[best, 0]),
        refined,
    )
