"""The features, comparisons and blocking rules that Splink is given for each table.

A block `a b` pairs records with equal a and equal b. In `a b=c`, one record's b equals the
other's c.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import polars as pl
from polars import col


@dataclass(frozen=True)
class Field:
    """One comparison. `columns` are tested for equality in turn, finest first."""

    kind: Literal["name", "equal", "number"]
    columns: tuple[str, ...]
    differences: tuple[float, ...] = ()
    swaps_with: str = ""
    changes_with_time: bool = False
    changes_at_marriage: bool = False


@dataclass(frozen=True)
class Recipe:
    table: pl.DataFrame
    fields: list[Field]
    blocks: list[str]
    sure_block: str  # Its pairs are nearly all matches.
    training_blocks: list[str]  # One for each pass of expectation maximisation.


def prepare(recipe: str, table: pl.DataFrame) -> Recipe:
    """Apply a recipe, after adding the date observed as a fractional `year`."""
    year = col("observed").str.slice(0, 4).cast(pl.Float64).fill_null(2000)
    month = col("observed").str.slice(5, 2).cast(pl.Float64, strict=False).fill_null(7)
    return RECIPES[recipe](table.with_columns(year=year + (month - 1) / 12))


def _name(*columns: str, swaps_with: str = "") -> Field:
    return Field("name", columns, swaps_with=swaps_with)


def _surname(*columns: str, swaps_with: str = "") -> Field:
    return Field("name", columns, swaps_with=swaps_with, changes_at_marriage=True)


def _equal(*columns: str) -> Field:
    return Field("equal", columns)


def _changing(*columns: str) -> Field:
    return Field("equal", columns, changes_with_time=True)


def _number(column: str, *differences: float) -> Field:
    return Field("number", (column,), differences)


def _plain(column: str) -> pl.Expr:
    text = col(column).str.normalize("NFKD").str.to_uppercase().str.replace_all(r"[^A-Z0-9 ,]", "")
    return text.str.replace_all(r" +", " ").str.strip_chars().replace("", None)


def _with_birth(table: pl.DataFrame, born: pl.Expr) -> pl.DataFrame:
    """Add `born`, and two overlapping two-year bands so that adjacent years share a block."""
    return table.with_columns(born=born, band=born // 2, next_band=(born + 1) // 2)


def _banded(*blocks: str) -> list[str]:
    return [f"{block} {band}" for block in blocks for band in ("band", "next_band")]


def voters(table: pl.DataFrame) -> Recipe:
    table = _with_birth(table, col("year") - col("age").cast(pl.Float64)).with_columns(
        house=col("street").str.extract(r"^(\S+ \S+)"),
        initial=col("middle_name").str.slice(0, 1),
    )
    fields = [
        _name("first_name"),
        _name("middle_name", swaps_with="last_name"),
        _surname("last_name", swaps_with="middle_name"),
        _equal("name_suffix"),
        _equal("sex"),
        _number("born", 0.5, 1, 2, 5, 17, 40),
        _changing("house", "zip", "city"),
    ]
    blocks = [
        "first_name last_name",
        "house first_name",
        "house last_name",
        "first_name middle_name=last_name",
        *_banded("first_name middle_name", "last_name initial", "first_name zip", "last_name zip"),
    ]
    training = [
        "first_name last_name",
        "last_name middle_name band sex",
        "first_name middle_name band zip",
    ]
    if len(table) > 2_000_000:  # The blocks above would give a state some 450 million pairs.
        blocks = [
            "first_name middle_name last_name",
            "first_name last_name city",
            "house first_name",
            "house last_name",
            *_banded(
                "first_name last_name",
                "first_name middle_name=last_name",
                "first_name middle_name city",
                "last_name middle_name",
                "last_name initial city",
            ),
        ]
        training[0] = "first_name last_name city"
    return Recipe(table, fields, blocks, "first_name middle_name last_name band", training)


def brazil(table: pl.DataFrame) -> Recipe:
    table = table.with_columns(map(_plain, ("full_name", "ballot_name", "birth_city")))
    table = table.with_columns(
        first=col("full_name").str.extract(r"^(\S+)"),
        rest=col("full_name").str.extract(r"^\S+ (.*)"),
        second=col("full_name").str.extract(r"^\S+ (?:D[AEO]S? )?(\S+)"),
        last=col("full_name").str.extract(r"(\S+)$"),
    )
    fields = [
        _name("first"),
        _surname("rest", "second", "last"),
        _name("ballot_name"),
        _equal("sex"),
        _equal("birth_city", "birth_state"),
        _equal("state"),
        _changing("party"),
        _changing("occupation"),
        _changing("education"),
    ]
    blocks = [
        "full_name",
        "first second state",
        "first last state",
        "ballot_name state",
        "first birth_city",
        "rest state",
        "first second birth_state",
    ]
    if "birth_date" in table.columns:
        table = table.with_columns(
            birth_year=col("birth_date").str.slice(0, 4), birthday=col("birth_date").str.slice(5)
        )
        fields.append(_equal("birth_date", "birthday", "birth_year"))
        blocks += ["birth_date state", "birth_date first"]
    training = ["full_name", "ballot_name birth_city"]
    return Recipe(table, fields, blocks, "full_name birth_city", training)


def fec(table: pl.DataFrame) -> Recipe:
    table = table.with_columns(map(_plain, ("name", "street", "city"))).with_columns(
        last=col("name").str.extract(r"^([^,]+)"),
        first=col("name").str.extract(r", ?(\S+)"),
        middle=col("name").str.extract(r", ?\S+ (\S+)"),
        zip=col("zip").str.slice(0, 5),
        house=col("street").str.extract(r"^(\S+ \S+(?: \d+)?)"),
        seat=col("office_state") + col("district"),
    )
    fields = [
        _name("first", swaps_with="middle"),
        _name("middle"),
        _surname("last"),
        _changing("house", "zip", "city", "state"),
        _equal("party"),
        _equal("office"),
        _equal("seat", "office_state"),
    ]
    blocks = [
        "first last",
        "last state",
        "house zip",
        "first zip",
        "last office_state",
        "first seat",
    ]
    return Recipe(table, fields, blocks, "first last zip", ["first last", "house zip"])


def census(table: pl.DataFrame) -> Recipe:
    table = _with_birth(table, col("birth_year").cast(pl.Float64, strict=False))
    table = table.with_columns(map(_plain, ("given_name", "middle_name", "surname"))).with_columns(
        initial=col("given_name").str.slice(0, 1),
        surname_2=col("surname").str.slice(0, 2),
        surname_4=col("surname").str.slice(0, 4),
        surname_end=col("surname").str.slice(-4),
    )
    fields = [
        _name("given_name", swaps_with="middle_name"),
        _name("middle_name"),
        _name("surname"),
        _number("born", 0, 1, 2, 5, 10),
        *(_equal(column) for column in ("birth_place", "sex") if column in table.columns),
    ]
    blocks = [
        "surname initial",
        "given_name surname_4",
        "given_name surname_end",
        *_banded("given_name surname_2", "surname", "surname_4 initial"),
    ]
    training = ["given_name surname", "surname born", "given_name surname_2 born"]
    return Recipe(table, fields, blocks, "given_name surname born", training)


def historical(table: pl.DataFrame) -> Recipe:
    table = table.with_columns(
        birth_year=col("dob").str.slice(0, 4),
        birthday=col("dob").str.slice(5),
        district=col("postcode_fake").str.extract(r"^(\S+)"),
    )
    fields = [
        _name("first_name", swaps_with="surname"),
        _name("surname"),
        _equal("dob", "birth_year", "birthday"),
        _equal("postcode_fake", "district"),
        _equal("birth_place"),
        _equal("occupation"),
        _equal("gender"),
    ]
    blocks = [
        "first_name surname",
        "surname dob",
        "first_name dob",
        "postcode_fake",
        "surname birth_place",
        "dob birth_place",
        "first_name birth_place",
        "surname birth_year",
        "surname occupation",
    ]
    training = ["first_name surname", "dob birth_place"]
    return Recipe(table, fields, blocks, "first_name surname dob", training)


RECIPES: dict[str, Callable[[pl.DataFrame], Recipe]] = {
    recipe.__name__: recipe for recipe in (voters, brazil, fec, census, historical)
}
