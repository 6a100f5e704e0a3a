import polars as pl
import pytest
from conftest import table

import erstwhile

ROLLS = """
    id,date,first_name,last_name,birth_date,street,unit,zip
    a,2010-03-01,Margaret,Tolliver,1951-11-21,12 Oak Road,4,27401
    b,2012-03-01,Peggy,Toliver,1951-11-21,12 OAK RD,4,27401
    c,2014-03-01,Margaret,Tolliver,1951-11-21,,,
    d,2016-03-01,Margaret,Tolliver-Quist,1951-11-21,14 Oak Road,,27401
    e,2018-03-01,Margaret,Tolliver-Quist,1951-11-21,,,
    f,2012-03-01,Zoë,Brandt,1980-02-03,9 Elm St,,27403
"""


@pytest.fixture(scope="module")
def result():
    return erstwhile.link(table(ROLLS))


def test_only_real_changes_are_events(result):
    assert result.events.drop("person_id").rows() == [
        ("family name", "Tolliver", "Tolliver-Quist", "2014-03-01", "2016-03-01"),
        ("street", "12 Oak Road", "14 Oak Road", "2012-03-01", "2016-03-01"),
    ]


def test_a_run_has_its_commonest_spelling_as_written(result):
    given = result.histories.filter(field="given name").drop("person_id", "field").sort("value")
    assert given.rows() == [
        ("Margaret", "2010-03-01", "2018-03-01", 5),
        ("Zoë", "2012-03-01", "2012-03-01", 1),
    ]


def test_a_person_has_their_latest_address_whole(result):
    row = result.people.filter(first_name="Margaret")
    assert row.select("records", "first_seen", "last_name", "street", "unit").rows() == [
        (5, "2010-03-01", "Tolliver-Quist", "14 Oak Road", None)
    ]


def test_a_removed_row_does_not_show_someone_living_there():
    rolls = table("""
        year,name,birth_date,street,status
        2010,Ida Ashgrove,1951-11-21,12 Oak Rd,ACTIVE
        2014,Ida Ashgrove,1951-11-21,12 Oak Rd,REMOVED
        2014,Ida Ashgrove,1951-11-21,9 Elm St,ACTIVE
    """)
    assert erstwhile.link(rolls).events.select("field", "after", "by").rows() == [
        ("street", "2010", "2014")
    ]


def test_the_views_cover_every_person_and_keep_the_inputs_columns(voters):
    result = erstwhile.link(voters.with_columns(records=pl.lit("x")))
    counts = result.table.group_by("person_id").len()
    assert sorted(result.people.select("person_id", "erstwhile_records").rows()) == sorted(
        counts.rows()
    )
    assert set(result.histories["person_id"]) == set(counts["person_id"])
    assert (result.events["after"] <= result.events["by"]).all()


def test_records_without_dates_have_no_events():
    result = erstwhile.link(table(ROLLS).drop("date"))
    assert result.events.is_empty()
    assert result.histories["first_seen"].is_null().all()
