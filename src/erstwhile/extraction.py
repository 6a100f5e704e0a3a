"""The personas of a book or a tree, without linking them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.book import extraction_report
from erstwhile.read.files import Document, read_file
from erstwhile.read.gedcom.people import read_gedcom
from erstwhile.read.table import Table
from erstwhile.read.text import decode_text
from erstwhile.write.files import FilePath, write_all
from erstwhile.write.gedcom import write_gedcom
from erstwhile.write.tables import is_gedcom_path, table_writer


@dataclass(repr=False, eq=False)
class Extraction:
    """What `erstwhile.extract` read. Print it for an account of the reading."""

    _personas: Table
    facts: pl.DataFrame
    """Each fact of a book, with its place in the text."""
    _report: str
    _inputs: list[Path]

    @property
    def table(self) -> pl.DataFrame:
        """One row for each mention of a person."""
        return self._personas.frame

    def write(self, out: FilePath, *, facts: FilePath | None = None, exact: bool = False) -> str:
        """Write the personas, as a table or as GEDCOM, and say what was written."""
        writers = [] if facts is None else [table_writer(facts, self.facts, exact)]
        if is_gedcom_path(out):
            as_tree = partial(write_gedcom, [self._personas], np.arange(len(self.table)))
            return write_all([(out, as_tree), *writers], self._inputs)
        return write_all([table_writer(out, self.table, exact), *writers], self._inputs)

    def __repr__(self) -> str:
        return self._report


def extract(source: FilePath, *, examples: FilePath | None = None) -> Extraction:
    """Read the personas of a family book's text, or of a GEDCOM file.

    `examples` is a file of marked snippets, to add to the built-in templates.
    """
    path, snippets = Path(source), None if examples is None else Path(examples)
    inputs = [path, *filter(None, [snippets])]
    if not path.is_file():
        raise ErstwhileError(f"No such file: {path}. Check the name and the folder.")
    contents = read_file(path, path.name, "book" if path.suffix == ".txt" else None)
    name, document = next(contents)
    if not isinstance(document, Document) or next(contents, None):
        raise ErstwhileError(f"{path.name} is not one book or tree: give a .txt or .ged file.")
    if document.format == "book":
        found = extraction_report(decode_text(document.data, name), name, snippets)
        return Extraction(found.table, found.facts, found.report, inputs)
    tree = read_gedcom(document.data, name)
    facts = pl.DataFrame(schema=["record_id", "fact", "value", "start", "end"])
    return Extraction(
        tree, facts, "\n".join([*tree.warnings, f"{name}: {len(tree.frame):,} people."]), inputs
    )
