"""The default method and `odds` on trees, books and civil registers."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import polars as pl

import erstwhile
from benchmarks import trees
from benchmarks.markdown import header, row

METHODS: dict[str, dict[str, Any]] = {
    "default": {},
    "odds": {"method": "odds"},
    **{
        f"odds, {value}": {"method": "odds", "odds": {name: value}}
        for name, values in (("average", ("median", "mode", "weighted")), ("multiplier", (2, 3, 4)))
        for value in values
    },
}
Pair = frozenset[str]
Scores = tuple[float, float]


def _pairs(table: pl.DataFrame, person: str = "person_id") -> set[Pair]:
    people = table.drop_nulls(person).group_by(person).agg("record_id")["record_id"]
    return {Pair(pair) for records in people for pair in combinations(records, 2)}


def _scores(
    found: set[Pair], true: set[Pair], count: int, is_scored: Callable[..., bool]
) -> Scores:
    labelled = set().union(*true)
    found = {pair for pair in found if is_scored(end in labelled for end in pair)}
    return len(found & true) / max(len(found), 1), len(found & true) / count


def _presidents_truth(data: Path) -> set[Pair]:
    links = pl.read_csv(data / "gedcom_pair_presidents" / "links.csv")
    return {
        Pair({f"left.ged:{a.strip('@')}", f"right.ged:{b.strip('@')}"}) for a, b in links.rows()
    }


def _presidents(data: Path, right: Path, **options: Any) -> Scores:
    true = _presidents_truth(data)
    result = erstwhile.link([data / "gedcom_pair_presidents" / "left.ged", right], **options)
    return _scores(_pairs(result.table), true, len(true), any)


def _valipop(data: Path, **options: Any) -> Scores:
    result = erstwhile.link(data / "valipop" / "records.parquet", ignore=["entity_id"], **options)
    true = _pairs(result.table, "entity_id")
    return _scores(_pairs(result.table), true, len(true), lambda _: True)


def _book(folder: Path, ignore: list[str], **options: Any) -> Scores:
    """A link whose mention was not extracted counts as missed."""
    table = erstwhile.link(folder / "book.txt", ignore=ignore, **options).table
    links = pl.read_csv(folder / "links.csv").rows(named=True)

    def mention(link: dict[str, Any], side: str) -> str:
        overlaps = (pl.col("start") < link[f"{side}_end"]) & (pl.col("end") > link[f"{side}_start"])
        return next(iter(table.filter(overlaps)["record_id"]), f"unread {side}")

    true = {Pair({mention(link, "child"), mention(link, "entry")}) for link in links}
    return _scores(_pairs(table), true, len(links), all)


def _sets(data: Path, folder: Path) -> Iterator[tuple[str, Callable[..., Scores]]]:
    right = data / "gedcom_pair_presidents" / "right.ged"
    (folder / "right.ged").write_text(trees.damaged(right.read_text("utf-8-sig"), 1), "utf-8")
    yield "presidents", partial(_presidents, data, right)
    yield "presidents, damaged", partial(_presidents, data, folder / "right.ged")
    yield "valipop (simulated)", partial(_valipop, data)
    for book in ("book_stephens", "book_caudebec"):
        yield book, partial(_book, data / book, [])
        yield f"{book}, no serials", partial(_book, data / book, ["serial"])


def accuracy(data: Path, folder: Path) -> None:
    header("F1", "Precision", "Recall", *METHODS)
    for name, score in _sets(data, folder):
        scores = [score(**options) for options in METHODS.values()]
        row(name, *scores[0], *(2 * p * r / max(p + r, 1e-9) for p, r in scores))

    header("Merged tree", "Merges among labelled people", "Wrong")
    true, pair = _presidents_truth(data), data / "gedcom_pair_presidents"
    for name, right in (("presidents", pair), ("presidents, damaged", folder)):
        erstwhile.link([pair / "left.ged", right / "right.ged"]).write(folder / "merged.ged")
        notes = re.findall("NOTE Merged from (.*)", (folder / "merged.ged").read_text("utf-8"))
        merged = {Pair(ends) for note in notes for ends in combinations(note.split(", "), 2)}
        merged = {ends for ends in merged if ends & set().union(*true)}
        row(name, len(merged), len(merged - true))

    header("Tree", "People", "Joined alone", "Named", "Rejoined with a copy", "Wrongly")
    for tree in sorted((data / "gedcom_trees").glob("*.ged")):
        alone = erstwhile.link(tree).table
        (folder / "copy.ged").write_bytes(trees.renumbered(tree.read_bytes()))
        both = erstwhile.link([tree, folder / "copy.ged"]).table
        ids = both["record_id"].to_list()
        true = set(map(Pair, zip(ids[: len(alone)], ids[len(alone) :], strict=True)))
        named = alone.select(
            pl.any_horizontal(pl.col("given_name", "surname").is_not_null())
        ).to_series()
        rejoined = both["person_id"].head(len(alone)) == both["person_id"].tail(len(alone))
        joined = len(alone) - alone["person_id"].n_unique()
        row(
            tree.stem,
            len(alone),
            joined,
            named.sum(),
            (rejoined & named).sum(),
            len(_pairs(both) - true),
        )
