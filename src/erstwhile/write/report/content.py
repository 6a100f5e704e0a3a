"""What the report shows, as plain values and pictures."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from erstwhile.default import parameters as learned
from erstwhile.kernels import Array
from erstwhile.linkage.components import successive
from erstwhile.linkage.pairs import Pairs
from erstwhile.linkage.reasons import Reasons
from erstwhile.linkage.result import Linkage
from erstwhile.records.align import Aligned
from erstwhile.records.encode import SEXES, Records
from erstwhile.records.fields import Kind
from erstwhile.write.people import spelt
from erstwhile.write.pictures import chart
from erstwhile.write.report.bars import Bar, Waterfall
from erstwhile.write.summary import field_label

_SAMPLE_PEOPLE, _LONGEST_TIMELINE, _DOUBTFUL_LINKS, _WEIGHED_LINKS = 6, 12, 12, 5_000
_LARGEST_SIZE, _CURVE_POINTS = 8, 11
_LEAST_CHANGE = 0.02
"""A field that is less likely than this to change over the longest gap gets no curve."""


class Doubt(NamedTuple):
    score: float
    records: pl.DataFrame
    evidence: Waterfall


def report_content(
    aligned: Aligned,
    records: Records,
    linkage: Linkage,
    model: learned.Parameters | None,
    ids: pl.Series,
) -> dict[str, Any]:
    assert linkage.reasons
    sizes = np.bincount(linkage.person)
    links = Pairs(*successive(linkage.person))
    later = links.later
    doubt = np.fmin(linkage.score[links.earlier], linkage.score[later])
    doubtful = np.argsort(doubt, kind="stable")[:_DOUBTFUL_LINKS]
    reasons = linkage.reasons(links.where(doubtful))
    support = learned.support_of(records)
    by_size = np.bincount(sizes.clip(max=_LARGEST_SIZE))[1:]
    return {
        "records": sizes.sum(),
        "people": np.count_nonzero(sizes),
        "repeated": np.count_nonzero(sizes > 1),
        "roles": {column: role.value for column, role in aligned.column_roles.items()},
        "curves": list(_curves(records, model, support)) if model else [],
        "worth": _worth(linkage.reasons(links.where(_evenly(len(later), _WEIGHED_LINKS)))),
        "link_rates": _link_rates(support, sizes[linkage.person] > 1),
        "scores": _score_bars(linkage.score[~np.isnan(linkage.score)]),
        "sizes": _bars(
            [f"{n}{' or more' * (n == _LARGEST_SIZE)}" for n in range(1, len(by_size) + 1)], by_size
        ),
        "timelines": {
            spelt(ids.gather([person]))[0]: _as_written(
                aligned, records, np.flatnonzero(linkage.person == person)[:_LONGEST_TIMELINE]
            )
            for person in _sample_people(sizes)
        },
        "doubts": [
            Doubt(
                doubt[link],
                _as_written(aligned, records, np.array([links.earlier[link], later[link]])),
                Waterfall.of(reasons, i),
            )
            for i, link in enumerate(doubtful)
        ],
    }


def _as_written(aligned: Aligned, records: Records, which: Array) -> pl.DataFrame:
    """The values in use, as written, under the columns that any of these records fills."""
    rows = records.rows[which]
    shown = aligned.text[rows].insert_column(0, aligned.record_ids.gather(rows))
    return shown.select(column for column in shown if column.null_count() < len(rows))


def _evenly(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).astype(np.int64)


def _sample_people(sizes: Array) -> Array:
    people = np.flatnonzero(sizes > (2 if (sizes > 2).sum() >= _SAMPLE_PEOPLE else 1))
    return people[_evenly(len(people), _SAMPLE_PEOPLE)]


def _curves(
    records: Records, model: learned.Parameters, support: Array
) -> Iterator[tuple[str, str]]:
    """A field's name, and its chance of change by sex and by age while its parent stays."""
    times = records.time[~np.isnan(records.time)]
    if not len(times) or np.ptp(times) == 0:
        return
    gaps = np.linspace(0, np.ptp(times), _CURVE_POINTS)
    people = np.bincount(support, minlength=len(learned.SUPPORTS)).reshape(len(SEXES), -1, 1)
    pairing = learned.ACROSS if _are_sources_dated_apart(records) else learned.LATER
    for field in model:
        context = learned.PARENT_SAME if field.follows else learned.NO_PARENT
        chance = field.chance_of_change(pairing, context, gaps)
        changes = people * chance.reshape(len(SEXES), len(learned.AGES), -1)
        if changes[..., -1].sum() < _LEAST_CHANGE * people.sum() or field.kind == Kind.NAME_LENGTH:
            continue
        pictures = []
        for title, names, axis in (("By sex", SEXES, 1), ("By age", learned.AGES, 0)):
            groups = zip(names, changes.sum(axis), people.sum(axis), strict=True)
            lines = {name: (gaps, own / n) for name, own, n in groups if n > people.sum() / 100}
            top = max(chances.max() for _, chances in lines.values())
            axes = ("Years between records", "Chance of a new value")
            pictures.append(chart(title, axes, (gaps[-1], top), lines, {}))
        given = f", given the same {field_label(field.follows)}" if field.follows else ""
        yield field_label(field.name) + given, "".join(pictures)


def _are_sources_dated_apart(records: Records) -> bool:
    """Whether each source has a single date, so that every gap lies between two sources."""
    return pl.DataFrame([records.source, records.time]).n_unique() == len(records.source_names)


def _worth(reasons: Reasons) -> list[tuple[str, str, int, float]]:
    """Each field's commonest ways of agreeing in a sample of links, and their mean weights."""
    rows = []
    for name, words, weights in zip(
        reasons.evidence, reasons.agreement.T, reasons.weight.T, strict=True
    ):
        kinds, counts = np.unique(words[words != ""], return_counts=True)
        rows += [
            (field_label(name), kinds[k], counts[k] / len(words), weights[words == kinds[k]].mean())
            for k in np.argsort(-counts, kind="stable")[:3]
            if counts[k] > len(words) / 200
        ]
    return rows


def _link_rates(support: Array, is_linked: Array) -> list[Bar]:
    labels = [f"{sex}, {age}" for sex in (*SEXES[:-1], "sex unknown") for age in learned.AGES]
    counts, linked = (np.bincount(support, own, len(labels)) for own in (None, is_linked))
    return [
        Bar(label, f"{rate:.0%} of {count:,}", rate, 0, 100 * rate)
        for label, count, rate in zip(labels, counts, linked / counts.clip(1), strict=True)
        if count
    ]


def _score_bars(scores: Array) -> list[Bar]:
    if not len(scores):
        return []
    span = (np.floor(scores.min() * 10) / 10 if scores.min() < 0.9 else 0.9, max(scores.max(), 1))
    counts, edges = np.histogram(scores, 10, span)
    return _bars([f"{a:.2f} to {b:.2f}" for a, b in pairwise(edges)], counts)


def _bars(labels: list[str], counts: Array) -> list[Bar]:
    return [
        Bar(label, f"{count:,}", count, 0, 100 * count / counts.max())
        for label, count in zip(labels, counts, strict=True)
    ]
