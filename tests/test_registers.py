"""Files as registers and archives publish them. The people are simulated or invented."""

import polars as pl
import pytest
from conftest import people, table

import erstwhile
from benchmarks.north_carolina import with_removed_rows, write_download


@pytest.fixture(scope="module")
def snapshots(labelled):
    """The sample's voters as they stood on three dates."""
    frames = []
    for date in ("2011-10-01", "2013-10-01", "2015-10-01"):
        rows = labelled.filter(pl.col("observed") <= date).sort("observed")
        rows = rows.unique("entity_id", keep="last", maintain_order=True)
        aged = pl.col("age").cast(int) + int(date[:4]) - pl.col("observed").str.head(4).cast(int)
        frames.append(rows.with_columns(age=aged.cast(pl.String), observed=pl.lit(date)))
    return pl.concat(frames).with_columns(record_id=pl.int_range(pl.len()))


def errors(result, truth):
    found = truth.select("entity_id", person_id=result.table["person_id"])
    return 1 - erstwhile.evaluate(found, label="entity_id")["f1"][0]


@pytest.mark.parametrize("ignore", [[], ["ncid", "voter_reg_num"]])
def test_north_carolina_in_all_three_layouts(snapshots, tmp_path, ignore):
    voters = with_removed_rows(snapshots)
    layouts = ("snapshot", "weekly until 2022", "weekly")
    files = [
        write_download(rows, layout, tmp_path)
        for rows, layout in zip(voters.partition_by("observed"), layouts, strict=True)
    ]
    result = erstwhile.link(files, ignore=ignore)
    clean = erstwhile.link(snapshots.drop("entity_id"))
    assert errors(result, voters) <= errors(clean, snapshots) + 0.003
    assert {role for column, role in result.roles.items() if "_abbrv" in column} == {"ignore"}
    assert ("evidence: voter_reg_num, ncid" in str(result)) == (not ignore)


def test_an_identifier_is_strong_but_fallible():
    rows = """record_id,year,ssn,name,born
    a,2010,612-40-7731,Petra Lindgren,1980-02-17
    b,2020,612407731,Petra Okoye,1980-02-17
    c,2010,523-11-0984,Walter Haas,1941-09-30
    d,2020,523-11-0984,Imelda Ruiz,1988-06-21
    e,2020,377-02-4416,Walter Haas,1941-09-30"""
    assert people(erstwhile.link(table(rows))) == set(map(frozenset, ["ab", "ce", "d"]))


def test_a_census_extract():
    rows = """YEAR,SERIAL,PERNUM,RELATE,SEX,AGE,BIRTHYR,BPL,NAMELAST,NAMEFRST,HISTID
    1900,1,1,1,1,34,1866,36,VANTERPOOL,ELIAS T,a
    1900,1,2,2,2,999,9999,36,VANTERPOOL,ORPHA,b
    1910,7,1,1,1,44,1866,36,VANDERPOOL,ELIAS,c
    1910,7,2,2,2,41,1869,36,VANDERPOOL,ORPHA,d
    1910,7,3,3,1,9,1901,36,VANDERPOOL,ELIAS,e"""
    result = erstwhile.link(table(rows))
    assert people(result) == set(map(frozenset, ["ac", "bd", "e"]))
    assert [result.roles[c] for c in ("SERIAL", "RELATE", "BPL")] == [
        "household",
        "relation",
        "birth_place",
    ]


def test_further_fillers():
    frame = table("year,name,street\n2010,Jane Doe,1 Shelter Way\n2012,Jane Doe,1 Shelter Way")
    assert len(people(erstwhile.link(frame))) == 1
    assert len(people(erstwhile.link(frame, missing=["jane doe"]))) == 2
