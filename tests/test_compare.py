import numpy as np
import polars as pl
import pytest
from conftest import table
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from erstwhile.compare import levels
from erstwhile.compare.pairs import comparable, compare_pairs
from erstwhile.compare.strings import edit_distance, is_unlike
from erstwhile.kernels import kernel
from erstwhile.read.tables import read_tables
from erstwhile.records.align import align
from erstwhile.records.encode import encode
from erstwhile.records.vocabulary import build_vocabulary


@kernel
def distance_and_unlikeness(vocabulary, masks):
    a, b = vocabulary.values[0], vocabulary.values[1]
    return edit_distance(vocabulary.letters, a, b, masks), is_unlike(a, b)


def measure(a, b):
    masks = np.zeros(128, np.int64)
    vocabulary = build_vocabulary([(pl.Series([a, b]), np.ones(2, np.int64), False)])
    outcome = distance_and_unlikeness(vocabulary, masks)
    assert not masks.any()
    return outcome


@given(*[st.text("ABC", min_size=1, max_size=63)] * 2)
def test_edit_distance_agrees_with_rapidfuzz(a, b):
    assert measure(a, b)[0] == OSA.distance(a, b)


@given(st.text("ABCDEFGHIJKLMNOPQRSTUVWXYZ", min_size=3, max_size=12), st.data())
def test_the_quick_test_never_rejects_one_edit(word, data):
    at = data.draw(st.integers(0, len(word) - 1))
    edited = word[:at] + data.draw(st.sampled_from(["", "Q", "Z" + word[at]])) + word[at + 1 :]
    assert not measure(word, edited)[1]


def agreement(text):
    records = encode(align(read_tables(table(text)), {}, {}), None)
    data = comparable(records)
    data.cells["share"] = 0.01
    first, second = np.argsort(records.rows).astype(np.int32)[:, None]
    found = compare_pairs(data, first, second)
    return {
        field.name: level for field, level in zip(records.fields, found[0]["level"], strict=True)
    }


@pytest.mark.parametrize(
    ("a", "b", "level"),
    [
        ("Zoë", "ZOE", levels.EXACT),
        ("Иван", "Ivan", levels.EXACT),
        ("J", "J.", levels.BOTH_INITIALS),
        ("Margaret", "Peggy", levels.NICKNAME),
        ("Marta", "Marat", levels.VARIANT),
        ("Thomas", "Thos.", levels.EXACT),
        ("Bartholomew", "Barthol", levels.SHORTENED),
        ("John", "J", levels.INITIAL),
        ("Gaetano", "Gaytanu", levels.SIMILAR),
        ("John", "K", levels.DIFFERENT),
        ("Imogen", "Rosalind", levels.DIFFERENT),
        ("Imogen", "Unknown", levels.UNKNOWN),
    ],
)
def test_given_names(a, b, level):
    assert agreement(f"given_name,surname\n{a},Lee\n{b},Lee")["given"] == level


@pytest.mark.parametrize(
    ("a", "b", "field", "level"),
    [
        ("Ann Marie Voss", "Ann Voss Okafor", "family", levels.MISPLACED),
        ("Ann Marie Voss", "Ann V Okafor", "family", levels.MISPLACED_INITIAL),
        ("Ana Rita Lima Reis", "Ana Rita Lima Reis Melo", "family", levels.MISPLACED),
        ("Gary Eugene Tace", "Gene Tace", "given", levels.MISPLACED),
        ("Preston Ellery", "Ellery Preston", "given", levels.MISPLACED),
        ("Nuno Paulo Teles", "Teles Nuno Paulo", "given", levels.MISPLACED),
        ("王小明", "Xiaoming Wang", "given", levels.EXACT),
        ('"Van Dyck, Jan"', "Jan VanDyck", "family", levels.EXACT),
        ("Tom Gray Jr", "Tom Gray Sr", "suffix", levels.DIFFERENT),
        ("Tom Gray Jr", "Tom Gray", "suffix", levels.INITIAL),
    ],
)
def test_whole_names(a, b, field, level):
    assert agreement(f"name\n{a}\n{b}")[field] == level


def test_age_advances_with_the_date():
    rows = "year,name,age\n1900,Al Roe,30\n1920,Al Roe,{}"
    assert agreement(rows.format(50))["birth_year"] == levels.EXACT
    assert agreement(rows.format(49))["birth_year"] == levels.LATER_1
    assert agreement(rows.format(30))["birth_year"] == levels.DIFFERENT


def test_swapped_day_and_month():
    found = agreement("name,born\nAl Roe,1950-03-11\nAl Roe,1950-11-03")
    assert (found["birth_month"], found["birth_day"]) == (levels.MISPLACED, levels.EXACT)


def test_a_numeric_code_is_not_compared_by_spelling():
    found = agreement("name,trade\nAl Roe,12345\nAl Roe,12346")
    assert found["evidence:trade"] == levels.DIFFERENT


def test_addresses_agree_however_they_are_spelt():
    found = agreement(
        "name,street,zip\nAl Roe,12 N. Elm Road Apt 3,02139-4411\nAl Roe,12 ELM RD #3,2139"
    )
    assert {found[field] for field in ("street", "unit", "postcode")} == {levels.EXACT}
