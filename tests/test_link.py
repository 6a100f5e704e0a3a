import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import f1, people, table
from hypothesis import given, settings
from hypothesis import strategies as st

import erstwhile
from erstwhile import ErstwhileError

ANN = "Annika,Thorvald,1961-04-28"


def test_the_sample_is_linked_well_and_knows_it(linked, labelled):
    scores = erstwhile.evaluate(linked.table, labelled, label="entity_id").row(0, named=True)
    assert scores["f1"] > 0.985
    assert linked.estimated_precision == pytest.approx(scores["precision"], abs=0.01)


def test_rows_come_back_in_order_with_three_columns(linked, voters):
    assert linked.table.drop("person_id", "score").equals(voters)
    alone = linked.table["person_id"].is_unique()
    assert (linked.table["score"].is_null() == alone).all()
    assert linked.table["score"].is_between(0, 1).all()


def test_it_is_silent(voters, capfd):
    erstwhile.link(voters.head(100))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("keep_ids", [True, False])
def test_order_and_threads_change_nothing(voters, keep_ids):
    doubled = pl.concat([voters, voters.head(300).with_columns(pl.col("record_id") + "-copy")])
    frame = doubled if keep_ids else doubled.drop("record_id")
    one = erstwhile.link(frame, threads=1).table
    other = erstwhile.link(frame.sample(fraction=1, shuffle=True, seed=1), threads=3).table
    columns = [*frame.columns, "person_id", "score"]
    assert one.select(columns).sort(columns).equals(other.select(columns).sort(columns))


def test_ids_survive_a_later_snapshot(voters, linked):
    earlier = erstwhile.link(voters.filter(pl.col("observed") < "2015")).table
    both = earlier.join(linked.table, on="record_id")
    assert (both["person_id"] == both["person_id_right"]).mean() > 0.995


def test_pandas_arrow_and_typed_columns(voters, linked):
    typed = voters.with_columns(
        pl.col("observed").str.to_date(), pl.col("age", "zip").cast(pl.Float64)
    )
    for source in (typed, voters.to_pandas(), voters.to_arrow()):
        assert people(erstwhile.link(source)) == people(linked)


def test_a_file_for_each_date(voters, linked, tmp_path):
    dates = {}
    for i, ((date,), rows) in enumerate(voters.group_by("observed")):
        name = f"roll_{date}.csv" if i % 2 else f"roll_{'x' * i}.csv"
        rows.drop("observed").write_csv(tmp_path / name)
        dates |= {} if i % 2 else {name: date}
    assert people(erstwhile.link(tmp_path, dates=dates)) == people(linked)


def test_no_dates_at_all(voters, labelled):
    assert f1(erstwhile.link(voters.drop("observed", "age")), labelled) > 0.93


def test_strangers_are_not_linked(labelled):
    once = labelled.unique("entity_id", keep="first", maintain_order=True).drop("entity_id")
    result = erstwhile.link(once.with_columns(observed=2012 + pl.int_range(pl.len()) % 2 * 4))
    assert result.table["person_id"].is_duplicated().sum() <= 4
    assert result.estimated_precision is None
    assert "cannot be estimated" in str(result)


def test_repeated_columns_do_not_count_twice(voters, linked):
    copies = {
        f"district_{i}": pl.format("D{}", pl.col("zip").cast(int) * (i + 1)) for i in range(8)
    }
    padded = erstwhile.link(voters.with_columns(**copies, again=pl.col("last_name")))
    assert len(people(padded) ^ people(linked)) <= 12


def test_ids_get_the_file_name_only_when_they_collide(tmp_path):
    for name, first in (("a.csv", 1), ("b.csv", 2), ("c.csv", 1)):
        (tmp_path / name).write_text(f"id,given,surname,born\n{first},{ANN}\n")
    ids = erstwhile.link([tmp_path / "a.csv", tmp_path / "b.csv"]).table["record_id"]
    assert ids.to_list() == ["1", "2"]
    ids = erstwhile.link([tmp_path / "a.csv", tmp_path / "c.csv"]).table["record_id"]
    assert ids.to_list() == ["a.csv:1", "c.csv:1"]


