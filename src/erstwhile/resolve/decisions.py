"""A user's decisions on pairs of records, as constraints."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.read.table import Table
from erstwhile.records.coded import positions
from erstwhile.records.groups import components
from erstwhile.records.roles import header_words
from erstwhile.records.text import as_text

_COLUMNS = ("left_id", "right_id", "decision")
_ANSWERS = {
    **dict.fromkeys(["same", "yes", "y", "true", "1", "match"], True),
    **dict.fromkeys(["different", "no", "n", "false", "0"], False),
}


def decided_pairs(tables: Sequence[Table], record_ids: pl.Series) -> tuple[Array, Array]:
    """Pairs of positions in `record_ids`: those of one person, and those of two."""
    read = [_read(table, record_ids) for table in tables]
    same = np.concatenate([pairs[is_same] for pairs, is_same, _ in read])
    person = components(len(record_ids), same[:, 0], same[:, 1])
    for table, (pairs, _, is_different) in zip(tables, read, strict=True):
        for row in np.flatnonzero(
            is_different & (person[pairs[:, 0]] == person[pairs[:, 1]])
        ).tolist():
            left, right = record_ids.gather(pairs[row])
            raise ErstwhileError(
                f"{table.row_name(row)}: {left!r} and {right!r} are marked different, but the "
                "decisions marked same make them one person. Remove one of the decisions."
            )
    return same, np.concatenate([pairs[is_different] for pairs, _, is_different in read])


def _read(table: Table, record_ids: pl.Series) -> tuple[Array, Array, Array]:
    headers = {"_".join(header_words(column)): column for column in table.frame.columns}
    if set(_COLUMNS) <= headers.keys():
        columns = [headers[name] for name in _COLUMNS]
    elif table.frame.width == len(_COLUMNS) and "score" not in headers:
        columns = table.frame.columns
    else:
        raise ErstwhileError(f"{table.name} needs the columns left_id, right_id and decision.")
    left, right, answer = (as_text(table.frame[column]).str.strip_chars() for column in columns)
    if (
        columns[2].strip().lower() in ("same", "different")
        and answer.str.to_lowercase().is_in(["same", "different"]).any()
    ):
        raise ErstwhileError(f"{table.name} needs a header row: left_id, right_id, decision.")
    answer = answer.str.to_lowercase().replace("", None)
    is_same = answer.replace_strict(_ANSWERS, default=None, return_dtype=pl.Boolean)
    for row in (is_same.is_null() & answer.is_not_null()).arg_true():
        raise ErstwhileError(
            f"{table.row_name(row)}: write same, different or nothing, not {answer[row]!r}."
        )
    pairs = np.stack([positions(ids, record_ids) for ids in (left, right)], axis=1)
    for row, side in np.argwhere((pairs < 0) & answer.is_not_null().to_numpy()[:, None]):
        raise ErstwhileError(
            f"{table.row_name(row)}: no record has the id {(left, right)[side][int(row)]!r}. "
            f"Use the ids of the output, such as {record_ids[0]!r}."
        )
    return pairs, is_same.fill_null(False).to_numpy(), (~is_same).fill_null(False).to_numpy()
