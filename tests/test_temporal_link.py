"""The paper's methods through `link`, the command and the benchmark."""

import re
import sys
from pathlib import Path

import polars as pl
import pytest
from conftest import people, table

import erstwhile
from erstwhile import ErstwhileError, cli, temporal
from erstwhile.baselines.temporal.model import METHODS


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, labelled, voters):
    """Runs a line in a folder of sample files, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    voters.write_csv("voters.csv")
    labelled.write_csv("labelled.csv")
    monkeypatch.setattr(cli.gc, "set_threshold", lambda _: None)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["erstwhile", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        printed = capsys.readouterr()
        return printed.err if stop.value.code else printed.out

    return run


@pytest.mark.parametrize("method", METHODS)
def test_link_is_the_parts_put_together_in_any_order_of_rows(labelled, voters, method):
    shuffled = voters.sample(fraction=1, shuffle=True, seed=1)
    result = erstwhile.link(shuffled, method=method, train=labelled, label="entity_id", threads=1)
    records = temporal.read(labelled, label="entity_id")
    person = temporal.resolve(records, temporal.block(records), method, temporal.train(records))
    groups = pl.DataFrame({"id": records.record_ids, "person": person}).group_by("person").all()
    assert people(result) == set(map(frozenset, groups["id"]))
    assert result.pairs["score"].is_between(0.8, 1).all()
    assert len(result.pairs) == len(voters) - len(groups)
    alone = result.table["person_id"].is_unique()
    assert result.table["score"].is_null().equals(alone, check_names=False)


def test_the_score_is_the_similarity_of_raw_values():
    rolls = table("""
        year,first_name,last_name,sex,age,street
        2012,Ann,Lee,F,30,1 Elm St
        2015,Ann,Lee,F,33,1 Elm St
        2015,ANN,LEE,F,33,9 OAK RD
    """)
    result = erstwhile.link(rolls, method="none")
    assert result.table["score"].to_list() == [0.85, 0.85, None]
    assert len(people(erstwhile.link(rolls, method="none", threshold=0.86))) == 3


@pytest.mark.parametrize("method", METHODS)
def test_the_reasons_add_up_to_the_similarity(labelled, voters, method):
    result = erstwhile.link(voters, method=method, train=labelled, label="entity_id")
    twos = result.table.filter(pl.len().over("person_id") == 2, pl.col("score") < 0.97)
    pair = twos.sort("person_id").head(2)
    text = result.explain(*pair["record_id"])
    *weights, total = map(float, re.findall(r"\+(\d\.\d\d)", text))
    assert total == pytest.approx(pair["score"][0], abs=0.006)
    assert sum(weights) == pytest.approx(total, abs=0.03)
    assert "against a threshold of 0.80\nThey are one person." in text


def test_whole_names_and_birth_dates_give_the_papers_attributes():
    rolls = table('year,name,dob\n2012,"Lee, Ann Marie",1980-02-03')
    assert temporal.read(rolls).table.to_dicts() == [
        {"family": "LEE", "middle": "MARIE", "given": "ANN", "age": "32"}
    ]


def test_a_single_record_is_one_person():
    assert len(people(erstwhile.link(table("name\nAnn Lee"), method="none"))) == 1


def test_none_ignores_training(command):
    printed = command("link voters.csv --method none --train absent.csv --label x --out a.csv")
    assert "reduction ratio" in printed


def test_a_settings_file_holds_the_options(command, tmp_path):
    (tmp_path / "paper.toml").write_text(
        'method = "mixed"\n[temporal]\nattributes = ["given", "family", "city"]\nunit = "year"\n'
        'support = {city = ["age", "sex"]}\ncompare = {city = "exact"}\nmax-block-size = 20\n'
    )
    printed = command(
        "link labelled.csv --settings paper.toml --train labelled.csv --label entity_id "
        "--truth entity_id --out a.csv"
    )
    assert "mixed: given, family, city." in printed
    assert "pairs completeness" in printed


def test_changes_prints_its_counts_and_writes_its_rows(command, labelled):
    printed = command("changes labelled.csv --label entity_id --repeated-only --out a.csv")
    assert printed.split()[:5] == ["date", "records", "added", "updated", "temporal"]
    repeated = labelled.filter(pl.col("entity_id").is_duplicated())
    assert pl.read_csv("a.csv")["record_id"].equals(repeated["record_id"])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--method decay", "decay needs both --train"),
        ("--method decay --train labelled.csv", "decay needs both --train"),
        ("--method decay --train absent.csv --label entity_id", "No such file"),
        ("--method decay --train labelled.csv --label nobody", "no column 'nobody'"),
        ("--method mixed --train labelled.csv --label record_id", "no two rows"),
        ("--method decai", "no method 'decai'"),
        ("--method none --one-per-source", "does not take the setting one-per-source"),
        ("--method none --decisions voters.csv", "does not take the setting decisions"),
        ("--method none --save-model m.json", "does not take the setting save-model"),
    ],
)
def test_a_bad_command_gets_one_line(command, options, complaint):
    printed = command(f"link voters.csv --quiet --out a.csv {options}")
    assert complaint in printed
    assert printed.count("\n") == 1


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"support": {"family": ["gender"]}}, "no attribute 'gender' to support family with"),
        ({"support": {"surname": ["sex"]}}, "no attribute 'surname'"),
        ({"support": ["sex"]}, "temporal.support must be"),
        ({"attributes": ["height"]}, "no attribute 'height'"),
        ({"block_on": [["town"]]}, "no attribute 'town' to block on"),
        ({"compare": {"given": "soundex"}}, "one of jaro_winkler"),
        ({"compare": {"sex": lambda a, b: 100}}, "must give a number from 0 to 1"),
        ({"unit": "fortnight"}, "one of day, month, year"),
        ({"units": "day"}, "no setting temporal.units"),
    ],
)
def test_a_bad_option_is_named(labelled, options, complaint):
    few = labelled.sort("entity_id").head(100)
    with pytest.raises(ErstwhileError, match=re.escape(complaint)):
        erstwhile.link(few, method="mixed", train=few, label="entity_id", temporal=options)


def test_the_temporal_methods_need_dates(labelled):
    undated = labelled.drop("observed")
    with pytest.raises(ErstwhileError, match="decay needs dates"):
        erstwhile.link(undated, method="decay", train=labelled, label="entity_id")
    with pytest.raises(ErstwhileError, match="dates in more than one month"):
        erstwhile.link(labelled, method="decay", train=undated, label="entity_id")


def test_the_benchmark_reads_snapshots_in_north_carolinas_layout(labelled, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    from benchmarks import temporal as benchmark

    street, blank = pl.col("street").str.splitn(" ", 2).struct, pl.lit(" ")
    voters = labelled.filter(pl.col("observed") < "2012-07").select(
        "last_name",
        "first_name",
        "age",
        snapshot_dt="observed",
        county_desc=pl.when(pl.col("sex") == "F")
        .then(pl.lit("ALEXANDER"))
        .otherwise(pl.lit("GATES")),
        ncid="entity_id",
        midl_name="middle_name",
        name_sufx_cd="name_suffix",
        house_num=street.field("field_0"),
        street_name=street.field("field_1"),
        res_city_desc="city",
        zip_code="zip",
        sex_code="sex",
        **dict.fromkeys(["half_code", "street_dir", "street_type_cd", "street_sufx_cd"], blank),
        unit_num=blank,
    )
    for (date,), rows in voters.group_by("snapshot_dt"):
        (tmp_path / f"VR_Snapshot_{date}.txt").write_text(rows.write_csv(separator="\t"), "utf-16")
    snapshots = sorted(tmp_path.iterdir())
    gates = temporal.read(benchmark.real_counties(snapshots, ["Gates"])["Gates"], label="entity_id")
    assert gates.table.columns == ["family", "middle", "given", "suffix", "address", "age", "sex"]
    printed = list(benchmark.rows(tmp_path, ["Gates"], snapshots))
    assert len(printed) == 2 + 2 * 5
    assert printed[2].startswith(f"| Gates (real): {len(gates):,} records")
