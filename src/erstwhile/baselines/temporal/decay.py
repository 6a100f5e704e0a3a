"""Life spans, and the decays that are counted from them: Equations 1 and 2."""

from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.kernels import Array, kernel, stable_order


class Spans(NamedTuple):
    """One entry for each run of an unchanged value in a person's records."""

    first: Array
    """The record that starts the run."""
    held: Array
    """The time from that record to the run's last: the partial span of section 4.3."""
    is_full: Array
    """Whether another value follows."""
    length: Array
    """As Algorithm 3 has it: the time until the next value, or else `held` and one unit."""


def measure_spans(person: Array, time: Array, value: Array) -> Spans:
    """From records in order of time. Those with anything negative are passed over."""
    known = np.flatnonzero((person >= 0) & (time >= 0) & (value >= 0))
    order = known[stable_order(person[known])]
    person, time, value = person[order], time[order], value[order]
    begins_person = np.diff(person, prepend=-1, append=-1) != 0
    edges = np.flatnonzero(begins_person | (np.diff(value, prepend=-1, append=-1) != 0))
    first, after = edges[:-1], edges[1:]
    held, is_full = time[after - 1] - time[first], ~begins_person[after]
    length = np.where(is_full, np.append(time, 0)[after] - time[first], held + 1)
    return Spans(order[first], held, is_full, length)


def disagreement_decay(spans: Spans, horizon: int) -> Array:
    """Equation 1, for each gap from 0 to `horizon`."""
    full, partial = (np.sort(spans.length[spans.is_full == kind]) for kind in (True, False))
    gaps = np.arange(horizon + 1)
    lasting = len(partial) - np.searchsorted(partial, gaps)
    return np.searchsorted(full, gaps, "right") / np.maximum(len(full) + lasting, 1)


def agreement_decay(person: Array, time: Array, value: Array, horizon: int) -> Array:
    """Equation 2, for each gap from 0 to `horizon`, which no two records may exceed."""
    known = pl.DataFrame({"person": person, "time": time, "value": value})
    known = known.filter(pl.all_horizontal(pl.all() >= 0))
    shared = _gaps(known, ["value"], horizon) - _gaps(known, ["value", "person"], horizon)
    unshared = known.filter(pl.col("person").n_unique().over("value") == 1).height
    return shared.cumsum() / max(shared.sum() + unshared, 1)


def _gaps(known: pl.DataFrame, alike_in: list[str], horizon: int) -> Array:
    """How many ordered pairs of records that are alike lie each gap apart."""
    cells = known.group_by(*alike_in, "time").len().sort(*alike_in, "time")
    cells = cells.select(pl.struct(alike_in).rle_id(), "time", "len").cast(pl.Int64)
    pairs = np.zeros(horizon + 1, np.int64)
    _count_gaps(np.require(cells.to_numpy(), requirements=["C", "W"]), pairs)
    return pairs


@kernel
def _count_gaps(cells: Array, pairs: Array) -> None:
    for i in range(len(cells)):
        group, time, count = cells[i, 0], cells[i, 1], cells[i, 2]
        pairs[0] += count * (count - 1)
        for j in range(i + 1, len(cells)):
            if cells[j, 0] != group:
                break
            pairs[cells[j, 1] - time] += 2 * count * cells[j, 2]
