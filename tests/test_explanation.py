"""`explain` gives the weight that decided, or names what overruled it."""

import re

import pytest
from conftest import table

import erstwhile

HEADER = "id,year,given,surname,born,street"
ODILE = "Odile,Marchbank,1990-02-14"


def explain(rows, a, b, **options):
    return erstwhile.link(table(f"{HEADER}\n{rows}"), **options).explain(a, b)


def total(text):
    return float(re.search(r"^total +(\S+),", text, re.MULTILINE)[1])


def test_a_record_is_weighed_against_the_whole_person():
    rows = (
        f"a,2010,{ODILE},4 Quarry Ln\nb,2012,{ODILE},9 Mill St\nc,2014,Odile,Marchbank,,9 Mill St"
    )
    text = explain(rows, "c", "a")
    assert "Weighed as whole people" in text
    assert re.search(r"street +exact", text)
    assert total(text) > 0
    assert text.endswith("They are one person.")


def test_a_rival_is_named():
    rows = """a,2012,Jonah,Pellow,1960-05-21,7 Reed St\nb,2012,Jacob,Pellow,1960-09-13,7 Reed St
    c,2015,J,Pellow,,7 Reed St"""
    text = explain(rows, "a", "c")
    assert total(text) > 0
    assert "two people: b is a rival for c" in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"one_per_source": True}, "--one-per-source keeps [ab] and [ab] apart"),
        ({"decisions": table("l,r,d\na,b,different")}, "a decision keeps [ab] and [ab] apart"),
    ],
)
def test_a_rule_is_named(options, cause):
    rows = f"a,2010,{ODILE},4 Quarry Ln\nb,2010,{ODILE},4 Quarry Ln\nc,2012,Ivo,Hale,,"
    assert re.search(f"two people: {cause}", explain(rows, "a", "b", **options))


def test_a_decision_that_joins_is_named():
    text = explain(
        f"a,2010,{ODILE},\nb,2012,Ivo,Hale,,", "a", "b", decisions=table("l,r,d\na,b,same")
    )
    assert total(text) < 0
    assert text.endswith("one person: a decision joins a and b.")


def test_no_verdict_goes_against_its_total_without_a_cause(linked):
    for a, b, _ in linked.pairs.filter(linked.pairs["score"].is_between(0.02, 0.98)).rows():
        text = linked.explain(a, b)
        assert (total(text) > 0) == ("one person" in text) or ": " in text.splitlines()[-1]


def test_the_summary_counts_links_and_errors(linked):
    links = len(linked.table) - linked.table["person_id"].n_unique()
    wrong = re.search(rf"Links made: {links:,}, of which about (\d+) may be wrong", str(linked))
    assert int(wrong[1]) == pytest.approx(links * (1 - linked.estimated_precision), abs=2)
