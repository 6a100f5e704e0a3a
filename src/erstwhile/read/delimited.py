"""Read CSV and its relatives, with every value as text."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.header import ROWS_SEARCHED, Records, find_header, records_under
from erstwhile.read.limits import check_column_count
from erstwhile.read.mending import Mender, regular_record_pattern
from erstwhile.read.text import decode_chunks, decode_text, is_wide

SEPARATORS = "\t;,|"
_HEAD_BYTES = 2**20
_LABEL_WORDS = 5


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: list[str]
    header_row: int
    body_start: int
    share_that_fits: float
    crlf: bool = False


def read_delimited(chunks: Iterable[bytes], name: str) -> Iterator[Records]:
    """The records of a file, about a chunk at a time."""
    layout = None
    for data in _whole_records(chunks, name):
        records, layout = _read_records(data, layout, name)
        yield records


def _whole_records(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Chunks that end where a record does."""
    held = next(chunks := iter(chunks))
    if is_wide(held):
        chunks = (text.encode() for text in decode_chunks(chain([held], chunks), name))
        held = next(chunks, b"")
    for chunk in chunks:
        end = _last_record_end(held)
        if end:
            yield held[:end]
        held = held[end:] + chunk
    yield held


def _last_record_end(data: bytes) -> int:
    """After the last line outside quotes or, if a stray quote hides that, after the last line."""
    line_end = b"\r\n" if b"\r\n" in data[:_HEAD_BYTES] else b"\n"
    last = end = data.rfind(line_end)
    quotes = data.count(b'"', 0, end)
    while quotes % 2 and end > max(last - _HEAD_BYTES, 0):
        before = data.rfind(line_end, 0, end)
        quotes, end = quotes - data.count(b'"', max(before, 0), end), before
    end = last if quotes % 2 else end
    return end + len(line_end) if end >= 0 else 0


def _read_records(data: bytes, known: _Layout | None, name: str) -> tuple[Records, _Layout]:
    """Also gives the layout of the chunk that follows."""
    layout = known or _find_layout(data)
    body = _parse_if_regular(data, layout, name)
    warnings: tuple[str, ...] = ()
    if body is None:
        data = _decode(data, name, layout.header_row if known else 0).encode()
        layout = known or _find_layout(data)
        body = _parse_if_regular(data, layout, name)
    if body is None:
        if not layout.header:
            raise ErstwhileError(f"{name} has no header row: put the column names in row 1.")
        mender = Mender(layout.separator, layout.header, crlf=layout.crlf)
        data = mender.mend(data, layout.body_start, layout.header_row + 1, name)
        body, warnings = _parse(data, layout, skip_lines=0), mender.warnings(name)
    following = replace(layout, header_row=layout.header_row + body.height, body_start=0)
    records = records_under(layout.header, body, layout.header_row, name)
    return records._replace(warnings=warnings), following


def has_header_of_columns(data: bytes) -> bool:
    """Whether text begins as a table does: short names, over rows with as many cells."""
    # Separators are ASCII, so dropping the zeros of UTF-16 is decoding enough.
    lines = data[:_HEAD_BYTES].replace(b"\0", b"").splitlines()
    head = b"\n".join(line for line in lines if line.strip())
    layout = _find_layout(head)
    names = [cell for cell in layout.header if cell.strip()]
    labels = [name for name in names if len(name.split()) <= _LABEL_WORDS]
    is_header = len(names) > 1 and len(labels) >= 0.8 * len(names)
    # Prose puts a space after its commas and semicolons, so such a table must be more regular.
    separator = layout.separator.encode()
    is_spaced = separator in b",;" and 2 * head.count(separator + b" ") > head.count(separator)
    return is_header and layout.share_that_fits >= (0.9 if is_spaced else 0.5)


def _decode(data: bytes, name: str, lines_before: int) -> str:
    text = decode_text(data, name).rstrip("\x1a\0")
    if re.match(r"[^\r\n]*+\r++(?!\n)", text):  # Lines end in a bare carriage return.
        text = re.sub(r"\r\n?", "\n", text)
    if (nul := text.find("\0")) >= 0:
        line = lines_before + text.count("\n", 0, nul) + 1
        raise ErstwhileError(
            f"{name}, line {line} holds a NUL character, so the file is binary or damaged: "
            "save it again as CSV in UTF-8."
        )
    return text


def _find_layout(data: bytes) -> _Layout:
    start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    separators = SEPARATORS
    if declared := re.compile(rb'"?sep=([\t -~])"?[,;\t]*\r?\n', re.I).match(data, start):
        separators, start = declared[1].decode(), declared.end()
    head = io.BytesIO(data[start : start + _HEAD_BYTES])
    lines = list(islice(head, ROWS_SEARCHED))
    layouts = [_layout_with(separator, lines, start) for separator in separators]
    return max(layouts, key=lambda layout: (layout.share_that_fits, -layout.header_row))


def _layout_with(separator: str, lines: list[bytes], start: int) -> _Layout:
    text = (line.decode(errors="replace").replace("\r", "") for line in lines)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=separator != " ")
    rows, lines_read = [], []
    with suppress(csv.Error):  # An unclosed quote or a huge cell ends the search early.
        for row in reader:
            rows.append(row)
            lines_read.append(reader.line_num)
    if not rows:
        return _Layout(separator, [], 1, start, -1)
    index = find_header(rows)
    header = rows[index]
    ragged = 0.6 if separator == "\t" else 0  # Prose has commas, but seldom tabs.
    widths = [len(row) for row in rows[index:] if len(row) > 1] if len(header) > 1 else []
    fitting = sum(1 if width == len(header) else ragged for width in widths)
    body_start = start + sum(map(len, lines[: lines_read[index]]))
    crlf = lines[lines_read[index] - 1].endswith(b"\r\n")
    return _Layout(separator, header, index + 1, body_start, fitting / len(rows), crlf)


def _parse_if_regular(data: bytes, layout: _Layout, name: str) -> pl.DataFrame | None:
    """The rows under the header, if the file is standard CSV in UTF-8."""
    above = data[: layout.body_start]
    if not layout.header or b"\0" in data or re.search(rb"\r[^\n]", above):
        return None
    check_column_count(name, len(layout.header))
    try:
        above.decode()
        quoted = data.find(b'"', layout.body_start) >= 0
        if quoted and not _is_regular(data, layout):
            return None
        body = _parse(data, layout, skip_lines=len(io.BytesIO(above).readlines()))
        # Polars pads a short row, which leaves a null in the last column.
        may_be_padded = not quoted and body[:, -1].has_nulls()
        return None if may_be_padded and not _is_regular(data, layout) else body
    except (UnicodeDecodeError, pl.exceptions.PolarsError):
        return None


def _is_regular(data: bytes, layout: _Layout) -> bool:
    skipped = data.count(b"\n", 0, layout.body_start)
    lines = pl.scan_lines(data).slice(skipped)
    record = regular_record_pattern(layout.separator, len(layout.header))
    regular = lines.select(pl.first().str.contains(f"^(?:{record})?$").all())
    return bool(regular.collect().item())


def _parse(data: bytes, layout: _Layout, skip_lines: int) -> pl.DataFrame:
    body = pl.read_csv(
        data,
        has_header=False,
        separator=layout.separator,
        skip_lines=skip_lines,
        schema={str(index): pl.String for index in range(len(layout.header))},
        raise_if_empty=False,
    )
    return body.select(pl.all().replace("", None)) if b'""' in data else body