def test_existing_columns_are_never_overwritten():
    frame = table(f"person_id,score,given,surname,born\nx,7,{ANN}")
    result = erstwhile.link(frame).table
    assert result.select(frame.columns).equals(frame)
    assert result.columns[-2:] == ["erstwhile_person_id", "erstwhile_score"]


def test_the_threshold_trades_precision_for_recall(voters):
    vague = voters.select("record_id", "observed", "first_name", "last_name")
    counts = [len(people(erstwhile.link(vague, threshold=t))) for t in (0.05, 0.5, 0.99)]
    assert counts[0] < counts[1] < counts[2]


def test_scores_are_calibrated(labelled):
    vague = labelled.select(
        "record_id", "entity_id", "observed", "last_name", "age", pl.col("first_name").str.head(1)
    )
    pairs = erstwhile.link(vague, ignore=["entity_id"]).pairs
    truth = dict(labelled.select("record_id", "entity_id").rows())
    right = np.array([truth[a] == truth[b] for a, b, _ in pairs.rows()])
    score = pairs["score"].to_numpy()
    for low, high in ((0, 0.2), (0.2, 0.9), (0.9, 1)):
        band = (score >= low) & (score <= high)
        assert right[band].mean() == pytest.approx(score[band].mean(), abs=0.12)


def test_one_per_source():
    frame = table(f"source,given,surname,born\nx,{ANN}\nx,{ANN}\ny,{ANN}")
    assert len(people(erstwhile.link(frame))) == 1
    found = erstwhile.link(frame, one_per_source=True).table
    assert not found.select("source", "person_id").is_duplicated().any()


@settings(max_examples=15)
@given(st.lists(st.integers(0, 2), min_size=6, max_size=6), st.data())
def test_decisions_always_hold(truth, data):
    names = [ANN] * 4 + ["Boris,Quenneville,1933-01-15", ",,"]
    frame = table(
        "id,year,given,surname,born\n"
        + "\n".join(f"{i},{2000 + i},{n}" for i, n in enumerate(names))
    )
    pairs = data.draw(
        st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=6)
    )
    rows = [(a, b, "same" if truth[a] == truth[b] else "different") for a, b in pairs]
    decisions = pl.DataFrame(rows, schema=["left_id", "right_id", "decision"], orient="row")
    threshold = data.draw(st.sampled_from([0.1, 0.5, 0.999]))
    person = erstwhile.link(frame, decisions=decisions, threshold=threshold).table["person_id"]
    assert all((person[a] == person[b]) == (truth[a] == truth[b]) for a, b in pairs)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,2,same\n2,3,same\n1,3,different", "row 3: '1' and '3' are marked different"),
        ("1,9,same", "no record has the id '9'"),
        ("1,2,perhaps", "not 'perhaps'"),
    ],
)
def test_bad_decisions(rows, message):
    frame = table(f"given,surname,born\n{ANN}\n{ANN}\n{ANN}")
    with pytest.raises(ErstwhileError, match=message):
        erstwhile.link(frame, decisions=table(f"left_id,right_id,decision\n{rows}"))


def test_training_teaches_what_the_priors_doubt(labelled):
    """In the training table everyone takes a new family name with each record."""
    renamed = labelled.with_columns(pl.col("last_name").shuffle(seed=0))
    pair = table(
        "year,first_name,middle_name,last_name,sex,age\n2012,Ivo,Lars,Hale,M,30\n2013,Ivo,Lars,Prowse,M,31"
    )
    trained = erstwhile.link(pair, train=renamed, label="entity_id").pairs["score"][0]
    assert trained > erstwhile.link(pair, train=labelled, label="entity_id").pairs["score"][0]


