"""Taking records out of a register, with all that was kept about them."""

import json

import numpy as np
import polars as pl

from erstwhile.read.gedcom.lines import level, parse_lines, tag, with_targets
from erstwhile.register import cache
from erstwhile.register.archive import File, stored_files
from erstwhile.register.store import LISTED, Database, one

_PASSAGE = 600
"""So many characters of a book, before and after a mention, are taken to be about its person."""


def remove_records(db: Database, where: str, value: object) -> tuple[list[int], int]:
    """Delete the `members` that meet a condition.

    Gives the records whose people may change for it, and how many decisions went with them.
    """
    db.execute(f"CREATE TEMP TABLE gone AS SELECT * FROM members WHERE {where}", (value,))
    gone, concerns = "(SELECT record FROM gone)", "low IN {0} OR high IN {0}"
    for file in stored_files(db):
        if one(db, "SELECT 1 FROM gone WHERE record BETWEEN ? AND ?", *file.records):
            cache.forget(db, file.number)
    near = f"""SELECT record FROM members WHERE person_id IN (SELECT person_id FROM gone)
        UNION SELECT low FROM pairs WHERE high IN {gone}
        UNION SELECT high FROM pairs WHERE low IN {gone} EXCEPT SELECT record FROM gone"""
    neighbours = [record for (record,) in db.execute(near)]
    # A retired id follows another of its person's records, if any is left.
    db.execute(
        f"""UPDATE retired SET record = ifnull((
            SELECT min(kept.record) FROM members AS own JOIN members AS kept USING (person_id)
            WHERE own.record = retired.record AND kept.record NOT IN {gone}), record)
        WHERE record IN {gone}"""
    )
    decisions = db.execute(f"DELETE FROM decisions WHERE {concerns.format(gone)}").rowcount
    db.execute(f"DELETE FROM pairs WHERE {concerns.format(gone)}")
    for table in ("retired", "members", "records"):
        db.execute(f"DELETE FROM {table} WHERE record IN {gone}")
    db.execute("DROP TABLE gone")
    return neighbours, decisions


def erase_mentions(db: Database, person_id: str) -> None:
    """Take a person out of the log, and out of the text of trees and books."""
    query = "SELECT r.person_id FROM retired r JOIN members m USING (record) WHERE m.person_id = ?"
    ids = json.dumps([person_id, *(own for (own,) in db.execute(query, (person_id,)))])
    db.execute(f"DELETE FROM log WHERE person_id IN {LISTED} OR new_id IN {LISTED}", (ids, ids))
    for file in stored_files(db):
        query = "SELECT record, data FROM linked WHERE person_id = ? AND file = ?"
        if own := dict(db.execute(query, (person_id, file.name)).fetchall()):
            _erase_in(db, file, own)


def _erase_in(db: Database, file: File, rows: dict[int, str]) -> None:
    gedcom, book = db.execute("SELECT gedcom, book FROM files WHERE file = ?", file[:1]).fetchone()
    if gedcom:
        query = "SELECT count(*) FROM records WHERE record >= ? AND record < ?"
        places = [one(db, query, file.records[0], record) for record in rows]
        gedcom = _without_people(gedcom, places, file.name)
    for mention in map(json.loads, rows.values() if book else ()):
        start, end = max(int(mention["start"]) - _PASSAGE, 0), int(mention["end"]) + _PASSAGE
        book = book[:start] + " " * len(book[start:end]) + book[end:]
    db.execute("UPDATE files SET gedcom = ?, book = ? WHERE file = ?", (gedcom, book, file.number))


def _without_people(text: bytes, places: list[int], name: str) -> bytes:
    """Less the INDI records at `places`, the pointers to them, and what only they point to."""
    lines, records = with_targets(parse_lines(text, name)[0])
    gone = records.filter(tag == "INDI")["record"].gather(places)
    is_gone, target = pl.col("record").is_in(gone.implode()), pl.col("target")
    theirs = lines.group_by("target").agg(is_gone.all()).filter("record")["target"]
    owned = records.filter(pl.col("record").is_in(theirs.implode()), tag != "INDI")["record"]
    gone = pl.concat([gone, owned])
    points = target.is_in(gone.implode()).fill_null(False)
    is_under = pl.any_horizontal(
        pl.when(level <= depth).then(points & (level == depth)).forward_fill()
        for depth in lines.filter(points)["level"].unique().append(pl.Series([0], dtype=pl.Int8))
    )
    is_dropped = lines.select(pl.col("record").is_in(gone.implode()) | is_under).to_series()
    written = text.split(b"\n")
    owner = np.searchsorted(lines["line"].to_numpy(), np.arange(1, len(written) + 1), "right") - 1
    dropped = is_dropped.to_numpy()[owner]
    return b"\n".join(line for line, drop in zip(written, dropped, strict=True) if not drop)
