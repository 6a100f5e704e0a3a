"""Must-link and cannot-link: the one way in which rules and decisions reach a resolver."""

from typing import NamedTuple

import numpy as np

from erstwhile.kernels import Array, inline, stable_order
from erstwhile.records.groups import components


class Constraints(NamedTuple):
    """Arrays over records."""

    together: Array
    """The first record of each one's known person. Such a person may grow, but never splits."""
    exclusive: Array
    """Records with the same number here, unless it is negative, are different people."""
    apart_start: Array
    apart: Array
    """`apart[apart_start[r] : apart_start[r + 1]]` are never the same person as `r`."""

    def is_free(self) -> Array:
        """Marks the records that nothing constrains."""
        is_alone = np.bincount(self.together)[self.together] == 1
        return is_alone & (self.exclusive < 0) & (np.diff(self.apart_start) == 0)


def constrain(
    count: int,
    same: Array | None = None,
    different: Array | None = None,
    exclusive: Array | None = None,
) -> Constraints:
    """From rows of two records each that are the `same` person, or `different` people."""
    none = np.zeros((0, 2), np.int32)
    same, different = (none if pairs is None else pairs for pairs in (same, different))
    start, apart, _ = adjacency(count, different[:, 0], different[:, 1])
    exclusive = np.full(count, -1) if exclusive is None else exclusive
    return Constraints(
        components(count, same[:, 0], same[:, 1]), exclusive.astype(np.int32), start, apart
    )


def adjacency(count: int, left: Array, right: Array) -> tuple[Array, Array, Array]:
    """Where each record's neighbours start, the neighbours, and the pair that gives each."""
    ends = np.concatenate([left, right])
    order = stable_order(ends)
    start = np.append(0, np.cumsum(np.bincount(ends, minlength=count)))
    return (
        start,
        np.concatenate([right, left]).astype(np.int32)[order],
        order % np.int32(max(len(left), 1)),
    )


@inline
def allows(constraints: Constraints, members: Array, side: Array, person: Array) -> bool:
    """Whether `members`, all those of one or two people, may be divided as `side` says."""
    a = b = person[members[0]]
    for record in members:
        b = b if person[record] == a else person[record]
    for i, record in enumerate(members):
        if side[constraints.together[record]] != side[record]:
            return False
        for other in constraints.apart[
            constraints.apart_start[record] : constraints.apart_start[record + 1]
        ]:
            if (
                person[other] != person[record]
                and person[other] in (a, b)
                and side[other] == side[record]
            ):
                return False
        if constraints.exclusive[record] >= 0:
            for other in members[:i]:
                newly_joined = side[other] == side[record] and person[other] != person[record]
                if newly_joined and constraints.exclusive[other] == constraints.exclusive[record]:
                    return False
    return True
