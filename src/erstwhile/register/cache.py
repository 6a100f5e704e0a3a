"""What a register keeps only to save time. Any other version of the code makes it anew."""

import io
import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from hashlib import sha256
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from erstwhile.dataset.copies import RowHashes
from erstwhile.default import Learned
from erstwhile.default.rates import Rates
from erstwhile.default.storage import as_document, from_document
from erstwhile.kernels import Array, spans
from erstwhile.parts import Held
from erstwhile.records.cleaned import Cleaned
from erstwhile.records.coded import Coded
from erstwhile.records.fields import Column, Kind
from erstwhile.register.store import Database

_PART_BYTES = 2**20
_LEARNED, _PEOPLE = "learned", "people"


class Saved(NamedTuple):
    learned: Learned
    people: Array
    """Those by whom values were counted."""
    lesson: tuple[int, ...]
    """How many links, decisions and fields there were when the fields were learned."""


def save_cleaned(
    db: Database, file: int, cleaned: Cleaned, numbers: Array, hashes: RowHashes
) -> None:
    arrays = {"numbers": numbers, "time": cleaned.time, "born": cleaned.born}
    arrays |= {"source": cleaned.source.index, **hashes._asdict()}
    for i, column in enumerate(cleaned.columns):
        arrays[f"codes{i}"], arrays[f"uses{i}"] = column.codes(), column.uses
        if column.values is not None:
            arrays[f"values{i}"] = _bytes(column.values.to_frame("").write_ipc(None).getvalue())
    fields = [(column.name, column.kind) for column in cleaned.columns]
    about = {"fields": fields, "sources": cleaned.source.values.to_list()}
    _save(db, f"file {file}", arrays | {"about": _bytes(json.dumps(about).encode())})


def load_cleaned(db: Database, file: int) -> tuple[Cleaned, Array, RowHashes] | None:
    if (arrays := _load(db, f"file {file}")) is None:
        return None
    about, columns = json.loads(arrays["about"].tobytes()), []
    for i, (name, kind) in enumerate(about["fields"]):
        text = arrays.get(f"values{i}")
        values = None if text is None else pl.read_ipc(text.tobytes()).to_series()
        codes, uses = arrays[f"codes{i}"], arrays[f"uses{i}"]
        columns.append(Column(name, Kind(kind), Held(codes), uses, values))
    source = Coded(arrays["source"], pl.Series(about["sources"], dtype=pl.String))
    hashes = RowHashes(*(arrays[name] for name in RowHashes._fields))
    return Cleaned(columns, arrays["time"], arrays["born"], source), arrays["numbers"], hashes


def save_learned(db: Database, saved: Saved) -> None:
    arrays = saved.learned._asdict()
    fields = arrays.pop("fields")
    arrays |= arrays.pop("rates")._asdict()
    arrays["model"] = _bytes(json.dumps(as_document(fields)).encode())
    arrays["is_frozen"] = np.array([field.is_frozen for field in fields])
    _save(db, _LEARNED, arrays | {"people": saved.people, "lesson": np.array(saved.lesson)})


def load_learned(db: Database) -> Saved | None:
    if (arrays := _load(db, _LEARNED)) is None:
        return None
    stored = zip(
        from_document(json.loads(arrays["model"].tobytes())), arrays["is_frozen"], strict=True
    )
    parts: dict[str, Any] = arrays | {
        "fields": [replace(field, is_frozen=bool(is_frozen)) for field, is_frozen in stored],
        "rates": Rates(*(arrays[name] for name in Rates._fields)),
    }
    learned = Learned(*(parts[name] for name in Learned._fields))
    return Saved(learned, arrays["people"], tuple(arrays["lesson"].tolist()))


def save_people(db: Database, person: Array) -> None:
    _save(db, _PEOPLE, {"person": person})


def load_people(db: Database) -> Array | None:
    """The first record of each one's person, far sooner than the table of members gives it."""
    return (_load(db, _PEOPLE) or {}).get("person")


def forget(db: Database, file: int) -> None:
    db.execute("DELETE FROM cache WHERE name IN (?, ?, ?)", (f"file {file}", _LEARNED, _PEOPLE))


def _bytes(data: bytes) -> Array:
    return np.frombuffer(data, np.uint8)


def _save(db: Database, name: str, arrays: Mapping[str, Array]) -> None:
    file = io.BytesIO()
    shapes = json.dumps([(key, own.dtype.str, own.shape) for key, own in arrays.items()]).encode()
    file.write(shapes + b" " * (7 - len(shapes) % 8) + b"\n")
    for array in arrays.values():
        file.write(np.ascontiguousarray(array).tobytes() + bytes(-array.nbytes % 8))
    content = file.getbuffer()
    db.execute("DELETE FROM cache WHERE name = ? OR made_by != ?", (name, _made_by()))
    for i, part in enumerate(spans(len(content), _PART_BYTES)):
        db.execute("INSERT INTO cache VALUES (?, ?, ?, ?)", (name, i, _made_by(), content[part]))


def _load(db: Database, name: str) -> dict[str, Array] | None:
    query = "SELECT content FROM cache WHERE name = ? AND made_by = ? ORDER BY part"
    content = bytearray()
    for (part,) in db.execute(query, (name, _made_by())):
        content += part
    if not content:
        return None
    arrays, start = {}, content.index(b"\n") + 1
    for key, kind, shape in json.loads(content[:start]):
        arrays[key] = np.frombuffer(content, kind, prod(shape), start).reshape(shape)
        start += arrays[key].nbytes + -arrays[key].nbytes % 8
    return arrays


@cache
def _made_by() -> str:
    """A hash of the code that cleans, learns and stores."""
    package = Path(__file__).parents[1]
    folders = ("records", "compare", "dataset", "default", "register")
    paths = [path for folder in folders for path in sorted((package / folder).glob("*.py"))]
    return sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]
