"""Whether a job is done in memory, on disk or on a cluster."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import using_threads
from erstwhile.parts import DiskEngine, Engine, using
from erstwhile.read.table import OnDisk
from erstwhile.records.align import Aligned, Piece
from erstwhile.run.settings import Settings, bytes_in

GIB = 2**30
_USABLE = 0.8
"""The share of the machine's memory that a job may take, unless a limit is given."""
_SURELY_FITS, _NO_LIMIT = 1_000_000, float("inf")
_LEAST_ROOM = 50_000
_MOST_ROWS = 1_000_000_000

# Peak bytes, with a margin. `python -m benchmarks DATA scale` checks them.
_BASE = 0.3 * GIB
_IN_MEMORY = (130, 36)
"""For each record, and for each of its fields."""
_ON_DISK = 115
"""For each record."""
_IN_TASK = (100, 40)
"""For each record or pair in a task, and for each of its fields."""
_A_VALUE = (70, 4)
"""For each distinct value, and for each of its letters."""
_AS_TEXT = 30
"""For each cell of the input that is held at once."""
_IN_COPIES = 30
"""For each row, while copies are found."""
_PIECES_AT_ONCE = 3
_DERIVED_FIELDS = 2
"""About how many more fields than columns a table has, as names and streets come apart."""


@dataclass
class Workspace:
    settings: Settings = field(default_factory=Settings)
    engine: Engine = field(default_factory=Engine)
    _folder: Path | None = None

    def folder(self) -> Path:
        """A private folder for working files, which goes when this does."""
        if self._folder is None:
            parent = self.settings.get("work_dir")
            self._folder = Path(tempfile.mkdtemp(prefix="erstwhile-", dir=parent)).resolve()
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        return self._folder

    @contextmanager
    def entered(self) -> Iterator[None]:
        try:
            with using_threads(self.settings.get("threads")), using(self.engine):
                yield
        except OSError as error:
            where = self.settings.get("work_dir") or tempfile.gettempdir()
            raise ErstwhileError(
                f"Cannot keep working files in {where}: {error.strerror or error}. "
                "Name a folder with room in it with --work-dir."
            ) from error

    def check_rows(self, rows: int) -> None:
        """Refuse at once what could not fit even if every row repeated another."""
        if rows > _MOST_ROWS:
            raise ErstwhileError(f"{rows:,} rows are over the limit of {_MOST_ROWS:,}: link fewer.")
        self._spare(rows, rows * _IN_COPIES)

    def plan(self, aligned: Aligned, can_divide: bool, needs_text: bool) -> None:
        """Choose the engine, and how much one of its tasks may hold."""
        records, limit = len(aligned), self._limit(len(aligned))
        if limit == _NO_LIMIT:
            return
        fields, piece = len(aligned.slots()) + _DERIVED_FIELDS, next(aligned.pieces())
        rows_held = sum(len(t) for t in aligned.tables if not isinstance(t.rows, OnDisk))
        rows_held = max(rows_held, min(_PIECES_AT_ONCE * piece.span.stop, records))
        text = (rows_held + 6 * records * needs_text) * len(aligned.column_roles) * _AS_TEXT
        held = _vocabulary_bytes(aligned, piece)
        in_memory = held + text + records * (_IN_MEMORY[0] + fields * _IN_MEMORY[1])
        if not isinstance(self.engine, DiskEngine):
            if not can_divide or _BASE + in_memory <= limit:
                self._spare(records, in_memory)
                return
            self.engine = DiskEngine(self.folder(), records)
        in_task = _IN_TASK[0] + fields * _IN_TASK[1]
        least = max(text, _LEAST_ROOM * in_task)
        spare = self._spare(records, held + records * _ON_DISK + least)
        self.engine.room = min(self.engine.room, int((spare + least / 2) / in_task))

    def _spare(self, rows: int, needed: float) -> float:
        limit = self._limit(rows)
        if _BASE + needed > limit:
            cure = "raise --memory" if "memory" in self.settings else "use a larger machine"
            raise ErstwhileError(
                f"{rows:,} records need about {(_BASE + needed) / GIB + 0.05:.1f} GiB of memory, "
                f"and {limit / GIB:.1f} GiB may be used: {cure}, or link fewer at once."
            )
        return limit - _BASE - needed

    def _limit(self, rows: int) -> float:
        if "memory" in self.settings:
            return bytes_in(self.settings["memory"])
        if rows <= _SURELY_FITS:
            return _NO_LIMIT
        import psutil

        return _USABLE * psutil.virtual_memory().total


def _vocabulary_bytes(aligned: Aligned, piece: Piece) -> float:
    """From one piece, by Heaps' law: values grow as a power of the rows."""
    total = 0.0
    for column in aligned.kept(piece, piece.layout.text(piece.span, aligned.slots())):
        counts = column.rename("value").drop_nulls().value_counts()
        if len(counts):
            power = len(counts.filter(count=1)) / len(counts)
            size = _A_VALUE[0] * len(counts) + _A_VALUE[1] * counts["value"].str.len_bytes().sum()
            total += float(size) * (len(aligned) / len(column)) ** power
    return total
