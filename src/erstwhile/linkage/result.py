"""What a method gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from erstwhile.kernels import Array
from erstwhile.linkage.pairs import NO_PAIRS, Pairs, joined
from erstwhile.linkage.reasons import Reasons
from erstwhile.parts import Kept

_FEWEST_LINKS = 50
"""Fewer are too few to learn a table's noise from, or to check the model with."""


class Errors(NamedTuple):
    """A link joins a row to a person, so a person of three rows has two links and three pairs."""

    links: int
    wrong_links: float
    false_share: float | None
    """The expected share of linked pairs that are not one person, if that can be told."""
    doubt: str = ""
    """Why it cannot."""


@dataclass(frozen=True)
class Linkage:
    """What any method makes of the records."""

    person: Array
    """The first record of each one's person."""
    score: Array
    """NaN for a person of one record."""
    scored: Sequence[Kept[tuple[Pairs, Array]]]
    """Parts of the pairs that came into question, with their scores."""
    refused: Pairs = NO_PAIRS
    """Pairs that would have matched, but for a red flag."""
    reasons: Callable[[Pairs], Reasons] | None = None
    certain: float = 0.99
    """The score from which a match is near certain."""
    false_pairs: Array = field(default_factory=lambda: np.zeros(0))
    """Each record's part in the expected number of false pairs, if the method can tell."""
    are_several: Array | None = None
    """Marks the records whose copies are different people. Their `score` is that of being one."""
    is_checked: bool = True
    """Whether `false_pairs` rests on more than the method's own beliefs."""

    @cached_property
    def pairs(self) -> Pairs:
        return joined(part()[0] for part in self.scored)

    @cached_property
    def pair_score(self) -> Array:
        return np.concatenate([part()[1] for part in self.scored])

    def errors(self, rows: Array) -> Errors | None:
        """None if the method cannot tell. Each record stands for so many `rows`."""
        if not len(self.false_pairs):
            return None
        sizes, false_pairs = (np.bincount(self.person, own) for own in (rows, self.false_pairs))
        links, false_pairs = sizes[sizes > 1] - 1, false_pairs[sizes > 1]
        share = min(float(false_pairs.sum() / max(links @ (links + 1) / 2, 1)), 1.0)
        made = Errors(int(links.sum()), float((false_pairs / links).sum()), None)
        if made.links < _FEWEST_LINKS:
            return made._replace(doubt="too few links to learn from")
        if not self.is_checked:
            return made._replace(
                doubt=f"no field can check the others. It may be anything from {share:.0%} up"
            )
        return made._replace(false_share=share)
