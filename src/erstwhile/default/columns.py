"""Which fields are evidence. A column of unknown meaning must show that it stays with people."""

from dataclasses import replace

import numpy as np

from erstwhile.default import constants
from erstwhile.default.parameters import Parameters
from erstwhile.kernels import Array, stable_order, tally
from erstwhile.linkage.pairs import Pairs
from erstwhile.parts import Columns, Kept, in_tasks, keep
from erstwhile.records.encode import Field, Records, mix
from erstwhile.records.fields import Kind

_UNKNOWN = (Kind.OTHER, Kind.IDENTIFIER)
_NAMING = (Kind.GIVEN, Kind.FAMILY)
_WEAK = np.array([0.05, 0.2])


def telling_fields(
    records: Records, is_chosen: Array, known: Parameters
) -> tuple[Records, dict[str, float]]:
    """The records without their noise, and how often each unknown column seems to persist."""
    fields, categories = records.fields, records.categories
    names = {field.name for field in known}
    unknown = [f for f, own in enumerate(fields) if own.kind in _UNKNOWN and own.name not in names]
    namesakes = _namesakes(records, np.flatnonzero(is_chosen))
    prior = min(constants.USEFUL_COLUMNS / max(len(unknown), 1), 0.95)
    found = in_tasks(
        lambda f: _persistence(
            categories[f],
            namesakes,
            fields[f].kind,
            constants.LASTING_HOUSEHOLDS if fields[f].name == "household" else prior,
        ),
        unknown,
    )
    if records.find(Kind.GIVEN) < 0 and records.find(Kind.FAMILY) < 0:
        found = [max(own, constants.LEAST_PERSISTENCE) for own in found]
    best = sorted(zip(found, unknown, strict=True), key=lambda own: -own[0])
    useful = {
        f: own for own, f in best[: constants.MOST_COLUMNS] if own >= constants.LEAST_PERSISTENCE
    }
    kept = [
        f
        for f, own in enumerate(fields)
        if own.kind != Kind.KEY and (f in useful or f not in unknown)
    ]
    return _selected(records, kept), {fields[f].name: own for f, own in useful.items()}


def only_fields(records: Records, wanted: Parameters) -> Records:
    """With the `wanted` fields in their order, and with no values in any that the records lack."""
    for field in wanted:
        if all(field.name != own.name for own in records.fields):
            records = with_field(
                records, field.name, field.kind, np.full(len(records), -1, np.int32)
            )
    names = [field.name for field in records.fields]
    return _selected(records, [names.index(field.name) for field in wanted])


def _selected(records: Records, kept: list[int]) -> Records:
    codes = Columns([records.codes.kept[f] for f in kept])
    return replace(records, fields=[records.fields[f] for f in kept], codes=codes)


def with_field(records: Records, name: str, kind: Kind, codes: Array) -> Records:
    columns: list[Kept[Array]] = [*records.codes.kept, keep(codes)]
    fields = [*records.fields, Field(name, kind, None, 0, False)]
    return replace(records, fields=fields, codes=Columns(columns))


def _namesakes(records: Records, rows: Array) -> Pairs:
    """Each of these records with the next of its name. Many such pairs are one person."""
    names = [records.codes[f][rows] for f in map(records.find, _NAMING) if f >= 0]
    hashes, is_named = np.zeros(len(rows), np.uint64), np.full(len(rows), bool(names))
    for codes in names:
        hashes, is_named = mix(hashes, codes), is_named & (codes >= 0)
    rows, hashes = rows[is_named], hashes[is_named]
    order = stable_order((hashes >> np.uint64(33)).astype(np.int32))
    is_same = hashes[order[1:]] == hashes[order[:-1]]
    pairs = Pairs(rows[order[:-1][is_same]], rows[order[1:][is_same]])
    # What namesakes share on one occasion, such as a household's number, may not last.
    a, b = pairs
    is_apart = (records.time[a] < records.time[b]) | (records.source[a] != records.source[b])
    return pairs.where(is_apart) if is_apart.any() else pairs


def _persistence(values: Array, pairs: Pairs, kind: Kind, prior: float) -> float:
    """The posterior mean, between noise, weak evidence and what is usual for the kind."""
    counts = tally(values, values.max() + 1)
    a, b = values[pairs.earlier], values[pairs.later]
    a, b = a[(a | b) >= 0], b[(a | b) >= 0]
    odds = np.where(a == b, counts.sum() / np.maximum(counts[a] - 1, 1), 0)
    options = np.array([0, *_WEAK, 1 / (1 + constants.PRIORS[kind].error)])
    belief = np.log([1 - prior, prior / 8, prior / 8, 3 * prior / 4])
    belief += np.log(1 - options[:, None] + options[:, None] * odds).sum(axis=1)
    belief = np.exp(belief - belief.max())
    return float(belief @ options / belief.sum())
