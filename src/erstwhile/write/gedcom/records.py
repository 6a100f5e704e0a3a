"""Decide which records become one, and what each is called."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import polars as pl

from erstwhile.read.gedcom.families import PARTNER_TAGS, family_links
from erstwhile.read.gedcom.lines import tag

VOID = 0
"""The target of GEDCOM 7's pointer to nobody."""

_SHARED = ["NOTE", "SNOTE", "OBJE", "REPO", "SOUR", "SUBM"]
_SHARED_DEPTH = 3  # A source points to a repository, which points to a note.


def find_owners(lines: pl.DataFrame, records: pl.DataFrame, people: pl.DataFrame) -> pl.DataFrame:
    """`records`, each with its `owner`: the first of those that it is merged with."""
    owners = people.select("record", owner=pl.min("record").over("person"))
    families = _family_owners(lines, records, dict(owners.iter_rows()))
    owners = pl.concat([owners, families, _identical_owners(lines, records)])
    records = records.join(owners, on="record", how="left", maintain_order="left")
    return records.with_columns(pl.coalesce("owner", "record"))


def assign_xrefs(records: pl.DataFrame) -> pl.DataFrame:
    """An owner keeps its xref if that is valid and free. Others get numbers not yet in use."""
    xref = pl.col("xref")
    valid = xref.str.contains("^[A-Z0-9][A-Z0-9_]{0,19}$") & (xref != "VOID")
    owners = records.filter(pl.col("record") == pl.col("owner"))
    keeps = valid & xref.is_first_distinct()
    initial = tag.cast(pl.String).str.extract("([A-Z])").fill_null("X")
    highest = xref.str.extract("^[A-Z]([0-9]{1,18})$").cast(pl.Int64).max().fill_null(0)
    fresh = pl.format("{}{}", initial, highest + (~keeps).cum_sum())
    names = owners.select("owner", xref=pl.when(keeps).then(xref).otherwise(fresh))
    return records.drop("xref").join(names, on="owner", maintain_order="left")


def owner_of(record: str, records: pl.DataFrame) -> pl.Expr:
    return pl.col(record).replace(records["record"], records["owner"])


def block_hash(block: str) -> pl.Expr:
    """For each line, a term that adds up to a hash of the `block` of lines that it is in."""
    return pl.struct("level", "tag", "value", "target", at=pl.col("line") - pl.col(block)).hash()


def _identical_owners(lines: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """Sources, notes and the like that are word for word the same in different files."""
    shared = records.filter(tag.is_in(_SHARED)).select("record", "source", owner="record")
    lines = lines.join(shared, on="record")
    for _ in range(_SHARED_DEPTH):
        shared = (
            lines.with_columns(owner_of("target", shared))
            .group_by("record", "source")
            .agg(content=block_hash("record").sum())
            .sort("record")
            .with_columns(copy=pl.int_range(pl.len()).over("source", "content"))
            .select("record", owner=pl.min("record").over("content", "copy"))
        )
    return shared


@dataclass(slots=True)
class _Family:
    """`partners` and `children` are merged people. `members` are the records as they came."""

    record: int
    partners: frozenset[tuple[str, int]]
    children: set[int]
    members: set[int]

    def takes_in(self, other: "_Family") -> bool:
        """Whether a family with a child in common is this one, and gains no parent by a guess."""
        within = other.partners < self.partners and other.children <= self.children
        same = other.partners == self.partners or within
        return same and self.members.isdisjoint(other.members)


def _family_owners(
    lines: pl.DataFrame, records: pl.DataFrame, owners: dict[int, int]
) -> pl.DataFrame:
    """Families are one if they are the same couple's, or share a child and agree on its parents.

    Those with neither a couple nor a child must be the same person's and hold the same events.
    """
    links, _ = family_links(lines, records)
    events = (
        lines.filter(tag.is_in(["DATE", "PLAC"]))
        .join(records.filter(tag == "FAM"), on="record", how="semi")
        .group_by(family="record")
        .agg(events=pl.col("value").hash().sum())
    )
    ties = links.filter(tag != "FAMS").group_by("family").agg("person", tag.cast(pl.String))
    ties = ties.join(events, on="family", how="left")
    is_partner = pl.element().is_in(PARTNER_TAGS)
    ties = ties.sort(-tag.list.eval(is_partner).list.sum().cast(pl.Int32), "family")
    marriages: Counter[object] = Counter()
    couples: dict[object, _Family] = {}
    homes: defaultdict[int, list[_Family]] = defaultdict(list)
    merged = []
    for record, members, tags, what_happened in ties.iter_rows():
        roles = dict(zip(members, tags, strict=True))
        adults = frozenset(member for member in roles if roles[member] in PARTNER_TAGS)
        partners = frozenset((roles[adult], owners[adult]) for adult in adults)
        children = {owners[member] for member in roles if member not in adults}
        family = _Family(record, partners, children, set(roles))
        if len(partners) > 1 or not children:
            mark = what_happened if len(partners) < 2 else None
            marriages[adults, mark] += 1  # A couple who married twice have two families.
            owner = couples.setdefault((partners, mark, marriages[adults, mark]), family)
        else:
            known = (home for child in sorted(children) for home in homes[child])
            owner = next((home for home in known if home.takes_in(family)), family)
        for child in children if owner is family else children - owner.children:
            homes[child].append(owner)
        owner.children |= children
        owner.members |= family.members
        merged.append((record, owner.record))
    frame = pl.DataFrame(merged, {"record": pl.UInt32, "owner": pl.UInt32}, orient="row")
    return frame.with_columns(owner=pl.min("record").over("owner"))
