"""The temporal linkage paper from end to end: blocks, similarity and R-Swoosh."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from erstwhile.baselines.temporal.attributes import take_attributes
from erstwhile.baselines.temporal.lsh import Blocks, Meetings, neighbours
from erstwhile.baselines.temporal.model import train
from erstwhile.baselines.temporal.options import Options
from erstwhile.baselines.temporal.score import (
    Scorer,
    build_scorer,
    own_sources,
    reasons,
    similarity,
)
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array, in_threads, kernel, prefetch, spans
from erstwhile.linkage.components import components
from erstwhile.linkage.pairs import Pairs
from erstwhile.linkage.reasons import Reasons
from erstwhile.linkage.result import Linkage
from erstwhile.parts import Held
from erstwhile.records.align import Aligned
from erstwhile.records.coded import MISSING
from erstwhile.records.encode import Records
from erstwhile.records.labels import known_people

THRESHOLD = 0.8
_ROUNDING = 1e-12
"""Lets a similarity that is exactly the threshold reach it."""
_AHEAD = 6


def link_tables(
    target: tuple[Aligned, Records, str | None],
    training: tuple[Aligned, Records, str] | None,
    method: str,
    options: Options,
    threshold: float | None,
    tell: Callable[[str], None],
) -> tuple[Linkage, list[str]]:
    """The people, and lines for the summary. Each table comes with its column of true ids."""
    aligned, encoded, truth = target
    records, model = take_attributes(aligned, encoded, None, options.attributes), None
    if training:
        tell("Training")
        model = train(take_attributes(*training, options.attributes), options)
    least = threshold or THRESHOLD

    def explain(pairs: Pairs) -> Reasons:
        ready = build_scorer(records, method, model, options, lambda: pairs)
        return reasons(ready, records.table.columns, least, pairs)

    tell("Finding candidates")
    blocks = options.blocks(records)
    tell("Resolving")
    scorer = build_scorer(records, method, model, options, blocks.pairs)
    linkage = replace(resolve_blocks(scorer, blocks, least), reasons=explain)
    quality = f"reduction ratio {blocks.reduction_ratio():.6f}"
    if truth:
        with suppress(ErstwhileError):  # with no true pair there is no completeness
            person, _ = known_people(aligned, encoded, truth)
            quality += f", pairs completeness {blocks.completeness(person):.4f}"
    return linkage, [
        f"Compared by the method {method}: {', '.join(records.table.columns)}.",
        f"Blocks: {len(blocks):,}, {quality}.",
    ]


def resolve_blocks(scorer: Scorer, blocks: Blocks, threshold: float) -> Linkage:
    """R-Swoosh over all records, where only those that share a block can match."""
    count, least = blocks.record_count, threshold - _ROUNDING
    job = _Job(scorer, blocks.meetings, own_sources(scorer), np.zeros(count, np.int64), least)

    def sift(span: slice) -> None:
        work = np.full((3, count + 1), MISSING, np.int32)
        work[0, : span.start] = 0
        _sift(job, span.start, span.stop, work, scorer.comparer.scratch())

    in_threads(sift, spans(count, max(count // 16, 1000)))
    into, merged_at = np.full(count, MISSING, np.int32), np.full(count, np.nan)
    work = np.full((5, 2 * count), MISSING, np.int32)
    _swoosh(job, work, scorer.comparer.scratch(), into, merged_at)
    earlier = np.flatnonzero(into >= 0).astype(np.int32)
    pairs, score = Pairs(earlier, into[earlier]), merged_at.copy()
    np.fmax.at(score, pairs.later, merged_at[earlier])
    return Linkage(components(count, *pairs), score, [Held((pairs, merged_at[earlier]))])


class _Job(NamedTuple):
    scorer: Scorer
    meetings: Meetings
    sources: Array
    sieve: Array
    """Bit `earlier % 64` of `sieve[later]` is set if the two match before any merging."""
    least: float


@kernel
def _sift(job: _Job, start: int, stop: int, work: Array, scratch: Array) -> None:
    """Compare each pair once, on any thread, so that Algorithm 2 can pass over most of them."""
    scorer, sources, passed, met = job.scorer, job.sources, work[0], work[2]
    for record in range(start, stop):
        count = neighbours(job.meetings, record, passed, record, work[1], met)
        for i in range(count):
            ahead = met[min(i + _AHEAD, count - 1)] * sources.shape[1]
            prefetch(sources, ahead)
            prefetch(scorer.row, ahead)
            prefetch(scorer.comparer.spelling.codes, ahead)
            if (
                similarity(scorer, sources[record], sources[met[i]], job.least, scratch)
                >= job.least
            ):
                job.sieve[record] |= 1 << (met[i] & 63)
        passed[record] = 0


@kernel
def _swoosh(job: _Job, work: Array, scratch: Array, into: Array, merged_at: Array) -> None:
    """Algorithm 2. A merged record goes by its latest record, and takes that one's blocks."""
    waiting, resolved_at, last_met, met, filled_in = work[0], work[1], work[2], work[3], work[4]
    sources, turn, queued = job.sources, 0, len(into)
    for record in range(queued):
        waiting[record] = record
    while turn < queued:
        current, buddy, score = waiting[turn], MISSING, 0.0
        for other in met[: neighbours(job.meetings, current, resolved_at, turn, last_met, met)]:
            may_match = job.sieve[max(current, other)] >> (min(current, other) & 63) & 1
            is_new = max(filled_in[current], filled_in[other]) > 0
            if (may_match or is_new) and (buddy < 0 or resolved_at[other] < resolved_at[buddy]):
                alike = similarity(job.scorer, sources[current], sources[other], job.least, scratch)
                if alike >= job.least:
                    buddy, score = other, alike
        if buddy < 0:
            resolved_at[current] = turn
        else:
            first, last = min(current, buddy), max(current, buddy)
            for a in range(sources.shape[1]):
                if sources[first, a] > sources[last, a]:
                    sources[last, a], filled_in[last] = sources[first, a], 1
            into[first], merged_at[first], resolved_at[buddy] = last, score, MISSING
            waiting[queued] = last
            queued += 1
        turn += 1
