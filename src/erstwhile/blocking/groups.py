"""Pairs that no key finds: the other members of two groups that have a person in common."""

import numpy as np

from erstwhile.kernels import Array, stable_order, tally
from erstwhile.linkage.pairs import Pairs, distinct_pairs

LARGEST_GROUP = 24
"""A larger one is an institution, whose inmates say little of each other."""


def pairs_across_groups(group: Array, links: Pairs) -> Pairs:
    """Each member of one group with each of another, for the groups that the `links` join."""
    sizes = np.append(tally(group, group.max() + 1), 0)
    sizes[sizes > LARGEST_GROUP] = 0
    joined = links.among(group)
    one, other = distinct_pairs(*joined.where((np.minimum(*joined) >= 0) & np.not_equal(*joined)))
    order = stable_order(group)
    start, counts = np.searchsorted(group[order], np.arange(len(sizes))), sizes[one] * sizes[other]
    which = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(which)) - (np.cumsum(counts) - counts)[which]
    i, j = np.divmod(place, sizes[other][which])
    return Pairs(order[start[one][which] + i], order[start[other][which] + j]).in_order()
