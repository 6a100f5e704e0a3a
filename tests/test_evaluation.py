from statistics import mean

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from erstwhile.errors import ErstwhileError
from erstwhile.evaluation import evaluate

RESULT = pl.DataFrame(
    {"record_id": [1, 2, 3, 4, 5, 6], "person_id": list("ppqqrr"), "year": [9, 10, 11, 11, 9, 9]}
)
TRUTH = pl.DataFrame({"record_id": list("123456"), "who": ["a", "a", "a", "b", "c", None]})
EXPECTED = ("all", 5, 1 / 2, 1 / 3, 2 / 5, 4 / 5, 11 / 15, 88 / 115, 1 / 3)


@pytest.mark.parametrize(
    ("result", "truth"),
    [
        (RESULT, TRUTH.reverse()),
        (RESULT, TRUTH.head(5)),
        (RESULT, [TRUTH.tail(3), TRUTH.head(3)]),
        (RESULT, TRUTH.drop("record_id")),
        (RESULT.cast({"record_id": pl.Float64}), TRUTH.reverse()),
        (RESULT.with_columns(TRUTH["who"]), None),
        (RESULT.with_columns(record_id=1), TRUTH.with_columns(record_id=1)),
        (RESULT.with_columns(record_id=pl.format("a.csv:{}", "record_id")), TRUTH),
        (RESULT.with_columns(erstwhile_person_id="person_id", person_id=0), TRUTH),
    ],
)
def test_worked_example_however_the_truth_is_given(result, truth):
    assert evaluate(result, truth, label="who").rows() == [pytest.approx(EXPECTED)]


def test_pairs_across_dates_count_for_both_dates():
    scores = evaluate(RESULT, TRUTH, label="who", by="year")
    assert scores["group"].to_list() == ["all", "9", "10", "11"]
    assert scores["recall"].to_list() == pytest.approx([1 / 3, 1 / 2, 1 / 2, 0])


@pytest.mark.parametrize(
    ("result", "truth", "cause"),
    [
        (RESULT, TRUTH.drop("who"), "no column 'who'"),
        (RESULT, TRUTH.with_columns(who=None), "is empty"),
        (RESULT.tail(5), TRUTH, "'1' is not in the result"),
        (RESULT, TRUTH.with_columns(record_id=1), "'1' recurs"),
        (RESULT, TRUTH.drop("record_id").head(3), "not as many rows"),
        (RESULT.with_columns(person_id=None), TRUTH, "no person_id for 5"),
    ],
)
def test_mismatched_tables_are_refused(result, truth, cause):
    with pytest.raises(ErstwhileError, match=cause):
        evaluate(result, truth, label="who")


def literal_scores(rows, members):
    found = {i: {j for j, row in enumerate(rows) if row[0] == rows[i][0]} for i in members}
    true = {i: {j for j, row in enumerate(rows) if row[1] == rows[i][1]} for i in members}
    found_pairs = {(i, j) for i in members for j in found[i] if i != j}
    true_pairs = {(i, j) for i in members for j in true[i] if i != j}
    right = len(found_pairs & true_pairs)
    precision = mean(len(found[i] & true[i]) / len(found[i]) for i in members)
    recall = mean(len(found[i] & true[i]) / len(true[i]) for i in members)
    return (
        len(members),
        right / max(len(found_pairs), 1),
        right / max(len(true_pairs), 1),
        2 * right / max(len(found_pairs) + len(true_pairs), 1),
        precision,
        recall,
        2 * precision * recall / (precision + recall),
        mean({rows[i][1]: found[i] == true[i] for i in members}.values()),
    )


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.sampled_from("xy")), min_size=1))
def test_scores_agree_with_counting_every_pair(rows):
    table = pl.DataFrame(rows, schema=["person_id", "who", "batch"], orient="row")
    for group, *scores in evaluate(table, label="who", by="batch").rows():
        members = [i for i, row in enumerate(rows) if group in ("all", row[2])]
        assert scores == pytest.approx(literal_scores(rows, members))
