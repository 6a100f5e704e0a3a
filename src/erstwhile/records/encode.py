"""Records as integers, in an order that depends only on what they say."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from erstwhile.kernels import Array, in_threads, inline, kernel, taken
from erstwhile.parts import Columns, Kept, in_tasks, keep, share
from erstwhile.records.align import Aligned
from erstwhile.records.cleaned import Cleaned, clean_rows
from erstwhile.records.coded import MISSING, Coded, positions, ranks
from erstwhile.records.fields import NAME_PARTS, NAMES, YEAR_STEPS, Column, Kind, in_order
from erstwhile.records.layout import REMOVED
from erstwhile.records.names import sex_letters
from erstwhile.records.vocabulary import Vocabulary, build_vocabulary

SEXES = ("female", "male", "unknown")
MIX = np.uint64(0x9E3779B97F4A7C15)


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
    codes: Columns
    """`codes[field][record]`, negative where missing."""
    rows: Array
    """The input row of each record."""
    time: Array
    source: Array
    sex: Array
    """An index into `SEXES`."""
    born: Array
    fingerprint: Array
    """A hash of the record's values and date, the same in every file."""
    source_names: list[str]
    are_trees: bool
    """Whether each source is a family tree, and so is meant to hold each person once."""

    def __len__(self) -> int:
        return len(self.rows)

    def of_row(self) -> Array:
        """The record of each input row."""
        record = np.empty(len(self), np.int32)
        record[self.rows] = np.arange(len(self))
        return record

    def is_removed(self) -> Array:
        """Marks the records that a register keeps of people who have left it."""
        return np.char.endswith(self.source_names, REMOVED)[self.source]

    def find(self, kind: Kind) -> int:
        """The first field of a kind, or -1."""
        return next((f for f, field in enumerate(self.fields) if field.kind == kind), MISSING)

    @property
    def categories(self) -> Columns:
        """Each field's values counted from 0, with whole years for the year of birth."""
        fields = zip(self.codes.kept, self.fields, strict=True)
        return Columns([partial(_categories, own, f.kind, f.first_code) for own, f in fields])


def _categories(codes: Kept[Array], kind: Kind, first_code: int) -> Array:
    if kind == Kind.YEAR:
        return codes() // YEAR_STEPS
    return np.maximum(codes() - first_code, MISSING) if first_code else codes()


def encode(aligned: Aligned, day_first: bool | None) -> Records:
    are_trees = all(table.gedcom for table in aligned.tables)
    return arrange(clean_rows(aligned, day_first), are_trees, partial(as_written, aligned))


def arrange(
    cleaned: Cleaned, are_trees: bool = False, tell_apart: Callable[[Array], Array] = np.asarray
) -> Records:
    """`tell_apart` ranks rows that say the same."""
    columns, count = in_order(cleaned.columns), len(cleaned)
    fields, vocabulary = _fields(columns)
    hashes = np.ascontiguousarray(vocabulary.values["hash"])
    fingerprint = np.nan_to_num(cleaned.time * 372).astype(np.uint64)
    blanks = np.zeros(count, np.int16)
    for field, column in zip(fields, columns, strict=True):
        stable = np.arange(len(column.uses)) if field.values is None else hashes[field.first_code :]
        _fold(column.codes(), stable[: len(column.uses)].astype(np.uint32), fingerprint, blanks)
    source, names = _sources(cleaned.source)
    rows = _canonical_order(cleaned.time, source, blanks, fingerprint, tell_apart)
    order = share(rows)

    def sort(task: tuple[Kept[Array], int]) -> Kept[Array]:
        codes = taken(task[0](), order())
        return keep(np.add(codes, task[1], out=codes, where=codes >= 0) if task[1] else codes)

    tasks = [
        (column.codes, field.first_code) for column, field in zip(columns, fields, strict=True)
    ]
    thin = (cleaned.time, source, _sexes(columns, count), cleaned.born, fingerprint)
    time, source, sex, born, fingerprint = in_threads(lambda own: own.take(rows), thin)
    codes = Columns(in_tasks(sort, tasks))
    return Records(
        fields, vocabulary, codes, rows, time, source, sex, born, fingerprint, names, are_trees
    )


