"""The output tables: each input row with its person, and the scored pairs."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from erstwhile.kernels import Array
from erstwhile.records.align import Aligned
from erstwhile.records.coded import number
from erstwhile.records.encode import Records
from erstwhile.records.roles import Role
from erstwhile.records.text import as_text
from erstwhile.resolve.confidence import Linkage

_ID_DIGITS = 12


def people_table(aligned: Aligned, records: Records, linkage: Linkage) -> pl.DataFrame:
    record_of_row = records.of_row()
    table = input_rows(aligned)
    added = {
        "record_id": aligned.record_ids,
        "person_id": person_ids(records, linkage.person[record_of_row]),
        "score": _rounded(linkage.score[record_of_row]),
    }
    if aligned.column_roles.get("record_id") == Role.RECORD_ID:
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
    order = np.argsort(-linkage.pair_score, kind="stable")
    left, right = (aligned.record_ids.gather(records.rows[ends[order]]) for ends in linkage.pairs)
    return pl.DataFrame(
        {"left_id": left, "right_id": right, "score": _rounded(linkage.pair_score[order])}
    )


def _rounded(scores: Array) -> pl.Series:
    return pl.Series(scores, dtype=pl.Float64).round(6).fill_nan(None)


def input_rows(aligned: Aligned) -> pl.DataFrame:
    """All tables, one under another. A column whose type differs between them becomes text."""
    frames = [table.frame for table in aligned.tables]
    types = {item for frame in frames for item in frame.schema.items() if item[1] != pl.Null}
    names = [name for name, _ in types]
    mixed = {name for name in names if names.count(name) > 1}
    frames = [f.with_columns(as_text(f[name]) for name in mixed & set(f.columns)) for f in frames]
    return pl.concat(frames, how="diagonal_relaxed")


def person_ids(records: Records, person: Array) -> pl.Series:
    """A hash of the person's first record, so that later records leave the id as it was."""
    is_first = np.zeros(len(records), bool)
    is_first[person] = True
    hashes = pl.Series("hash", records.fingerprint[is_first] % np.uint64(10**_ID_DIGITS))
    ids = "P" + hashes.cast(pl.String).str.zfill(_ID_DIGITS)
    numbers, firsts = number(hashes.to_numpy(), np.ones(len(hashes), bool))
    again = np.flatnonzero(firsts[numbers] != np.arange(len(numbers)))
    if len(again):
        count = hashes.gather(again).to_frame().select(pl.int_range(2, pl.len() + 2).over("hash"))
        ids = ids.scatter(again, ids.gather(again) + "-" + count.to_series().cast(pl.String))
    return ids.gather((np.cumsum(is_first) - 1)[person])
