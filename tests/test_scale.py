"""Work in parts, on disk and on a cluster, gives what work in memory does."""

import gzip
import os
import subprocess
import sys
import time

import polars as pl
import pytest
from conftest import f1, people
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import erstwhile
from benchmarks.ray_cluster import ENVIRONMENT, free_port, kill, local_cluster
from erstwhile import ErstwhileError
from erstwhile.parts import DiskEngine
from erstwhile.read import files
from erstwhile.read import table as table_module
from erstwhile.read.tables import read_tables
from erstwhile.run import workspace


@pytest.fixture
def large_from(monkeypatch):
    return lambda rows: monkeypatch.setattr(table_module, "LARGE", rows)


@pytest.fixture
def snapshots(labelled):
    """Eight yearly copies of everyone's latest row so far, a year older each time."""
    copies = []
    for year in range(2012, 2020):
        known = labelled.filter(pl.col("observed") < str(year)).sort("observed")
        older = year - pl.col("observed").str.head(4).cast(int)
        copies.append(
            known.unique("entity_id", keep="last", maintain_order=True).with_columns(
                record_id=f"{year}-" + pl.col("record_id"),
                age=(pl.col("age").cast(int) + older).cast(str),
                observed=pl.lit(f"{year}-06-01"),
            )
        )
    return pl.concat(copies)


def test_a_job_past_its_memory_goes_through_the_disk_and_gives_the_same(
    voters, tmp_path, monkeypatch
):
    decisions = pl.DataFrame([["r1", "r3"], ["r2", "r4"], ["same", "different"]], ["a", "b", "c"])
    expected = erstwhile.link(voters, decisions=decisions)
    for name, size in {"_BASE": 0, "_AS_TEXT": 0, "_A_VALUE": (0, 0), "_LEAST_ROOM": 300}.items():
        monkeypatch.setattr(workspace, name, size)
    result = erstwhile.link(voters, decisions=decisions, memory="0.9MB", work_dir=tmp_path)
    assert isinstance(result._workspace.engine, DiskEngine)
    assert result._workspace.engine.room < len(voters) / 3
    for view in ("table", "pairs", "events"):
        assert_frame_equal(getattr(result, view), getattr(expected, view))
    assert str(result) == str(expected)
    assert result.explain("r5", "r6") == expected.explain("r5", "r6")
    assert list(tmp_path.iterdir())
    del result
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"memory": "100MB"}, r"3,857 records need about 0\.\d GiB .* raise --memory"),
        ({"memory": "lots"}, 'a size such as "4GB"'),
    ],
)
def test_a_job_that_cannot_fit_is_refused(voters, settings, message):
    with pytest.raises(ErstwhileError, match=message):
        erstwhile.link(voters, **settings)


@pytest.mark.parametrize("name", ["v.parquet", "v.csv", "v.csv.gz"])
@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
def test_a_large_file_is_streamed_in_and_out(
    voters, linked, tmp_path, large_from, monkeypatch, name, out
):
    linked.write(tmp_path / f"whole-{out}")
    large_from(1_000)
    monkeypatch.setattr(files, "CHUNK_BYTES", 50_000)
    voters.write_parquet(tmp_path / "v.parquet")
    voters.write_csv(tmp_path / "v.csv")
    (tmp_path / "v.csv.gz").write_bytes(gzip.compress(voters.write_csv().encode("utf-16")))
    erstwhile.link(tmp_path / name).write(tmp_path / out)
    read = pl.read_csv if out.endswith("csv") else pl.read_parquet
    assert_frame_equal(read(tmp_path / out), read(tmp_path / f"whole-{out}"))


