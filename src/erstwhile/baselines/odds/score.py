"""The odds of a persona match: a weight for each kind of evidence, and only that in favour."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from statistics import fmean, median, mode
from typing import Any

import numpy as np
import polars as pl

from erstwhile.compare import levels
from erstwhile.compare.pairs import comparable, compare_pairs
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.linkage.pairs import Pairs
from erstwhile.linkage.reasons import Reasons
from erstwhile.records.align import Aligned
from erstwhile.records.encode import Records
from erstwhile.records.fields import BIRTH, Kind

SAMENESS = {
    "exact": 1.0, "nickname": 0.9, "typo": 0.8, "shortened": 0.8, "contained": 0.7,
    "similar": 0.6, "initial": 0.5, "overlapping": 0.3,
}  # fmt: skip
"""The probability that two values which agree in each way are the same."""
_ALSO = {"variant": "typo", "both initials": "initial", "misplaced": "similar"}
_AVERAGES = ("mean", "median", "mode", "weighted")
_MARRIED = "evidence:married_name"
_GIVEN = ("given", "middle", "further")
_PUBLISHED = (Kind.FAMILY, Kind.ORIGIN, Kind.EVENT, Kind.PARENT, Kind.RELATIVE)


@dataclass(frozen=True)
class Options:
    multiplier: float = 5.0
    average: str = "mean"
    replacement: bool = False
    """Whether the two personas of P(E) are drawn with replacement."""
    sameness: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, stated: Mapping[str, Any]) -> "Options":
        names = [option.name for option in fields(cls)]
        for name in stated.keys() - names:
            raise ErstwhileError(
                f"There is no odds setting {name!r}. Choose from {', '.join(names)}."
            )
        options = cls(**stated)
        if not isinstance(options.multiplier, int | float) or not options.multiplier > 0:
            raise ErstwhileError("The odds setting multiplier must be a number above 0.")
        if options.average not in _AVERAGES:
            raise ErstwhileError(f"The odds setting average must be one of {', '.join(_AVERAGES)}.")
        if not isinstance(options.sameness, Mapping) or not all(
            name in SAMENESS and isinstance(chance, int | float) and 0 <= chance <= 1
            for name, chance in options.sameness.items()
        ):
            raise ErstwhileError(
                f"The odds setting sameness takes a probability for any of {', '.join(SAMENESS)}."
            )
        return options


def with_married_names(aligned: Aligned) -> Aligned:
    """Married surnames as a field of their own, which the default method has no use for."""
    return aligned.with_text(aligned.text.rename({"married_name": _MARRIED}))


def chance_of_agreement(counts: Array, *, replacement: bool) -> float:
    """P(E), from how often each value occurs. If none recurs, it is taken with replacement."""
    total = counts.sum()
    if replacement or counts.max() < 2:
        return float(((counts / total) ** 2).sum())
    return float((counts * (counts - 1.0)).sum() / (total * (total - 1.0)))


class Odds:
    """The weights and the threshold of one collection."""

    def __init__(self, records: Records, options: Options) -> None:
        self.data, self.sameness = comparable(records), SAMENESS | dict(options.sameness)
        names = [each.name for each in records.fields]
        kinds = {"given names": _GIVEN, "birth date": BIRTH, "married surnames": (_MARRIED,)}
        kinds |= {each.name: (each.name,) for each in records.fields if each.kind in _PUBLISHED}
        self.kinds = {
            kind: [names.index(name) for name in parts if name in names]
            for kind, parts in kinds.items()
            if parts[0] in names
        }
        if not self.kinds:
            raise ErstwhileError("The method odds needs names, dates or places of life events.")
        weights, known = [], []
        for parts in self.kinds.values():
            values = pl.DataFrame([records.categories[f] for f in parts]).filter(pl.first() >= 0)
            counts = values.group_by(pl.all()).len()["len"].sort().to_numpy()
            weights.append(-np.log(chance_of_agreement(counts, replacement=options.replacement)))
            known.append(len(values))
        self.weights = np.array(weights)
        averages = {
            "mean": fmean(weights),
            "median": median(weights),
            "mode": mode(sorted(np.round(weights))),
            "weighted": fmean(weights, known),
        }
        self.threshold = options.multiplier * float(averages[options.average])

    def total(self, pairs: Pairs) -> Array:
        return self._tempered(pairs)[1].sum(axis=1)

    def reasons(self, pairs: Pairs) -> Reasons:
        level, weight = self._tempered(pairs)
        return Reasons(
            list(self.kinds), levels.in_words(levels.TEXT_LEVELS)[level], weight, self.threshold
        )

    def _tempered(self, pairs: Pairs) -> tuple[Array, Array]:
        """Each kind's level, which for one of several parts is their least, and its weight."""
        found = compare_pairs(self.data, *pairs)["level"].astype(np.int64)
        words = levels.in_words(levels.TEXT_LEVELS)
        sameness = np.array([self.sameness.get(_ALSO.get(word, word), 0.0) for word in words])
        level = np.empty((len(found), len(self.kinds)), np.uint8)
        for k, (kind, parts) in enumerate(self.kinds.items()):
            first, rest = found[:, parts[0]], found[:, parts[1:]]
            least = np.where(rest == levels.UNKNOWN, levels.EXACT, rest).max(axis=1, initial=0)
            has = self.data.cells["code"][:, parts[1:]] >= 0
            is_coarser = (has[pairs.earlier] != has[pairs.later]).any(axis=1)
            if kind == "birth date":
                is_near = (first < levels.LATER_4) & (
                    (first > levels.EXACT) | (least > levels.EXACT)
                )
                first = np.select(
                    [is_near, first == levels.EXACT],
                    [levels.OVERLAPPING, first],
                    np.maximum(first, levels.DIFFERENT),
                )
                least = np.zeros_like(least)
            # A first name that agrees counts for something, whatever the middle names say.
            least = np.maximum(np.minimum(least, levels.OVERLAPPING), is_coarser * levels.CONTAINED)
            level[:, k] = np.maximum(first, least)
        return level, sameness[level] * self.weights
