"""Curation, red flags and both methods on personas. Every person here is invented."""

import math
import tomllib

import numpy as np
import polars as pl
import pytest
from conftest import people, table
from hypothesis import given
from hypothesis import strategies as st

import erstwhile
from erstwhile import ErstwhileError
from erstwhile.baselines.odds.score import chance_of_agreement
from erstwhile.linkage.flags import _conflict
from erstwhile.read.tables import read_tables
from erstwhile.records.align import align
from erstwhile.records.coded import Coded
from erstwhile.records.events import Span, date_words, first_dates, span_of
from erstwhile.records.personas import curate

ADA = {"given_name": "Adelaide", "surname": "Quarmby", "death_place": "Holme Lacy"}


def personas(**rows):
    rows = [
        {"record_id": name, "father_name": None, "spouse_ids": None, **row}
        for name, row in rows.items()
    ]
    frame = pl.from_dicts(rows, infer_schema_length=None).cast(pl.String)
    return frame.with_columns(child_name=pl.lit("Zebedee"))


def curated(frame):
    aligned = align(read_tables(frame), {}, {})
    return curate(aligned, None).aligned.text


def test_inference():
    text = curated(
        table("""record_id,given_name,surname,christening_date,father_id,mother_id,spouse_ids
        a,Wm.,Thrupp,,,,b
        b,Hannah,Thrupp,,,,
        c,Jno.,,3 May 1790,a,b,
        d,Living,,,c,,""")
    )
    assert text["family"].to_list() == ["THRUPP", None, "THRUPP", "THRUPP"]
    assert text["married_name"][1] == "THRUPP"
    assert text["sex"].to_list() == ["M", "F", "M", None]
    assert text["birth_date"][2] == "1790"
    assert text.select("father", "mother").row(2) == ("WILLIAM", "HANNAH")
    assert text.select("given", "father").row(3) == (None, "JOHN")


def test_a_household_gives_relatives():
    text = curated(
        table("""serial,relate,first_name,last_name
        1,Head,Amos,Birtle
        1,Wife,Ruth,Birtle
        1,Son,Eli,Birtle
        1,Boarder,Saul,Kemp
        2,Head,Noah,Birtle""")
    )
    assert text.select("father", "mother").row(2) == ("AMOS", "RUTH")
    assert text["spouse"].to_list() == ["RUTH", "AMOS BIRTLE", None, None, None]
    assert text["child"].to_list() == ["ELI", "ELI", None, None, None]


def test_a_household_tells_namesakes_apart():
    rows = """record_id,year,household_id,relation,first_name,last_name,age
    a,1880,1,Head,John,Smith,30\nb,1880,1,Wife,Keturah,Smith,28
    c,1880,2,Head,John,Smith,30\nd,1880,2,Wife,Philomena,Smith,28
    e,1900,1,Head,John,Smith,50\nf,1900,1,Wife,Philomena,Smith,48
    g,1900,2,Head,John,Smith,50\nh,1900,2,Wife,Keturah,Smith,48"""
    result = erstwhile.link(table(rows), one_per_source=True)
    assert people(result) == set(map(frozenset, ["ag", "bh", "ce", "df"]))


@pytest.mark.parametrize(
    ("a", "b", "others", "flag"),
    [
        ({"sex": "F"}, {"sex": "M"}, {}, "different sexes"),
        ({"suffix": "Jr"}, {"suffix": "Sr"}, {}, "Jr against Sr"),
        ({"birth_date": "3 May 1811"}, {"birth_date": "27 Oct 1812"}, {}, "births that cannot"),
        ({"death_date": "bef 1850"}, {"death_date": "abt 1870"}, {}, "deaths that cannot"),
        ({"marriage_date": "1800"}, {"birth_date": "1811"}, {}, "an event before birth"),
        ({"marriage_date": "1860"}, {"burial_date": "1851"}, {}, "an event long after death"),
        ({"birth_date": "1700"}, {"death_date": "1830"}, {}, "over 115 years"),
        ({}, {"birth_date": "1795"}, {"mother_id": "a", "birth_date": "1800"}, "parent too young"),
        ({}, {"birth_date": "1730"}, {"mother_id": "a", "birth_date": "1800"}, "parent too old"),
        ({}, {"death_date": "1790"}, {"mother_id": "a", "birth_date": "1800"}, "already dead"),
        ({"father_name": "Osbert"}, {"father_name": "Hugh"}, {}, "different parents"),
        ({"mother_id": "c"}, {}, {"mother_id": "b"}, "own relative or ancestor"),
        ({"spouse_ids": "b"}, {}, {}, "own relative or ancestor"),
        ({"father_id": "c"}, {"father_id": "c"}, {}, "two children of one family"),
        ({"event_id": "7"}, {"event_id": "7"}, {}, "one household or entry"),
    ],
)
@pytest.mark.parametrize("method", ["default", "odds"])
def test_each_flag_refuses_and_is_named_until_overridden(a, b, others, flag, method):
    frame = personas(a=ADA | a, b=ADA | b, c={"given_name": "Cuthbert", **others})
    eager = {"threshold": 0.001} if method == "default" else {"odds": {"multiplier": 0.01}}
    result = erstwhile.link(frame, method=method, **eager)
    assert not any({"a", "b"} <= person for person in people(result))
    assert flag in result.explain("a", "b").split("Red flag: ")[1]
    decided = erstwhile.link(
        frame, method=method, decisions=table("left_id,right_id,decision\na,b,same")
    )
    assert frozenset("ab") in people(decided)


