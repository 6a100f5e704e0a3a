"""The register's SQLite file: its format, its transactions and its faults."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from threading import RLock
from typing import Any

import polars as pl

from erstwhile.errors import ErstwhileError

Database = sqlite3.Connection

FORMAT = 1
LISTED = "(SELECT value FROM json_each(?))"
"""The values of a JSON list, however many."""
_APPLICATION = int.from_bytes(b"erst")
_PATIENCE = 2.0
"""Seconds to wait for another writer."""
_SETTINGS = ("secure_delete = ON", "cache_size = -65536", "wal_autocheckpoint = 25000")
_FAULTS = {
    sqlite3.SQLITE_BUSY: "is being changed by another program: try again when that has finished",
    sqlite3.SQLITE_NOTADB: "is not a register: name the register first, and the files after it",
    sqlite3.SQLITE_CORRUPT: "is damaged: restore it from a backup",
    sqlite3.SQLITE_FULL: "needs more room than the disk has: free some. Nothing was changed",
    sqlite3.SQLITE_IOERR: "could not be read or written: check the disk. Nothing was changed",
    sqlite3.SQLITE_READONLY: "cannot be written: check its permissions, and its folder's",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened: check the name, the folder and their permissions",
}


class Store:
    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, RLock()
        self._database: Database | None = None
        self._version = -1
        self.remembered: Any = None
        """What has been worked out from the file. It is forgotten when it might be out of date."""

    @contextmanager
    def transaction(self, *, writes: bool = False, creates: bool = False) -> Iterator[Database]:
        """One unchanging view of the register, or one change to it, whole or not at all."""
        with self._lock, self._explaining():
            db = self._connected(creates)
            if db.in_transaction:
                yield db
                return
            if creates and not self._has_tables(db):
                db.execute("PRAGMA journal_mode = WAL")
            db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            changes = db.total_changes
            try:
                self._begin(db, creates)
                yield db
                db.execute("COMMIT")
            except BaseException:
                if db.total_changes != changes:
                    self.remembered = None
                db.rollback()
                raise

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the file or its log."""
        with self._lock, self._explaining():
            db = self._connected(False)
            db.execute("VACUUM")
            if one(db, "PRAGMA wal_checkpoint(TRUNCATE)"):
                raise sqlite3.OperationalError("another program is reading it")

    def remove_if_blank(self) -> None:
        """After a first add that failed."""
        with self._lock, suppress(sqlite3.Error, OSError):
            is_blank = self._database and not self._has_tables(self._database)
            if is_blank and one(self._connected(False), "PRAGMA journal_mode = DELETE") == "delete":
                self.close()
                self.path.unlink()

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
            self._database, self._version = None, -1
            self.remembered = None

    def _connected(self, creates: bool) -> Database:
        if self._database is None:
            if not creates and not self.path.exists():
                raise self._absent()
            db = sqlite3.connect(
                self.path.absolute(), _PATIENCE, isolation_level=None, check_same_thread=False
            )
            try:
                self._has_tables(db)
                for setting in _SETTINGS:
                    db.execute(f"PRAGMA {setting}")
            except BaseException:
                db.close()
                raise
            self._database = db
        return self._database

    def _has_tables(self, db: Database) -> bool:
        if not one(db, "SELECT count(*) FROM sqlite_master"):
            return False
        if one(db, "PRAGMA application_id") != _APPLICATION:
            raise ErstwhileError(f"{self.path} is a database, but not a register: name another.")
        if one(db, "PRAGMA user_version") > FORMAT:
            raise ErstwhileError(f"{self.path} was made by a newer erstwhile: upgrade to use it.")
        return True

    def _begin(self, db: Database, creates: bool) -> None:
        if not self._has_tables(db):
            if not creates:
                raise self._absent()
            for statement in files(__package__).joinpath("schema.sql").read_text().split(";"):
                db.execute(statement)
            db.execute(f"PRAGMA application_id = {_APPLICATION}")
            db.execute(f"PRAGMA user_version = {FORMAT}")
        if (version := one(db, "PRAGMA data_version")) != self._version:
            self._version = version
            self.remembered = None

    def _absent(self) -> ErstwhileError:
        return ErstwhileError(f"There is no register {self.path}: make one with `erstwhile add`.")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            fault = _FAULTS.get(code, f"could not be used: {error}")
            raise ErstwhileError(f"{self.path} {fault}.") from error


def one(db: Database, query: str, *values: object) -> Any:
    """The first value that a query gives, or None."""
    row = db.execute(query, values).fetchone()
    return row[0] if row else None


def frame_of(db: Database, query: str, schema: dict[str, Any], *values: object) -> pl.DataFrame:
    return pl.DataFrame(db.execute(query, values).fetchall(), schema, orient="row")


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
