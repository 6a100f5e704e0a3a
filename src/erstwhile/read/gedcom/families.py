"""Read a family tree's parents, spouses and children."""

import polars as pl

from erstwhile.read.gedcom.lines import level, tag, value
from erstwhile.read.warnings import warnings_at

_BY_BIRTH = r"(?i)^\s*(?:birth|natural|biological|unknown|private|$)"
PARTNER_TAGS = ["HUSB", "WIFE"]
LINK_TAGS = ["FAMC", "FAMS", "CHIL", *PARTNER_TAGS]


def relatives(
    lines: pl.DataFrame,
    records: pl.DataFrame,
    people: pl.DataFrame,
    marriages: pl.DataFrame,
    name: str,
) -> tuple[pl.DataFrame, list[str]]:
    """The persona columns that come from families, by `record`, and warnings."""
    links, misdirected = family_links(lines, records)
    partners = _partners(links, lines)
    parents = _birth_parents(links, lines, partners)
    cycles = _cycle_closers(parents)
    parents = parents.join(cycles, on=["person", "parent"], how="anti", maintain_order="left")

    def ids(frame: pl.DataFrame, whose: str, who: str, column: str) -> pl.DataFrame:
        found = frame.join(people, left_on=who, right_on="record", maintain_order="left")
        return found.group_by(record=whose).agg(pl.col("record_id").alias(column))

    couples = partners.join(partners, on="family", suffix="_2", maintain_order="left")
    couples = couples.filter(pl.col("person") != pl.col("person_2"))
    weddings = partners.join(
        marriages, left_on="family", right_on="record", maintain_order="left_right"
    )
    frame = people.select("record")
    for columns in (
        ids(parents.filter(tag == "HUSB"), "person", "parent", "father_id"),
        ids(parents.filter(tag == "WIFE"), "person", "parent", "mother_id"),
        ids(couples, "person", "person_2", "spouse_ids"),
        ids(parents.sort("line"), "parent", "person", "child_ids"),
        weddings.group_by(record="person").agg(marriage_dates="date", marriage_places="place"),
    ):
        frame = frame.join(columns, on="record", how="left")
    cycle = "makes someone their own ancestor, so that link is not used"
    return frame, [
        *warnings_at(name, misdirected, "points to @{}@, which is the wrong kind of record"),
        *warnings_at(name, cycles.select("line"), cycle),
    ]


def family_links(lines: pl.DataFrame, records: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each line that ties a `person` to a `family`, and those whose `target` is something else."""
    kinds = records.select(target="record", kind="tag", pointer="xref")
    links = (
        lines.filter(level == 1, tag.is_in(LINK_TAGS))
        .select("line", "record", "tag", "target")
        .join(kinds, on="target", maintain_order="left")
        .join(records.select("record", owner="tag"), on="record", maintain_order="left")
    )
    from_person = tag.is_in(["FAMC", "FAMS"])
    kind, owner = pl.col("kind"), pl.col("owner")
    links = links.filter(pl.when(from_person).then(owner == "INDI").otherwise(owner == "FAM"))
    sound = pl.when(from_person).then(kind == "FAM").otherwise(kind == "INDI")
    return links.filter(sound).select(
        "line",
        "tag",
        person=pl.when(from_person).then("record").otherwise("target"),
        family=pl.when(from_person).then("target").otherwise("record"),
    ), links.filter(~sound).select("line", "pointer")


def _partners(links: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    """A partner whom the family does not list takes the role that their sex gives."""
    roles = lines.filter(level == 1, tag == "SEX", value.is_in(["M", "F"])).select(
        person="record", role=value.replace_strict({"M": "HUSB", "F": "WIFE"}, default=None)
    )
    unlisted = links.filter(tag == "FAMS").join(roles, on="person", maintain_order="left")
    listed = links.filter(tag.is_in(PARTNER_TAGS)).with_columns(role=tag.cast(pl.String))
    unlisted = unlisted.join(listed, on=["family", "role"], how="anti", maintain_order="left")
    partners = pl.concat([listed, unlisted]).select("person", "family", tag="role")
    partners = partners.unique(["person", "family"], keep="first", maintain_order=True)
    return partners.filter(pl.int_range(pl.len()).over("family", "tag") < 2)  # As two wives.


def _birth_parents(
    links: pl.DataFrame, lines: pl.DataFrame, partners: pl.DataFrame
) -> pl.DataFrame:
    """Each `person` and `parent`, from the first family that the person was born into."""
    children = links.filter(tag.is_in(["FAMC", "CHIL"])).sort(tag == "CHIL", maintain_order=True)
    pair = ["person", "family"]
    parents = (
        children.group_by(pair, maintain_order=True)
        .agg(pl.last("line"))
        .join(partners.rename({"person": "parent"}), on="family", maintain_order="left_right")
        .join(_not_by_birth(children, lines), on=[*pair, "tag"], how="anti", maintain_order="left")
    )
    first_family = pl.col("family") == pl.col("family").first().over("person")
    return parents.filter(first_family).unique(["person", "tag"], keep="first", maintain_order=True)


def _not_by_birth(children: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    """The `person`, `family` and parent's `tag` of adoptive, foster, step and disproven ties."""
    other_kind = tag.is_in(["PEDI", "_FREL", "_MREL"]) & ~value.str.contains(_BY_BIRTH)
    disproven = (tag == "STAT") & value.str.contains("(?i)disproven")
    marked = lines.filter(level == 2, other_kind | disproven).select(line="fact", whom="tag")
    adoption = pl.col("fact").is_in(lines.filter(level == 1, tag == "ADOP")["fact"].implode())
    adopter = pl.when(tag.shift(-1) == "ADOP", level.shift(-1) == 3).then(value.shift(-1))
    adopted = (
        lines.filter(adoption)
        .with_columns(whom=adopter.str.to_uppercase().fill_null("BOTH"))
        .filter(tag == "FAMC")
        .select(person="record", family="target", whom="whom")
    )
    marked = children.join(marked, on="line").select(adopted.columns).cast({"whom": pl.String})
    ties = pl.concat([marked, adopted])
    spared = {"HUSB": ["_MREL", "WIFE"], "WIFE": ["_FREL", "HUSB"]}
    return pl.concat(
        ties.filter(~pl.col("whom").is_in(others)).with_columns(tag=pl.lit(role))
        for role, others in spared.items()
    )


def _cycle_closers(parents: pl.DataFrame) -> pl.DataFrame:
    """The links without which nobody is their own ancestor."""
    unvisited: dict[int, list[tuple[int, int]]] = {}
    for row, (person, parent) in enumerate(parents.select("person", "parent").iter_rows()):
        unvisited.setdefault(person, []).append((parent, row))
    closers = []
    for start in unvisited:
        path = {start: None}
        while path:
            links = unvisited.get(next(reversed(path)))
            if not links:
                path.popitem()
                continue
            parent, row = links.pop()
            if parent in path:
                closers.append(row)
            else:
                path[parent] = None
    return parents[closers].sort("line")
