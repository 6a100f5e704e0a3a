"""The stored linkage: reading it, and writing what has changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from erstwhile.kernels import Array
from erstwhile.linkage.pairs import Pairs
from erstwhile.linkage.result import Linkage
from erstwhile.parts import Held
from erstwhile.records.coded import number
from erstwhile.register.identities import Change, settle_ids
from erstwhile.register.index import Index
from erstwhile.register.store import Database, one
from erstwhile.write.people import rounded

_MEMBERS = {
    "record": pl.Int64,
    "person_id": pl.String,
    "score": pl.Float64,
    "false_pairs": pl.Float64,
}
_PAIRS = {"high": pl.Int64, "low": pl.Int64, "score": pl.Float64}
_RECORDS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class People:
    """The tables `members` and `pairs`. A pair with no score was refused by a red flag."""

    members: pl.DataFrame
    pairs: pl.DataFrame

    @classmethod
    def load(cls, db: Database) -> "People":
        return cls(_read(db, "members", _MEMBERS), _read(db, "pairs", _PAIRS))

    def of(self, index: Index) -> pl.DataFrame:
        """Each record's row of `members`, null for a new one."""
        row = np.full(len(index.numbers), len(self.members))
        row[index.place[self.members["record"].to_numpy()]] = np.arange(len(self.members))
        return self.members.gather(pl.Series(row).replace(len(self.members), None))

    def linkage(self, index: Index, members: pl.DataFrame) -> Linkage:
        """Of the `members`, as `of` gives them."""
        ids = members["person_id"]
        which, firsts = number(ids.hash().to_numpy(), ids.is_not_null().to_numpy())
        person = np.where(
            which < 0, np.arange(len(ids), dtype=np.int32), np.append(firsts, -1)[which]
        )
        ends = [index.place[self.pairs[end].to_numpy()] for end in ("low", "high")]
        pairs, score = Pairs(np.minimum(*ends), np.maximum(*ends)), self.pairs["score"].to_numpy()
        is_refused = np.isnan(score)
        return Linkage(
            person.astype(np.int32),
            members["score"].to_numpy(writable=True),
            [Held((pairs.where(~is_refused), score[~is_refused]))],
            refused=pairs.where(is_refused),
            false_pairs=members["false_pairs"].fill_null(0).to_numpy(),
        )

    def replaced(
        self,
        db: Database,
        index: Index,
        members: pl.DataFrame,
        before: Array,
        linkage: Linkage,
        cause: str,
    ) -> tuple["People", Change]:
        """Store a new `linkage` in place of the `members`, whose people were those `before`."""
        ids, change = settle_ids(db, index, members["person_id"], before, linkage.person, cause)
        scores = (rounded(own) for own in (linkage.score, linkage.false_pairs))
        now = pl.DataFrame([index.numbers, ids, *scores], _MEMBERS, orient="col")
        is_changed = pl.select(pl.any_horizontal(now[c].ne_missing(members[c]) for c in _MEMBERS))
        _write(db, "REPLACE INTO members VALUES (?, ?, ?, ?)", now.filter(is_changed.to_series()))

        refused = _pairs(index, linkage.refused, np.full(len(linkage.refused.later), np.nan))
        pairs = pl.concat([_pairs(index, linkage.pairs, linkage.pair_score), refused])
        gone, new = _only_in(self.pairs, pairs), _only_in(pairs, self.pairs)
        _write(db, "DELETE FROM pairs WHERE high = ? AND low = ?", gone["high", "low"])
        _write(db, "INSERT INTO pairs VALUES (?, ?, ?)", new)
        return People(now, pairs), change


def _pairs(index: Index, pairs: Pairs, score: Array) -> pl.DataFrame:
    ends = pairs.among(index.numbers)
    return pl.DataFrame(
        [np.maximum(*ends), np.minimum(*ends), rounded(score)], _PAIRS, orient="col"
    )


def _only_in(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(~rows.hash_rows().is_in(others.hash_rows().implode()))


def _write(db: Database, statement: str, rows: pl.DataFrame) -> None:
    db.executemany(statement, rows.sort(rows.columns[:2]).iter_rows(buffer_size=10_000))


def _read(db: Database, table: str, schema: Mapping[str, Any]) -> pl.DataFrame:
    """As CSV, which is several times as fast as fetching the rows."""
    key, line = next(iter(schema)), " || ',' || ".join(f"ifnull({name}, '')" for name in schema)
    query = f"SELECT CAST(group_concat({line}, char(10)) AS BLOB) FROM {table}"
    starts = range(0, one(db, f"SELECT ifnull(max({key}), 0) FROM {table}") + 1, _RECORDS_AT_ONCE)
    lines = (
        one(db, f"{query} WHERE {key} >= ? AND {key} < ?", start, start + _RECORDS_AT_ONCE)
        for start in starts
    )
    parts = [pl.read_csv(text, has_header=False, schema=schema) for text in lines if text]
    return pl.concat([pl.DataFrame(schema=schema), *parts], rechunk=True)
