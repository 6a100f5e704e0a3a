"""The parts of the temporal linkage paper, each usable alone. `erstwhile.link` runs them all."""

from pathlib import Path
from typing import Unpack

import numpy as np
import polars as pl

from erstwhile.baselines.temporal.attributes import Attributes, check_attributes, take_attributes
from erstwhile.baselines.temporal.decay import measure_spans
from erstwhile.baselines.temporal.link import THRESHOLD, resolve_blocks
from erstwhile.baselines.temporal.lsh import Blocks
from erstwhile.baselines.temporal.model import Model, train
from erstwhile.baselines.temporal.options import PAPER, Options
from erstwhile.baselines.temporal.score import build_scorer, score_pairs
from erstwhile.baselines.temporal.swoosh import Feature, dated, f_swoosh, merge, r_swoosh
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.linkage.pairs import Pairs
from erstwhile.read.tables import TableSource, read_tables
from erstwhile.records.coded import Coded
from erstwhile.records.encode import encode
from erstwhile.run.settings import FilePath, Reading, align_as_stated, find_column, reading_settings
from erstwhile.snapshots import changes
from erstwhile.write.files import check_outputs, replacing
from erstwhile.write.pictures import chart

__all__ = [
    "Feature", "Options", "block", "changes", "dated", "draw_curves", "draw_similarities",
    "f_swoosh", "life_spans", "merge", "r_swoosh", "read", "resolve", "similarities", "train",
]  # fmt: skip


def read(
    source: TableSource,
    options: Options = PAPER,
    *,
    label: str | None = None,
    **reading: Unpack[Reading],
) -> Attributes:
    """Records for the functions below. `label` and `reading` are as for `changes`."""
    settings, tables = reading_settings(reading, label), read_tables(source)
    aligned = align_as_stated(tables, settings, tables)
    label = label and find_column(label, list(aligned.column_roles))
    records = encode(aligned, settings.get("day_first"))
    return take_attributes(aligned, records, label, options.attributes)


def block(records: Attributes, options: Options = PAPER) -> Blocks:
    """The LSH blocks, which can tell their `pairs`, `completeness` and `reduction_ratio`."""
    return options.blocks(records)


def life_spans(records: Attributes, attribute: str, unit: str = PAPER.unit) -> pl.DataFrame:
    """Each run of one value: how long it was seen `held`, whether it `is_full`, its `length`."""
    check_attributes([attribute], records.offered.columns, "to measure")
    values, time = records.offered[attribute], records.times(Options(unit=unit).unit)
    spans = measure_spans(records.labels(), time, Coded.of(values).index)
    starts = {"record_id": records.record_ids[spans.first], "value": values[spans.first]}
    return pl.DataFrame(starts | spans._asdict()).drop("first")


def similarities(
    records: Attributes,
    pairs: tuple[Array, Array],
    method: str = "none",
    model: Model | None = None,
    options: Options = PAPER,
) -> Array:
    """The similarity of each of `pairs`, which are two arrays of positions in `records`."""
    chosen = Pairs(*np.arange(len(records), dtype=np.int32)[np.array(pairs, np.int64)])
    return score_pairs(build_scorer(records, method, model, options, lambda: chosen), chosen)


def resolve(
    records: Attributes,
    blocks: Blocks,
    method: str = "none",
    model: Model | None = None,
    options: Options = PAPER,
    threshold: float = THRESHOLD,
) -> Array:
    """The first record of each one's person, by R-Swoosh on the records that share a block."""
    if blocks.record_count != len(records):
        raise ErstwhileError("These blocks were made from other records.")
    scorer = build_scorer(records, method, model, options, blocks.pairs)
    return resolve_blocks(scorer, blocks, threshold).person


def draw_curves(model: Model, attribute: str, out: FilePath) -> None:
    """Figure 4, as SVG: the disagreement decay, and the probability by support value."""
    check_attributes([attribute], model.curves, "in the model")
    curves, gaps = model.curves[attribute], np.arange(model.horizon + 1)
    lines = {"disagreement decay": (gaps, curves.disagreement)}
    for example in curves.regression.support.examples():
        (probability,), _ = curves.regression.curves(pl.DataFrame({"": [0], **example}))
        name = ", ".join(["probability", *map(" ".join, example.items())])
        lines[name] = gaps, probability
    axes = (f"Gap in {model.unit}s", "Chance of a change")
    ends = (model.horizon, max(0.01, *(y.max() for _, y in lines.values())))
    _save(chart(f"How often {attribute} changes", axes, ends, lines, {}), out)


def draw_similarities(
    records: Attributes,
    pairs: tuple[Array, Array],
    methods: tuple[str, str],
    model: Model,
    out: FilePath,
    options: Options = PAPER,
) -> None:
    """Figure 5, as SVG: one method's similarities against another's, by truth if it is known."""
    x, y = (similarities(records, pairs, method, model, options) for method in methods)
    dots = {"pairs": (x, y)}
    if records.person is not None:
        left, right = records.person[np.array(pairs, np.int64)]
        known = (left >= 0) & (right >= 0)
        kinds = {"two people": known & (left != right), "one person": known & (left == right)}
        dots = {name: (x[chosen], y[chosen]) for name, chosen in kinds.items()}
    diagonal = {"equal similarity": (np.arange(2), np.arange(2))}
    _save(chart("Similarity of each pair, by two methods", methods, (1, 1), diagonal, dots), out)


def _save(picture: str, out: FilePath) -> None:
    if Path(out).suffix.lower() != ".svg":
        raise ErstwhileError(f"Pictures are drawn as SVG: end the name {out} in .svg.")
    check_outputs([Path(out)], [])
    with replacing(Path(out)) as (draft,):
        draft.write_text(picture, encoding="utf-8")
