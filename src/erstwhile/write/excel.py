"""Write a workbook in which no value can run as a formula."""

import io
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import spans

MAX_ROWS = 1_048_575
MAX_CELL_CHARACTERS = 32_767
_CELL_START = '<c t="inlineStr"><is><t xml:space="preserve">'
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    chr(code): f"_x{code:04X}_" for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)
}


def write_workbook(frame: pl.DataFrame, path: Path) -> None:
    """Every value is a text cell, so a spreadsheet neither runs nor reformats it.

    XlsxWriter makes the workbook and its header. It would take ten times as long over the rows.
    """
    import xlsxwriter  # type: ignore[import-untyped]

    text = frame.cast(pl.String)
    _check_fits(text, path.name)
    with xlsxwriter.Workbook(blank := io.BytesIO(), {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(text.columns):
            sheet.write_string(0, column, name)
        sheet.dim_rowmax = text.height
    with ZipFile(blank) as parts, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as packed:
        for name in parts.namelist():
            start, end, rest = parts.read(name).partition(b"</sheetData>")
            is_huge = bool(end) and text.estimated_size() + 64 * text.height * text.width > 2**28
            with packed.open(name, "w", force_zip64=is_huge) as part:
                part.write(start)
                part.writelines(_rows(text) if end else ())
                part.write(end + rest)


def _rows(text: pl.DataFrame) -> Iterator[bytes]:
    def cell(column: int) -> pl.Expr:
        plain = pl.nth(column).str.replace_all("(_x[0-9a-fA-F]{4}_)", "_x005F$1")
        escaped = _CELL_START + plain.str.replace_many(_ESCAPES) + "</t></is></c>"
        return pl.when(pl.nth(column) != "").then(escaped).otherwise(pl.lit("<c/>"))

    cells = pl.concat_str(map(cell, range(text.width)))
    for part in spans(text.height, 20_000):
        number = pl.int_range(part.start + 2, part.stop + 2)
        rows = pl.format('<row r="{}">{}</row>', number, cells)
        yield text[part].select(rows.str.join("").cast(pl.Binary)).item()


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
