"""Repeat Tables 4 and 5 of the temporal linkage paper, and print them beside the paper's figures.

    python -m benchmarks.temporal DATA [--only NAME ...] [--north-carolina SNAPSHOT ...]

The counties are simulated, at the sizes of the paper's, unless real snapshots are given.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import erstwhile
from benchmarks.simulate_voters import simulate
from benchmarks.tables import TABLES
from erstwhile import temporal
from erstwhile.baselines.temporal.model import METHODS, Model
from erstwhile.read.tables import read_tables

LABEL = "entity_id"


class County(NamedTuple):
    """The paper's figures: Table 3's sizes, then precision, recall and F1 in ten-thousandths."""

    people: int
    records: int
    whole: str
    repeated: str


COUNTIES = {
    "Avery": County(
        13_707,
        15_464,
        "8830 9350 9083, 6857 9579 7992, 8449 9126 8774, 6421 9802 7759",
        "9841 9339 9584, 9766 9568 9666, 9882 9126 9489, 9597 9787 9691",
    ),
    "Buncombe": County(
        221_106,
        282_947,
        "7495 9517 8386, 5740 9604 7185, 7407 9315 8252, 5158 9754 6747",
        "8922 9517 9210, 8491 9604 9013, 9297 9315 9306, 7875 9757 8716",
    ),
    "Cherokee": County(
        25_450,
        28_715,
        "8607 9198 8893, 6177 9394 7453, 8000 8896 8425, 5687 9658 7159",
        "9907 9195 9538, 9730 9421 9573, 9863 8894 9353, 9564 9680 9621",
    ),
    "Gates": County(
        9_396,
        10_504,
        "8840 9326 9076, 7101 9581 8157, 8346 8998 8660, 6654 9737 7905",
        "9887 9334 9603, 9701 9589 9645, 9856 8998 9407, 9619 9737 9677",
    ),
    "Guilford": County(
        410_661,
        515_878,
        "7100 9421 8097, 5741 9531 7166, 7072 9219 8004, 5037 9707 6632",
        "8538 9428 8961, 8319 9540 8888, 9074 9225 9149, 7597 9716 8527",
    ),
    "Montgomery": County(
        18_686,
        21_544,
        "8904 9272 9085, 7269 9450 8217, 8492 9002 8740, 6682 9698 7912",
        "9832 9269 9542, 9657 9456 9555, 9814 9005 9392, 9457 9701 9578",
    ),
}
TRAINING_COUNTY = "Alexander"
SPLIT_BY_PERSON = ("brazil", "fec")
_STANDARD_TABLES = {
    TRAINING_COUNTY: "voters_training",
    "Avery": "voters_small",
    "Guilford": "voters_county",
}
_CHURN_PER_UPDATE = 3.45
"""The simulator's churn that gives about one update a person."""
_SNAPSHOT_COLUMNS = (
    "snapshot_dt county_desc ncid last_name first_name midl_name name_sufx_cd house_num half_code "
    "street_dir street_name street_type_cd street_sufx_cd unit_num res_city_desc zip_code "
    "sex_code age"
)


def simulated_county(data: Path, name: str) -> pl.DataFrame:
    if name in _STANDARD_TABLES:
        return TABLES[_STANDARD_TABLES[name]](data)
    people, records, _, _ = COUNTIES[name]
    return simulate(data, people, seed=people, churn=_CHURN_PER_UPDATE * (records / people - 1))


def real_counties(snapshots: Sequence[Path], names: Sequence[str]) -> dict[str, pl.DataFrame]:
    """The temporal records of each county, from files such as VR_Snapshot_20120101.zip."""
    county = pl.col("county_desc").str.strip_chars().str.to_titlecase()
    extracts = []
    for path in snapshots:
        for table in read_tables(path):
            frame = table.frame.rename(str.lower)
            if absent := sorted(set(_SNAPSHOT_COLUMNS.split()) - set(frame.columns)):
                raise erstwhile.ErstwhileError(f"{table.name} has no column {absent[0]}.")
            frame = frame.select(_SNAPSHOT_COLUMNS.split()).filter(county.is_in(names))
            extracts.append(frame.rename({"ncid": LABEL}))
    counties = {}
    for name in names:
        own = [each.filter(county == name).drop("county_desc") for each in extracts]
        if not any(map(len, own)):
            raise erstwhile.ErstwhileError(f"No snapshot has a voter of {name} county.")
        found = temporal.changes([each for each in own if len(each)], label=LABEL)
        counties[name] = found.table.drop("action")
    return counties


def split_by_person(table: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    people = table[LABEL].unique().sort()
    is_taught = pl.col(LABEL).is_in(people.filter(np.arange(len(people)) % 2 == 0).implode())
    return table.filter(is_taught), table.filter(~is_taught)


def measure(table: pl.DataFrame, model: Model) -> tuple[str, dict[str, tuple[float, ...]]]:
    """A description of the blocks, and each method's precision, recall and F1."""
    records = temporal.read(table, label=LABEL)
    blocks = temporal.block(records)
    results = {
        method: pl.DataFrame(
            {LABEL: records.person, "person_id": temporal.resolve(records, blocks, method, model)}
        )
        for method in METHODS
    }
    results["default"] = erstwhile.link(table, ignore=[LABEL]).table
    return (
        f"{len(table):,} records; completeness {blocks.completeness(records.labels()):.4f}; "
        f"reduction {blocks.reduction_ratio():.4f}",
        {
            method: erstwhile.evaluate(result, label=LABEL)["precision", "recall", "f1"].row(0)
            for method, result in results.items()
        },
    )


def report(name: str, training: pl.DataFrame, table: pl.DataFrame, kind: str) -> Iterator[str]:
    """Rows of a Markdown table: the whole set, and the people with two or more records."""
    model = temporal.train(temporal.read(training, label=LABEL))
    sets = {name: table, f"{name} L2": table.filter(pl.col(LABEL).is_duplicated())}
    printed = COUNTIES[name][2:] if name in COUNTIES else ("", "")
    for (title, chosen), theirs in zip(sets.items(), printed, strict=True):
        blocks, scores = measure(chosen, model)
        paper = dict(zip(METHODS, theirs.split(", "), strict=False))
        for method, ours in scores.items():
            cells = [f"{title} ({kind}): {blocks}" if method == METHODS[0] else "", method]
            cells += [f"{figure:.4f}" for figure in ours]
            cells += [f"0.{figure}" for figure in paper.get(method, "").split()] or ["", "", ""]
            yield f"| {' | '.join(cells)} |"


def rows(data: Path, names: Sequence[str], snapshots: Sequence[Path]) -> Iterator[str]:
    yield "| Set | Method | Precision | Recall | F1 | Paper's precision | recall | F1 |"
    yield "| --- " * 8 + "|"
    counties = [name for name in names if name in COUNTIES]
    real = real_counties(snapshots, [TRAINING_COUNTY, *counties]) if snapshots else {}
    for name in names:
        if name in SPLIT_BY_PERSON:
            yield from report(name, *split_by_person(TABLES[name](data)), "real")
        elif real:
            yield from report(name, real[TRAINING_COUNTY], real[name], "real")
        else:
            tables = (simulated_county(data, each) for each in (TRAINING_COUNTY, name))
            yield from report(name, *tables, "simulated")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    everything = [*COUNTIES, *SPLIT_BY_PERSON]
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    parser.add_argument("--north-carolina", nargs="+", type=Path, default=[], metavar="SNAPSHOT")
    options = parser.parse_args()
    try:
        for row in rows(options.data, options.only, options.north_carolina):
            print(row, flush=True)
    except erstwhile.ErstwhileError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
