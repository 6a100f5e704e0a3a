"""Rewrite the irregular records of delimited text as standard CSV."""

import io
import re

from erstwhile.errors import ErstwhileError

_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_LINE_END = re.compile(rb"\r*(?:\n|\Z)")
_CRLF = re.compile(rb"\r\n|\Z")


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
        self.crlf = crlf
        regular = regular_record_pattern(separator, self.width).replace("]*", "]*+")
        self._regular_run = re.compile(rf"(?:{regular}\r?\n)*+".encode())
        between = re.escape(self.separator)
        cell_end = rb"(?=%b|\r*\n|\Z)" % between
        self._cell = re.compile(rb" *+(%b) *+%b|[^%b\n]*" % (_QUOTED, cell_end, between))

    def mend(self, data: bytes, start: int, first_row: int, name: str) -> bytes:
        """The records of `data` from `start`, one standard record for each."""
        mended, row = io.BytesIO(), first_row
        while start < len(data):
            run = self._regular_run.match(data, start)
            if run and run.end() > start:
                mended.write(memoryview(data)[start : run.end()])
                row += data.count(b"\n", start, run.end())
                start = run.end()
            else:
                cells, start = self._record(data, start, f"{name}, row {row}")
                quoted = (b'"%b"' % cell.replace(b'"', b'""') if cell else b"" for cell in cells)
                mended.write(self.separator.join(quoted) + b"\n")
                row += 1
        return mended.getvalue()

    def _record(self, data: bytes, start: int, place: str) -> tuple[list[bytes], int]:
        cells, end = self._split_by_quotes(data, start)
        if self._fits(cells) and not self._swallows_rows(data[start:end]):
            return self._squared(cells), end
        # Where records end in CRLF, a bare LF may lie within a cell.
        for ending in (_LINE_END, _CRLF) if self.crlf else (_LINE_END,):
            found = ending.search(data, start)
            assert found
            line = data[start : found.start()]
            for reading in (self._split_line(line), self._split_ignoring_quotes(line)):
                if self._fits(reading):
                    return self._squared(reading), found.end()
        advice = (
            "put quotes around the value that holds a separator"
            if len(cells) > self.width
            else "complete the row, or delete it if it is not a record"
        )
        raise ErstwhileError(
            f"{place}: the header has {self.width} cells but this row has {len(cells)}; {advice}."
        )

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
        whole_rows = len(lines) > 1 and all(len(line) == self.width for line in lines)
        return whole_rows and (self.width > 3 or b'"' in lines[0])

    def _fits(self, cells: list[bytes]) -> bool:
        surplus = cells[self.width :] if len(cells) >= self.named_width else cells
        return not any(cell.strip() for cell in surplus)

    def _squared(self, cells: list[bytes]) -> list[bytes]:
        return cells[: self.width] + [b""] * (self.width - len(cells))


def _unwrap(cell: bytes) -> bytes:
    """Strip the quotes around a cell whose inner quotes were not doubled."""
    cell = cell.rstrip(b"\r")
    wrapped = len(cell) > 1 and cell.startswith(b'"') and cell.endswith(b'"')
    return cell[1:-1] if wrapped else cell
