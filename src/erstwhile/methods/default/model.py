"""What the default method learns about each field. It holds no value from any record."""

from dataclasses import dataclass

import numpy as np

from erstwhile.compare import levels
from erstwhile.kernels import Array
from erstwhile.methods.default.priors import PRIORS
from erstwhile.records.encode import SEXES, Field
from erstwhile.records.fields import ADDRESS, BIRTH, Kind

NO_PARENT, PARENT_SAME, PARENT_NEAR, PARENT_DIFFERENT = range(4)
PARENT_STATES = ("unknown", "same", "near", "different")
CONTEXTS = 2 * len(PARENT_STATES)
"""The state of a field's parent, for a history of one value and then for a longer one."""
AGE_BANDS = (25, 35, 50, 65)
SUPPORTS = len(SEXES) * (len(AGE_BANDS) + 2)
"""Each sex at each band of age, or at no known age."""
GAPS = np.array([0, 0.15, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 17, 25, 40])
"""A gap in years is rounded to the nearest of these."""
_NESTED_STRENGTH = 100.0


@dataclass
class FieldModel:
    """The hazard of an unrelated value is `(error[context] + drift[context] * gap) * support`."""

    name: str
    kind: Kind
    parents: list[str]
    """Coarser fields that make some of this one's values likelier."""
    strengths: list[float]
    """For each parent, how many people's worth of weight the overall shares keep."""
    error: Array
    drift: Array
    support: Array
    slips: Array
    """The chance of each level, when the value has not changed."""
    scale: Array
    floor: Array
    """Strangers reach a level with odds of `scale * (chance + floor)`."""
    kin: Array
    """The chance that a relative has the same value, for each state of the parent."""

    @property
    def is_nested(self) -> bool:
        """Whether the first parent is a place or date that holds this one."""
        chain = ADDRESS if self.name in ADDRESS else BIRTH
        return self.name in chain and bool(self.parents) and self.parents[0] in chain

    @property
    def level_names(self) -> tuple[str, ...]:
        return levels.YEAR_LEVELS if self.kind == Kind.YEAR else levels.TEXT_LEVELS

    def hazard(self) -> Array:
        """Indexed by context, support and gap."""
        by_gap = self.error[:, None] + self.drift[:, None] * GAPS
        hazard: Array = by_gap[:, None, :] * self.support[None, :, None]
        return hazard


@dataclass
class Model:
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


def prior_model(fields: list[Field]) -> Model:
    names = [field.name for field in fields]
    parents = {}
    for chain in (ADDRESS, BIRTH):
        present = [name for name in chain if name in names]
        parents |= dict(zip(present[1:], present, strict=False))
    return Model([prior_field(field.name, field.kind, parents.get(field.name)) for field in fields])


def prior_field(name: str, kind: Kind, parent: str | None) -> FieldModel:
    prior = PRIORS[kind]
    field = FieldModel(
        name,
        kind,
        parents=[parent] if parent else [],
        strengths=[_NESTED_STRENGTH] if parent else [],
        error=np.full(CONTEXTS, prior.error),
        drift=np.full(CONTEXTS, prior.drift),
        support=np.ones(SUPPORTS),
        slips=np.zeros(levels.DIFFERENT),
        scale=np.ones(levels.DIFFERENT),
        floor=np.zeros(levels.DIFFERENT),
        kin=np.full(len(PARENT_STATES), prior.kin),
    )
    for level, chance in prior.slips.items():
        field.slips[field.level_names.index(level)] = chance
    field.slips[levels.EXACT] = 1 - field.slips.sum()
    error = field.error.reshape(2, -1)
    if field.is_nested and name in ADDRESS:
        error[:, PARENT_NEAR], error[:, PARENT_DIFFERENT] = 1, 3
        field.kin[PARENT_NEAR:] = 0.02
    elif field.is_nested:
        error[:, PARENT_NEAR], error[:, PARENT_DIFFERENT] = 0.1, 0.5
        field.kin[PARENT_SAME] = 0.9 if kind == Kind.DAY else 0.4  # twins
    if kind == Kind.FAMILY:
        field.support = np.repeat([2.0, 0.3, 1.0], SUPPORTS // len(SEXES))
    return field
