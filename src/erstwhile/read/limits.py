"""How large an input may be. Each limit is far above real files."""

import polars as pl

from erstwhile.errors import ErstwhileError

MAX_COLUMNS = 10_000
MAX_CELL_BYTES = 1_000_000
MAX_SHEET_CELLS = 200_000_000
FREE_UNPACKED_BYTES = 256 * 2**20
MAX_EXPANSION = 200


def check_column_count(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise ErstwhileError(
            f"{name} has {count:,} columns, over the limit of {MAX_COLUMNS:,}: "
            "keep those that describe people."
        )


def check_expansion(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(FREE_UNPACKED_BYTES, MAX_EXPANSION * packed_bytes):
        raise ErstwhileError(
            f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit: "
            "if it is sound, unpack it yourself or save it as CSV."
        )


def find_overlong_cell(frame: pl.DataFrame) -> tuple[int, str] | None:
    """The row index and column of a cell past the limit."""
    for column in frame:
        if column.dtype == pl.String:
            overlong = column.rename("").str.len_bytes() > MAX_CELL_BYTES
            if overlong.any():
                return overlong.arg_true()[0], column.name
    return None
