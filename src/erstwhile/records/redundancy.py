"""Columns that add nothing: constants, recodings of another, and districts of the address."""

from collections.abc import Mapping

import polars as pl

from erstwhile.records.text import as_text

_SAMPLE_ROWS = 20_000
_FEWEST_ROWS = 200
_FEWEST_NEIGHBOURS = 50
_ALWAYS = 0.985


def redundant_columns(
    frame: pl.DataFrame, doubted: list[str], kept: list[str], home: Mapping[str, list[str]]
) -> list[str]:
    """Those of `doubted` that are redundant beside `kept` and each other.

    `home` lists the columns of the "street", of the rest of the "address" and date, and of the
    "person", which tells housemates apart.
    """
    if len(frame) < _FEWEST_ROWS or not doubted:
        return []
    key = pl.DataFrame(
        {c: as_text(frame[c]) for c in home["street"] or (kept + doubted)[:3]}
    ).hash_rows()
    rows = frame.filter(key % (len(frame) // _SAMPLE_ROWS + 1) == 0)
    text = {c: as_text(rows[c]).str.strip_chars().replace("", None) for c in {*kept, *doubted}}
    place = {column: f"c{i}" for i, column in enumerate(text)}
    sample = pl.DataFrame({place[column]: values for column, values in text.items()})
    distinct = {column: values.n_unique() for column, values in text.items()}

    redundant = [c for c in doubted if distinct[c] == 1 and as_text(frame[c]).n_unique() == 1]
    if home["street"] and home["person"]:
        street, address, person = (
            [place[c] for c in home[part]] for part in ("street", "address", "person")
        )
        has_street = pl.concat_str(street, ignore_nulls=True).str.contains(r"\d")
        people = sample.filter(has_street).group_by(*street, *address, *person).agg(pl.all().min())
        homes = people.group_by(*street, *address).agg(_is_shared(place[c]) for c in doubted)
        for column in doubted:
            is_shared = homes[place[column]].drop_nulls()
            if len(is_shared) >= _FEWEST_NEIGHBOURS and is_shared.sum() >= _ALWAYS * len(is_shared):
                redundant.append(column)
    # Two columns recode each other if each row's value first stands in the same row of both.
    firsts = sample.with_row_index().select(
        pl.min("index").over(c).alias(c) for c in sample.columns
    )
    seen = {firsts[place[column]].to_numpy().tobytes() for column in kept}
    for column in doubted:
        shape = firsts[place[column]].to_numpy().tobytes()
        if shape in seen and distinct[column] < len(rows) / 5:
            redundant.append(column)
        seen.add(shape)
    return redundant


def _is_shared(column: str) -> pl.Expr:
    """Whether all in a home agree. Null unless two of them have a value."""
    values = pl.col(column)
    return pl.when(values.count() > 1).then(values.min() == values.max())
