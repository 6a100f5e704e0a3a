"""What a method gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from erstwhile.kernels import Array
from erstwhile.linkage.pairs import NO_PAIRS, Pairs, joined
from erstwhile.linkage.reasons import Reasons
from erstwhile.parts import Kept


@dataclass(frozen=True)
class Linkage:
    """What any method makes of the records."""

    person: Array
    """The first record of each one's person."""
    score: Array
    """NaN for a person of one record."""
    scored: Sequence[Kept[tuple[Pairs, Array]]]
    """Parts of the pairs that came into question, with their scores."""
    false_share: float | None = None
    """The expected share of linked pairs that are not one person."""
    refused: Pairs = NO_PAIRS
    """Pairs that would have matched, but for a red flag."""
    reasons: Callable[[Pairs], Reasons] | None = None
    certain: float = 0.99
    """The score from which a match is near certain."""
    false_pairs: Array = field(default_factory=lambda: np.zeros(0))
    """Each record's part in the expected number of false pairs, if the method can tell."""

    @cached_property
    def pairs(self) -> Pairs:
        return joined(part()[0] for part in self.scored)

    @cached_property
    def pair_score(self) -> Array:
        return np.concatenate([part()[1] for part in self.scored])
