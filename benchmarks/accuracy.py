"""The accuracy of the default method, which never sees `entity_id`."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

import erstwhile
from benchmarks.markdown import header, row
from benchmarks.simulate_voters import simulate
from benchmarks.tables import TABLES
from erstwhile.default.link import link_records
from erstwhile.default.model import Ideas
from erstwhile.linkage.constraints import constrain
from erstwhile.read.tables import read_tables
from erstwhile.records.align import align
from erstwhile.records.encode import encode

# The highest F1 of `benchmarks.splink_baseline`, with and without --labels.
SPLINK_BEST = {
    "voters_small": 0.9773,
    "voters_county": 0.9623,
    "voters_snapshots": 0.9985,
    "brazil": 0.9952,
    "brazil_no_birth": 0.9713,
    "fec": 0.9918,
    "union_army": 0.8679,
    "historical_50k": 0.9067,
}
VARIANTS = {
    "Whole": Ideas(),
    "One rate of change": Ideas(gap=False),
    "No support": Ideas(support=False),
    "Neither": Ideas(gap=False, support=False),
    "No rarity": Ideas(rarity=False),
    "No history": Ideas(history=False),
}


@cache
def _table(data: Path, name: str) -> pl.DataFrame:
    return TABLES[name](data)


def _scores(truth: pl.DataFrame, people: pl.Series) -> tuple[float, float, float]:
    scores = erstwhile.evaluate(truth.select("entity_id", person_id=people), label="entity_id")
    return scores.select("precision", "recall", "f1").row(0)


def _link(truth: pl.DataFrame) -> tuple[pl.Series, float | str]:
    result = erstwhile.link(truth.drop("entity_id"))
    return result.table["person_id"], result.estimated_precision or "none"


def against_splink(data: Path, _: Path) -> None:
    header("Table", "Precision", "Estimated", "Recall", "F1", "Splink's best", "Ratio of errors")
    ratios, found = [], {}
    for name, best in SPLINK_BEST.items():
        found[name], estimate = _link(_table(data, name))
        precision, recall, f1 = _scores(_table(data, name), found[name])
        ratios.append((1 - f1) / (1 - best))
        row(name, precision, estimate, recall, f1, best, f"{ratios[-1]:.2f}")
    print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.2f}")

    header("Recall of pairs", "Neither", "Moved", "Changed surname", "Both")
    for name in (name for name in found if name.startswith("voters")):
        row(name, *_recall_by_change(_table(data, name).with_columns(found[name])))


def _recall_by_change(voters: pl.DataFrame) -> Iterator[str]:
    """A move changes the house number or street name. A new surname is over two edits away."""
    voters = voters.select(
        "entity_id", "record_id", "person_id", "last_name",
        house=pl.col("street").str.extract(r"^(\S+ \S+)"),
    )  # fmt: skip
    pairs = voters.join(voters, on="entity_id").filter(
        pl.col("record_id") < pl.col("record_id_right")
    )
    surnames = (pairs[column].to_list() for column in ("last_name", "last_name_right"))
    renamed = process.cpdist(*surnames, scorer=OSA.distance) > 2
    moved = (pairs["house"] != pairs["house_right"]).to_numpy()
    linked = (pairs["person_id"] == pairs["person_id_right"]).to_numpy()
    for kind in (~moved & ~renamed, moved & ~renamed, ~moved & renamed, moved & renamed):
        yield f"{linked[kind].mean():.4f} of {kind.sum():,}"


def on_unseen_tables(data: Path, _: Path) -> None:
    header("Table", "Precision", "Estimated", "Recall", "F1")
    for name, table in _unseen_tables(data):
        people, estimate = _link(table)
        precision, recall, f1 = _scores(table, people)
        row(name, precision, estimate, recall, f1)

    header("Two populations with nobody in common", "Records", "Records linked")
    strangers = pl.concat(
        simulate(data, 40_000, seed=seed, snapshots=30).with_columns(observed=pl.lit(date))
        for seed, date in ((27, "2011-10-01"), (28, "2015-10-01"))
    ).drop("record_id")
    for name, dropped in (("all columns", []), ("no address", ["street", "city", "zip"])):
        people, _ = _link(strangers.drop(dropped))
        row(name, f"{len(people):,}", people.is_duplicated().sum())


def _unseen_tables(data: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    yield "voters, 40,000 people", simulate(data, 40_000, seed=21)
    yield "voters, churn 3", simulate(data, 40_000, seed=22, churn=3)
    yield "voters, noise 4", simulate(data, 40_000, seed=23, noise=4)
    yield (
        "voters, 3 snapshots, churn 2, noise 3",
        simulate(data, 40_000, seed=24, snapshots=12, churn=2, noise=3),
    )
    yield "voters, no address", simulate(data, 40_000, seed=25).drop("street", "city", "zip")
    yield "voters, no age", simulate(data, 40_000, seed=26).drop("age")
    yield (
        "brazil, name, sex and state",
        _table(data, "brazil").select("entity_id", "observed", "full_name", "sex", "state"),
    )
    yield (
        "fec, no street, city or zip",
        _table(data, "fec").drop("street", "street2", "city", "zip"),
    )
    yield "union_army, no birth place", _table(data, "union_army").drop("birth_place")
    for name, share in (("brazil_no_birth", 30), ("union_army", 8)):
        yield f"{name}, 1 in {share} keeps all records", _thinned(_table(data, name), share)
    for name in ("brazil", "fec", "union_army", "historical_50k"):
        table = _table(data, name)
        headers = {
            column: f"c{i}" for i, column in enumerate(table.columns) if column != "entity_id"
        }
        yield f"{name}, meaningless headers", table.rename(headers)


def _thinned(table: pl.DataFrame, share: int) -> pl.DataFrame:
    """All but one person in `share` are left with a single record."""
    shuffled = table.sample(fraction=1, shuffle=True, seed=1)
    person = pl.col("entity_id")
    return shuffled.filter((person.rank("dense") % share == 0) | person.is_first_distinct())


def ablation(data: Path, _: Path) -> None:
    header("F1", *VARIANTS)
    for name in SPLINK_BEST:
        truth = _table(data, name)
        records = encode(align(read_tables(truth.drop("entity_id")), {}, {}), None)
        f1s = []
        for ideas in VARIANTS.values():
            linkage, _model = link_records(records, constrain(len(records)), ideas=ideas)
            f1s.append(_scores(truth, pl.Series(linkage.person[np.argsort(records.rows)]))[2])
        row(name, *f1s)
