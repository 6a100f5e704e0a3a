"""Small inputs with known answers, alone and among thousands of others. All people are invented."""

import tomllib

import polars as pl
import pytest
from conftest import people, table

import erstwhile

HEADER = "record_id,observed,given_name,surname,suffix,sex,birth_date,street,city"
# Each case gives its rows, and its people by the letters of their records.
CASES = {
    "twins": (
        """a,2012,Odile,Marchbank,,F,1990-02-14,4 Quarry Ln,Ashby
        b,2012,Thea,Marchbank,,F,1990-02-14,4 Quarry Ln,Ashby
        c,2015,Odile,Marchbank,,F,1990-02-14,4 Quarry Ln,Ashby
        d,2015,Thea,Marchbank,,F,1990-02-14,4 Quarry Ln,Ashby""",
        "ac bd",
    ),
    "father and son with no suffix": (
        """a,2012,Caspar,Lindqvist,,M,1951-06-20,9 Mill St,Ashby
        b,2015,Caspar,Lindqvist,,M,1982-01-17,9 Mill St,Ashby""",
        "a b",
    ),
    "spouses": (
        """a,2012,Daniel,Okwuosa,,M,1970-03-19,2 Fir Ct,Ashby
        b,2015,Danielle,Okwuosa,,F,1972-08-25,2 Fir Ct,Ashby""",
        "a b",
    ),
    "two who fit equally": (
        """a,2012,Jonah,Pellow,,M,1960-05-21,7 Reed St,Ashby
        b,2012,Jacob,Pellow,,M,1960-09-13,7 Reed St,Ashby
        c,2015,J,Pellow,,M,,7 Reed St,Ashby""",
        "a b c",
    ),
    "a move and a marriage, one at a time": (
        """a,2011,Ysolde,Carrick,,F,1985-04-23,3 Bank St,Ashby
        b,2013,Ysolde,Carrick,,F,1985-04-23,88 Dune Rd,Selwick
        c,2015,Ysolde,Tamura,,F,1985-04-23,88 Dune Rd,Selwick""",
        "abc",
    ),
    "an old address returns": (
        """a,2011,Bram,Eckhout,,M,1992-10-30,5 Lock St,Ashby
        b,2013,Bram,Eckhout,,M,1992-10-30,1 Campus Dr,Selwick
        c,2015,Bram,Eckhout,,M,1992-10-30,5 Lock St,Ashby""",
        "abc",
    ),
    "a nickname and a swapped date": (
        """a,2012,Elizabeth,Harrowgate,,F,1948-03-11,6 Pond Rd,Ashby
        b,2015,Betsy,Harrowgate,,F,1948-11-03,6 Pond Rd,Ashby""",
        "ab",
    ),
    "another script": (
        """a,2012,Дмитрий,Волконский,,M,1966-07-15,40 Kiln Rd,Ashby
        b,2015,Dmitriy,Volkonskiy,,M,1966-07-15,40 Kiln Rd,Ashby""",
        "ab",
    ),
    "a wife under her husband's name": (
        """a,2012,Mr Osric,Fallowes,,,,8 Tarn Rd,Ashby
        b,2015,Mrs Osric,Fallowes,,,,8 Tarn Rd,Ashby""",
        "a b",
    ),
    "homophones in Chinese": (
        """a,2012,伟,李,,M,1980,3 Dock St,Ashby
        b,2015,威,黎,,M,1980,71 Hill Rd,Selwick""",
        "a b",
    ),
    "other digits": (
        """a,2012,Rashid,Qureshi,,M,1990-04-05,3 Dock St,Ashby
        b,2015,Rashid,Qureshi,,M,١٩٥٠-٠٢-٠٣,3 Dock St,Ashby""",
        "a b",
    ),
    "placeholders": (
        """a,2012,Baby Boy,Doe,,M,,Homeless,Ashby
        b,2015,Baby Boy,Doe,,M,,Homeless,Ashby""",
        "a b",
    ),
    "fillers": (
        """a,2012,N/A,Unknown,,M,1900-01-01,REMOVED,Ashby
        b,2015,N/A,Unknown,,M,1900-01-01,REMOVED,Ashby""",
        "a b",
    ),
}


@pytest.fixture(scope="module")
def crowd(labelled):
    """The sample, under the headers that the cases use."""
    person = pl.col("entity_id").str.slice(1).cast(int)
    year = pl.col("observed").str.head(4).cast(int) - pl.col("age").cast(int)
    born = pl.date(year.first().over("entity_id"), person % 12 + 1, person % 28 + 1)
    whole = pl.concat_str(
        "first_name", "middle_name", "last_name", separator=" ", ignore_nulls=True
    )
    names = {
        "first_name": "given_name",
        "last_name": "surname",
        "name_suffix": "suffix",
        "zip": "postcode",
    }
    return labelled.with_columns(
        record_id="crowd-" + pl.col("record_id"), birth_date=born.cast(pl.String), name=whole
    ).rename(names)


def link(frame, crowd):
    if crowd is not None:
        others = crowd.select(column for column in frame.columns if column in crowd.columns)
        frame = pl.concat([frame, others], how="diagonal")
    return erstwhile.link(frame)


@pytest.mark.parametrize("planted", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_cases(name, planted, crowd):
    rows, expected = CASES[name]
    found = people(link(table(f"{HEADER}\n{rows}"), crowd if planted else None))
    assert {frozenset(person) for person in expected.split()} <= found


@pytest.mark.parametrize("planted", [False, True])
def test_shared_cases(shared, planted, crowd):
    cases = tomllib.loads((shared / "cases.toml").read_text(encoding="utf-8"))["case"]
    wrong = []
    for case in (case for case in cases if "csv" in case and "error" not in case):
        result = link(table(case["csv"]), crowd if planted else None)
        person = dict(result.table.select("record_id", "person_id").rows())
        wrong += [(case["name"], a, b) for a, b in case.get("same", []) if person[a] != person[b]]
        wrong += [
            (case["name"], a, b) for a, b in case.get("different", []) if person[a] == person[b]
        ]
    assert not wrong


def test_very_many_identical_rows_are_one_person():
    row = table(f"{HEADER}\na,2012,Odile,Marchbank,,F,1990-02-14,4 Quarry Ln,Ashby").drop(
        "record_id"
    )
    result = erstwhile.link(pl.concat([row] * 5_000))
    assert result.table["person_id"].n_unique() == 1
    assert result.table["score"].min() > 0.9
