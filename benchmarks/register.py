"""A register that grows a date at a time: its accuracy, its ids, its speed and its safety."""

import random
import shutil
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

import erstwhile
from benchmarks.markdown import header, row
from benchmarks.simulate_voters import simulate
from benchmarks.speed import command
from benchmarks.tables import TABLES

_ADDED, _ADDS, _KILLS = 10_000, 3, 50


def bars(data: Path, folder: Path) -> None:
    _date_by_date(data, folder)
    _speed(data, folder)
    _kills(data, folder)


def _query(path: Path, query: str) -> list[tuple]:
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchall()


def _date_by_date(data: Path, folder: Path) -> None:
    header("Table", "F1, at once", "F1, a date at a time", "Records that keep their first id")
    for name in ("voters_snapshots", "voters_county", "fec"):
        labelled, first = TABLES[name](data), {}
        rows, ids = labelled.drop("entity_id"), "SELECT record, person_id FROM members"
        with erstwhile.Register(folder / f"{name}.db") as register:
            for part in rows.sort("observed").partition_by("observed"):
                register.add(part)
                first = dict(_query(register.path, ids)) | first
            results = (erstwhile.link(rows), register.result())
        f1s = (erstwhile.evaluate(own, labelled, label="entity_id")["f1"][0] for own in results)
        kept = sum(first[record] == own for record, own in _query(register.path, ids))
        row(name, *f1s, f"{kept / len(first):.2%}")


def _seconds(act: Callable, *arguments: object) -> float:
    started = time.perf_counter()
    act(*arguments)
    return time.perf_counter() - started


def _speed(data: Path, folder: Path) -> None:
    header("Records held", "add 10,000, s", "find, ms", "decide, ms", "find as a command, s", "MB")
    for size in (100_000, 500_000):
        total = size + _ADDS * _ADDED
        voters = simulate(data, int(total * 0.8), seed=61).drop("entity_id")
        voters = voters.sort("observed", "record_id").head(total)
        asked = voters.sample(30, seed=1)
        terms = asked.select("first_name", "last_name", "observed").rows(named=True)
        with erstwhile.Register(folder / f"{size}.db") as register:
            register.add(voters.head(size))
            adds = [_seconds(register.add, part) for part in voters[size:].iter_slices(_ADDED)]
            finds = [1000 * _seconds(register.find, own) for own in terms]
            decisions = [
                1000 * _seconds(lambda a, b: register.decide(a, b, same=False), a, b)
                for a, b in asked["record_id"].reshape((-1, 2))
            ]
        line = ("find", register.path, "given_name=Ann", "surname=Lee", "observed=2014")
        cold = [command(*line)[0] for _ in range(5)]
        costs = (f"{median(adds):.2f}", f"{median(finds):.0f}", f"{median(decisions):.0f}")
        row(f"{size:,}", *costs, f"{median(cold):.2f}", register.path.stat().st_size // 10**6)


def _kills(data: Path, folder: Path) -> None:
    voters = simulate(data, 60_000, seed=62).drop("entity_id").sort("observed")
    with erstwhile.Register(folder / "before.db") as register:
        register.add(voters.head(50_000))
    voters[50_000:].write_parquet(folder / "later.parquet")

    def contents(path: Path) -> list[list[tuple]]:
        tables = ("records", "members", "pairs", "retired")
        queries = ("PRAGMA integrity_check", *(f"SELECT * FROM {table}" for table in tables))
        return [_query(path, query) for query in queries]

    def add(seconds: float | None) -> None:
        shutil.copy(register.path, folder / "killed.db")
        files = (folder / "killed.db", folder / "later.parquet")
        with subprocess.Popen([sys.executable, "-m", "erstwhile", "add", *files, "--quiet"]) as run:
            try:
                run.wait(seconds)
            except subprocess.TimeoutExpired:
                run.kill()

    whole = _seconds(add, None)
    states = {"as before": contents(register.path), "as after": contents(folder / "killed.db")}
    outcomes = Counter({"damaged": 0})
    for seed in range(_KILLS):
        add(random.Random(seed).uniform(0.4, 1.05) * whole)  # once it has started up
        found = contents(folder / "killed.db")
        outcomes[next((name for name, own in states.items() if own == found), "damaged")] += 1
    print(f"\n{_KILLS} kills:", ", ".join(f"{count} {name}" for name, count in outcomes.items()))
