"""Which person keeps which id when the people change, and the log of it."""

import json
from itertools import count
from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.register.index import Index
from erstwhile.register.store import Database, now, one
from erstwhile.write.people import person_ids, spelt
from erstwhile.write.summary import count_of


class Change(NamedTuple):
    new_people: int
    merged: int
    split: int

    def logged(self) -> str:
        """A sentence to add to another, if there is anything to say."""
        counts = {"merge": self.merged, "split": self.split}
        said = " and ".join(count_of(number, name) for name, number in counts.items() if number)
        return f" Logged {said}." if said else ""


def settle_ids(
    db: Database, index: Index, ids: pl.Series, before: Array, person: Array, cause: str
) -> tuple[pl.Series, Change]:
    """Each record's id, given its id and its person `before`.

    An id stays with the most of its records or, on a tie, with the one that was added first. A
    person who is left without one takes back a retired id of their own, or else gets a new one.
    """
    moved = (before != person) | ids.is_null().to_numpy()
    is_concerned = np.zeros(len(person), bool)
    is_concerned[person[moved]] = is_concerned[before[moved]] = True
    rows = np.flatnonzero(is_concerned[person])
    shares = (
        pl.DataFrame(
            {"id": ids.gather(rows), "person": person[rows], "record": index.numbers[rows]}
        )
        .drop_nulls("id")
        .group_by("id", "person")
        .agg(pl.len(), pl.col("record").min())
    )
    is_plain = pl.col("id").is_unique() & pl.col("person").is_unique()
    contested = shares.filter(~is_plain).sort("len", "record", descending=[True, False])
    holder: dict[str, int] = {}
    held: dict[int, str] = {}
    for own, first in contested["id", "person"].iter_rows():
        if own not in holder and first not in held:
            holder[own], held[first] = first, own
    named = pl.concat([shares.filter(is_plain)["person", "id"], _frame(held)])
    nameless = np.setdiff1d(person[rows], named["person"].to_numpy())
    revived = _revive(db, index, person, set(nameless.tolist())) if len(contested) else {}
    nameless = np.setdiff1d(nameless, list(revived))
    fresh = pl.DataFrame({"person": nameless, "id": _unused_ids(db, index, nameless)}, named.schema)
    named = pl.concat([named, _frame(revived), fresh]).sort("person")
    ids = ids.clone().scatter(rows, named["id"].gather(named["person"].search_sorted(person[rows])))

    entries, at = [], now()
    for own, first, _, record in contested.iter_rows():
        if holder.get(own) == first:
            continue
        entries.append((at, cause, "split" if own in holder else "merged", own, ids[first]))
        if own not in holder:
            holder[own] = first
            db.execute("INSERT INTO retired VALUES (?, ?)", (own, record))
    db.executemany("INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?)", entries)
    changes = [entry[2] for entry in entries]
    strangers = len(np.setdiff1d(nameless, shares["person"].to_numpy()))
    return ids, Change(strangers, changes.count("merged"), changes.count("split"))


def _frame(ids: dict[int, str]) -> pl.DataFrame:
    return pl.DataFrame(
        [list(ids), list(ids.values())], {"person": pl.Int32, "id": pl.String}, orient="col"
    )


def _revive(db: Database, index: Index, person: Array, nameless: set[int]) -> dict[int, str]:
    revived: dict[int, str] = {}
    for own, record in db.execute("SELECT * FROM retired ORDER BY record").fetchall():
        first = int(person[index.place[record]])
        if first in nameless and first not in revived:
            revived[first] = own
            db.execute("DELETE FROM retired WHERE person_id = ?", (own,))
    return revived


def _unused_ids(db: Database, index: Index, firsts: Array) -> pl.Series:
    """As `link` would give them, unless they are taken."""
    ids = spelt(person_ids(index.records, firsts))
    if not one(db, "SELECT 1 FROM members"):
        return ids
    query = " UNION ".join(
        f"SELECT person_id FROM {table} WHERE person_id IN (SELECT value FROM json_each(?1))"
        for table in ("members", "retired")
    )
    taken = {own for (own,) in db.execute(query, (json.dumps(ids.to_list()),))}
    issued = set(ids) if taken else set()
    clashing, instead = ids.is_in(list(taken)).arg_true(), []
    for own in ids.gather(clashing):
        copies = (f"{own.partition('-')[0]}-{copy}" for copy in count(2))
        instead.append(next(c for c in copies if c not in issued and not _current_id(db, c)))
        issued.add(instead[-1])
    return ids.scatter(clashing, pl.Series(instead, dtype=pl.String))


def known_id(db: Database, person_id: str) -> str:
    if (current := _current_id(db, str(person_id).strip().upper())) is None:
        raise ErstwhileError(
            f"There is no person {person_id!r}: look one up with `erstwhile find`."
        )
    return current


def _current_id(db: Database, person_id: str) -> str | None:
    """The id of the person who has, or once had, this one."""
    query = """SELECT person_id FROM members WHERE person_id = ?1
        UNION ALL SELECT members.person_id FROM retired JOIN members USING (record)
        WHERE retired.person_id = ?1"""
    return one(db, query, person_id)
