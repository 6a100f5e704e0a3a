"""The files in a register, kept row by row as they were given."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array, spans
from erstwhile.read.table import Table
from erstwhile.records.layout import Layout, lay_out
from erstwhile.records.roles import REPEATABLE, Role
from erstwhile.records.text import as_text
from erstwhile.register.store import LISTED, Database, frame_of, now, one
from erstwhile.write.people import unused_name

_NUMBERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)
_TYPES = {kind.__name__: kind for kind in (*_NUMBERS, pl.Float32, pl.Float64, pl.Boolean, pl.Date)}
"""The types that a column gets back on export. Any other stays text."""
_ROWS_AT_ONCE = 100_000


class File(NamedTuple):
    number: int
    name: str
    digest: str
    records: tuple[int, int]
    """The first and the last that it was given."""
    date: str | None
    only_date: str | None
    columns: list[dict[str, Any]]
    settings: dict[str, Any]

    @property
    def roles(self) -> dict[str, Role]:
        return {column["name"]: Role(column["role"]) for column in self.columns}


def stored_files(db: Database) -> list[File]:
    rows = db.execute(
        "SELECT file, name, digest, first_record, last_record, date, only_date, columns, settings"
        " FROM files ORDER BY file"
    )
    return [
        File(number, name, digest, (a, b), date, only, json.loads(columns), json.loads(own))
        for number, name, digest, a, b, date, only, columns, own in rows
    ]


def file_named(db: Database, name: str) -> File:
    """Where several were added under one name, the first is `name 1`, and the bare name is none."""
    files = {file.name: file for file in stored_files(db)}
    name = name if name in files or name.removesuffix(" 1") in files else Path(name).name
    copies = [own for own in files if re.fullmatch(rf"{re.escape(name)} \d+", own)]
    if name in files and copies:
        choices = ", ".join(map(repr, [f"{name} 1", *copies]))
        raise ErstwhileError(f"Several files were added as {name}: name one of {choices}.")
    if found := files.get(name) or files.get(name.removesuffix(" 1")):
        return found
    raise ErstwhileError(f"The register has no file {name!r}. Its files: {', '.join(files)}.")


def lasting_roles(files: Sequence[File], table: Table) -> dict[str, Role]:
    """The roles that a new table takes over: all from its like, and any that the user gave."""
    headers = {column.strip().lower(): column for column in table.columns}
    roles: dict[str, Role] = {}
    for file in files:
        own = {column["name"].strip().lower(): column for column in file.columns}
        for header in own.keys() & headers.keys():
            column, role = own[header], Role(own[header]["role"])
            is_taken = role not in REPEATABLE and role in roles.values()
            is_like = own.keys() == headers.keys() or role == Role.IGNORE
            if (column["stated"] or (is_like and column["varied"])) and not is_taken:
                roles[headers[header]] = role
    return roles


def stated_columns(files: Sequence[File], table: Table) -> list[str]:
    """Those of a new table's columns whose role the user gave for an earlier file."""
    stated = {
        own["name"].strip().lower() for file in files for own in file.columns if own["stated"]
    }
    return [column for column in table.columns if column.strip().lower() in stated]


def with_settings(db: Database, file: File, settings: dict[str, Any]) -> File:
    db.execute("UPDATE files SET settings = ? WHERE file = ?", (json.dumps(settings), file.number))
    return file._replace(settings=settings)


def digest_of(layout: Layout) -> str:
    """The same for the same rows at the same date, whatever the file's name, format and order."""
    table = layout.table
    digest = sha256(json.dumps(layout.date).encode())
    if table.gedcom or table.book:
        digest.update(table.gedcom or (table.book or "").encode())
        return digest.hexdigest()
    columns = sorted(table.columns, key=lambda column: column.strip().lower())
    cells = {str(i): as_text(table.frame[name]).fill_null("") for i, name in enumerate(columns)}
    rows = pl.DataFrame(cells).select(pl.concat_str(pl.all(), separator="\x1f") + "\x1e")
    ordered = rows.to_series().sort()
    for part in spans(len(ordered), _ROWS_AT_ONCE):
        digest.update(ordered[part].str.join("").item().encode())
    return digest.hexdigest()


