"""Whether anything simpler beats the default method on variants of the real tables."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import erstwhile
from benchmarks.markdown import header, row
from benchmarks.tables import REAL, TABLES, thinned

_FRAME = ("record_id", "observed", "source")
_NAMES = ("name", "given", "middle", "family", "suffix")
_BIRTH = ("birth_date", "birth_year", "age")


def _columns(table: pl.DataFrame, roles: dict[str, str], *wanted: str) -> list[str]:
    return [column for column in table.columns if roles.get(column) in wanted]


def _variants(table: pl.DataFrame, roles: dict[str, str]) -> Iterator[tuple[str, pl.DataFrame]]:
    rng = np.random.default_rng(0)
    yield "whole", table
    for share in (8, 30):
        yield f"1 in {share}", thinned(table, share)
    needed = [*_columns(table, roles, *_FRAME, *_NAMES), "entity_id"]
    yield "half the other columns", table.drop([c for c in table.columns if c not in needed][::2])
    values = np.geomspace(2, 2_000, 20).astype(int)
    noise = {f"q{i}": rng.integers(own, size=len(table)) for i, own in enumerate(values)}
    yield "20 columns of noise", table.with_columns(**noise)
    again = table.sample(fraction=0.02, seed=1).with_columns(pl.col("record_id") + "-again")
    yield "2% repeated", pl.concat([table, again])


def _f1(table: pl.DataFrame, people: pl.Series) -> float:
    found = table.select("entity_id", person_id=people)
    return erstwhile.evaluate(found, label="entity_id")["f1"][0]


def _linked(table: pl.DataFrame, **options: object) -> float:
    return _f1(table, erstwhile.link(table.drop("entity_id"), **options).table["person_id"])


def nothing_simpler_wins(data: Path, _: Path) -> None:
    header("F1", "Default", "Exact matching", "One per source", "Names and birth", "Behind by")
    for name in REAL:
        whole = TABLES[name](data)
        roles = erstwhile.link(whole.drop("entity_id").head(20_000)).roles
        for variant, table in _variants(whole, roles):
            own = _columns(table, roles, *_NAMES, *_BIRTH)
            keys = [_columns(table, roles, *_NAMES, *more) for more in ((), _BIRTH[:2], ["state"])]
            exact = max(_f1(table, table[key].hash_rows()) for key in keys)
            is_dated = "observed" in table.columns and table["observed"].n_unique() > 1
            simpler = [
                exact,
                _linked(table, one_per_source=True) if is_dated else 0.0,
                _linked(table, use=own),
            ]
            default = _linked(table)
            row(f"{name}, {variant}", default, *simpler, max(max(simpler) - default, 0.0))
