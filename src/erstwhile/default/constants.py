"""Every statistical constant of the default method, with its reason."""
import os
from dataclasses import dataclass, field

from erstwhile.records.fields import Kind


def X(name, default):
    return type(default)(os.environ.get(name, default))

PRIOR_LINKS = X("PRIOR_LINKS", 30.0)
PRIOR_EVENTS = 5.0
PRIOR_PEOPLE = 20.0
UNSEEN_PEOPLE = 300
LEAST_POPULATION = 1_500
REPEATS = X("REPEATS", 0.01)
PRIOR_RATE_LINKS = X("PRIOR_RATE_LINKS", 0.3)
UNKNOWN_GAP = 2.0
OUTVOTED = X("OUTVOTED", 2.0)
ATTESTED = X("ATT", 2.5)
SLOPE_SPREAD, SHIFT_SPREAD = 0.2, 1.0
CHECKED_STEPS = X("CS", 300)
RELIABLE = X("RELI", 0.05)
NAMELESS = 10.0
SHARED_SERIALS = 0.001
MOST_COPIES = 5
NAMESAKES = 0.05
SAME_NAME_IN_FAMILY = X("SNIF", 0.03)
SAMPLE_SIZE = X("SAMPLE", 40_000)
TURNS = X("TURNS", 2)
ROUNDS = X("ROUNDS", 4)
SURE = 7.0
NEGLIGIBLE = -8.0
THRESHOLD = 0.5
TREE_THRESHOLD = 0.9

_NAME = {
    "typo": 0.02, "variant": 0.01, "shortened": 0.004, "contained": 0.005, "similar": 0.008,
    "overlapping": 0.001, "loose": 0.002, "misplaced": 0.004, "nickname": 0.0005,
    "initial": 0.001, "both_initials": 0.0002, "misplaced_initial": 0.001,
}  # fmt: skip
_TEXT = {
    "typo": 0.01, "variant": 0.01, "shortened": 0.005, "contained": 0.01, "similar": 0.004,
    "overlapping": 0.004, "loose": 0.002, "initial": 0.0002, "both_initials": 0.0002,
}  # fmt: skip
_RELATIVE = _TEXT | {"contained": 0.15, "overlapping": 0.1, "nickname": 0.01}
_YEAR = {
    "later_1": 0.05, "earlier_1": 0.05, "later_2": 0.01, "earlier_2": 0.01, "later_4": 0.004,
    "earlier_4": 0.004, "later_7": 0.001, "earlier_7": 0.001, "wrong_digit": 0.002,
    "within_12_years": 0.001,
}  # fmt: skip


@dataclass(frozen=True)
class Prior:
    share: float
    """The share of people who have any one value."""
    error: float
    """The odds of an unrelated value at no gap."""
    drift: float = 0.0
    """The further odds for each year."""
    m: dict[str, float] = field(default_factory=dict)
    """The chance of each inexact level when the value has not changed."""
    shared: float = 0.0
    """The chance that a relative has the same value."""
    most_error: float = 1000.0
    memory: float = 0.8
    is_fixed: bool = False


PRIORS = {
    Kind.SEX: Prior(0.5, 0.005, most_error=0.02, is_fixed=True),
    Kind.YEAR: Prior(0.015, 0.004, m=_YEAR, shared=0.03, most_error=X("MOSTY", 0.03), is_fixed=True),
    Kind.MONTH: Prior(1 / 12, 0.02, m={"misplaced": 0.005}, is_fixed=True),
    Kind.DAY: Prior(1 / 30, 0.03, is_fixed=True),
    Kind.GIVEN: Prior(
        0.003,
        0.004,
        m=_NAME | {"nickname": 0.03, "initial": 0.01, "shortened": 0.01},
        most_error=X("MOSTG", 0.005),
        is_fixed=True,
    ),
    Kind.MIDDLE: Prior(
        0.003,
        0.04,
        0.001,
        _NAME | {"nickname": 0.004, "initial": 0.1, "both_initials": 0.1, "contained": 0.02},
        shared=0.2,
    ),
    Kind.FURTHER: Prior(0.003, 0.04, 0.001, _NAME | {"initial": 0.1, "contained": 0.05}, 0.5),
    Kind.NAME_LENGTH: Prior(0.5, 0.5),
    Kind.FAMILY: Prior(
        0.0005, 0.01, 0.004, _NAME | {"misplaced": 0.01}, 0.8, most_error=X("MOSTF", 0.3), memory=0.4
    ),
    Kind.SUFFIX: Prior(0.02, 0.003, m={"initial": 0.01}, is_fixed=True),
    Kind.ALIAS: Prior(0.002, 0.2, 0.01, _TEXT | {"contained": 0.1, "overlapping": 0.05}, 0.02),
    Kind.REGION: Prior(0.03, 0.15, 0.03, _TEXT, 0.95, memory=0.2),
    Kind.POSTCODE: Prior(0.01, 0.2, 0.04, _TEXT, 0.95, memory=0.2),
    Kind.STREET: Prior(0.00002, 0.35, 0.1, _TEXT, 0.95, memory=0.2),
    Kind.UNIT: Prior(0.02, 0.35, 0.1, shared=0.95, memory=0.2),
    Kind.ORIGIN: Prior(0.02, 0.1, m=_TEXT, shared=0.6),
    Kind.EVENT: Prior(
        0.0003, 0.03, m={"contained": 0.15, "overlapping": 0.1, "similar": 0.01}, shared=0.03
    ),
    Kind.PARENT: Prior(0.005, 0.03, m=_RELATIVE, shared=0.8),
    Kind.RELATIVE: Prior(0.002, 0.15, m=_RELATIVE, shared=0.1),
    Kind.MATCHED: Prior(0.0005, 0.15, shared=0.4),
    Kind.IDENTIFIER: Prior(0.000001, 0.1, 0.005, {"typo": 0.005, "variant": 0.005}, X("SHID", 0.05)),
    Kind.OTHER: Prior(0.1, 0.5, 0.03, _TEXT, 0.3, memory=0.4),
    Kind.HOUSEMATES: Prior(1.0, 0.1, 0.05, shared=0.8, memory=0.2),
}
USEFUL_COLUMNS = 3
LASTING_HOUSEHOLDS = 0.001
MOST_COLUMNS = 24
LEAST_PERSISTENCE = 0.03
