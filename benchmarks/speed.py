"""The time and memory of whole processes, from file to file, beside Splink's. Needs Linux."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median

from benchmarks.markdown import header, row
from benchmarks.tables import TABLES

_RUNS = 3
# A child inherits its parent's peak memory, so the parent must be a small process.
_TIMER = """import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def measure(*arguments: object, **environment: str) -> tuple[float, float]:
    """The seconds and peak GiB of a Python process."""
    command = [sys.executable, "-c", _TIMER, sys.executable, *map(str, arguments)]
    seconds, kib = subprocess.check_output(command, env=os.environ | environment).split()
    return float(seconds), int(kib) / 2**20


def command(*arguments: object, **environment: str) -> tuple[float, float]:
    return measure("-m", "erstwhile", *arguments, **environment)


def splink(labelled: Path) -> tuple[float, float]:
    return measure("-m", "benchmarks.splink_baseline", "voters", labelled, "--once")


def against_splink(data: Path, folder: Path) -> None:
    def link(name: str, **environment: str) -> tuple[float, float]:
        files = (folder / f"{name}.parquet", "--out", folder / "out.parquet")
        return command("link", *files, "--quiet", **environment)

    for name in ("voters_small", "voters_county", "historical_50k", "new_nation_votes"):
        table = TABLES[name](data)
        table.write_parquet(folder / f"{name}_labelled.parquet")
        table.drop("entity_id").write_parquet(folder / f"{name}.parquet")
    cold, _ = link("voters_small", NUMBA_CACHE_DIR=str(folder / "empty"))
    link("voters_small")

    commands = {
        "Splink, voters_county": lambda: splink(folder / "voters_county_labelled.parquet"),
        "erstwhile, voters_county": lambda: link("voters_county"),
        "erstwhile, historical_50k": lambda: link("historical_50k"),
        "erstwhile, new_nation_votes": lambda: link("new_nation_votes"),
        "erstwhile, voters_small": lambda: link("voters_small"),
        "erstwhile --help": lambda: command("--help"),
    }
    runs = [[run() for run in commands.values()] for _ in range(_RUNS)]
    costs = [[median(cost) for cost in zip(*own, strict=True)] for own in zip(*runs, strict=True)]
    header(f"Median of {_RUNS} runs, in turn", "Seconds", "Peak GiB")
    for name, (seconds, memory) in zip(commands, costs, strict=True):
        row(name, f"{seconds:.1f}", f"{memory:.2f}")
    print(f"\nerstwhile is {costs[0][0] / costs[1][0]:.1f} times as fast as Splink.")
    print(f"The first run, which compiles, takes {cold:.0f} seconds on voters_small.")
