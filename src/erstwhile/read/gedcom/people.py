"""Read a family tree's people, with their names and events."""

import polars as pl

from erstwhile.read.gedcom.charsets import to_utf8
from erstwhile.read.gedcom.families import relatives
from erstwhile.read.gedcom.lines import level, parse_lines, tag, value, with_targets
from erstwhile.read.life_dates import BEFORE_CHRIST, normalise_dates
from erstwhile.read.personas import persona_frame
from erstwhile.read.table import RowNumbers, Table
from erstwhile.read.warnings import warnings_at

EVENT_TAGS = {
    "birth": ["BIRT"],
    "christening": ["CHR", "BAPM"],
    "death": ["DEAT"],
    "burial": ["BURI", "CREM"],
}
_MARRIED = ["_MARNM", "_MARN", "_MARRNAME"]
_ALIASES = ["NICK", "_AKA", "_AKAN", "ALIA", "ROMN", "FONE", "TRAN"]
_NAME = r"^(?<before>[^/]*)(?:/(?<between>[^/]*)/?(?<after>.*))?$"


def read_gedcom(data: bytes, name: str) -> Table:
    text = to_utf8(data, name)
    lines, strays = parse_lines(text, name)
    lines, records = with_targets(lines)
    people = records.filter(tag == "INDI").select("record", record_id=f"{name}:" + pl.col("xref"))
    events = _events(lines)
    family, family_warnings = relatives(lines, records, people, events.filter(tag == "MARR"), name)
    frame = people
    for columns in (_names(lines), _sex(lines), _life_events(events), family):
        frame = frame.join(columns, on="record", how="left", maintain_order="left")
    unread = events.filter(pl.col("date").is_null(), ~pl.col("DATE").str.contains(BEFORE_CHRIST))
    warnings = (
        *warnings_at(name, strays.to_frame(), "is not a GEDCOM line, so it joins the line above"),
        *_faults(lines, records, name),
        *family_warnings,
        *warnings_at(name, unread.select("date_line", "DATE"), "has an unreadable date, {!r}"),
        *([f"{name} holds no people."] if people.is_empty() else []),
    )
    frame = persona_frame(frame.drop("record"))
    return Table(name, None, frame, RowNumbers.of(people["record"]), warnings=warnings, gedcom=text)


def _faults(lines: pl.DataFrame, records: pl.DataFrame, name: str) -> list[str]:
    pointer = pl.col("pointer")
    dangling = lines.filter(pointer != "VOID", pl.col("target").is_null())
    damaged = lines.filter(value.str.contains("\ufffd", literal=True))
    unnamed = records.filter(tag.is_in(["INDI", "FAM"]), pl.col("xref").str.starts_with("@"))
    return [
        *warnings_at(name, dangling.select("line", pointer), "points to @{}@, which is not there"),
        *warnings_at(name, damaged.select("line"), "holds a character that could not be read"),
        *warnings_at(name, unnamed.select("record"), "has no id, or one that is already in use"),
    ]


def _tidy(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars(" ,").replace("", None)


def _facts(lines: pl.DataFrame, tags: list[str], details: list[str]) -> pl.DataFrame:
    """The lines at level 1 with one of `tags`, and a column for each of their `details`."""
    facts = lines.filter(level == 1, tag.is_in(tags)).select("record", "fact", tag, _tidy(value))
    below = lines.filter(level == 2, tag.is_in(details))
    for detail in details:
        found = below.filter(tag == detail).unique("fact", keep="first")
        column = found.select("fact", _tidy(value).alias(detail))
        facts = facts.join(column, on="fact", how="left", maintain_order="left")
    return facts


def _events(lines: pl.DataFrame) -> pl.DataFrame:
    tags = [each for tags in EVENT_TAGS.values() for each in tags]
    events = _facts(lines, [*tags, "MARR"], ["DATE", "PLAC"]).rename({"PLAC": "place"})
    date_lines = lines.filter(level == 2, tag == "DATE").group_by("fact").agg(pl.first("line"))
    events = events.join(date_lines, on="fact", how="left", maintain_order="left")
    return events.with_columns(date=normalise_dates(events["DATE"])).rename({"line": "date_line"})


def _life_events(events: pl.DataFrame) -> pl.DataFrame:
    """The standard puts the preferred one of several alternatives first."""
    columns = {
        f"{event}_{part}": pl.when(tag.is_in(tags)).then(part)
        for event, tags in EVENT_TAGS.items()
        for part in ("date", "place")
    }
    return events.select("record", **columns).group_by("record").first(ignore_nulls=True)


def _sex(lines: pl.DataFrame) -> pl.DataFrame:
    stated = _facts(lines, ["SEX"], []).select("record", sex=value.str.head(1).str.to_uppercase())
    return stated.filter(pl.col("sex").is_in(["M", "F"])).unique("record", keep="first")


def _names(lines: pl.DataFrame) -> pl.DataFrame:
    names = _facts(lines, ["NAME"], ["TYPE", "NPFX", "GIVN", "SPFX", "SURN", "NSFX"])
    names = names.with_columns(parts=value.str.extract_groups(_NAME)).unnest("parts")
    before, between, after = (_tidy(pl.col(part)) for part in ("before", "between", "after"))
    title, suffix = pl.col("NPFX").fill_null(""), pl.col("NSFX").fill_null("")
    untitled = _tidy((before + " ").str.strip_prefix(title + " "))
    surname = pl.coalesce(
        between, _tidy(pl.concat_str("SPFX", "SURN", separator=" ", ignore_nulls=True))
    )
    leads = before.is_null() & (after != suffix) & ~after.str.contains(r"^(?:[JS]r\.?|[IVX]+)$")
    unmarked = _tidy((" " + untitled).str.strip_suffix(" " + surname.fill_null("")))
    kind = pl.col("TYPE").str.to_lowercase().fill_null("")
    names = names.select(
        "record",
        given_name=pl.when(pl.col("between").is_null())
        .then(pl.coalesce("GIVN", unmarked))
        .otherwise(pl.coalesce(untitled, "GIVN", pl.when(leads).then(after))),
        surname=surname,
        suffix=pl.coalesce("NSFX", pl.when(~leads.fill_null(False)).then(after)),
        rank=kind.replace_strict({"birth": 0, "maiden": 0, "": 1, "married": 3}, default=2),
    ).sort("rank", maintain_order=True)
    married, chief = pl.col("rank") == 3, pl.col("record").is_first_distinct()
    whole = _tidy(pl.concat_str("given_name", "surname", separator=" ", ignore_nulls=True))
    extras = lines.filter(level.is_in([1, 2]), tag.is_in(_MARRIED + _ALIASES))
    in_name = pl.col("fact").is_in(lines.filter(level == 1, tag == "NAME")["fact"].implode())
    marked_surname = pl.coalesce(value.str.extract("/([^/]*)/"), value)
    lists = pl.concat(
        [
            names.select(
                "record",
                married_names=pl.when(married).then("surname"),
                other_names=pl.when(~married & ~chief).then(whole),
            ),
            extras.filter((level == 1) | in_name).select(
                "record",
                married_names=pl.when(tag.is_in(_MARRIED)).then(_tidy(marked_surname)),
                other_names=pl.when(tag.is_in(_ALIASES)).then(
                    _tidy(value.str.replace_all("/", " "))
                ),
            ),
        ]
    )
    chiefs = names.filter(chief).with_columns(pl.when(~married).then("surname")).drop("rank")
    return lists.group_by("record").agg(pl.all().drop_nulls()).join(chiefs, "record", "left")
