"""Copies of rows, groups and keys."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from conftest import people, table
from hypothesis import given
from hypothesis import strategies as st

import erstwhile
from erstwhile.blocking.groups import pairs_across_groups
from erstwhile.dataset.copies import RowHashes, first_copies
from erstwhile.linkage.pairs import Pairs


@given(
    st.lists(st.tuples(st.integers(1, 2), st.integers(0, 6)), min_size=1, max_size=14), st.data()
)
def test_copies_are_the_same_row_through_an_unbroken_run_of_dates(rows, data):
    pinned = data.draw(st.sets(st.integers(0, len(rows) - 1), max_size=2))
    says, date = np.array(rows).T
    hashes = RowHashes(says.astype(np.uint64) << np.uint64(40), np.full(len(rows), -1, np.int8))
    first = first_copies(hashes, date, np.arange(7.0), np.array([*pinned], int))
    for a, b in product(range(len(rows)), repeat=2):
        dates = {d for i, (s, d) in enumerate(rows) if s == says[a] and i not in pinned}
        is_run = says[a] == says[b] and dates >= set(
            range(min(date[[a, b]]), max(date[[a, b]]) + 1)
        )
        assert (first[a] == first[b]) == (a == b or (is_run and not pinned & {a, b}))


def test_copies_have_a_score_and_a_place_in_every_output():
    rows = "\n".join(f"r{i},{2000 + i},Odile,Marchbank,{30 + i}" for i in range(4))
    result = erstwhile.link(table(f"id,year,given,surname,age\n{rows}"))
    assert len(result._job.records) == 1
    assert result.table["score"].min() > 0.9
    assert result.pairs.sort("left_id")["right_id"].to_list() == ["r1", "r2", "r3"]
    assert result.people.select("records", "first_seen", "last_seen").row(0) == (4, "2000", "2003")


def test_a_row_that_does_not_age_is_no_copy():
    frame = table("year,given,surname,age\n1880,Odile,Marchbank,3\n1910,Odile,Marchbank,3")
    assert len(people(erstwhile.link(frame))) == 2


@given(st.lists(st.integers(-1, 4), min_size=2, max_size=12), st.data())
def test_a_link_brings_up_all_pairs_across_its_two_groups(groups, data):
    record = st.integers(0, len(groups) - 1)
    links = data.draw(st.lists(st.tuples(record, record), max_size=3))
    found = pairs_across_groups(
        np.array(groups, np.int32), Pairs(*np.array(links, np.int32).reshape(-1, 2).T)
    )
    joined = [{groups[a], groups[b]} for a, b in links if -1 != groups[a] != groups[b] != -1]
    everyone = product(range(len(groups)), repeat=2)
    expected = {(a, b) for a, b in everyone if a < b and {groups[a], groups[b]} in joined}
    assert set(zip(*(ends.tolist() for ends in found), strict=True)) == expected


KEYED = """id,source,number,given,surname
a,x,7,Odile,Marchbank\nb,x,7,Thea,Prowse\nc,y,7,Boris,Quenneville\nd,x,,Ivo,Hale\ne,x,,Una,Bly"""


def test_a_key_joins_the_rows_of_its_own_source(tmp_path):
    expected = {frozenset(own) for own in ("ab", "c", "d", "e")}
    assert people(erstwhile.link(table(KEYED), roles={"number": "key"})) == expected
    with erstwhile.Register(tmp_path / "people.db") as register:
        register.add(table(KEYED), roles={"number": "key"})
        with pytest.raises(erstwhile.ErstwhileError, match="a key makes them one person"):
            register.decide("a", "b", same=False)
        assert people(register.result()) == expected
        assert register.decisions.is_empty()


@pytest.mark.parametrize("method", ["odds", "none"])
def test_other_methods_run_on_a_table_with_a_key(method):
    result = erstwhile.link(table(KEYED), roles={"number": "key"}, method=method)
    assert result.table["record_id"].equals(pl.Series([*"abcde"]))
