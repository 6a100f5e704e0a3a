"""Tell from the look of each column's values where a row has slipped."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

_UNSEEN = 0.1  # The count given to a shape that a column has never held.


class ColumnShapes:
    def __init__(self, rows: Iterable[list[bytes]], width: int) -> None:
        self._rows = [row for row in rows if len(row) == width]
        self._width = width

    @cached_property
    def _counts(self) -> list[Counter[bytes]]:
        return [Counter(_shape(row[at]) for row in self._rows) for at in range(self._width)]

    def likeliest_split(self, cells: list[bytes]) -> int:
        """The column whose value was parted to give the surplus `cells`. The last wins a tie."""
        extra = len(cells) - self._width
        shapes = list(map(_shape, cells))
        before = [0, *accumulate(map(self._fit, range(self._width), shapes))]
        shifted = [0, *accumulate(map(self._fit, range(self._width), shapes[extra:]))]

        def fit(at: int) -> tuple[int, int]:
            rejoined = _shape(b" ".join(cells[at : at + extra + 1]))
            return before[at] + self._fit(at, rejoined) + shifted[-1] - shifted[at + 1], at

        return max(range(self._width), key=fit)

    def _fit(self, column: int, shape: bytes) -> int:
        return round(100 * math.log(self._counts[column][shape] + _UNSEEN))


def _shape(cell: bytes) -> bytes:
    """Such as `9 a a` for 12 Larch Row. A short code is its own shape."""
    cell = b" ".join(cell.split())
    if len(cell) > 2:
        cell = re.sub(rb"[A-Za-z\x80-\xff]+", b"a", cell)
    return re.sub(rb"[0-9]+", b"9", cell)
