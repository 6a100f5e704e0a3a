"""The ways in which two values of a field can agree. A lower level is a closer agreement."""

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

# Years of birth, by the distance between them. From LATER_1 on, `level + 1` is as much earlier.
WITHIN_6_MONTHS = 1
WITHIN_9_MONTHS = 2
WITHIN_A_YEAR = 3
LATER_1 = 4
LATER_2 = 6
LATER_4 = 8
WRONG_DIGIT = 10
WITHIN_7_YEARS = 11
WITHIN_12_YEARS = 12

DIFFERENT = 13
UNKNOWN = 14
"""One of the two has no value."""

TEXT_LEVELS = (
    "exact", "both_initials", "nickname", "typo", "shortened", "contained", "variant",
    "misplaced", "initial", "similar", "overlapping", "loose",
)  # fmt: skip
YEAR_LEVELS = (
    "exact", "within_6_months", "within_9_months", "within_a_year", "later_1", "earlier_1",
    "later_2", "earlier_2", "later_4", "earlier_4", "wrong_digit", "within_7_years",
    "within_12_years",
)  # fmt: skip
