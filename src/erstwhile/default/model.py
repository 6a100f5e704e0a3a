"""What the default method learns about each field. It holds no value from any record."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from erstwhile.compare import levels
from erstwhile.default.priors import PRIORS
from erstwhile.kernels import Array
from erstwhile.records.encode import SEXES, Records
from erstwhile.records.fields import ADDRESS, BIRTH, NAME_PARTS, Kind

NO_PARENT, PARENT_SAME, PARENT_NEAR, PARENT_MISPLACED, PARENT_DIFFERENT = 0, 2, 4, 5, 6
PARENT_STATES = (
    "unknown", "unknown, after a change", "same", "same, after a change",
    "near", "misplaced", "different",
)  # fmt: skip
"""How the field that one follows agrees. A record that has already shown a change in some
earlier field was written anew, not carried forward, and is likelier to show more."""
CONTEXTS = 2 * len(PARENT_STATES)
"""The state of a field's parent, for a history of one value and then for a longer one."""
AGE_BANDS = (25, 35, 50, 65)
AGES = (
    f"under {AGE_BANDS[0]}",
    *(f"{a} to {b - 1}" for a, b in pairwise(AGE_BANDS)),
    f"{AGE_BANDS[-1]} or over",
    "age unknown",
)
SUPPORTS = len(SEXES) * len(AGES)
"""Each sex at each band of age, or at no known age."""
GAPS = np.array([0, 0.15, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 17, 25, 40])
"""A gap in years is rounded to the nearest of these."""
_NESTED_STRENGTH = 100.0
_PLENTY = 200_000


@dataclass
class FieldModel:
    """The hazard of an unrelated value is `(error[context] + drift[context] * gap) * support`."""

    name: str
    kind: Kind
    follows: str | None
    """The field whose agreement is the context for this one's."""
    parents: list[str]
    """Coarser fields that make some of this one's values likelier."""
    strengths: list[float]
    """For each parent, how many people's worth of weight the overall shares keep."""
    error: Array
    drift: Array
    support: Array
    slips: Array
    """The chance of each level when the value has not changed, for each state of that field."""
    scale: Array
    floor: Array
    """Strangers reach a level with odds of `scale * (chance + floor)`."""
    kin: Array
    """The chance that a relative has the same value, for each state of the parent."""
    memory: float
    """The weight of a person's value at one date, against that at the next."""
    links: float = 0.0
    """How many links it was learned from."""
    is_frozen: bool = False
    trained: "FieldModel | None" = None
    """What known identities showed, to stand in for the priors."""

    @property
    def is_nested(self) -> bool:
        """Whether it follows a place or date that holds it."""
        return any(self.name in chain and self.follows in chain for chain in (ADDRESS, BIRTH))

    @property
    def level_names(self) -> tuple[str, ...]:
        return levels.YEAR_LEVELS if self.kind == Kind.YEAR else levels.TEXT_LEVELS

    def hazard(self) -> Array:
        """Indexed by context, support and gap."""
        by_gap = self.error[:, None] + self.drift[:, None] * GAPS
        return by_gap[:, None, :] * self.support[None, :, None]


@dataclass
class Model:
    """What was learned of each field, ready to `save` and to use on another table."""

    fields: list[FieldModel]

    def position(self, name: str) -> int:
        return [field.name for field in self.fields].index(name)


@dataclass(frozen=True)
class Ideas:
    """The parts of the method that the ablation turns off."""

    gap: bool = True
    support: bool = True
    rarity: bool = True
    history: bool = True


ALL_IDEAS = Ideas()


def support_of(records: Records) -> Array:
    age = records.time - records.born
    support = records.sex * np.uint8(len(AGES)) + np.isnan(age) * np.uint8(len(AGES) - 1)
    for band in AGE_BANDS:
        support += age >= band
    return support


def starting_model(records: Records, known: Model | None) -> Model:
    """The priors, but for the fields that are `known` from another table."""
    fields = records.fields
    names = [field.name for field in fields]
    follows: dict[str, str] = {}
    for chain in (ADDRESS, BIRTH):
        present = [name for name in chain if name in names]
        follows |= dict(zip(present[1:], present, strict=False))
    if "family" in names:
        follows |= dict.fromkeys(("middle", "further", "name_length"), "family")
    if "spouse" in names:
        follows |= dict.fromkeys(("marriage_date", "child", "matched_spouse"), "spouse")
    model = Model(
        [prior_field(field.name, field.kind, follows.get(field.name)) for field in fields]
    )
    for f, field in enumerate(model.fields):
        if field.kind in NAME_PARTS:
            codes = records.codes[f][:: len(records) // _PLENTY + 1]
            # In some tables, most given or middle names are initials.
            lengths = records.vocabulary.values["length"][codes[codes >= 0]]
            initials = np.count_nonzero(lengths == 1) / max(len(lengths), 1)
            field.slips[:, levels.BOTH_INITIALS] += initials * field.slips[:, levels.EXACT]
            field.slips[:, levels.EXACT] *= 1 - 0.9 * initials
    for field in known.fields if known else []:
        if {field.name, field.follows or field.name, *field.parents} <= set(names):
            model.fields[model.position(field.name)] = replace(field, trained=field)
    return model


def prior_field(name: str, kind: Kind, follows: str | None) -> FieldModel:
    prior = PRIORS[kind]
    field = FieldModel(
        name,
        kind,
        follows,
        parents=[],
        strengths=[],
        error=np.full(CONTEXTS, prior.error),
        drift=np.full(CONTEXTS, prior.drift),
        support=np.ones(SUPPORTS),
        slips=np.zeros((len(PARENT_STATES), levels.DIFFERENT)),
        scale=np.ones(levels.DIFFERENT),
        floor=np.zeros(levels.DIFFERENT),
        kin=np.full(len(PARENT_STATES), prior.kin),
        memory=prior.memory,
    )
    for level, chance in prior.slips.items():
        field.slips[:, field.level_names.index(level)] = chance
    field.slips[:, levels.EXACT] = 1 - field.slips.sum(axis=1)
    error = field.error.reshape(2, -1)
    if follows and field.is_nested:
        field.parents, field.strengths = [follows], [_NESTED_STRENGTH]
        if name in ADDRESS:
            error[:, PARENT_NEAR:], field.kin[PARENT_NEAR:] = (1, 1, 3), 0.02
        else:
            error[:, PARENT_NEAR:] = 0.1, 0.1, 0.5
            field.kin[PARENT_SAME:PARENT_NEAR] = 0.9 if kind == Kind.DAY else 0.4  # twins
    if kind in (Kind.MIDDLE, Kind.FURTHER, Kind.NAME_LENGTH):
        error[:, PARENT_MISPLACED] = 1
    if follows == "spouse":
        error[:, PARENT_DIFFERENT] = 2
    if kind == Kind.FAMILY:
        field.support = np.repeat([2.0, 0.3, 1.0], SUPPORTS // len(SEXES))
    return field