def test_a_saved_model_is_used_as_it_is(linked, voters, labelled, tmp_path):
    linked.write(model=tmp_path / "first.json")
    half = voters.filter(pl.col("last_name") < "M")
    result = erstwhile.link(half, model=tmp_path / "first.json")
    result.write(model=tmp_path / "second.json")
    saved = (tmp_path / "first.json").read_text()
    assert (tmp_path / "second.json").read_text() == saved
    assert voters["last_name"].mode()[0] not in saved
    assert f1(result, labelled.filter(pl.col("last_name") < "M")) > 0.97


def test_a_model_of_format_1_opens_with_all_that_it_learned(voters, labelled, tmp_path):
    model = Path(__file__).parent / "fixtures" / "model_format_1.json"
    result = erstwhile.link(voters, model=model)
    assert f1(result, labelled) > 0.985
    result.write(model=tmp_path / "now.json")
    stored = (json.loads(path.read_text())["fields"] for path in (model, tmp_path / "now.json"))
    for old, new in zip(*stored, strict=True):
        assert all(old[key] == new[key] for key in ("name", "parents", "shared_by_relatives"))
        for odds, levels in zip(
            new["error_odds"].values(), new["levels_when_unchanged"].values(), strict=True
        ):
            assert levels == old["levels_when_unchanged"]
            for context, hazard in old["error_hazard"].items():
                chance = odds[context] / (1 + odds[context])
                assert chance == pytest.approx(1 - np.exp(-hazard), abs=0.001)


def test_newer_and_damaged_models_are_refused(linked, voters, tmp_path):
    path = tmp_path / "model.json"
    linked.write(model=path)
    stored = json.loads(path.read_text())
    for change, message in (({"version": 99}, "newer erstwhile"), ({"fields": [{}]}, "damaged")):
        path.write_text(json.dumps(stored | change))
        with pytest.raises(ErstwhileError, match=message):
            erstwhile.link(voters.head(5), model=path)


def test_it_learns_that_change_grows_with_the_gap(voters, tmp_path):
    """Made-up trades change at 0.1 a year, seen after one year or after nine."""
    rng = np.random.default_rng(0)
    first = voters.filter(pl.col("observed") == "2011-10-01").select(
        "first_name", "last_name", "street"
    )
    gap, (old, new) = rng.choice([1, 9], len(first)), rng.integers(500, size=(2, len(first)))
    trade = np.where(rng.random(len(first)) < np.exp(-0.1 * gap), old, new)
    both = [
        first.with_columns(year=np.full(len(first), 2000), trade=old),
        first.with_columns(year=2000 + gap, trade=trade),
    ]
    erstwhile.link(pl.concat(both)).write(model=tmp_path / "model.json")
    learned = json.loads((tmp_path / "model.json").read_text())["fields"][-1]
    factor, context = learned["odds_factor"]["unknown, age unknown"], "unknown, seen once"
    error = learned["error_odds"]["one source at two dates"][context]
    for years in (1, 9):
        odds = factor * (error + years * learned["yearly_odds"][context])
        assert odds / (1 + odds) == pytest.approx(1 - np.exp(-0.1 * years), abs=0.1)


def test_settings_from_a_file_and_keywords(voters, tmp_path):
    (tmp_path / "s.toml").write_text('ignore = ["city"]\n[roles]\nzip = "evidence"\nsex = "ignore"')
    roles = erstwhile.link(
        voters.head(20), settings=tmp_path / "s.toml", roles={"SEX": "sex"}
    ).roles
    assert (roles["city"], roles["zip"], roles["sex"]) == ("ignore", "evidence", "sex")


def test_use_keeps_the_id_and_the_date(voters):
    roles = erstwhile.link(voters.head(20), use=["first_name", "last_name"]).roles
    assert set(roles.values()) == {"record_id", "observed", "given", "family", "ignore"}


def test_truth_is_kept_out_and_scored(labelled, linked):
    result = erstwhile.link(labelled, truth="entity_id")
    assert people(result) == people(linked)
    assert f"F1 {f1(linked, labelled):.4f}" in str(result)
