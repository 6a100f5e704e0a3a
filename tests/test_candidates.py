from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from erstwhile.blocking.blocks import PATTERNS, Search, search_blocks
from erstwhile.blocking.keys import MOST_KEYS, Keys
from erstwhile.parts import keep


def search(columns, largest, is_active=True):
    unused = np.full((MOST_KEYS - columns.shape[1], len(columns)), -2)
    marked = 2 * np.arange(len(columns)) + is_active
    kept = [
        keep(column.astype(np.int32)) for column in (*columns.T, *unused, marked, *unused[:2] * 0)
    ]
    everything = Search(largest, np.ones(PATTERNS, bool), np.ones(1 << MOST_KEYS, bool))
    (found,), _ = search_blocks(
        Keys(kept, len(columns), columns.shape[1], 4), everything, np.asarray
    )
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


@given(
    arrays(np.int32, (30, 4), elements=st.integers(-1, 3), fill=st.nothing()),
    arrays(bool, 30, fill=st.nothing()),
)
def test_a_search_from_some_records_finds_their_pairs_of_the_whole_search(columns, is_active):
    expected = {(a, b) for a, b in search(columns, 4) if is_active[a] or is_active[b]}
    assert set(search(columns, 4, is_active)) == expected


def test_a_block_of_identical_records_costs_a_few_pairs_each():
    found = search(np.zeros((2_000, 4), np.int32), 10)
    assert {(i, i + 1) for i in range(1_999)} <= set(found)
    assert len(found) <= 10 * 2_000
