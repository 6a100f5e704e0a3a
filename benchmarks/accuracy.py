"""The accuracy of the default method, which never sees `entity_id`."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean

import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

import erstwhile
from benchmarks.markdown import header, row
from benchmarks.simulate_voters import simulate
from benchmarks.tables import TABLES, thinned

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
SPLINK_BEST_OF_HARD = {
    "union_army_thin": 0.7465,
    "new_nation_votes": 0.9066,
    "sant_feliu": 0.9234,
    "census_10": 0.8817,
    "census_30": 0.7291,
}
_BANDS = (0.1, 0.5, 0.9, 0.99)


@cache
def _table(data: Path, name: str) -> pl.DataFrame:
    return TABLES[name](data)


def _scores(truth: pl.DataFrame, people: pl.Series) -> tuple[float, float, float]:
    scores = erstwhile.evaluate(truth.select("entity_id", person_id=people), label="entity_id")
    return scores.select("precision", "recall", "f1").row(0)


def _link(truth: pl.DataFrame, threshold: float = 0.5) -> tuple[pl.Series, float | str]:
    result = erstwhile.link(truth.drop("entity_id"), threshold=threshold)
    return result.table["person_id"], result.estimated_precision or "none"


def against_splink(data: Path, _: Path) -> None:
    found = {}
    for tables in (SPLINK_BEST, SPLINK_BEST_OF_HARD):
        header(
            "Table", "Precision", "Estimated", "Recall", "F1", "Splink's best", "Ratio of errors"
        )
        ratios = []
        for name, best in tables.items():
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
    yield "brazil_no_birth, 1 in 30 keeps all records", thinned(_table(data, "brazil_no_birth"), 30)
    for name in ("brazil", "fec", "union_army", "historical_50k"):
        table = _table(data, name)
        headers = {
            column: f"c{i}" for i, column in enumerate(table.columns) if column != "entity_id"
        }
        yield f"{name}, meaningless headers", table.rename(headers)


def reliability(data: Path, _: Path) -> None:
    """Claimed against measured: precision at a high threshold, and the scores of pairs."""
    bands = [f"Scores {low} to {high}" for low, high in pairwise((*_BANDS, 1))]
    header("Claimed / measured", "Precision at 0.9", *bands)
    for name in SPLINK_BEST | SPLINK_BEST_OF_HARD:
        truth = _table(data, name)
        people, estimate = _link(truth, 0.9)
        entity = dict(truth.select("record_id", "entity_id").rows())
        left, right = (pl.col(side).replace_strict(entity) for side in ("left_id", "right_id"))
        pairs = erstwhile.link(truth.drop("entity_id")).pairs.select("score", right=left == right)
        cells = [
            pairs.filter(pl.col("score").is_between(*band)).mean().row(0)
            for band in pairwise((*_BANDS, 1))
        ]
        cells.insert(0, (estimate, _scores(truth, people)[0]))
        row(name, *(f"{claimed:.3f} / {measured:.3f}" for claimed, measured in cells))
