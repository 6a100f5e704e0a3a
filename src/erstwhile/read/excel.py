"""Read the sheets of a workbook, with every value as text."""

import io
import re
import zipfile

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.header import ROWS_SEARCHED, Records, find_header, records_under
from erstwhile.read.limits import MAX_SHEET_CELLS, check_column_count


def read_workbook(data: bytes, name: str) -> dict[str, Records]:
    """The sheets that hold records, named after the sheet when there are several."""
    import fastexcel

    _check_extent(data, name)
    sheets = {}
    try:
        workbook = fastexcel.read_excel(data)
        for title in workbook.sheet_names:
            sheet = workbook.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible" and sheet.width:
                check_column_count(name, sheet.width)
                label = f"{name} [{title}]"
                sheets[label] = _sheet_records(sheet.to_polars(), label)
    except fastexcel.FastExcelError as error:
        raise ErstwhileError(
            f"{name} is damaged or has a password: open it in a spreadsheet and save it again."
        ) from error
    sheets = _without_notes({key: s for key, s in sheets.items() if s.frame.height})
    if not sheets:
        raise ErstwhileError(f"{name} has no rows: give a table with a header and records.")
    return sheets if len(sheets) > 1 else {name: next(iter(sheets.values()))}


def _check_extent(data: bytes, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell can exhaust memory."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    for member in archive.namelist():
        with archive.open(member) as part:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', part.read(4096))
        if corner:
            letters, rows = corner[1].decode(), int(corner[2])
            columns = sum((ord(x) - ord("A") + 1) * 26**at for at, x in enumerate(letters[::-1]))
            if rows * columns > MAX_SHEET_CELLS:
                raise ErstwhileError(
                    f"{name} has a sheet that reaches {letters}{rows}, over the limit of "
                    f"{MAX_SHEET_CELLS:,} cells: delete the rows and columns beyond the table."
                )


def _sheet_records(grid: pl.DataFrame, name: str) -> Records:
    days = pl.all().str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    grid = grid.select(days.replace("", None))
    index = find_header(grid.head(ROWS_SEARCHED).rows())
    return records_under(grid.row(index), grid.slice(index + 1), index + 1, name)


def _without_notes(sheets: dict[str, Records]) -> dict[str, Records]:
    """A sheet of notes has one or two columns, none of them in the widest sheet."""
    widest = max((sheet.frame.columns for sheet in sheets.values()), key=len, default=[])
    return {
        name: sheet
        for name, sheet in sheets.items()
        if sheet.frame.width > 2 or set(sheet.frame.columns) & set(widest)
    }
