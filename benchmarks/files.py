"""The cost of skewed tables, and of reading a wide file."""

from pathlib import Path

import polars as pl

from benchmarks.markdown import header, row
from benchmarks.north_carolina import with_removed_rows, write_download
from benchmarks.simulate_voters import simulate
from benchmarks.speed import command, measure

_READ = """import sys
from erstwhile.read.tables import read_tables
from erstwhile.records.align import align
from erstwhile.records.encode import encode
encode(align(read_tables(sys.argv[1]), {}, {}), None)"""


def speed(data: Path, folder: Path) -> None:
    voters = simulate(data, 45_000, seed=41).drop("entity_id", "record_id").head(50_000)
    tables = {
        "ordinary": voters,
        "at one address": voters.with_columns(pl.col("street", "city", "zip").first()),
        "named John Smith": voters.with_columns(
            first_name=pl.lit("JOHN"), last_name=pl.lit("SMITH")
        ),
        "identical": voters.with_columns(pl.all().first()),
    }
    header("Command", "Seconds", "Peak GiB")
    for name, table in tables.items():
        table.write_parquet(folder / "skewed.parquet")
        files = (folder / "skewed.parquet", "--out", folder / "out.parquet")
        seconds, memory = command("link", *files, "--quiet")
        row(f"link, 50,000 rows, {name}", f"{seconds:.1f}", f"{memory:.2f}")

    snapshot = with_removed_rows(simulate(data, 1_400_000, seed=42, snapshots=30).head(1_000_000))
    seconds, memory = measure("-c", _READ, write_download(snapshot, "snapshot", folder))
    row("read and clean, a million rows of 90 columns in UTF-16", f"{seconds:.1f}", f"{memory:.2f}")
