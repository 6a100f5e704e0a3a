"""The settings of a linkage, from keywords and from a TOML file."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypedDict, cast

from erstwhile.errors import ErstwhileError
from erstwhile.read.table import Table
from erstwhile.read.tables import TableSource
from erstwhile.records.align import Aligned, align
from erstwhile.records.roles import Role
from erstwhile.write.files import FilePath as FilePath


class Reading(TypedDict, total=False):
    """The settings that say how to read tables."""

    roles: Mapping[str, str]
    ignore: Sequence[str]
    use: Sequence[str]
    dates: Mapping[str, str]
    missing: Sequence[str]
    day_first: bool


class Settings(Reading, total=False):
    """Described in `erstwhile.link`."""

    format: str
    examples: FilePath
    method: str
    odds: Mapping[str, Any]
    temporal: Mapping[str, Any]
    threshold: float
    one_per_source: bool
    decisions: TableSource
    train: TableSource
    label: str
    model: FilePath
    truth: str
    threads: int
    memory: str | float
    work_dir: FilePath
    cluster: str


_NAMES = (Sequence, 'a list of text, such as ["party"]')
_SHAPES: dict[str, tuple[Any, str]] = {
    "roles": (Mapping, 'pairs such as {"surname": "family"}'),
    "dates": (Mapping, 'pairs such as {"old.csv": "2012-01-01"}'),
    "ignore": _NAMES,
    "use": _NAMES,
    "missing": _NAMES,
    "day_first": (bool, "true or false"),
    "one_per_source": (bool, "true or false"),
    "method": (str, "the name of a method"),
    "format": (str, "table, gedcom or book"),
    "examples": (str | os.PathLike, "the name of a file"),
    "odds": (Mapping, 'pairs such as {"multiplier": 4}'),
    "temporal": (Mapping, 'pairs such as {"unit": "year"}'),
    "threshold": (float | int, "a number between 0 and 1"),
    "threads": (int, "a whole number, 1 or more"),
    "memory": (str | float | int, 'a size such as "4GB"'),
    "work_dir": (str | os.PathLike, "the name of a folder"),
    "cluster": (str, 'the address of a Ray cluster, such as "10.0.0.1:6379"'),
    "label": (str, "the name of a column"),
    "truth": (str, "the name of a column"),
    "model": (str | os.PathLike, "the name of a file"),
}
_TABLES = ("roles", "dates", "odds", "temporal")
_FILES = ("decisions", "train", "model", "examples", "work_dir")


def gather_settings(path: FilePath | None, keywords: Mapping[str, Any]) -> Settings:
    """The file's settings, overruled by any `keywords` that are not None."""
    merged = {} if path is None else _read(Path(path))
    _check(merged, f"{path}: ")
    given = {name: value for name, value in keywords.items() if value is not None}
    _check(given, "")
    for name, value in given.items():
        merged[name] = {**merged.get(name, {}), **value} if name in _TABLES else value
    for name in ("ignore", "use", "missing"):
        if isinstance(merged.get(name), str):
            merged[name] = [merged[name]]
    return cast(Settings, merged)


def reading_settings(reading: Reading, label: str | None) -> Settings:
    """For a command that reads labelled tables and does not link them."""
    _check({name: value for name, value in reading.items() if value is not None}, "", Reading)
    return gather_settings(None, {**reading, "label": label})


def _read(path: Path) -> dict[str, Any]:
    try:
        stated = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ErstwhileError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise ErstwhileError(f"{path} is not a TOML file in UTF-8: {error}.") from error
    stated = {name.replace("-", "_"): value for name, value in stated.items()}
    return stated | {name: path.parent / str(stated[name]) for name in _FILES if name in stated}


def _check(settings: Mapping[str, Any], where: str, kind: type = Settings) -> None:
    for name, value in settings.items():
        if name not in kind.__annotations__:
            known = ", ".join(kind.__annotations__)
            raise ErstwhileError(f"{where}There is no setting {name!r}. Choose from {known}.")
        shape, described = _SHAPES.get(name, (object, ""))
        fits = isinstance(value, shape)
        if (
            not fits
            or (name == "threshold" and not 0 < value < 1)
            or (name == "threads" and value < 1)
            or (name == "memory" and not bytes_in(value))
        ):
            raise ErstwhileError(f"{where}The setting {name} must be {described}, not {value!r}.")


def bytes_in(size: str | float) -> float:
    """Of `512MB` or `4 GiB`, or 0 if it is no size. A bare number is in GiB."""
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([MGT])(?:I?B)?)?\s*", str(size).upper())
    return float(found[1]) * 1024 ** " KMGT".index(found[2] or "G") if found else 0


def align_as_stated(
    tables: Sequence[Table], settings: Settings, everything: Sequence[Table]
) -> Aligned:
    """Line up `tables`. The settings may name any column or file of `everything`."""
    columns = [column for table in everything for column in table.columns]
    used = {find_column(column, columns) for column in settings.get("use", columns)}
    roles, dates = stated_roles(settings, everything), stated_dates(settings, everything)
    return align(tables, roles, dates, used, settings.get("missing", ()))


def stated_roles(settings: Settings, tables: Sequence[Table]) -> dict[str, Role]:
    """The roles that the settings give, with `ignore` for what they keep out of the evidence."""
    columns = [column for table in tables for column in table.columns]
    roles = {}
    for column, role in settings.get("roles", {}).items():
        try:
            roles[find_column(column, columns)] = Role(str(role).lower().replace("-", "_"))
        except ValueError:
            known = ", ".join(Role)
            raise ErstwhileError(f"There is no role {role!r}. Choose from {known}.") from None
    kept_out = [
        *settings.get("ignore", ()),
        *filter(None, [settings.get("truth"), settings.get("label")]),
    ]
    return roles | {find_column(column, columns): Role.IGNORE for column in kept_out}


def find_column(name: str, columns: Sequence[str]) -> str:
    """The column called `name`, in any letter case."""
    matches = [column for column in columns if column.strip().lower() == str(name).strip().lower()]
    if name in columns or matches:
        return name if name in columns else matches[0]
    close = get_close_matches(str(name), columns, 1)
    hint = (
        f"Did you mean {close[0]!r}?"
        if close
        else f"The columns are {', '.join(map(repr, dict.fromkeys(columns)))}."
    )
    raise ErstwhileError(f"There is no column {name!r}. {hint}")


def stated_dates(settings: Settings, tables: Sequence[Table]) -> dict[str, str]:
    """The date of each table that the settings date, by the table's name."""
    dates: dict[str, str] = {}
    for name, date in settings.get("dates", {}).items():
        path = Path(name).resolve()
        named = [t for t in tables if t.name == name or (t.path and t.path.resolve() == path)]
        if not named:
            inputs = ", ".join(table.name for table in tables)
            raise ErstwhileError(
                f"A date is given for {name}, which is not among the inputs: {inputs}."
            )
        dates |= {table.name: str(date) for table in named}
    return dates
