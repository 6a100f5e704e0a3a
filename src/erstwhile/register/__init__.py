"""A register of people that grows with each file, and keeps their ids."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self, Unpack

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import using_threads
from erstwhile.read.tables import TableSource
from erstwhile.register.adding import add_files, read_additions
from erstwhile.register.archive import as_written, file_named
from erstwhile.register.decisions import decide, undo
from erstwhile.register.find import find_people
from erstwhile.register.identities import known_id
from erstwhile.register.removal import erase_mentions, remove_records
from erstwhile.register.state import opened, reopen
from erstwhile.register.store import Store, frame_of, one
from erstwhile.run.progress import reporting
from erstwhile.run.result import Result
from erstwhile.run.settings import Settings, gather_settings
from erstwhile.write.files import FilePath
from erstwhile.write.summary import count_of

__all__ = ["Register"]


class Register:
    """People and their records in one SQLite file, which the first `add` creates.

    Each change is made whole or not at all, and returns a few words on what it did.

    Examples
    --------
    >>> import polars as pl
    >>> ann = {"name": "Ann Tolliver", "born": "1951-11-21"}
    >>> with Register(getfixture("tmp_path") / "people.db") as register:
    ...     for year in (2012, 2016):
    ...         _ = register.add(pl.DataFrame({"year": year, **ann}))
    ...     register.result().table["person_id"].n_unique()
    1
    """

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path).expanduser()
        self._store = Store(self.path)

    def add(
        self,
        source: TableSource,
        *,
        settings: FilePath | None = None,
        progress: bool = False,
        **options: Unpack[Settings],
    ) -> str:
        """Add files or tables, with the arguments of `erstwhile.link`.

        Roles and settings last, so that later files need not be given them again.
        """
        stated = gather_settings(settings, options)
        with reporting(progress) as reporter, using_threads(stated.get("threads")):
            inputs, is_new = read_additions(source, stated), not self.path.exists()
            try:
                with self._store.transaction(writes=True, creates=True) as db:
                    before = self._store.remembered
                    self._store.remembered, said = add_files(db, before, inputs, stated, reporter)
            except ErstwhileError:
                if is_new:
                    self._store.remove_if_blank()
                raise
        return said

    def result(self) -> Result:
        """The people as they now stand, in the form that `erstwhile.link` gives."""
        with opened(self._store) as state:
            return state.result(self.path)

    def export(
        self, out: FilePath | None = None, *, exact: bool = False, **more: FilePath | None
    ) -> str:
        """Write the records with their people, and any other output of `Result.write`."""
        return self.result().write(out, exact=exact, **more)

    def find(
        self, values: Mapping[str, object] | None = None, /, *, limit: int = 10, **more: object
    ) -> pl.DataFrame:
        """The people who best fit, as in ``find(given_name="Ann", surname="Lee", observed=2014)``.

        Each row has a `person_id`, its `probability`, and that person's record that fits best.
        """
        with opened(self._store) as state:
            return find_people(state, {**(values or {}), **more}, limit)

    def show(self, person_id: str) -> pl.DataFrame:
        """A person's records, in order of date. A retired id leads to the person who had it."""
        with self._store.transaction() as db:
            return as_written(db, "person_id = ?", known_id(db, person_id))

    def decide(self, left_id: str, right_id: str, *, same: bool) -> str:
        """Settle that two records are, or are not, one person."""
        with opened(self._store, writes=True) as state:
            return decide(state, str(left_id), str(right_id), same)

    def undo(self, left_id: str, right_id: str) -> str:
        """Take back the decision on two records."""
        with opened(self._store, writes=True) as state:
            return undo(state, str(left_id), str(right_id))

    def withdraw(self, name: FilePath) -> str:
        """Take out a file, named as in `files`, and undo the links that rested on it."""
        with self._store.transaction(writes=True) as db:
            file = file_named(db, str(name))
            count = one(db, "SELECT count(*) FROM records WHERE file = ?", file.number)
            where = "record IN (SELECT record FROM records WHERE file = ?)"
            neighbours, decisions = remove_records(db, where, file.number)
            db.execute("DELETE FROM files WHERE file = ?", (file.number,))
            said = ""
            if state := reopen(self._store, db, saves=True):
                is_due = np.isin(state.index.numbers, neighbours)
                said = state.link(is_due, f"withdraw {file.name}").logged()
        lost = f" and {count_of(decisions, 'decision')} on them" * bool(decisions)
        return f"Withdrew {count_of(count, 'record')}{lost}.{said}"

    def erase(self, person_id: str) -> str:
        """Delete a person and all their records for good, leaving no trace in the file."""
        with self._store.transaction(writes=True) as db:
            person_id = known_id(db, person_id)
            count = one(db, "SELECT count(*) FROM members WHERE person_id = ?", person_id)
            erase_mentions(db, person_id)
            remove_records(db, "person_id = ?", person_id)
            if state := reopen(self._store, db, saves=True):
                state.save_model()
        try:
            self._store.scrub()
        except ErstwhileError as error:
            raise ErstwhileError(
                f"{person_id} is deleted, but traces may stay until the next erase or until "
                f"every program has closed the file. {error}"
            ) from error
        return f"Erased {person_id} and {count_of(count, 'record')}."

    def review(self, *, port: int = 0, browser: bool = True) -> None:
        """Serve the review page on loopback, until Ctrl-C."""
        from erstwhile.register.review import serve

        serve(self._store, port, browser)

    @property
    def files(self) -> pl.DataFrame:
        """Each file's `name`, when it was `added`, and its number of `records`."""
        return self._table(
            "SELECT name, added, (SELECT count(*) FROM members"
            " WHERE record BETWEEN first_record AND last_record) FROM files",
            {"name": pl.String, "added": pl.String, "records": pl.Int64},
        )

    @property
    def decisions(self) -> pl.DataFrame:
        """`left_id`, `right_id`, `decision` (same or different), and when it was `made`."""
        return self._table(
            "SELECT a.record_id, b.record_id, iif(same, 'same', 'different'), made FROM decisions"
            " JOIN records AS a ON a.record = low JOIN records AS b ON b.record = high"
            " ORDER BY decision",
            dict.fromkeys(("left_id", "right_id", "decision", "made"), pl.String),
        )

    @property
    def log(self) -> pl.DataFrame:
        """Each time that a `person_id` was merged into a `new_id`, or had one split from it."""
        columns = ("at", "cause", "change", "person_id", "new_id")
        query = f"SELECT {', '.join(columns)} FROM log ORDER BY entry"
        return self._table(query, dict.fromkeys(columns, pl.String))

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Register({str(self.path)!r})"

    def _table(self, query: str, schema: Mapping[str, object]) -> pl.DataFrame:
        with self._store.transaction() as db:
            return frame_of(db, query, dict(schema))
