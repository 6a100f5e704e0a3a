"""Find the header in a grid of text, and the records under it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from erstwhile.errors import ErstwhileError

ROWS_SEARCHED = 100

Row = Sequence[str | None]


class Records(NamedTuple):
    """Records, and the row that a spreadsheet would show each one in."""

    frame: pl.DataFrame
    row_numbers: pl.Series
    warnings: tuple[str, ...] = ()


def is_blank(cell: str | None) -> bool:
    return not cell or cell.isspace()


def find_header(rows: Sequence[Row]) -> int:
    """The index of the header: the first row that is not empty, a title or a note."""
    filled = [sum(not is_blank(cell) for cell in row) for row in rows]
    for index, count in enumerate(filled[:-1]):
        below = sorted(filter(None, filled[index + 1 :]))
        usual = below[len(below) * 3 // 4] if below else 0
        is_comment = count and (rows[index][0] or "").startswith("# ")
        set_apart = is_comment or (count == 2 and filled[index + 1] == 0)
        is_title = count < usual and (set_apart or 2 * count <= usual)
        if count and not is_title:
            return index
    return max(len(rows) - 1, 0)


def distinct_names(names: Iterable[str | None]) -> list[str]:
    """Column names, with `column_3` for a blank one and `name_2` for a repeat."""
    written = [" ".join((name or "").split()) for name in names]
    reserved = set(written)
    chosen: dict[str, None] = {}
    for position, name in enumerate(written, start=1):
        stem = name or f"column_{position}"
        candidate, copy = stem, 1
        while candidate in chosen or (candidate != name and candidate in reserved):
            copy += 1
            candidate = f"{stem}_{copy}"
        chosen[candidate] = None
    return list(chosen)


def records_under(header: Row, body: pl.DataFrame, header_row: int, name: str) -> Records:
    """Name the columns of `body`, and leave out empty rows and repeats of the header."""
    row_numbers = pl.int_range(header_row + 1, header_row + 1 + body.height, eager=True)
    no_record = _rows_holding([None] * len(header), body) + _rows_holding(header, body)
    if no_record:
        keep = pl.repeat(True, body.height, eager=True).scatter(no_record, False)
        body, row_numbers = body.filter(keep), row_numbers.filter(keep)
    if body.height:
        _check_is_header(header, body.row(0), f"{name}, row {header_row}")
    body.columns = distinct_names(header)
    margins = [
        column.name
        for cell, column in zip(header, body, strict=True)
        if is_blank(cell) and column.null_count() == body.height
    ]
    return Records(body.select(c for c in body if c.name not in margins), row_numbers)


def _rows_holding(cells: Row, body: pl.DataFrame) -> list[int]:
    """Narrows column by column, so that an ordinary table costs one comparison a row."""
    rows: pl.Series | None = None
    for cell, column in zip(cells, body, strict=True):
        values = (column if rows is None else column.gather(rows)).fill_null("")
        same = values.str.strip_chars() == "" if is_blank(cell) else values == cell
        rows = same.arg_true() if rows is None else rows.filter(same)
        if rows.is_empty():
            break
    return [] if rows is None else rows.to_list()


def _check_is_header(header: Row, first_record: Row, place: str) -> None:
    for cell, below in zip(header, first_record, strict=True):
        looks_like_value = cell and re.fullmatch(r"\d[\d./-]+", cell)
        if looks_like_value and _shape(cell) == _shape(below):
            raise ErstwhileError(
                f"{place} holds values such as {cell!r} where the column names should be: "
                "add a header row."
            )


def _shape(cell: str | None) -> str:
    return re.sub(r"\d", "9", cell or "")
