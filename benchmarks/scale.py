"""How time and memory grow, up to a whole state."""

import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import polars as pl

import erstwhile
from benchmarks.markdown import header, row
from benchmarks.simulate_voters import simulate
from benchmarks.speed import command, measure, splink
from erstwhile.blocking import blocks
from erstwhile.default import resolving

_KERNELS = {
    "search": (blocks, "_search_part"),
    "weigh": (resolving, "weigh_pairs"),
    "resolve": (resolving, "divide_into_people"),
}
_COLUMNS = ("Input", "Records", "Seconds", "Peak GiB", "F1")


def _link(name: str, folder: Path, *options: str, source: str = "input.parquet") -> float:
    seconds, memory = command(
        "link", folder / source, "--out", folder / "out.parquet", *options, "--quiet"
    )
    found = pl.read_parquet(folder / "out.parquet", columns=["person_id"])
    scores = erstwhile.evaluate(found, folder / "truth.parquet", label="entity_id")
    row(name, f"{len(found):,}", f"{seconds:.1f}", f"{memory:.2f}", scores["f1"][0])
    return seconds


def _write(labelled: pl.DataFrame, folder: Path) -> None:
    labelled.select("entity_id").write_parquet(folder / "truth.parquet")
    labelled.drop("entity_id").write_parquet(folder / "input.parquet")


def growth(data: Path, folder: Path) -> None:
    header(*_COLUMNS)
    for people in (38_620, 386_200, 3_862_000):
        _write(simulate(data, people, seed=71), folder)
        _link("changes only", folder)
    _link("the same, --memory 1.8GB", folder, "--memory", "1.8GB")
    for every in (6, 1):
        _write(simulate(data, 400_000, seed=72, snapshots=every), folder)
        _link(f"{len(range(0, 26, every))} full snapshots of 400,000 people", folder)
    pl.scan_parquet(folder / "input.parquet").sink_csv(folder / "input.csv")
    _link("the same, from CSV", folder, source="input.csv")
    _threads(simulate(data, 1_000_000, seed=73).drop("entity_id"))


def _threads(voters: pl.DataFrame) -> None:
    def seconds(threads: int) -> dict[str, float]:
        longest: dict[str, float] = {}

        def timed(name: str, function: Callable) -> Callable:
            def run(*arguments: object) -> object:
                started = time.perf_counter()
                found = function(*arguments)
                # The longest call is that of all records.
                longest[name] = max(time.perf_counter() - started, longest.get(name, 0))
                return found

            return run

        for name, (module, attribute) in _KERNELS.items():
            patch.object(module, attribute, timed(name, getattr(module, attribute))).start()
        erstwhile.link(voters, threads=threads)
        patch.stopall()
        return longest

    runs = [(seconds(1), seconds(2)) for _ in range(3)]
    header(f"Kernels on {len(voters):,} records, best of 3", "One thread", "Two threads", "Ratio")
    for name in _KERNELS:
        one, two = (min(run[name] for run in own) for own in zip(*runs, strict=True))
        row(name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}")


def state(data: Path, folder: Path) -> None:
    """Splink needs 22 GiB for this, so the table is made by another process."""
    measure("-m", "benchmarks.tables", data, folder, "voters_state")
    theirs, memory = splink(folder / "voters_state.parquet")
    _write(pl.read_parquet(folder / "voters_state.parquet"), folder)
    header(*_COLUMNS)
    row("voters_state, Splink", "", f"{theirs:.1f}", f"{memory:.2f}", "")
    ours = _link("voters_state", folder)
    _link("voters_state, --memory 3GB", folder, "--memory", "3GB")
    print(f"\nerstwhile is {theirs / ours:.1f} times as fast as Splink.")
