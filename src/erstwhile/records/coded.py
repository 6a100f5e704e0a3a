"""A column held as its distinct values, so that each is parsed and cleaned once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from erstwhile.kernels import Array, inline, kernel, prefetch, taken

MISSING = -1


@dataclass(frozen=True)
class Coded:
    """Row `i` holds `values[index[i]]`. The last of `values` is null."""

    index: Array
    values: pl.Series

    @classmethod
    def of(cls, column: pl.Series) -> "Coded":
        index, firsts = number(column.hash().to_numpy(), column.is_not_null().to_numpy())
        return cls(index, column.gather(firsts).extend_constant(None, 1))

    @classmethod
    def blank(cls, count: int) -> "Coded":
        return cls(np.full(count, MISSING, np.int32), pl.Series([None], dtype=pl.String))

    @classmethod
    def chained(cls, parts: Sequence["Coded"]) -> "Coded":
        if len(parts) == 1:
            return parts[0]
        whole = cls.of(pl.concat([part.values for part in parts]))
        ends = np.cumsum([len(part.values) for part in parts])
        numbers = zip(parts, np.split(whole.index, ends), strict=False)
        return cls(np.concatenate([taken(own, part.index) for part, own in numbers]), whole.values)

    def map(self, change: Callable[[pl.Series], pl.Series]) -> "Coded":
        return self.holding(change(self.values))

    def holding(self, values: pl.Series) -> "Coded":
        return Coded(self.index, values)

    def numbers(self) -> Array:
        """Each row's value as a float, NaN where it has none."""
        return self.values.cast(pl.Float64).to_numpy().take(self.index)

    def texts(self) -> pl.Series:
        return self.values.gather(self.index % len(self.values))


def number(keys: Array, is_known: Array) -> tuple[Array, Array]:
    """Number the distinct 64-bit `keys` as they appear, and say where each first appears."""
    numbers, firsts, distinct = (
        np.empty(len(keys), kind) for kind in (np.int32, np.int32, np.uint64)
    )
    slots = np.zeros(1 << int(1.5 * len(keys)).bit_length(), np.int32)
    keys, is_known = (np.ascontiguousarray(own).view() for own in (keys.view(np.uint64), is_known))
    keys.flags.writeable = is_known.flags.writeable = False  # as Polars gives them
    return numbers, firsts[: _number(keys, is_known, slots, distinct, numbers, firsts)]


@inline
def _slot(key: int, slots: Array) -> int:
    return np.int64((key * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(33)) & (len(slots) - 1)  # type: ignore[return-value]


@kernel
def _number(
    keys: Array, is_known: Array, slots: Array, distinct: Array, numbers: Array, firsts: Array
) -> int:
    count, last = 0, len(keys) - 1
    for i, key in enumerate(keys):
        prefetch(slots, _slot(keys[min(i + 24, last)], slots))
        prefetch(distinct, slots[_slot(keys[min(i + 12, last)], slots)] - 1)
        numbers[i] = MISSING
        if not is_known[i]:
            continue
        slot = _slot(key, slots)
        while slots[slot] and distinct[slots[slot] - 1] != key:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            distinct[count], firsts[count] = key, i
            count += 1
            slots[slot] = count
        numbers[i] = slots[slot] - 1
    return count


def ranks(numbers: Array) -> Array:
    """Each float's place among the distinct ones, with NaN last. Quick where those are few."""
    index, firsts = number(numbers, np.ones(len(numbers), bool))
    return np.unique(numbers[firsts], return_inverse=True)[1].astype(np.int32).take(index)


def positions(values: pl.Series, distinct: pl.Series) -> Array:
    """Where each of `values` stands in `distinct`."""
    found = Coded.of(pl.concat([distinct, values])).index[len(distinct) :]
    return np.where(found < len(distinct), found, np.int32(MISSING))


def merged(parts: Sequence[pl.Series]) -> tuple[pl.Series, list[Array]]:
    """The distinct values in order, and where each part's own stand among them."""
    whole = Coded.of(pl.concat(parts))
    order = whole.values[:-1].arg_sort()
    place = np.full(len(whole.values), MISSING, np.int32)
    place[order.to_numpy()] = np.arange(len(order), dtype=np.int32)
    ends = np.cumsum([len(part) for part in parts])
    return whole.values.gather(order), np.split(taken(place, whole.index), ends[:-1])