@kernel
def _fold(codes: Array, stable: Array, fingerprint: Array, blanks: Array) -> None:
    for row, code in enumerate(codes):
        if code < 0:
            blanks[row] += 1
        else:
            fingerprint[row] = mix_one(fingerprint[row], stable[code])


@inline
def mix_one(hashed: np.uint64, value: int) -> np.uint64:
    """`mix`, for kernels."""
    mixed = (hashed ^ np.uint64(value)) * MIX
    return mixed ^ mixed >> np.uint64(29)


def mix(hashes: Array, values: Array) -> Array:
    """Fold `values` into running 64-bit `hashes`."""
    mixed: Array = (hashes ^ values.astype(np.uint64)) * MIX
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
        if column.kind in NAME_PARTS and fields and fields[-1].kind in NAME_PARTS:
            groups[-1] = (column.values, groups[-1][1] + column.uses, True)
        else:
            first_code += len(groups[-1][0]) if groups else 0
            groups.append((column.values, column.uses, column.kind in NAMES))
        fields.append(Field(column.name, column.kind, column.values, first_code, _is_spelt(column)))
    return fields, build_vocabulary(groups)


def _is_spelt(column: Column) -> bool:
    if column.kind in (*NAME_PARTS, Kind.ALIAS, Kind.STREET, Kind.POSTCODE):
        return True
    if column.name in ("sex", "suffix", "unit", "serial", "household") or column.values is None:
        return False
    is_code = column.values.str.contains(r"^([\d ]+|.{1,3})$")
    return column.kind == Kind.IDENTIFIER or is_code.sum() < len(is_code) / 2


def _sources(column: Coded) -> tuple[Array, list[str]]:
    """At each date, a source's removed rows come before its others."""
    named = column.values.fill_null("")
    used = set(named.filter(np.bincount(column.index % len(named), minlength=len(named)) > 0))
    names = sorted(used, key=lambda name: (name.removesuffix(REMOVED), not name.endswith(REMOVED)))
    return positions(named, pl.Series(names)).take(column.index), names


def _sexes(columns: list[Column], count: int) -> Array:
    for column in columns:
        if column.kind == Kind.SEX and column.values is not None:
            letters = sex_letters(column.values).extend_constant(None, 1)
            sexes = letters.replace_strict({"F": 0, "M": 1}, default=2, return_dtype=pl.UInt8)
            return sexes.to_numpy().take(column.codes())
    return np.full(count, 2, np.uint8)


def _canonical_order(
    time: Array,
    source: Array,
    blanks: Array,
    fingerprint: Array,
    tell_apart: Callable[[Array], Array],
) -> Array:
    rank = ranks(time).astype(np.int64) * (int(source.max()) + 1) + source
    key = (rank * (int(blanks.max()) + 1) + blanks).view(np.uint64)
    bits = np.uint64(max(int(key.max()).bit_length(), 1))
    key <<= np.uint64(64) - bits
    key |= fingerprint >> bits
    rows = pl.Series(key).arg_sort().to_numpy().astype(np.int32)
    key = key[rows]
    tied = np.flatnonzero(np.r_[False, key[1:] == key[:-1]] | np.r_[key[1:] == key[:-1], False])
    if len(tied):
        rows[tied] = rows[tied][np.lexsort((rows[tied], tell_apart(rows[tied]), key[tied]))]
    return rows


def as_written(aligned: Aligned, rows: Array) -> Array:
    """Records that say the same are told apart by their own ids, or by all of their raw text."""
    wanted, has_ids = np.sort(aligned.input_rows(rows)), aligned.has_own_ids
    found = []
    for piece in aligned.pieces():
        own = wanted[slice(*np.searchsorted(wanted, (piece.rows.start, piece.rows.stop)))]
        if len(own):
            layout, span = piece.layout, piece.span
            raw = layout.ids(span).to_frame() if has_ids else layout.table.read(span)
            raw = raw[own - piece.rows.start]
            found.append(raw.to_series() if has_ids else raw.hash_rows())
    return pl.concat(found).rank("dense").to_numpy()[np.argsort(np.argsort(rows))]
