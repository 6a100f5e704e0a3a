"""Rewrite the irregular records of delimited text as standard CSV."""

import io
import re
from collections.abc import Iterator

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.shapes import ColumnShapes
from erstwhile.read.warnings import warnings_at

_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_LINE_END = re.compile(rb"\r*(?:\n|\Z)")
_CRLF = re.compile(rb"\r\n|\Z")
_LONGEST_RECORD = 2**16
_SAMPLE_BYTES = 2**18
_EXTRA_TABS = "has extra tabs, which were taken to lie within one cell: check the row"
_SHORT = "has fewer cells than the header, so its last columns were left empty"


def regular_record_pattern(separator: str, width: int) -> str:
    """One line of standard CSV, as a pattern that both Polars and `re` understand."""
    between = f"\\x{ord(separator):02x}"
    cell = rf'(?:"[^"\n]*(?:""[^"\n]*)*"|[^"\r\n{between}]*)'
    return rf"(?:{cell}{between}){{{width - 1}}}{cell}"


class Mender:
    """Reads a record in each plausible way until it has as many cells as the header."""

    def __init__(self, separator: str, header: list[str], *, crlf: bool) -> None:
        self.separator = separator.encode()
        self.width = len(header)
        self.named_width = max((at for at, name in enumerate(header, 1) if name), default=1)
        self.crlf = crlf and self.width > 1
        regular = regular_record_pattern(separator, self.width).replace("]*", "]*+")
        between = re.escape(self.separator)
        ending = rb"(?:\r\n|\n(?![^%b\r]++\r\n))" % between if self.crlf else rb"\r?\n"
        self._regular_run = re.compile(rb"(?:%b%b)*+" % (regular.encode(), ending))
        self._shapes: ColumnShapes | None = None
        self._doubtful: dict[str, list[int]] = {_EXTRA_TABS: [], _SHORT: []}
        cell_end = rb"(?=%b|\r*\n|\Z)" % between
        self._cell = re.compile(rb" *+(%b) *+%b|[^%b\n]*" % (_QUOTED, cell_end, between))

    def mend(self, data: bytes, start: int, first_row: int, name: str) -> bytes:
        """The records of `data` from `start`, one standard record for each."""
        mended, row = io.BytesIO(), first_row
        if self.separator == b"\t":  # Programs that write tabs seldom quote a value that holds one.
            lines = data[start : start + _SAMPLE_BYTES].splitlines()
            self._shapes = ColumnShapes(map(self._split_ignoring_quotes, lines), self.width)
        while start < len(data):
            run = self._regular_run.match(data, start)
            if run and run.end() > start:
                mended.write(memoryview(data)[start : run.end()])
                row += data.count(b"\n", start, run.end())
                start = run.end()
            else:
                cells, start = self._record(data, start)
                cells = self._squared(cells, row, name)
                quoted = (b'"%b"' % cell.replace(b'"', b'""') if cell else b"" for cell in cells)
                mended.write(self.separator.join(quoted) + b"\n")
                row += 1
        return mended.getvalue()

    def warnings(self, name: str) -> tuple[str, ...]:
        return tuple(
            warning
            for fault, rows in self._doubtful.items()
            for warning in warnings_at(name, pl.DataFrame({"row": rows}), fault, "row")
        )

    def _record(self, data: bytes, start: int) -> tuple[list[bytes], int]:
        """The first reading that fits the header, or else the one that comes nearest."""
        misfits = []
        for cells, end in self._readings(data, start):
            if self._fits(cells):
                return cells, end
            misfits.append((cells, end))
        return min(misfits, key=lambda reading: abs(len(reading[0]) - self.width))

    def _readings(self, data: bytes, start: int) -> Iterator[tuple[list[bytes], int]]:
        line_end = _LINE_END.search(data, start)
        assert line_end
        endings = [line_end]
        # Where records end in CRLF, a bare LF may lie within a cell.
        crlf = _CRLF.search(data, start, start + _LONGEST_RECORD) if self.crlf else None
        if crlf and crlf.end() > line_end.end() and data[start : line_end.start()].strip():
            runs_on = self.separator not in data[line_end.end() : crlf.start()]
            endings = [crlf] if runs_on else [line_end, crlf]
        cells, end = self._split_by_quotes(data, start)
        if (
            end >= endings[0].end()
            and self._fits(cells)
            and not self._swallows_rows(data[start:end])
        ):
            yield cells, end
        for ending in endings:
            line = data[start : ending.start()]
            yield self._split_line(line), ending.end()
            yield self._split_ignoring_quotes(line), ending.end()

    def _squared(self, cells: list[bytes], row: int, name: str) -> list[bytes]:
        if len(cells) > self.width and self._shapes:
            at = self._shapes.likeliest_split(cells)
            after = at + len(cells) - self.width + 1
            rejoined = [*cells[:at], b" ".join(filter(None, cells[at:after])), *cells[after:]]
            if rejoined != cells[: self.width]:
                self._doubtful[_EXTRA_TABS].append(row)
            return rejoined
        if not self._fits(cells):
            if len(cells) > self.width:
                raise ErstwhileError(
                    f"{name}, row {row}: the header has {self.width} cells but this row has "
                    f"{len(cells)}; put quotes around the value that holds a separator."
                )
            self._doubtful[_SHORT].append(row)
        return cells[: self.width] + [b""] * (self.width - len(cells))

    def _split_by_quotes(self, data: bytes, start: int) -> tuple[list[bytes], int]:
        cells = []
        while True:
            cell = self._cell.match(data, start)
            assert cell
            quoted = cell[1]
            cells.append(quoted[1:-1].replace(b'""', b'"') if quoted else _unwrap(cell[0]))
            if end := _LINE_END.match(data, cell.end()):
                return cells, end.end()
            start = cell.end() + 1

    def _split_line(self, line: bytes) -> list[bytes]:
        cells, _ = self._split_by_quotes(line.replace(b"\n", b"\0"), 0)
        return [cell.replace(b"\0", b"\n") for cell in cells]

    def _split_ignoring_quotes(self, line: bytes) -> list[bytes]:
        return [_unwrap(cell) for cell in line.split(self.separator)]

    def _swallows_rows(self, record: bytes) -> bool:
        """Whether two stray quotes, such as ditto marks, have made one cell of whole rows."""
        lines = [line.split(self.separator) for line in record.splitlines() if line]
        if self.width <= 3:
            whole_rows = len(lines) > 1 and all(len(line) == self.width for line in lines)
            return whole_rows and b'"' in lines[0]
        # Prose within a cell may have any number of commas, but seldom a tab.
        is_tab = self.separator == b"\t"
        return (
            sum(len(line) >= self.width if is_tab else len(line) == self.width for line in lines)
            > 1
        )

    def _fits(self, cells: list[bytes]) -> bool:
        surplus = cells[self.width :] if len(cells) >= self.named_width else cells
        return not any(cell.strip() for cell in surplus)


def _unwrap(cell: bytes) -> bytes:
    """Strip the quotes around a cell whose inner quotes were not doubled."""
    cell = cell.rstrip(b"\r")
    wrapped = len(cell) > 1 and cell.startswith(b'"') and cell.endswith(b'"')
    return cell[1:-1] if wrapped else cell
