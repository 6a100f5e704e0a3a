import io
from pathlib import Path

import polars as pl
import pytest
from hypothesis import settings

import erstwhile

SAMPLE = Path(erstwhile.__file__).parent / "sample"
SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def labelled():
    """The bundled simulated voters, with their `entity_id`."""
    voters = pl.read_csv(SAMPLE / "voters.csv", infer_schema=False)
    return voters.join(pl.read_csv(SAMPLE / "truth.csv"), on="record_id", maintain_order="left")


@pytest.fixture(scope="session")
def voters(labelled):
    return labelled.drop("entity_id")


@pytest.fixture(scope="session")
def linked(voters):
    return erstwhile.link(voters)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the shared data are absent")
    return SHARED


def table(text):
    lines = "\n".join(line.strip() for line in text.strip().splitlines())
    return pl.read_csv(io.StringIO(lines), infer_schema=False)


def people(result):
    """The people as sets of record ids, so that their labels do not matter."""
    groups = result.table.group_by("person_id").agg("record_id")["record_id"]
    return {frozenset(group) for group in groups}


def f1(result, truth):
    return erstwhile.evaluate(result.table, truth, label="entity_id")["f1"][0]
