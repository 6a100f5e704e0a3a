"""What each stage costs on a Ray cluster, as the operating system sees it. Needs Linux."""

import os
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil

from benchmarks.markdown import header, row
from benchmarks.ray_cluster import ENVIRONMENT, local_cluster
from benchmarks.simulate_voters import simulate
from benchmarks.speed import command

_DRIVER = """import sys, erstwhile, erstwhile.run.progress as progress
source, out, address, folder, noted = sys.argv[1:]
def note(stage):
    with open(noted, "a") as file:
        print(stage, file=file)
def start(reporter, on):
    reporter.on, reporter.stage = on, note
progress.Reporter.__init__ = start
result = erstwhile.link(source, cluster=address, work_dir=folder)
note("Writing")
result.write(out)"""


def by_stage(data: Path, folder: Path) -> None:
    source, noted, work = folder / "input.parquet", folder / "stages", folder / "work"
    simulate(data, 3_862_000, seed=81).drop("entity_id").write_parquet(source)
    command("link", source, "--out", folder / "alone.parquet", "--quiet")
    noted.write_text("Reading\n")
    work.mkdir()
    costs, last, disk = defaultdict(Counter), defaultdict(Counter), 0
    with local_cluster() as cluster:
        arguments = (source, folder / "out.parquet", cluster.address, work, noted)
        started = time.perf_counter()
        driver = psutil.Popen(
            [sys.executable, "-c", _DRIVER, *arguments], env=os.environ | ENVIRONMENT
        )
        while driver.poll() is None:
            stage = costs[noted.read_text().splitlines()[-1]]
            workers = [p for node in cluster.workers for p in node.children(recursive=True)]
            for process in (driver, *workers):
                with suppress(psutil.Error):
                    _meter(process, "driver" if process is driver else "workers", stage, last)
            with suppress(OSError):
                disk = max(disk, sum(file.stat().st_size for file in work.glob("*/*")))
            time.sleep(0.2)
        seconds = time.perf_counter() - started
    if driver.returncode:
        raise subprocess.CalledProcessError(driver.returncode, "the driver")
    found, alone = (pl.read_parquet(folder / f"{name}.parquet") for name in ("out", "alone"))
    titles = ("Driver, core seconds", "Workers, core seconds", "GB written", "GB read")
    header("Stage", *titles, "Driver, peak GiB", "A worker, peak GiB")
    for name, cost in costs.items():
        amounts = (cost["driver"], cost["workers"], cost["written"] / 1e9, cost["read"] / 1e9)
        peaks = (cost["driver peak"] / 2**30, cost["workers peak"] / 2**30)
        row(name, *(f"{amount:.1f}" for amount in (*amounts, *peaks)))
    print(f"\n{len(found):,} records in {seconds:.0f} s, with at most {disk / 1e9:.1f} GB on disk.")
    print("The output is", "the same as" if found.equals(alone) else "NOT that of", "one machine.")


def _meter(process: psutil.Process, kind: str, stage: Counter, last: dict[int, Counter]) -> None:
    io = process.io_counters()
    now = Counter(
        {kind: sum(process.cpu_times()[:2]), "written": io.write_chars, "read": io.read_chars}
    )
    stage.update(now - last[process.pid])
    last[process.pid] = now
    stage[f"{kind} peak"] = max(stage[f"{kind} peak"], process.memory_info().rss)
