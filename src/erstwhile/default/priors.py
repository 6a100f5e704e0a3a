"""What is believed of each kind of field before any data are seen. It carries a tiny table."""

from dataclasses import dataclass, field

from erstwhile.records.fields import Kind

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
    """The hazard of an unrelated value at no gap."""
    drift: float = 0.0
    """The further hazard for each year."""
    slips: dict[str, float] = field(default_factory=dict)
    """The chance of each inexact level when the value has not changed."""
    kin: float = 0.0
    """The chance that a relative has the same value."""
    most: float = 10.0
    """No more error than this is believed: records that differ so often are of two people."""
    memory: float = 0.8


PRIORS = {
    Kind.SEX: Prior(0.5, 0.005, most=0.02),
    Kind.YEAR: Prior(0.015, 0.004, slips=_YEAR, kin=0.03, most=0.03),
    Kind.MONTH: Prior(1 / 12, 0.02, slips={"misplaced": 0.005}),
    Kind.DAY: Prior(1 / 30, 0.03),
    Kind.GIVEN: Prior(
        0.003, 0.004, slips=_NAME | {"nickname": 0.03, "initial": 0.01, "shortened": 0.01}, most=0.3
    ),
    Kind.MIDDLE: Prior(
        0.003,
        0.04,
        0.001,
        _NAME | {"nickname": 0.004, "initial": 0.1, "both_initials": 0.1, "contained": 0.02},
        kin=0.2,
    ),
    Kind.FURTHER: Prior(0.003, 0.04, 0.001, _NAME | {"initial": 0.1, "contained": 0.05}, kin=0.5),
    Kind.NAME_LENGTH: Prior(0.5, 0.4),
    Kind.FAMILY: Prior(
        0.0005, 0.01, 0.004, _NAME | {"misplaced": 0.01}, kin=0.8, most=0.3, memory=0.4
    ),
    Kind.SUFFIX: Prior(0.02, 0.003, slips={"initial": 0.01}),
    Kind.ALIAS: Prior(0.002, 0.2, 0.01, _TEXT | {"contained": 0.1, "overlapping": 0.05}, 0.02),
    Kind.REGION: Prior(0.03, 0.15, 0.02, _TEXT, kin=0.95, memory=0.2),
    Kind.POSTCODE: Prior(0.01, 0.2, 0.03, _TEXT, kin=0.95, memory=0.2),
    Kind.STREET: Prior(0.00002, 0.3, 0.05, _TEXT, kin=0.95, memory=0.2),
    Kind.UNIT: Prior(0.02, 0.3, 0.05, kin=0.95, memory=0.2),
    Kind.ORIGIN: Prior(0.02, 0.1, slips=_TEXT, kin=0.6),
    Kind.EVENT: Prior(
        0.0003, 0.03, slips={"contained": 0.15, "overlapping": 0.1, "similar": 0.01}, kin=0.03
    ),
    Kind.PARENT: Prior(0.005, 0.03, slips=_RELATIVE, kin=0.8),
    Kind.RELATIVE: Prior(0.002, 0.15, slips=_RELATIVE, kin=0.1),
    Kind.MATCHED: Prior(0.0005, 0.15, kin=0.4),
    Kind.IDENTIFIER: Prior(0.000001, 0.1, 0.005, {"typo": 0.005, "variant": 0.005}, 0.01),
    Kind.OTHER: Prior(0.1, 0.4, 0.02, _TEXT, kin=0.3, memory=0.4),
}
