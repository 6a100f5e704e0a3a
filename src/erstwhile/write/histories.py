"""The people through time: one row each, the values that each has held, and what changed."""

import numpy as np
import polars as pl

from erstwhile.compare import levels
from erstwhile.compare.pairs import Comparable, comparable, compare_pairs
from erstwhile.kernels import Array
from erstwhile.linkage.components import previous_records
from erstwhile.records.align import Aligned
from erstwhile.records.encode import Records
from erstwhile.records.fields import ADDRESS, Kind
from erstwhile.records.roles import Role
from erstwhile.write.people import input_rows, unused_name
from erstwhile.write.summary import field_label

_TIMELESS = (
    Kind.YEAR, Kind.MONTH, Kind.DAY, Kind.FURTHER, Kind.NAME_LENGTH, Kind.ALIAS, Kind.ORIGIN,
    Kind.EVENT, Kind.PARENT, Kind.MATCHED,
)  # fmt: skip
_OF_ONE_ENTRY = ("child", "household")
"""Another of these takes nothing away from the one before."""
_LAST_RESPELLING = levels.SIMILAR
_NEW_SURNAME = (levels.CONTAINED, levels.MISPLACED)
"""Lee to Lee-Park, and Ann Lee to Ann Lee Park."""
_HISTORY = {
    **dict.fromkeys(("person_id", "field", "value", "first_seen", "last_seen"), pl.String),
    "records": pl.UInt32,
}


def one_row_each(aligned: Aligned, records: Records, timeline: pl.DataFrame) -> pl.DataFrame:
    """Each person's latest values. An address comes whole from one record, and an age as it is.

    `timeline` has each record's `person_id`, and the date on which it was `seen`.
    """
    rows = input_rows(aligned)[records.rows]
    roles = {column: aligned.column_roles.get(column) for column in rows.columns}
    address = [column for column, role in roles.items() if role in ADDRESS]
    has_address = pl.any_horizontal(*map(_is_filled, address), pl.lit(False))

    def latest(column: str) -> pl.Expr:
        if roles[column] == Role.AGE:
            return pl.nth(rows.columns.index(column)).last()
        is_telling = has_address if column in address else _is_filled(column)
        return pl.nth(rows.columns.index(column)).filter(is_telling).last()

    kept = [column for column in rows.columns if roles[column] != Role.RECORD_ID]
    spans = timeline.group_by("person_id", maintain_order=True).agg(
        records=pl.len(), first_seen=pl.col("seen").min(), last_seen=pl.col("seen").max()
    )
    spans = spans.rename(lambda name: unused_name(name, kept))
    person = timeline["person_id"].alias(unused_name("person", rows.columns))
    values = rows.group_by(person, maintain_order=True).agg(map(latest, kept))
    return spans.hstack(values.drop(person.name))


def _is_filled(column: str) -> pl.Expr:
    return pl.selectors.by_name(column).as_expr().is_not_null()


def histories_table(
    aligned: Aligned, records: Records, person: Array, timeline: pl.DataFrame
) -> pl.DataFrame:
    """Each unbroken run of one value, in its commonest spelling, with its first and last date."""
    data = comparable(records)
    is_removed = records.is_removed()
    runs = [pl.DataFrame(schema=_HISTORY)]
    for f, field in enumerate(records.fields):
        if field.kind in _TIMELESS or field.name in _OF_ONE_ENTRY or field.values is None:
            continue
        shown = np.flatnonzero((records.codes[f] >= 0) & ~(is_removed & (field.name in ADDRESS)))
        shown = shown[np.argsort(person[shown], kind="stable")].astype(np.int32)
        value = field.values.gather(records.codes[f][shown] - field.first_code)
        is_new = _starts_run(records, data, f, shown, value, previous_records(person[shown]) < 0)
        if field.name in aligned.text.columns:
            written = aligned.text[field.name].gather(records.rows[shown]).str.strip_chars()
            value = written.replace("", None).fill_null(value)
        seen = timeline[shown].with_columns(value=value, run=np.cumsum(is_new))
        runs.append(_runs(seen).with_columns(field=pl.lit(field_label(field.name))))
    return pl.concat([run.select(*_HISTORY) for run in runs]).sort("person_id", maintain_order=True)


def _starts_run(
    records: Records, data: Comparable, f: int, shown: Array, value: pl.Series, is_first: Array
) -> Array:
    """Whether each value is more than a respelling of the one before. Other digits always are."""
    codes = records.codes[f][shown]
    at = np.flatnonzero(~is_first & (codes != np.roll(codes, 1)))
    level = compare_pairs(data, shown[at - 1], shown[at])["level"][:, f]
    before, after = (value.gather(ends).str.replace_all(r"\D", "") for ends in (at - 1, at))
    is_new = is_first.copy()
    is_new[at] = (level > _LAST_RESPELLING) | (before != after).to_numpy()
    if records.fields[f].kind == Kind.FAMILY:
        is_new[at] |= np.isin(level, _NEW_SURNAME)
    return is_new


def _runs(seen: pl.DataFrame) -> pl.DataFrame:
    length = pl.col("value").str.len_chars()
    ranked = seen.with_columns(uses=pl.len().over("run", "value") * (length > 1))
    return (
        ranked.sort("run", "uses", length, maintain_order=True)
        .group_by("run", maintain_order=True)
        .agg(
            pl.col("person_id", "value").last(),
            first_seen=pl.col("seen").min(),
            last_seen=pl.col("seen").max(),
            records=pl.len(),
        )
    )


def events_table(histories: pl.DataFrame) -> pl.DataFrame:
    """Each change, with the last date of the old value and the first of the new."""
    dated = histories.drop_nulls("first_seen")
    goes_on = pl.all_horizontal(
        pl.col("person_id", "field") == pl.col("person_id", "field").shift()
    )
    changes = dated.select(
        "person_id",
        "field",
        old_value=pl.col("value").shift(),
        new_value="value",
        after=pl.col("last_seen").shift(),
        by="first_seen",
    )
    return changes.filter(dated.select(goes_on).to_series())
