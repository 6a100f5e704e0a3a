import numpy as np
import polars as pl
import pytest
from conftest import table
from hypothesis import given
from hypothesis import strategies as st

from erstwhile.linkage.components import components
from erstwhile.read.tables import read_tables
from erstwhile.records import names, places
from erstwhile.records.align import align
from erstwhile.records.coded import Coded
from erstwhile.records.encode import encode
from erstwhile.records.inference import infer_roles
from erstwhile.records.roles import role_from_header
from erstwhile.records.text import clean, clean_list


def parsed(parser, text):
    parts = parser(pl.Series([text], dtype=pl.String))
    return {part: values[0] for part, values in parts.items() if values[0] is not None}


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Dr. Ann Marie O'Lee", {"given": "ANN", "middle": "MARIE", "family": "OLEE"}),
        ("Mrs. Lee", {"given": "LEE", "sex": "F"}),
        ("Haskell Jr., Rod", {"given": "ROD", "family": "HASKELL", "suffix": "JR"}),
        ("LEE ANN M", {"given": "ANN", "middle": "M", "family": "LEE"}),
        ("João da Silva Neto", {"given": "JOAO", "family": "SILVA", "suffix": "III"}),
        ("Piet van der Berg", {"given": "PIET", "family": "VANDERBERG"}),
        ("Mary", {"given": "MARY"}),
        ("Unknown", {}),
    ],
)
def test_whole_names(text, parts):
    assert parsed(names.parse_whole, text) == parts


def test_a_column_with_family_names_first():
    parts = names.parse_whole(
        pl.Series([f"Thrale {n}" for n in ("Mary", "John", "Susan", "Peter")])
    )
    assert set(parts["family"]) == {"THRALE"}


def test_fillers_are_missing_but_real_names_stay():
    values = pl.Series(["N/A", " unknown ", "REMOVED", "?", "Null", "Na", "Nan"])
    assert clean(values, is_name=True).to_list() == [None] * 4 + ["NULL", "NA", "NAN"]
    assert clean(values).is_null().all()


def test_a_list_is_the_same_in_any_order():
    assert clean_list(pl.Series(["red wine; ale", "Ale|Red Wine"])).to_list() == ["ALE REDWINE"] * 2


@given(st.text(max_size=30))
def test_parsers_take_any_text_and_give_plain_words(text):
    parsers = (names.parse_whole, names.parse_given, names.parse_family, places.parse_street)
    for parser in parsers:
        for value in parsed(parser, text).values():
            assert value.isascii()
            assert value == " ".join(value.split()) != ""


_WORDS = st.from_regex(r"[BCFKPQ][AEIOU][BKPZ][A-Z]{2,6}", fullmatch=True)


@given(_WORDS, _WORDS, _WORDS)
def test_clean_names_survive_in_either_order(first, middle, last):
    parts = {"given": first, "middle": middle, "family": last}
    assert parsed(names.parse_whole, f"{first} {middle} {last}") == parts
    assert parsed(names.parse_whole, f"{last}, {first} {middle}") == parts


@given(st.lists(st.none() | st.text("ab", max_size=2)))
def test_coding_loses_nothing(values):
    assert Coded.of(pl.Series(values, dtype=pl.String)).texts().to_list() == values


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=14))
def test_components_match_a_slow_closure(edges):
    first = list(range(12))
    for _ in range(12):
        for a, b in edges:
            first[a] = first[b] = min(first[a], first[b])
    assert components(12, *np.array(edges, np.int32).reshape(-1, 2).T).tolist() == first


@pytest.mark.parametrize(
    ("header", "role"),
    [
        ("Given Name", "given"),
        ("midl_name", "middle"),
        ("lastName", "family"),
        ("DOB", "birth_date"),
        ("res_city_desc", "city"),
        ("snapshot_dt", "observed"),
        ("Prénom", "given"),
        ("place of birth", "birth_place"),
        ("party", None),
    ],
)
def test_roles_from_headers(header, role):
    assert role_from_header(header) == role


def test_roles_from_contents_alone(voters):
    frame = voters.rename({column: f"c{i}" for i, column in enumerate(voters.columns)})
    assert list(infer_roles(frame, {}).values()) == [
        "record_id", "observed", "given", "middle", "family", "suffix", "sex", "age", "street",
        "evidence", "postcode",
    ]  # fmt: skip


def test_files_with_different_headers_are_lined_up():
    old = table('year,name,age\n2010,"Lee, Ann M",30')
    new = table("year,first_name,midl_name,last_name,birth_year\n2020,Ann,M,Lee,1980")
    records = encode(align(read_tables([old, new]), {}, {}), None)
    assert np.abs(np.diff([*records.codes])).max() <= 12  # half a year, in the year of birth
    assert all((codes >= 0).all() for codes in records.codes)


def test_a_second_name_counts_only_for_its_new_words():
    frame = table("full_name,nickname\nAna Rita Reis,Ana Reis\nRui Melo,Rui do Posto")
    alias = encode(align(read_tables(frame), {}, {}), None).fields[-1]
    assert alias.values.to_list() == ["POSTO"]


def test_only_what_housemates_always_share_is_dropped(voters):
    rarely = (pl.col("first_name").hash() % 8 == 0).cast(pl.Int8)
    frame = voters.with_columns(
        ward=pl.col("street").hash() % 9, veteran=rarely, nation=pl.lit("X")
    )
    roles = infer_roles(frame.with_columns(veteran_desc=pl.format("V{}", "veteran")), {})
    assert [roles[c] for c in ("ward", "nation", "veteran_desc", "veteran")] == [
        *["ignore"] * 3,
        "evidence",
    ]


def test_a_postcode_saved_as_a_float_is_the_same():
    assert places.clean_postcode(pl.Series(["02134", "2134.0"])).n_unique() == 1
