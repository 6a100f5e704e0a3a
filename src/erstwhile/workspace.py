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
from erstwhile.settings import Settings, bytes_in

GIB = 2**30
_USABLE = 0.8
"""The share of the machine's memory that a job may take, unless a limit is given."""
_SURELY_FITS = 100_000
_LEAST_ROOM = 50_000

# Peak bytes, as measured by `python -m benchmarks scale`, with a margin.
_BASE = 0.45 * GIB
_IN_MEMORY = (150, 38)
"""For each record, and for each of its fields."""
_ON_DISK = 200
"""For each record."""
_IN_TASK = (100, 50)
"""For each record or pair in a task, and for each of its fields."""
_AS_TEXT = 60
"""For each cell of a table that is held whole."""
_IN_RUNS = 30
"""For each row, while runs are found."""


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
        self._spare(rows, rows * _IN_RUNS)

    def plan(self, records: int, fields: int, cells_held: int, can_divide: bool) -> None:
        """Choose the engine for a job that also holds so many cells of text."""
        held = cells_held * _AS_TEXT
        in_memory = held + records * (_IN_MEMORY[0] + fields * _IN_MEMORY[1])
        in_task = _IN_TASK[0] + fields * _IN_TASK[1]
        if isinstance(self.engine, DiskEngine):  # a cluster, where the limit is each process's
            spare = self._spare(records, held + records * _ON_DISK + _LEAST_ROOM * in_task)
            self.engine.room = min(self.engine.room, _LEAST_ROOM + int(spare / in_task))
        elif not can_divide or in_memory <= self._limit(records) - _BASE:
            self._spare(records, in_memory)
        else:
            spare = self._spare(records, held + records * _ON_DISK + _LEAST_ROOM * in_task)
            self.engine = DiskEngine(self.folder(), _LEAST_ROOM + int(spare / in_task))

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
            return 1e18
        import psutil

        return _USABLE * psutil.virtual_memory().total
