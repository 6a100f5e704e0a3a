"""Records as the temporal linkage paper sees them: a few attributes, as they were written."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.records.align import Aligned
from erstwhile.records.coded import MISSING, Coded
from erstwhile.records.encode import Records
from erstwhile.records.labels import known_people
from erstwhile.records.names import parse_whole
from erstwhile.records.roles import Role
from erstwhile.records.text import apply, as_text, tidy

PAPER_ATTRIBUTES = ("family", "middle", "given", "suffix", "address", "age", "sex")
UNITS = {"day": "D", "month": "M", "year": "Y"}
_ADDRESS = (Role.STREET, Role.UNIT, Role.CITY, Role.STATE, Role.POSTCODE)


@dataclass(frozen=True)
class Attributes:
    """Sorted by date, as `Records` are. Arrays have one entry a record."""

    table: pl.DataFrame
    """A column of text for each attribute that is compared."""
    offered: pl.DataFrame
    """Those, and all others that could be. Any of them may serve for blocking or as support."""
    dates: Array
    record_ids: pl.Series
    person: Array | None
    """The first record of each one's true person, or -1 if it has no label."""

    def __len__(self) -> int:
        return len(self.table)

    def times(self, unit: str) -> Array:
        """Whole calendar units since the first date, or -1 for a record with no date."""
        is_dated = ~np.isnat(self.dates)
        units = self.dates.astype(f"datetime64[{UNITS[unit]}]").astype(np.int64)
        first = units[is_dated].min() if is_dated.any() else 0
        return np.where(is_dated, units - first, MISSING).astype(np.int32)

    def labels(self) -> Array:
        if self.person is None:
            raise ErstwhileError("True identities are needed: read the records with a label.")
        return self.person


def check_attributes(names: Iterable[str], known: Collection[str], purpose: str) -> None:
    for name in names:
        if name not in known:
            raise ErstwhileError(
                f"There is no attribute {name!r} {purpose}. Choose from {', '.join(known)}."
            )


def take_attributes(
    aligned: Aligned, records: Records, label: str | None, names: Sequence[str] | None
) -> Attributes:
    """The attributes called `names`, or else those of the paper's seven that the table has."""
    offered = _offered(aligned, records)
    where = aligned.tables[0].name
    check_attributes(names or (), offered, f"in {where}")
    chosen = names or [name for name in PAPER_ATTRIBUTES if name in offered]
    if not chosen:
        raise ErstwhileError(
            f"{where} has no name, address, age or sex: give its columns roles with --role."
        )
    person = None
    if label is not None:
        person, is_labelled = known_people(aligned, records, label)
        person[~is_labelled] = MISSING
    table = pl.DataFrame({name: offered[name] for name in chosen})
    ids = aligned.record_ids.gather(records.rows)
    return Attributes(table, pl.DataFrame(offered), calendar_days(records.time), ids, person)


def _offered(aligned: Aligned, records: Records) -> dict[str, pl.Series]:
    """Each column by its role or header, and the paper's attributes that can be made from them."""
    text = aligned.text.drop(Role.OBSERVED, Role.SOURCE, strict=False)[records.rows]
    offered = {column.name.rpartition(":")[2]: raw(column) for column in text}
    made = {"age": as_text(pl.Series(np.floor(records.time - records.born)))}
    if parts := [offered[role] for role in _ADDRESS if role in offered]:
        joined = pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True))
        made["address"] = raw(joined.to_series())
    if Role.NAME in offered:
        whole = Coded.of(offered[Role.NAME])
        made |= {part: whole.holding(v).texts() for part, v in parse_whole(whole.values).items()}
    for name in PAPER_ATTRIBUTES:
        if name in made:
            offered[name] = offered.get(name, made[name]).fill_null(made[name])
    return {name: values for name, values in offered.items() if values.is_not_null().any()}


def raw(values: pl.Series) -> pl.Series:
    """As written, but for padding."""
    return apply(values, tidy(pl.first()))


def calendar_days(years: Array) -> Array:
    """The dates that `observed_years` turned into numbers. A bare year gives its 1 July."""
    months, day = np.divmod(np.floor(np.nan_to_num(years) * 372 + 1e-6).astype(np.int64), 31)
    days = (months - 1970 * 12).astype("datetime64[M]").astype("datetime64[D]") + day
    return np.where(np.isnan(years), np.datetime64("NaT"), days)
