"""The time of every feature, as a command and from Python, at three sizes."""

import gzip
import shlex
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import polars as pl
import pyreadstat

import erstwhile
from benchmarks import trees
from benchmarks.markdown import header, row
from benchmarks.simulate_voters import simulate
from benchmarks.speed import command
from erstwhile import Register, link, temporal
from erstwhile.write.tables import write_table

_SIZES = (1_000, 10_000, 100_000)
"""People in a table or a tree. A book has ten times as many characters."""
_TRAINED = {"train": "training.parquet", "label": "entity_id"}
_VIEWS = {view: f"{view}.parquet" for view in ("pairs", "people", "histories", "events")}


def _linking(files: str, out: str = "out.parquet", **settings: str) -> tuple[str, Callable]:
    written = {name: settings.pop(name) for name in (*_VIEWS, "report") if name in settings}
    options = " ".join(f"--{name} {value}" for name, value in (settings | written).items())
    return (
        f"link {files} --out {out} {options}",
        lambda: link(files.split(), **settings).write(out, **written),
    )


def _on_register(line: str, act: Callable[[Register], object]) -> tuple[str, Callable]:
    def run() -> None:
        with Register("python.db") as register:
            act(register)

    return line.format("command.db"), run


_FEATURES = {
    "link, Parquet": _linking("voters.parquet"),
    "link, CSV": _linking("voters.csv", "out.csv"),
    "link, from gzip": _linking("voters.csv.gz"),
    "link, from Stata": _linking("voters.dta"),
    "link, from Excel": _linking("voters.xlsx"),
    "link, to Excel": _linking("voters.parquet", "out.xlsx"),
    "link, with pairs, people, histories and events": _linking("voters.parquet", **_VIEWS),
    "link, with the report": _linking("voters.parquet", report="report.html"),
    "link, trained": _linking("voters.parquet", **_TRAINED),
    "method none": _linking("voters.parquet", method="none"),
    **{
        f"method {name}": _linking("voters.parquet", method=name, **_TRAINED)
        for name in ("decay", "disprob", "mixed")
    },
    "two trees": _linking("left.ged right.ged"),
    "two trees, merged": _linking("left.ged right.ged", "out.ged"),
    "two trees, method odds": _linking("left.ged right.ged", method="odds"),
    "a book": _linking("book.txt"),
    "extract, a book": (
        "extract book.txt --out out.ged",
        lambda: erstwhile.extract("book.txt").write("out.ged"),
    ),
    "changes, five snapshots": (
        "changes snapshots.parquet --label entity_id --out out.parquet",
        lambda: temporal.changes("snapshots.parquet", label="entity_id", out="out.parquet"),
    ),
    "add, the first file": _on_register("add {} old.parquet", lambda r: r.add("old.parquet")),
    "add, a tenth more": _on_register("add {} new.parquet", lambda r: r.add("new.parquet")),
    "find": _on_register("find {} surname=Lee", lambda r: r.find(surname="Lee")),
    "decide": _on_register("decide {} r1 r2 --same", lambda r: r.decide("r1", "r2", same=True)),
    "export": _on_register("export {} --out all.parquet", lambda r: r.export("all.parquet")),
    "withdraw": _on_register("withdraw {} new.parquet", lambda r: r.withdraw("new.parquet")),
    "evaluate": (
        "evaluate all.parquet --truth labelled.parquet --label entity_id",
        lambda: erstwhile.evaluate("all.parquet", "labelled.parquet", label="entity_id"),
    ),
}


def speed(data: Path, folder: Path) -> None:
    data, times = data.resolve(), {}
    for run, size in enumerate((_SIZES[0], *_SIZES)):  # the first run compiles, and is overwritten
        (folder / f"run-{run}").mkdir()
        with chdir(folder / f"run-{run}"):
            _write_inputs(data, size, 50 + run)
            for name, (line, function) in _FEATURES.items():
                started = time.perf_counter()
                function()
                seconds = time.perf_counter() - started
                times[name, size] = f"{command(*shlex.split(line))[0]:.1f} / {seconds:.2f}"
    header("Seconds, as a command / from Python", *(f"{size:,} people" for size in _SIZES))
    for name in _FEATURES:
        row(name, *(times[name, size] for size in _SIZES))


def _write_inputs(data: Path, people: int, seed: int) -> None:
    labelled = simulate(data, people, seed=seed)
    labelled.write_parquet("labelled.parquet")
    simulate(data, 5_000, seed=seed + 10).write_parquet("training.parquet")
    simulate(data, people, seed=seed, snapshots=6).write_parquet("snapshots.parquet")
    voters = labelled.drop("entity_id")
    for suffix in ("parquet", "csv", "xlsx"):
        write_table(voters, Path(f"voters.{suffix}"))
    Path("voters.csv.gz").write_bytes(gzip.compress(Path("voters.csv").read_bytes(), 1))
    pyreadstat.write_dta(voters.fill_null(""), "voters.dta")
    is_new = pl.col("observed") >= voters["observed"].sort()[len(voters) * 9 // 10]
    voters.filter(~is_new).write_parquet("old.parquet")
    voters.filter(is_new).write_parquet("new.parquet")
    tree = trees.simulated(data, people, seed)
    Path("left.ged").write_text(tree, "utf-8")
    Path("right.ged").write_text(trees.damaged(tree, seed), "utf-8")
    book = (data / "book_caudebec" / "book.txt").read_text("utf-8")
    Path("book.txt").write_text((book[len(book) // 3 :] + book * 3)[: 10 * people], "utf-8")
