"""Read the people of a family book, with templates made from marked examples."""

from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.book.coverage import Coverage
from erstwhile.read.book.frames import build_frames
from erstwhile.read.book.phrases import PhraseFinder
from erstwhile.read.book.reader import Reader
from erstwhile.read.book.templates import Templates
from erstwhile.read.book.tokens import find_blocks
from erstwhile.read.table import Table
from erstwhile.read.text import decode_text

__all__ = ["Extraction", "extraction_report", "read_book"]


@dataclass(frozen=True)
class Extraction:
    """A book's personas, each fact with its place in the text, and an account of the reading."""

    table: Table = field(repr=False)
    facts: pl.DataFrame = field(repr=False)
    report: str = field(repr=False)


def read_book(text: str, name: str, examples: Path | None = None) -> Table:
    """One row for each mention of a person. `examples` adds to the built-in templates."""
    return _read(text, name, examples, None)[0]


def extraction_report(text: str, name: str, examples: Path | None = None) -> Extraction:
    """Read a book. Say what each template matched, what none did, and which dates are unread."""
    coverage = Coverage(text)
    table, facts = _read(text, name, examples, coverage)
    return Extraction(table, facts, coverage.describe(name, table.frame.height, facts))


def _read(
    text: str, name: str, examples: Path | None, coverage: Coverage | None
) -> tuple[Table, pl.DataFrame]:
    templates = _load_templates(examples)
    reader = Reader(PhraseFinder(templates.all))
    for block in find_blocks(text, templates.keywords, templates.abbreviations):
        phrases = reader.read(block)
        if coverage:
            coverage.add(block, phrases)
    personas, facts = build_frames(reader.families, name)
    if personas.is_empty():
        raise ErstwhileError(
            f"No people were found in {name}: if it is a family book or a register, "
            "mark a few of its entries in an examples file and pass that with --examples."
        )
    unread = facts["value"].null_count()
    warning = f"{name}: {unread:,} of its dates could not be read; `erstwhile extract` lists them."
    return Table(name, None, personas, warnings=(warning,) * bool(unread), book=text), facts


def _load_templates(examples: Path | None) -> Templates:
    templates = Templates()
    templates.add(files(__name__).joinpath("examples.txt").read_text("utf-8"), "built-in examples")
    if examples is not None:
        try:
            data = examples.read_bytes()
        except OSError as error:
            raise ErstwhileError(f"Cannot read {examples}: {error.strerror}.") from error
        templates.add(decode_text(data, examples.name), examples.name)
    return templates
