"""Put the facts of merged records together, each once."""

import polars as pl

from erstwhile.read.gedcom.families import LINK_TAGS
from erstwhile.read.gedcom.lines import enclosing, level, tag, value
from erstwhile.write.gedcom.records import VOID, block_hash, owner_of
from erstwhile.write.gedcom.versions import extension

_ANNOTATIONS = ["SOUR", "NOTE", "SNOTE", "OBJE"]
_ONCE_A_RECORD = ["SEX", "RESN", "CHAN", "CREA", "RIN", "RFN", "AFN", "HUSB", "WIFE"]
_ONCE_A_LINK = ["PEDI", "STAT", "PHRASE"]


def merge_facts(lines: pl.DataFrame, records: pl.DataFrame, people: pl.DataFrame) -> pl.DataFrame:
    """`lines` in the order to write them, with a note of origins on each merged person."""
    lines = lines.with_columns(owner_of("target", records), fact=enclosing(1), detail=enclosing(2))
    lines = lines.join(_kept_details(lines), on="detail", maintain_order="left")
    lines = lines.with_columns(fact="kept_fact").sort("owner", "fact", "line")
    lines = lines.with_columns(tag=extension(_is_surplus(lines)))
    origins = (
        people.join(lines.filter(level == 0), on="record", how="semi")
        .select("person", owner="record")
        .join(people, on="person", maintain_order="right")
        .group_by("owner")
        .agg("record_id")
        .filter(pl.col("record_id").list.len() > 1)
        .select("owner", value="Merged from " + pl.col("record_id").list.join(", "))
        .with_columns(level=pl.lit(1, pl.Int8), tag=pl.lit("NOTE", pl.Categorical))
    )
    return pl.concat([lines, origins], how="diagonal").sort("owner", maintain_order=True)


def _kept_details(lines: pl.DataFrame) -> pl.DataFrame:
    """Each `detail` to keep (a line down to level 2, with all below it), and its `kept_fact`.

    Facts are the same if they differ only in their citations, notes and media, and ties to a
    family if they have the same target. What one record itself repeats stays repeated.
    """
    details = (
        lines.with_columns(content=block_hash("detail"))
        .group_by("detail", maintain_order=True)
        .agg(pl.first("owner", "record", "fact", "level", "tag", "target"), pl.sum("content"))
        .filter((level > 0) | (pl.col("record") == pl.col("owner")))
        .with_columns(is_link=(tag.is_in(LINK_TAGS) & (pl.col("target") != VOID)).fill_null(False))
        .with_columns(pl.when(level < 2).then("is_link").forward_fill())
    )
    identifies = (level < 2) | ~(pl.col("is_link") | tag.is_in(_ANNOTATIONS))
    facts = (
        details.filter(identifies)
        .group_by("fact", maintain_order=True)
        .agg(pl.first("owner", "record", "is_link"), pl.sum("content"))
        .with_columns(copy=pl.when(~pl.col("is_link")).then(_copy_within("record")))
        .select("fact", kept_fact=pl.min("fact").over("owner", "content", "copy"))
    )
    details = details.join(facts, on="fact", maintain_order="left")
    first = pl.struct("kept_fact", "content", copy=_copy_within("fact")).is_first_distinct()
    return details.filter(first).select("detail", "kept_fact")


def _copy_within(block: str) -> pl.Expr:
    return pl.col("fact").cum_count().over(block, "content")


def _is_surplus(lines: pl.DataFrame) -> pl.Expr:
    """Lines past the one that the standard allows. The most telling, or most private, stays."""
    in_link = (level == 2) & pl.when(level == 1).then(tag.is_in(LINK_TAGS)).forward_fill()
    once = ((level == 1) & tag.is_in(_ONCE_A_RECORD)) | (in_link & tag.is_in(_ONCE_A_LINK))
    weak = value.fill_null("").str.contains("(?i)^(?:U|locked)$") | pl.col("target").eq_missing(
        VOID
    )
    rivals = lines.filter(once).sort(weak, "line")
    place = pl.struct("owner", "tag", within=pl.when(level == 2).then("fact"))
    is_partner = pl.col("target").fill_null(VOID) != VOID  # Two husbands or two wives both stay.
    surplus = rivals.filter(~place.is_first_distinct(), ~is_partner)
    return pl.col("line").is_in(surplus["line"].implode())
