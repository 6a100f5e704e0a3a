"""Work in parts: where tasks run, and where what they make is kept.

The stages are written once against these few functions. In memory, a job is one part and keeping
costs nothing. On disk or on a cluster, a task holds either one column of all records or all
columns of some, and `select` turns the one into the other.
"""

import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import uuid4

import numpy as np

from erstwhile.kernels import Array, Outcome, Task, in_threads, spans, taken

Value = TypeVar("Value")
Kept = Callable[[], Value]
"""A value that has been put aside. Calling gets it back."""

_ROWS_AT_ONCE = 8_192


class Engine:
    """Keeps everything in memory, and runs tasks on threads."""

    room = sys.maxsize
    """How many records, or pairs, one task may hold whole."""

    def keep(self, value: Value) -> Kept[Value]:
        return Held(value)

    def share(self, value: Value) -> Kept[Value]:
        return Held(value)

    def run(self, work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> list[Outcome]:
        return in_threads(work, tasks)

    def stream(self, work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> Iterator[Outcome]:
        return map(work, tasks)


class DiskEngine(Engine):
    """Keeps everything in a folder, and runs one task at a time."""

    def __init__(self, folder: Path, room: int) -> None:
        self.folder, self.room = folder, room

    def keep(self, value: Value) -> Kept[Value]:
        path = self.folder / uuid4().hex
        with path.open("wb") as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
        return _Filed(path)

    def run(self, work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> list[Outcome]:
        return [work(task) for task in tasks]


@dataclass(frozen=True, eq=False)
class Held(Generic[Value]):
    value: Value

    def __call__(self) -> Value:
        return self.value


@dataclass(frozen=True)
class _Filed:
    path: Path

    def __call__(self) -> Any:
        with self.path.open("rb") as file:
            return pickle.load(file)


_engine = ContextVar("engine", default=Engine())  # noqa: B039


@contextmanager
def using(engine: Engine) -> Iterator[None]:
    token = _engine.set(engine)
    try:
        yield
    finally:
        _engine.reset(token)


def keep(value: Value) -> Kept[Value]:
    return _engine.get().keep(value)


def share(value: Value) -> Kept[Value]:
    """For what the caller holds anyway, and so need be put aside only for other machines."""
    return _engine.get().share(value)


def in_tasks(work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> list[Outcome]:
    """Do `work` on each task, perhaps on other machines: it must change nothing that it shares."""
    return _engine.get().run(work, tasks)


def in_turn(work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> Iterator[Outcome]:
    """The same for large outcomes, which come one at a time."""
    return _engine.get().stream(work, tasks)


def parts_for(count: int) -> int:
    """How many tasks must share `count` records or pairs."""
    return max(-(-count // _engine.get().room), 1)


def discard(kept: Iterable[Kept[Any]]) -> None:
    for each in kept:
        if isinstance(each, _Filed):
            each.path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Columns:
    """Arrays with an entry for each record, fetched one at a time."""

    kept: Sequence[Kept[Array]]

    def __getitem__(self, index: int) -> Array:
        return self.kept[index]()

    def __iter__(self) -> Iterator[Array]:
        return (column() for column in self.kept)


class Selection(NamedTuple):
    """Some rows of several columns."""

    columns: Sequence[Kept[Array]]
    rows: Kept[Array] | None = None
    """None if the columns hold no others."""

    def table(self, places: Array | None = None) -> Array:
        """`table[row, column]`, with the bits of every column under the type of the first.

        `places` says where each row goes, if not in order.
        """
        fetched = {column: column() for column in set(self.columns)}
        columns, rows = [fetched[column] for column in self.columns], self.rows and self.rows()
        count = len(columns[0] if rows is None else rows)
        table = np.empty((count, len(columns)), columns[0].dtype)

        def fill(part: slice) -> None:
            block = np.empty(table[part].shape[::-1], table.dtype)
            own = None if rows is None else rows[part].astype(np.intp)
            for column, line in zip(columns, block, strict=True):
                if own is None:
                    line[:] = column.view(table.dtype)[part]
                else:
                    column.view(table.dtype).take(own, out=line, mode="wrap")
            table[part if places is None else places[part]] = block.T

        in_threads(fill, spans(count, _ROWS_AT_ONCE))
        return table


def select(columns: Sequence[Kept[Array]], row_sets: Sequence[Kept[Array]]) -> list[Selection]:
    """Each set's rows of the `columns`. On disk, each column is read once and dealt out."""
    if not isinstance(_engine.get(), DiskEngine):
        return [Selection(columns, rows) for rows in row_sets]

    def deal(kept: Kept[Array]) -> list[Kept[Array]]:
        column = kept()
        return [keep(taken(column, rows())) for rows in row_sets]

    distinct = list(dict.fromkeys(columns))
    dealt = dict(zip(distinct, in_tasks(deal, distinct), strict=True))
    return [Selection([dealt[column][i] for column in columns]) for i in range(len(row_sets))]


def discard_selected(selections: Iterable[Selection]) -> None:
    discard(column for each in selections if each.rows is None for column in each.columns)


def divided(keys: Array, parts: int) -> list[Array | slice]:
    """The positions that go to each of `parts`, with equal `keys` together."""
    if parts == 1:
        return [slice(None)]
    part = (keys % parts).astype(np.uint16)
    order = np.argsort(part, kind="stable")
    return [*np.split(order, np.searchsorted(part[order], np.arange(1, parts)))]
