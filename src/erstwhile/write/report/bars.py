"""Bars that a page draws."""

from typing import NamedTuple

import numpy as np

from erstwhile.linkage.reasons import Reasons
from erstwhile.write.reasons import pieces


class Bar(NamedTuple):
    """`start` and `width` are percentages of the room for bars."""

    label: str
    note: str
    value: float
    start: float
    width: float


class Waterfall(NamedTuple):
    """The evidence on one pair. Each bar starts where the one before ended."""

    steps: list[Bar]
    total: float
    threshold: float

    @classmethod
    def of(cls, reasons: Reasons, i: int) -> "Waterfall":
        found = sorted(pieces(reasons, i), key=lambda piece: piece[0] != "prior odds")
        totals = np.cumsum([0, *(weight for *_, weight in found)])
        places = 100 * (totals - totals.min()) / max(np.ptp(totals), 1e-9)
        steps = [
            Bar(*piece, min(before, after), abs(after - before))
            for piece, before, after in zip(found, places, places[1:], strict=False)
        ]
        return cls(steps, reasons.weight[i].sum(), reasons.threshold)
