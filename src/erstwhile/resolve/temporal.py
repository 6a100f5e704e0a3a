"""The temporal linkage paper from end to end: R-Swoosh within each block."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import polars as pl

from erstwhile.candidates.lsh import Blocks
from erstwhile.candidates.pairs import Pairs
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array, in_threads, inline, kernel, spans
from erstwhile.methods.temporal.model import train
from erstwhile.methods.temporal.options import Options
from erstwhile.methods.temporal.score import Scorer, build_scorer, similarity
from erstwhile.records.align import Aligned
from erstwhile.records.attributes import take_attributes
from erstwhile.records.encode import Records
from erstwhile.records.groups import components
from erstwhile.records.labels import known_people
from erstwhile.resolve.confidence import Linkage

THRESHOLD = 0.8
_ROUNDING = 1e-12
"""Lets a similarity that is exactly the threshold reach it."""
_BLOCKS_PER_TASK = 20_000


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
    tell("Finding candidates")
    blocks = options.blocks(records)
    tell("Resolving")
    scorer = build_scorer(records, method, model, options, blocks.pairs)
    linkage = resolve_blocks(scorer, blocks, threshold or THRESHOLD)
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
    """Records that are merged in any block are one person."""

    def resolve(span: slice) -> pl.DataFrame:
        start = blocks.start[span.start : span.stop + 1]
        ends, scores = np.empty((start[-1] - start[0], 2), np.int32), np.empty(start[-1] - start[0])
        work = np.empty((5, 2 * np.diff(start).max(initial=0)), np.int32)
        least, scratch = threshold - _ROUNDING, scorer.comparer.scratch()
        count = _swoosh(scorer, start, blocks.members, least, work, scratch, ends, scores)
        merges = {"earlier": ends[:count, 0], "later": ends[:count, 1], "score": scores[:count]}
        return pl.DataFrame(merges).unique()

    merges = pl.concat(in_threads(resolve, spans(len(blocks), _BLOCKS_PER_TASK) or [slice(0, 0)]))
    merges = merges.group_by("later", "earlier").max().sort("later", "earlier")
    pairs = Pairs(merges["earlier"].to_numpy(), merges["later"].to_numpy())
    pair_score, score = merges["score"].to_numpy(), np.full(blocks.record_count, np.nan)
    for ends in pairs:
        np.fmax.at(score, ends, pair_score)
    return Linkage(components(blocks.record_count, *pairs), score, pairs, pair_score)


@kernel
def _swoosh(
    scorer: Scorer,
    start: Array,
    members: Array,
    least: float,
    work: Array,
    scratch: Array,
    ends: Array,
    scores: Array,
) -> int:
    """Algorithm 2 in each block. Notes each merge by the latest record of either side.

    A merged record is a chain of places in its block, through `before`, from the latest.
    """
    waiting, resolved, before, ours, theirs = work[0], work[1], work[2], work[3], work[4]
    merges = 0
    for b in range(len(start) - 1):
        block = members[start[b] : start[b + 1]]
        for place in range(len(block)):
            waiting[place], before[place] = place, -1
        taken, queued, kept = 0, len(block), 0
        while taken < queued:
            current, taken = waiting[taken], taken + 1
            own = ours[: _unchain(block, before, current, ours)]
            for at in range(kept):
                buddy = resolved[at]
                other = theirs[: _unchain(block, before, buddy, theirs)]
                score = similarity(scorer, own, other, scratch)
                if score >= least:
                    first, last = min(current, buddy), max(current, buddy)
                    ends[merges, 0], ends[merges, 1] = block[first], block[last]
                    scores[merges] = score
                    waiting[queued] = last
                    while before[last] >= 0:
                        last = before[last]
                    before[last] = first
                    for later in range(at + 1, kept):
                        resolved[later - 1] = resolved[later]
                    merges, queued, kept = merges + 1, queued + 1, kept - 1
                    break
            else:
                resolved[kept] = current
                kept += 1
    return merges


@inline
def _unchain(block: Array, before: Array, place: int, records: Array) -> int:
    count = 0
    while place >= 0:
        records[count] = block[place]
        place, count = before[place], count + 1
    return count
