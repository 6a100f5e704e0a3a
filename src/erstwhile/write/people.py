"""The output tables: each input row with its person, and the scored pairs."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from erstwhile.kernels import Array
from erstwhile.linkage.result import Linkage
from erstwhile.parts import Kept, in_turn, keep
from erstwhile.records.align import Aligned, Piece
from erstwhile.records.encode import Records
from erstwhile.records.roles import Role
from erstwhile.records.text import as_text

_ID_DIGITS = 12
_COPIES = 1 << 23


def people_parts(
    aligned: Aligned, record: Array, score: Array, ids: pl.Series
) -> Iterator[pl.DataFrame]:
    """Each input row with its `record`'s `score` and person's id, a piece at a time."""

    def found(piece: Piece) -> tuple[Piece, Kept[tuple[pl.Series, Array]]]:
        return piece, keep((ids.gather(record[piece.rows]), score.take(record[piece.rows])))

    has_ids = aligned.column_roles.get("record_id") == Role.RECORD_ID
    return in_turn(partial(_with_people, _blank(aligned), has_ids), map(found, aligned.pieces()))


def _with_people(
    blank: pl.DataFrame, has_ids: bool, task: tuple[Piece, Kept[tuple[pl.Series, Array]]]
) -> pl.DataFrame:
    piece, (ids, score) = task[0], task[1]()
    table = _rows(piece, blank)
    added = {
        "record_id": piece.layout.ids(piece.span),
        "person_id": spelt(ids),
        "score": rounded(score),
    }
    if has_ids:
        table = table.with_columns(added.pop("record_id"))
    return table.hstack(
        [own.alias(unused_name(name, table.columns)) for name, own in added.items()]
    )


def unused_name(name: str, columns: Sequence[str]) -> str:
    while name in map(str.lower, columns):
        name = f"erstwhile_{name}"
    return name


def pairs_table(aligned: Aligned, records: Records, linkage: Linkage) -> pl.DataFrame:
    """The likeliest first, each with its earlier record on the left."""
    order = np.lexsort((linkage.pairs.packed(), -linkage.pair_score))
    left, right = (aligned.record_ids.gather(records.rows[ends[order]]) for ends in linkage.pairs)
    return pl.DataFrame(
        {"left_id": left, "right_id": right, "score": rounded(linkage.pair_score[order])}
    )


def rounded(scores: Array) -> pl.Series:
    return pl.Series(scores).cast(pl.Float64).round(6).fill_nan(None)


def input_rows(aligned: Aligned) -> pl.DataFrame:
    """The rows of one table under another."""
    blank = _blank(aligned)
    return pl.concat(_rows(piece, blank) for piece in aligned.pieces())


def _blank(aligned: Aligned) -> pl.DataFrame:
    """The columns of all tables. One whose type differs between them becomes text."""
    schema: dict[str, pl.DataType] = {}
    for name, dtype in (item for table in aligned.tables for item in table.rows.schema.items()):
        known = schema.get(name, pl.Null())
        schema[name] = (
            dtype if known == pl.Null else known if dtype in (known, pl.Null) else pl.String()
        )
    return pl.DataFrame(schema=schema)


def _rows(piece: Piece, blank: pl.DataFrame) -> pl.DataFrame:
    rows = piece.layout.table.read(piece.span)
    if rows.schema == blank.schema:
        return rows
    text = {c.name: as_text(c) if blank.schema[c.name] == pl.String else c for c in rows}
    return pl.concat([blank, pl.DataFrame(text)], how="diagonal_relaxed")


def person_ids(records: Records, person: Array) -> pl.Series:
    """For each record, a number that `spelt` makes an id of.

    It is a hash of the person's first record, so that later records leave it as it was.
    """
    is_first = np.zeros(len(records), bool)
    is_first[person] = True
    hashes = (records.fingerprint[is_first] % np.uint64(10**_ID_DIGITS)).astype(np.int64)
    ordered = np.sort(hashes)
    repeated = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    again = pl.Series(hashes).is_in(repeated.implode()).arg_true().to_numpy()
    copies = pl.DataFrame({"hash": hashes[again]}).select(pl.int_range(pl.len()).over("hash"))
    hashes *= _COPIES
    hashes[again] += copies.to_series().to_numpy()
    return pl.Series(hashes.take((np.cumsum(is_first, dtype=np.int32) - 1).take(person)))


def spelt(ids: pl.Series) -> pl.Series:
    """Such as P012345678901, or P012345678901-2 for a second person with that hash."""
    if ids.dtype == pl.String:
        return ids
    text = "P" + (ids // _COPIES).cast(pl.String).str.zfill(_ID_DIGITS)
    copy = ids % _COPIES
    if len(again := (copy > 0).arg_true()):
        text = text.scatter(again, text[again] + "-" + (copy[again] + 1).cast(pl.String))
    return text
