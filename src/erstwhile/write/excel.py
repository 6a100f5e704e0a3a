"""Write a workbook in which no value can run as a formula."""

import io
import tempfile
from itertools import chain
from pathlib import Path

import polars as pl

from erstwhile.errors import ErstwhileError

MAX_ROWS = 1_048_575
MAX_CELL_CHARACTERS = 32_767


def write_workbook(frame: pl.DataFrame, path: Path) -> None:
    """Every value is a text cell, so a spreadsheet neither runs nor reformats it."""

    import xlsxwriter  # type: ignore[import-untyped]

    text = frame.cast(pl.String)
    _check_fits(text, path.name)
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as scratch:
        workbook = xlsxwriter.Workbook(
            packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        )
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row, cells in enumerate(chain([text.columns], text.iter_rows())):
            for column, cell in enumerate(cells):
                if cell:
                    sheet.write_string(row, column, cell)
        try:
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise OSError(str(error)) from error
    path.write_bytes(packed.getbuffer())


def _check_fits(text: pl.DataFrame, name: str) -> None:
    if text.height > MAX_ROWS:
        raise ErstwhileError(
            f"{name} would have {text.height:,} rows and Excel holds {MAX_ROWS:,}: "
            "write .csv or .parquet instead."
        )
    for column in text:
        if (column.str.len_chars() > MAX_CELL_CHARACTERS).any():
            raise ErstwhileError(
                f"Column {column.name!r} has a value longer than Excel's "
                f"{MAX_CELL_CHARACTERS:,} characters: write .csv or .parquet instead of {name}."
            )
