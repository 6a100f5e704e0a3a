"""What is learned about each field. It holds no value from any record, and can be saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from erstwhile.compare import levels
from erstwhile.default.constants import PRIORS, SHARED_SERIALS
from erstwhile.kernels import Array
from erstwhile.records.encode import SEXES, Records
from erstwhile.records.fields import ADDRESS, BIRTH, NAME_PARTS, Kind

NO_PARENT, PARENT_SAME, PARENT_NEAR, PARENT_MISPLACED, PARENT_DIFFERENT = 0, 2, 4, 5, 6
STATES = (
    "unknown", "unknown, after a change", "same", "same, after a change",
    "near", "misplaced", "different",
)  # fmt: skip
"""How the field that one follows agrees. A record that has already shown a change in some
earlier field was written anew, not carried forward, and is likelier to show more."""
CONTEXTS = tuple(f"{state}, {seen}" for seen in ("seen once", "seen more") for state in STATES)
"""Each state, where both sides have the field once, and where one has it more often."""
REPEAT, LATER, ACROSS = range(3)
PAIRINGS = ("one source and date", "one source at two dates", "two sources")
AGE_BANDS = (25, 35, 50, 65)
AGES = (
    f"under {AGE_BANDS[0]}",
    *(f"{a} to {b - 1}" for a, b in pairwise(AGE_BANDS)),
    f"{AGE_BANDS[-1]} or over",
    "age unknown",
)
SUPPORTS = tuple(f"{sex}, {age}" for sex in SEXES for age in AGES)
_NESTED_STRENGTH = 100.0
_PLENTY = 200_000


@dataclass(frozen=True)
class FieldParameters:
    """The odds of an unrelated value are `(error + drift * years) * support`."""

    name: str
    kind: Kind
    follows: str | None
    """The field whose agreement is the state for this one's."""
    parents: Mapping[str, float]
    """Coarser fields that make some values likelier, each with how far its counts are shrunk."""
    error: Array
    """By pairing and context."""
    drift: Array
    """By context."""
    support: Array
    """By sex and age."""
    m: Array
    """The chance of each level when the value has not changed, by pairing and state."""
    shared: Array
    """The chance that a relative has the same value, by state."""
    memory: float
    """The weight of a person's other values, against the one nearest in time."""
    links: float = 0.0
    """How many links it was learned from."""
    is_frozen: bool = False
    """Whether it is used as it is. If not, it is a prior that is worth those links."""

    @property
    def is_nested(self) -> bool:
        """Whether it follows a place or date that holds it."""
        return any(self.name in chain and self.follows in chain for chain in (ADDRESS, BIRTH))

    @property
    def level_names(self) -> tuple[str, ...]:
        return levels.YEAR_LEVELS if self.kind == Kind.YEAR else levels.TEXT_LEVELS

    def chance_of_change(self, pairing: int, context: int, years: Array) -> Array:
        """By support and gap."""
        odds = np.outer(self.support, self.error[pairing, context] + self.drift[context] * years)
        return odds / (1 + odds)


Parameters = Sequence[FieldParameters]


def support_of(records: Records) -> Array:
    age = records.time - records.born
    support = records.sex * np.uint8(len(AGES)) + np.isnan(age) * np.uint8(len(AGES) - 1)
    for band in AGE_BANDS:
        support += age >= band
    return support


def starting_parameters(
    records: Records, persistence: Mapping[str, float], known: Parameters
) -> list[FieldParameters]:
    """The priors, but for the fields that are `known` from another table.

    `persistence` is how often each column of unknown meaning seems to stay the same.
    """
    names = [field.name for field in records.fields]
    follows: dict[str, str] = {}
    for chain in (ADDRESS, BIRTH):
        present = [name for name in chain if name in names]
        follows |= dict(zip(present[1:], present, strict=False))
    if "family" in names:
        follows |= dict.fromkeys(("middle", "further", "name_length", "housemates"), "family")
    if "spouse" in names:
        follows |= dict.fromkeys(("marriage_date", "child", "matched_spouse"), "spouse")
    usable = {f.name: f for f in known if {f.follows or f.name, *f.parents} <= set(names)}
    fields = []
    for f, field in enumerate(records.fields):
        prior = prior_field(field.name, field.kind, follows.get(field.name))
        if field.name in persistence:
            prior.error[:] = 1 / persistence[field.name] - 1
        if field.kind in NAME_PARTS:
            codes = records.codes[f][:: len(records) // _PLENTY + 1]
            # In some tables, most given or middle names are initials.
            lengths = records.vocabulary.values["length"][codes[codes >= 0]]
            initials = np.count_nonzero(lengths == 1) / max(len(lengths), 1)
            prior.m[..., levels.BOTH_INITIALS] += 0.9 * initials * prior.m[..., levels.EXACT]
            prior.m[..., levels.EXACT] *= 1 - 0.9 * initials
        fields.append(usable.get(field.name, prior))
    return fields


def prior_field(name: str, kind: Kind, follows: str | None) -> FieldParameters:
    prior = PRIORS[kind]
    field = FieldParameters(
        name,
        kind,
        follows,
        parents={},
        error=np.full((len(PAIRINGS), len(CONTEXTS)), prior.error),
        drift=np.full(len(CONTEXTS), prior.drift),
        support=np.ones(len(SUPPORTS)),
        m=np.zeros((len(PAIRINGS), len(STATES), levels.DIFFERENT)),
        shared=np.full(len(STATES), prior.shared),
        memory=prior.memory,
    )
    for level, chance in prior.m.items():
        field.m[..., field.level_names.index(level)] = chance
    field.m[..., levels.EXACT] = 1 - field.m.sum(axis=-1)
    error = field.error.reshape(-1, len(STATES))
    if follows and field.is_nested:
        field = replace(field, parents={follows: _NESTED_STRENGTH})
        if name in ADDRESS:
            error[:, PARENT_NEAR:], field.shared[PARENT_NEAR:] = (2, 2, 20), 0.02
        else:
            error[:, PARENT_NEAR:] = 0.1, 0.1, 0.6
            field.shared[PARENT_SAME:PARENT_NEAR] = 0.9 if kind == Kind.DAY else 0.4  # twins
    if kind in (Kind.MIDDLE, Kind.FURTHER, Kind.NAME_LENGTH):
        error[:, PARENT_MISPLACED] = 2
    if follows == "spouse" or kind == Kind.HOUSEMATES:
        error[:, PARENT_DIFFERENT] = 6
    if name == "serial":
        field.shared[:] = SHARED_SERIALS
    if kind == Kind.FAMILY:
        field.support[:] = np.repeat([2.0, 0.3, 1.0], len(AGES))
    return field