def with_unused_ids(db: Database, layout: Layout) -> Layout:
    """With its name in front of its ids, if the register has any of them."""
    own = replace(layout, id_prefix="")
    numbered = (replace(own, id_prefix=f"{layout.table.name} {copy}:") for copy in count(2))
    query = f"SELECT 1 FROM records WHERE record_id IN {LISTED}"
    tried = layout
    while one(db, "SELECT 1 FROM records") and one(
        db, query, json.dumps(tried.ids(slice(0, len(layout.table))).to_list())
    ):
        tried = next(numbered) if tried.id_prefix else own.with_name_in_ids()
    return tried


def store_file(
    db: Database,
    layout: Layout,
    digest: str,
    observed: pl.Series,
    stated: Iterable[str],
    settings: Mapping[str, Any],
) -> None:
    table, stated = layout.table, set(stated)
    text = pl.DataFrame({column.name: as_text(column) for column in table.frame})
    columns = [
        {
            "name": name,
            "role": role,
            "type": type(table.frame[name].dtype).__name__,
            "stated": name in stated,
            "varied": role != Role.IGNORE or text[name].rename("").drop_nulls().n_unique() > 1,
        }
        for name, role in layout.roles.items()
    ]
    first = one(db, "SELECT ifnull(max(last_record), 0) + 1 FROM files")
    records, dates = (first, first + len(table) - 1), (layout.date, layout.only_date())
    how = (json.dumps(columns), json.dumps(settings))
    file = db.execute(
        "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (table.name, now(), digest, *records, *dates, *how, table.gedcom, table.book),
    ).lastrowid
    for part in spans(len(table), _ROWS_AT_ONCE):
        rows = (layout.ids(part), observed[part], text[part].to_struct().struct.json_encode())
        db.executemany(
            f"INSERT INTO records VALUES (?, ?, {file}, ?, ?)",
            zip(count(first + part.start), *(column.to_list() for column in rows)),
        )


def restored(db: Database, file: File) -> tuple[Layout, Array]:
    """A file's table, and the number of each of its records."""
    query = "SELECT record, record_id, data FROM records WHERE record BETWEEN ? AND ?"
    schema = {"record": pl.Int64, "record_id": pl.String, "data": pl.String}
    numbers, (first, last), parts = [], file.records, []
    shape = pl.Struct(dict.fromkeys(file.roles, pl.String))
    for start in range(first, last + 1, _ROWS_AT_ONCE):
        rows = frame_of(db, query, schema, start, min(start + _ROWS_AT_ONCE - 1, last))
        numbers.append(rows["record", "record_id"])
        parts.append(rows["data"].str.json_decode(shape))
    text, named = pl.concat(parts).to_frame().unnest("data"), pl.concat(numbers)
    frame = pl.DataFrame(
        {own["name"]: _typed(text[own["name"]].rename(""), own["type"]) for own in file.columns}
    )
    gedcom, book = db.execute("SELECT gedcom, book FROM files WHERE file = ?", file[:1]).fetchone()
    table = Table(file.name, None, frame, gedcom=gedcom, book=book)
    layout = lay_out(table, file.roles, file.date, file.settings.get("missing", ()))
    layout = replace(layout, date=file.date, fixed_ids=named["record_id"])
    return layout, named["record"].to_numpy().astype(np.int64)


def _typed(text: pl.Series, name: str) -> pl.Series:
    if name == "Boolean":
        return text == "true"
    if name == "Date":
        return text.str.to_date("%Y-%m-%d")
    return text.cast(_TYPES.get(name, pl.String))


def as_written(db: Database, where: str, *values: object) -> pl.DataFrame:
    """Some rows of the view `linked`, in order of date. Each role has its first file's header."""
    files = {file.name: file for file in stored_files(db)}
    headers: dict[str, str] = {}
    own = ("person_id", "record_id", "observed", "file", "score")
    query = f"SELECT {', '.join(own)}, data FROM linked WHERE {where} ORDER BY observed, record"
    rows = []
    for *known, data in db.execute(query, values):
        row, roles = dict(zip(own, known, strict=True)), files[known[3]].roles
        for column, value in json.loads(data).items():
            role = roles[column]
            if role not in (Role.RECORD_ID, Role.OBSERVED):
                key = f":{column.lower()}" if role in REPEATABLE else role
                if key not in headers:
                    taken = [*own, *headers.values()]
                    headers[key] = (
                        column if column not in taken else unused_name(column.lower(), taken)
                    )
                row[headers[key]] = value
        rows.append(row)
    schema = {
        name: pl.Float64 if name == "score" else pl.String for name in (*own, *headers.values())
    }
    return pl.DataFrame({name: [row.get(name) for row in rows] for name in schema}, schema)