@given(
    st.lists(
        st.tuples(*[st.text('aé,"\n', min_size=1, max_size=4).map("x{}".format)] * 2), max_size=30
    ),
    st.integers(40, 90),
    st.sampled_from(["utf-8", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_text_file_reads_the_same_in_chunks(tmp_path_factory, rows, size, encoding, line_end):
    frame = pl.DataFrame([("x", "x")] * 20 + rows, ["name", "note"], orient="row")
    path = tmp_path_factory.getbasetemp() / "chunked.csv"
    path.write_bytes(frame.write_csv(line_terminator=line_end).encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "CHUNK_BYTES", 2 * size)
        (table,) = read_tables(path)
    assert_frame_equal(table.frame, frame)
    assert table.row_name(len(frame) - 1) == f"chunked.csv, row {len(frame) + 1}"


def test_an_input_that_changes_before_the_writing_is_noticed(voters, tmp_path, large_from):
    large_from(1_000)
    voters.write_parquet(tmp_path / "v.parquet")
    result = erstwhile.link(tmp_path / "v.parquet")
    voters.reverse().write_parquet(tmp_path / "v.parquet")
    with pytest.raises(ErstwhileError, match="has changed"):
        result.write(tmp_path / "out.parquet")
    assert not (tmp_path / "out.parquet").exists()


def test_runs_through_snapshots_are_linked_as_one_record(snapshots, large_from):
    whole = erstwhile.link(snapshots.drop("entity_id"))
    large_from(15_000)
    inner = snapshots.filter(observed="2018-06-01")["record_id"][:2]
    decisions = pl.DataFrame({"left_id": inner[0], "right_id": inner[1], "decision": "same"})
    result = erstwhile.link(snapshots, truth="entity_id")
    assert len(result._job.records) < 0.2 * len(snapshots)
    assert f1(result, snapshots) > f1(whole, snapshots) - 0.001
    assert f"{len(snapshots):,} records" in str(result)
    assert result.people["records"].sum() == len(snapshots)
    assert result.table.filter(pl.len().over("person_id") > 1)["score"].null_count() == 0
    assert abs(len(result.events) - len(whole.events)) < 0.01 * len(whole.events)
    decided = erstwhile.link(snapshots.drop("entity_id"), decisions=decisions)
    assert any(set(inner) <= person for person in people(decided))


def link(*arguments, code="from erstwhile.cli import main; main()"):
    command = [sys.executable, "-c", code, "link", *map(str, arguments), "--quiet"]
    return subprocess.Popen(
        command, env=os.environ | ENVIRONMENT, stderr=subprocess.PIPE, text=True
    )


@pytest.mark.skipif(sys.platform != "linux", reason="several Ray nodes on one machine need Linux")
def test_a_cluster_gives_the_same_people_even_if_a_worker_is_killed(voters, linked, tmp_path):
    voters.write_parquet(tmp_path / "v.parquet")
    (tmp_path / "work").mkdir()
    in_pieces = "import erstwhile.read.table as t, erstwhile.cli as c; t.LARGE = 1000; c.main()"
    with local_cluster() as cluster:
        for out in ("whole.parquet", "killed.parquet"):
            options = ["--cluster", cluster.address, "--work-dir", tmp_path / "work"]
            run = link(tmp_path / "v.parquet", "--out", tmp_path / out, *options, code=in_pieces)
            while out == "killed.parquet" and len(list(tmp_path.glob("work/*/*"))) < 60:
                assert run.poll() is None
                time.sleep(0.01)
            if out == "killed.parquet":
                kill(cluster.workers[0])
            assert run.wait(180) == 0, run.stderr.read()
            assert_frame_equal(pl.read_parquet(tmp_path / out), linked.table)
    assert not list((tmp_path / "work").iterdir())


@pytest.mark.parametrize(
    ("before", "message"),
    [("pass", "Cannot reach a Ray cluster"), ("sys.modules['ray'] = None", "--cluster needs Ray")],
)
def test_a_missing_cluster_or_extra_gets_one_line(voters, tmp_path, before, message):
    voters.write_csv(tmp_path / "v.csv")
    code = f"import sys; {before}; from erstwhile.cli import main; main()"
    options = ["--out", tmp_path / "out.csv", "--cluster", f"127.0.0.2:{free_port()}"]
    run = link(tmp_path / "v.csv", *options, code=code)
    (line,) = run.communicate()[1].splitlines()
    assert message in line
    assert run.returncode == 1