@pytest.mark.parametrize("other", ["3 May 1861", "3 May 1181", "1811", "abt 1814", "8 Nov 1811"])
def test_a_miscopied_or_vague_date_raises_no_flag(other):
    frame = personas(a=ADA | {"birth_date": "3 May 1811"}, b=ADA | {"birth_date": other})
    assert "Red flag" not in erstwhile.link(frame).explain("a", "b")


def test_a_serial_outweighs_dates_and_says_so():
    born = ({"serial": "41", "birth_date": date} for date in ("3 May 1811", "27 Oct 1832"))
    result = erstwhile.link(personas(a=ADA | next(born), b=ADA | next(born)))
    assert people(result) == {frozenset("ab")}
    assert "outweighs a conflict: births" in result.explain("a", "b")
    assert "serial number outweighed" in str(result)


@pytest.mark.parametrize("method", ["default", "odds"])
def test_a_vague_persona_does_not_carry_a_flag_past_the_check(method):
    frame = personas(
        a=ADA | {"death_date": "1850"},
        b=ADA,
        c=ADA | {"death_date": "1893"},
        d={"given_name": "Ezra", "surname": "Nye"},
    )
    eager = {"threshold": 0.001} if method == "default" else {"odds": {"multiplier": 0.01}}
    found = people(erstwhile.link(frame, method=method, **eager))
    assert frozenset("ab") in found or frozenset("bc") in found


def test_the_dead_may_be_named_as_relatives():
    rows = """record_id,observed,given_name,surname,age,death_date,spouse_name
    a,1850-02-01,Adelaide,Quarmby,60,1850-02-01,Lemuel Stroud
    b,1890-06-01,Adelaide,Quarmby,,,Lemuel Stroud"""
    assert people(erstwhile.link(table(rows))) == {frozenset("ab")}


@given(st.lists(st.none() | st.text(max_size=20), min_size=1, max_size=4))
def test_any_text_gives_an_ordered_span_or_none(texts):
    values = pl.Series(texts, dtype=pl.String)
    span = span_of(Coded.of(values).map(first_dates))
    assert (span.low < span.high).all()
    assert len(date_words(values)) == len(values)


@given(
    st.dates().filter(lambda date: 1000 < date.year < 2000), st.integers(0, 3), st.integers(0, 9)
)
def test_one_wrong_digit_is_never_a_conflict(date, place, digit):
    right = date.strftime("%Y%m%d")
    wrong = f"{right[:place]}{digit}{right[place + 1 :]}"
    spans = [Span(*np.array([[int(d[:4])], [int(d[:4]) + 0.1], [int(d)]])) for d in (right, wrong)]
    assert not _conflict(*spans).any()


def test_chance_of_agreement_by_hand():
    counts = np.array([3, 2, 1])
    assert chance_of_agreement(counts, replacement=False) == pytest.approx((6 + 2) / 30)
    assert chance_of_agreement(counts, replacement=True) == pytest.approx((9 + 4 + 1) / 36)


def by_odds(a, b, **odds):
    """The explanation of a pair among two strangers, as {evidence: (agreement, weight)}."""
    stranger = {
        "given_name": "Xerxes",
        "surname": "Bly",
        "death_date": "1700",
        "birth_place": "Quito",
    }
    other = {"given_name": "Yolanda", "surname": "Bly", "death_date": "1600", "birth_place": "Lima"}
    text = erstwhile.link(
        personas(a=a, b=b, c=stranger, d=other), method="odds", odds=odds
    ).explain("a", "b")
    return {
        line[:20].strip(): (line[20:42].strip(), line[42:].strip())
        for line in text.splitlines()[3:]
    }


def test_the_published_examples():
    found = by_odds(
        {
            "given_name": "W.W.",
            "surname": "TEEGARDEN",
            "death_date": "Nov. 4, 1891",
            "birth_place": "Waddington, Lancashire",
        },
        {
            "given_name": "WM. WALTER",
            "surname": "TEEGARDEN",
            "death_date": "1891",
            "birth_place": "Clitheroe, Lancashire",
        },
    )
    # No value of these kinds recurs among four, so P(E) is 1/4. Two surnames recur: it is 1/3.
    assert found["given names"] == ("initial", f"{0.5 * math.log(4):+.2f}")
    assert found["death date"] == ("contained", f"{0.7 * math.log(4):+.2f}")
    assert found["birth place"] == ("overlapping", f"{0.3 * math.log(4):+.2f}")
    assert found["family name"] == ("exact", f"{math.log(3):+.2f}")
    assert found["total"][1].endswith(f"{5 * (3 * math.log(4) + math.log(3) + 0) / 5:.2f}")


