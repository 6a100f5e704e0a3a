"""The table of people that a family tree or a book is read into.

Every column is text, and null where the source is silent: nothing is inferred. Dates are as
`life_dates` writes them. Places are as written, from small to large. Parents and children are
those by birth.
"""

import polars as pl

LIST_SEPARATOR = "; "
EVENTS = ("birth", "christening", "death", "burial")
PERSONA_COLUMNS = (
    "record_id",
    "given_name",
    "surname",
    "suffix",
    "married_names",
    "other_names",
    "sex",
    *(f"{event}_{part}" for event in EVENTS for part in ("date", "place")),
    "marriage_dates",
    "marriage_places",
    "father_id",
    "mother_id",
    "spouse_ids",
    "child_ids",
)


def persona_frame(people: pl.DataFrame) -> pl.DataFrame:
    """Every persona column in order, with lists joined, then any other columns of `people`."""

    def text(name: str) -> pl.Expr:
        column = pl.col(name) if name in people.columns else pl.lit(None)
        if isinstance(people.schema.get(name), pl.List):
            distinct = column.cast(pl.List(pl.String)).list.unique(maintain_order=True)
            column = distinct.list.join(LIST_SEPARATOR)
        return column.cast(pl.String).replace("", None).alias(name)

    complete = people.with_columns(map(text, PERSONA_COLUMNS))
    return complete.select(*PERSONA_COLUMNS, pl.exclude(PERSONA_COLUMNS))
