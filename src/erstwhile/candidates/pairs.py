"""Pairs of records."""

from typing import NamedTuple

import numpy as np

from erstwhile.kernels import Array


class Pairs(NamedTuple):
    earlier: Array
    later: Array

    def where(self, chosen: Array | slice) -> "Pairs":
        if isinstance(chosen, np.ndarray) and chosen.dtype == bool:
            chosen = np.flatnonzero(chosen)
        return Pairs(self.earlier[chosen], self.later[chosen])


def distinct_pairs(earlier: Array, later: Array) -> Pairs:
    """Sorted by the later record, then the earlier."""
    packed = np.sort(later.astype(np.int64) << 32 | earlier)
    packed = packed[np.diff(packed, prepend=-1) != 0]
    return Pairs(packed.astype(np.int32), (packed >> 32).astype(np.int32))