def test_odds_counts_nothing_against_and_takes_settings():
    a, b = (
        {"given_name": "Ann", "surname": "Pym", "birth_place": p}
        for p in ("Waddington", "Clitheroe")
    )
    found = by_odds(a, b, sameness={"exact": 0.5}, average="median", multiplier=2)
    assert found["birth place"] == ("different", "+0.00")
    assert found["family name"] == ("exact", f"{0.5 * math.log(3):+.2f}")
    with pytest.raises(ErstwhileError, match="average must be"):
        by_odds(a, b, average="best")


def tree(path, mother):
    path.write_text(
        "0 HEAD\n1 GEDC\n2 VERS 5.5.1\n1 CHAR UTF-8\n"
        "0 @I1@ INDI\n1 NAME Lemuel /Stroud/\n1 SEX M\n"
        "1 BIRT\n2 DATE 2 MAR 1790\n1 DEAT\n2 DATE 9 JUN 1861\n1 FAMS @F1@\n"
        f"0 @I2@ INDI\n1 NAME {mother}\n1 SEX F\n1 FAMS @F1@\n"
        "0 @F1@ FAM\n1 HUSB @I1@\n1 WIFE @I2@\n0 TRLR\n"
    )
    return path


def test_only_the_near_certain_are_merged_until_the_user_decides(tmp_path):
    trees = [tree(tmp_path / "a.ged", "Mary //"), tree(tmp_path / "b.ged", "Hester //")]
    erstwhile.link(trees).write(tmp_path / "merged.ged")
    assert read_tables(tmp_path / "merged.ged")[0].frame.height == 3

    sheet = pl.read_csv(tmp_path / "merged.review.csv")
    assert sheet.select("left_id", "right_id").rows() == [("a.ged:I2", "b.ged:I2")]
    assert "spouse exact" in sheet["reasons"][0]
    sheet.with_columns(decision=pl.lit("same")).write_csv(tmp_path / "merged.review.csv")

    erstwhile.link(trees, decisions=tmp_path / "merged.review.csv").write(tmp_path / "merged.ged")
    assert read_tables(tmp_path / "merged.ged")[0].frame.height == 2
    assert pl.read_csv(tmp_path / "merged.review.csv")["decision"].to_list() == ["same"]
    assert pl.read_csv(tmp_path / "merged.review-2.csv").is_empty()
    assert len(people(erstwhile.link(trees, decisions=tmp_path / "merged.review*.csv"))) == 2


def test_a_plain_table_cannot_be_written_as_a_tree(linked, tmp_path):
    with pytest.raises(ErstwhileError, match="trees and books"):
        linked.write(tmp_path / "out.ged")


def test_shared_tree_cases(shared, tmp_path):
    for case in tomllib.loads((shared / "cases.toml").read_text(encoding="utf-8"))["case"]:
        if "gedcom" in case:
            (tmp_path / "t.ged").write_bytes(case["gedcom"].encode(case.get("encoding", "utf-8")))
            person = dict(
                erstwhile.link(tmp_path / "t.ged").table.select("record_id", "person_id").rows()
            )
            for answer in ("same", "different"):
                for a, b in case.get(answer, []):
                    is_same = person[f"t.ged:{a}"] == person[f"t.ged:{b}"]
                    assert is_same == (answer == "same"), case["name"]


def test_shared_civil_registers(shared):
    result = erstwhile.link(shared / "data" / "valipop" / "records.parquet", ignore=["entity_id"])
    assert erstwhile.evaluate(result.table, label="entity_id")["f1"][0] >= 0.97


def test_a_shared_mother_does_not_fuse_twins():
    rows = "name,dob,mother_name\nAda Quill,2010-02-03,Eve Quill\nBea Quill,2010-02-03,Eve Quill"
    assert len(people(erstwhile.link(table(rows)))) == 2


@pytest.mark.parametrize(
    "births", [("", ""), ("3 MAR 1850", "3 MAR 1750"), ("1800", "1801")], ids=str
)
def test_a_name_with_little_else_is_left_for_review(tmp_path, births):
    for side, born in zip("ab", births, strict=True):
        person = f"0 @I1@ INDI\n1 NAME Ozias /Threlkeld/\n1 BIRT\n2 DATE {born}\n"
        (tmp_path / f"{side}.ged").write_text(f"0 HEAD\n1 CHAR UTF-8\n{person}0 TRLR\n")
    erstwhile.link([tmp_path / "a.ged", tmp_path / "b.ged"]).write(tmp_path / "merged.ged")
    assert read_tables(tmp_path / "merged.ged")[0].frame.height == 2
    assert pl.read_csv(tmp_path / "merged.review.csv").height == 1
