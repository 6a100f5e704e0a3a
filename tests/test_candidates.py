from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from erstwhile.candidates.blocks import PATTERNS, search_blocks
from erstwhile.candidates.keys import MOST_KEYS, Keys


def search(columns, largest):
    values = np.full((len(columns), MOST_KEYS), -2, np.int32)
    values[:, : columns.shape[1]] = columns
    keys = Keys(values, np.arange(len(values), dtype=np.int32), list(columns.T.copy()), 4)
    found = search_blocks(keys, largest, np.ones(PATTERNS, bool), np.ones(1 << MOST_KEYS, bool))
    return [tuple(pair) for pair in found[:, :2].tolist()]


@given(
    arrays(np.int32, (30, 4), elements=st.integers(-1, 3), fill=st.nothing()), st.integers(2, 12)
)
def test_every_pair_that_few_others_resemble_is_found_once(columns, largest):
    found = search(columns, largest)
    assert len(found) == len(set(found))
    for a, b in combinations(range(len(columns)), 2):
        agreeing = (columns[a] == columns[b]) & (columns[a] >= 0)
        alike = (columns[:, agreeing] == columns[a, agreeing]).all(axis=1).sum()
        if not agreeing.any():
            assert (a, b) not in found
        elif alike <= largest:
            assert (a, b) in found


def test_a_block_of_identical_records_costs_a_few_pairs_each():
    found = search(np.zeros((2_000, 4), np.int32), 10)
    assert {(i, i + 1) for i in range(1_999)} <= set(found)
    assert len(found) <= 10 * 2_000
