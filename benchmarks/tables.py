"""Write the benchmark tables as Parquet, each with its truth in `entity_id`.

    python -m benchmarks.tables DATA FOLDER [NAME ...]

With no name it writes all but voters_state, which takes minutes.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import polars as pl

from benchmarks.simulate_voters import simulate


def _stored(data: Path, name: str) -> pl.DataFrame:
    return pl.read_parquet(data / name / "records.parquet")


def _censuses(data: Path, *years: str) -> pl.DataFrame:
    return _stored(data, "census_sim").filter(pl.col("observed").is_in(years))


def thinned(table: pl.DataFrame, share: int) -> pl.DataFrame:
    """All but one person in `share` are left with a single record."""
    shuffled = table.sample(fraction=1, shuffle=True, seed=1)
    person = pl.col("entity_id")
    return shuffled.filter((person.rank("dense") % share == 0) | person.is_first_distinct())


TABLES: dict[str, Callable[[Path], pl.DataFrame]] = {
    "voters_small": lambda data: simulate(data, 13_707, seed=1, churn=0.45),
    "voters_training": lambda data: simulate(data, 27_725, seed=3, churn=0.8),
    "voters_county": lambda data: simulate(data, 410_661, seed=2, churn=0.9),
    "voters_snapshots": lambda data: simulate(data, 60_000, seed=4, snapshots=6),
    "voters_state": lambda data: simulate(data, 8_336_205, seed=5),
    "brazil": lambda data: _stored(data, "brazil"),
    "brazil_no_birth": lambda data: _stored(data, "brazil").drop("birth_date"),
    "fec": lambda data: _stored(data, "fec"),
    "union_army": lambda data: _stored(data, "union_army"),
    "historical_50k": lambda data: _stored(data, "historical_50k"),
    "union_army_thin": lambda data: thinned(_stored(data, "union_army"), 8),
    "new_nation_votes": lambda data: _stored(data, "new_nation_votes"),
    "sant_feliu": lambda data: _stored(data, "sant_feliu_padrons"),
    "census_10": lambda data: _censuses(data, "1880", "1890"),
    "census_30": lambda data: _censuses(data, "1880", "1910"),
    "valipop": lambda data: _stored(data, "valipop"),
}
"""How to make each table, given the data folder."""
REAL = ("brazil", "brazil_no_birth", "fec", "union_army", "new_nation_votes", "sant_feliu")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("folder", type=Path, help="where to write the tables")
    parser.add_argument("names", nargs="*", metavar="name", help=", ".join(TABLES))
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in TABLES]:
        parser.error(f"no table is called {unknown[0]}: choose from {', '.join(TABLES)}")
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.names or [name for name in TABLES if name != "voters_state"]:
        TABLES[name](options.data).write_parquet(options.folder / f"{name}.parquet")


if __name__ == "__main__":
    main()
