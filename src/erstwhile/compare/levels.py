"""The ways in which two values of a field can agree. A lower level is a closer agreement."""

import numpy as np

from erstwhile.kernels import Array

EXACT = 0

# Text
BOTH_INITIALS = 1
NICKNAME = 2  # Peggy, Margaret
TYPO = 3  # one edit, and one spelling is far rarer than the other
SHORTENED = 4  # Chris, Christopher; Thos, Thomas
CONTAINED = 5  # every word of one is in the other
VARIANT = 6  # one edit between two established values
MISPLACED = 7  # found in another part of the name or date
INITIAL = 8  # J, John; also a suffix against none
SIMILAR = 9  # two edits, or the same consonant sounds
OVERLAPPING = 10  # an uncommon word in common
LOOSE = 11  # at most half of the letters edited
MISPLACED_INITIAL = 12  # its initial is the other record's middle name

# Years of birth. Below WRONG_DIGIT, an odd level is later and the next is as much earlier.
LATER_1 = 1
LATER_2 = 3
LATER_4 = 5
LATER_7 = 7
WRONG_DIGIT = 9
WITHIN_12_YEARS = 10

DIFFERENT = 13
UNKNOWN = 14
"""One of the two has no value."""

TEXT_LEVELS = (
    "exact", "both_initials", "nickname", "typo", "shortened", "contained", "variant",
    "misplaced", "initial", "similar", "overlapping", "loose", "misplaced_initial",
)  # fmt: skip
YEAR_LEVELS = (
    "exact", "later_1", "earlier_1", "later_2", "earlier_2", "later_4", "earlier_4", "later_7",
    "earlier_7", "wrong_digit", "within_12_years",
)  # fmt: skip


def in_words(names: tuple[str, ...]) -> Array:
    """A word for every level, given those of a kind of field. UNKNOWN has none."""
    padded = [*names, *[""] * (DIFFERENT - len(names)), "different", ""]
    return np.array([name.replace("_", " ") for name in padded])
