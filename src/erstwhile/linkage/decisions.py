"""A user's decisions on pairs of records, as constraints."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.linkage.components import components
from erstwhile.read.table import Table
from erstwhile.records.align import Aligned
from erstwhile.records.roles import header_words
from erstwhile.records.text import as_text

_COLUMNS = ("left_id", "right_id", "decision")
_ANSWERS = {
    **dict.fromkeys(["same", "yes", "y", "true", "1", "match"], True),
    **dict.fromkeys(["different", "no", "n", "false", "0"], False),
}


class Decisions(NamedTuple):
    """The rows of one table that hold an answer."""

    table: Table
    rows: Array
    left: pl.Series
    right: pl.Series
    is_same: Array

    def found_in(self, rows_named: Callable[[pl.Series], Array], example: str) -> Array:
        """Both ends of each, by a function that gives -1 for an unknown id."""
        ends = rows_named(pl.concat([self.left, self.right])).reshape(2, -1).T
        for i, side in np.argwhere(ends < 0).tolist():
            raise ErstwhileError(
                f"{self.table.row_name(self.rows[i])}: no record has the id "
                f"{(self.left, self.right)[side][i]!r}. Use the ids of the output, such as "
                f"{example!r}."
            )
        return ends


def decided_pairs(
    sheets: Sequence[Decisions], aligned: Aligned, record: Array
) -> tuple[Array, Array]:
    """Pairs of records: those of one person, and those of two. `record` is each row's."""
    ends = [record[sheet.found_in(aligned.rows_named, aligned.first_id())] for sheet in sheets]
    pairs, is_same = np.concatenate(ends), np.concatenate([sheet.is_same for sheet in sheets])
    person = components(int(record.max()) + 1, *pairs[is_same].T)
    for sheet, own in zip(sheets, ends, strict=True):
        for i in np.flatnonzero(~sheet.is_same & (person[own[:, 0]] == person[own[:, 1]])).tolist():
            raise ErstwhileError(
                f"{sheet.table.row_name(sheet.rows[i])}: {sheet.left[i]!r} and {sheet.right[i]!r} "
                "are marked different, but the decisions marked same make them one person. "
                "Remove one of the decisions."
            )
    return pairs[is_same], pairs[~is_same]


def read_decisions(table: Table) -> Decisions:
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
    rows = answer.is_not_null().arg_true()
    return Decisions(table, rows.to_numpy(), left[rows], right[rows], is_same[rows].to_numpy())
