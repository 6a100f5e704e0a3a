"""Records as integers, in an order that depends only on what they say."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from erstwhile.kernels import Array, in_threads, spans
from erstwhile.records.align import REMOVED, Aligned, nothing_to_compare
from erstwhile.records.coded import MISSING, Coded, first_present, sorted_values
from erstwhile.records.fields import NAME_PARTS, YEAR_STEPS, Column, Kind, build_columns
from erstwhile.records.roles import Role
from erstwhile.records.timeline import births, observed_years
from erstwhile.records.vocabulary import Vocabulary, build_vocabulary

SEXES = ("female", "male", "unknown")
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    values: pl.Series | None
    """The text of code `first_code + i`. Numbers are their own codes."""
    first_code: int
    is_spelt: bool
    """Whether unequal values can be alike, as names are and numeric codes are not."""


@dataclass(frozen=True)
class Records:
    """Sorted by date, then source, then the fullest first. Arrays have one entry a record."""

    fields: list[Field]
    vocabulary: Vocabulary
    codes: Array
    """`codes[field, record]`, negative where missing."""
    rows: Array
    """The input row of each record."""
    time: Array
    source: Array
    source_names: list[str]
    sex: Array
    """An index into `SEXES`."""
    born: Array
    fingerprint: Array
    """A hash of the record's values and date, the same in every file."""
    are_trees: bool
    """Whether each source is a family tree, and so is meant to hold each person once."""

    def __len__(self) -> int:
        return len(self.rows)

    def of_row(self) -> Array:
        """The record of each input row."""
        record = np.empty(len(self), np.int64)
        record[self.rows] = np.arange(len(self))
        return record

    def is_removed(self) -> Array:
        """Marks the records that a register keeps of people who have left it."""
        return np.char.endswith(self.source_names, REMOVED)[self.source]

    def find(self, kind: Kind) -> int:
        """The first field of a kind, or -1."""
        return next((f for f, field in enumerate(self.fields) if field.kind == kind), MISSING)

    def categories(self, f: int) -> Array:
        """A field's values counted from 0, with whole years for the year of birth."""
        codes: Array = self.codes[f]
        if self.fields[f].kind == Kind.YEAR:
            return codes // YEAR_STEPS
        return np.maximum(codes - self.fields[f].first_code, MISSING)


def encode(aligned: Aligned, day_first: bool | None) -> Records:
    time = observed_years(aligned, day_first)
    born = births(aligned, time, day_first)
    columns = build_columns(aligned, born)
    if not columns:
        raise nothing_to_compare(aligned.tables)
    fields, vocabulary = _fields(columns)
    codes = np.empty((len(fields), len(time)), np.int32)
    fingerprint = np.nan_to_num(time * 372).astype(np.uint64)
    hashes = np.ascontiguousarray(vocabulary.values["hash"])

    def fill(part: slice) -> None:
        for f, (field, column) in enumerate(zip(fields, columns, strict=True)):
            own = column.codes[part]
            codes[f, part] = np.where(own < 0, MISSING, own + field.first_code)
            stable = own if field.values is None else hashes.take(codes[f, part])
            np.copyto(fingerprint[part], mix(fingerprint[part], stable), where=own >= 0)

    in_threads(fill, spans(len(time), 65_536))
    source, source_names = _sources(aligned)
    rows = _canonical_order(aligned, time, source, (codes < 0).sum(axis=0), fingerprint)
    return Records(
        fields,
        vocabulary,
        np.array(in_threads(lambda own: own.take(rows), codes)),
        rows,
        time[rows],
        source[rows],
        source_names,
        _sexes(columns, len(time))[rows],
        born.year[rows],
        fingerprint[rows],
        all(table.gedcom for table in aligned.tables),
    )


def mix(hashes: Array, values: Array) -> Array:
    """Fold `values` into running 64-bit `hashes`."""
    mixed: Array = (hashes ^ values.astype(np.uint64)) * _MIX
    mixed ^= mixed >> np.uint64(29)
    return mixed


def _fields(columns: list[Column]) -> tuple[list[Field], Vocabulary]:
    fields: list[Field] = []
    groups: list[tuple[pl.Series, Array, bool]] = []
    first_code = 0
    for column in columns:
        if column.values is None:
            fields.append(Field(column.name, column.kind, None, 0, False))
            continue
        uses = np.bincount(column.codes + 1, minlength=len(column.values) + 1)[1:]
        if groups and column.values is groups[-1][0]:
            groups[-1] = (column.values, groups[-1][1] + uses, True)
        else:
            first_code += len(groups[-1][0]) if groups else 0
            groups.append(
                (column.values, uses, column.kind in (*NAME_PARTS, Kind.PARENT, Kind.RELATIVE))
            )
        fields.append(Field(column.name, column.kind, column.values, first_code, _is_spelt(column)))
    return fields, build_vocabulary(groups)


def _is_spelt(column: Column) -> bool:
    if column.kind in (*NAME_PARTS, Kind.ALIAS, Kind.STREET, Kind.POSTCODE):
        return True
    if column.name in ("sex", "suffix", "unit", "serial", "household") or column.values is None:
        return False
    is_code = column.values.str.contains(r"^([\d ]+|.{1,3})$")
    return column.kind == Kind.IDENTIFIER or is_code.sum() < len(is_code) / 2


def _sources(aligned: Aligned) -> tuple[Array, list[str]]:
    if Role.SOURCE not in aligned.text.columns:
        return np.zeros(len(aligned.text), np.int32), [""]
    column = Coded.of(aligned.text[Role.SOURCE].fill_null(""))
    names = sorted_values([column])
    return first_present([column], names), names.to_list()


def _sexes(columns: list[Column], count: int) -> Array:
    for column in columns:
        if column.kind == Kind.SEX and column.values is not None:
            # Numeric codes follow ISO 5218, as census extracts do.
            known = {"F": 0, "2": 0, "M": 1, "1": 1}
            sexes: Array = np.array(
                [known.get(value, 2) for value in [*column.values, ""]], np.uint8
            )
            return sexes.take(column.codes)
    return np.full(count, 2, np.uint8)


def _canonical_order(
    aligned: Aligned, time: Array, source: Array, blanks: Array, fingerprint: Array
) -> Array:
    dates = np.unique(time)
    batch = np.searchsorted(dates, time) * (int(source.max()) + 1) + source
    rank = (batch * (int(blanks.max()) + 1) + blanks).astype(np.uint64)
    bits = np.uint64(max(int(rank.max()).bit_length(), 1))
    key = rank << (np.uint64(64) - bits) | fingerprint >> bits
    rows = np.argsort(key)
    key = key[rows]
    tied = np.flatnonzero(np.r_[False, key[1:] == key[:-1]] | np.r_[key[1:] == key[:-1], False])
    if len(tied):
        # Records that say the same are told apart by their own ids, or by all of their raw text.
        if aligned.has_own_ids:
            raw = aligned.record_ids.gather(rows[tied])
        else:
            frame = pl.concat([table.frame for table in aligned.tables], how="diagonal_relaxed")
            raw = frame[rows[tied]].hash_rows()
        ties = pl.DataFrame({"key": key[tied], "raw": raw, "row": rows[tied]})
        rows[tied] = ties.sort(pl.all())["row"].to_numpy()
    return rows
