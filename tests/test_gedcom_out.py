import re

import numpy as np
import polars as pl
import pytest
from ged4py import GedcomReader
from hypothesis import given, settings
from hypothesis import strategies as st

from erstwhile.read.gedcom.lines import parse_lines
from erstwhile.read.gedcom.people import read_gedcom
from erstwhile.read.personas import persona_frame
from erstwhile.read.table import Table
from erstwhile.read.tables import read_tables
from erstwhile.write.gedcom import write_gedcom

quick = settings(max_examples=12, derandomize=True, deadline=None, database=None)


def tree(body, name="a", version="5.5.1"):
    text = f"0 HEAD|1 GEDC|2 VERS {version}|1 COPR By {name}|{body}|0 TRLR"
    return read_gedcom(text.replace("|", "\n").encode(), name)


def book(*rows):
    return Table("book", None, persona_frame(pl.DataFrame(rows)))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("gedcom") / "out.ged"


def write(out, tables, person=None):
    """The records, with bars for line ends, once another parser has followed every pointer."""
    rows = sum(table.frame.height for table in tables)
    write_gedcom(tables, np.array(person or range(rows)), out)
    text = out.read_text(encoding="utf-8-sig")
    with GedcomReader(str(out)) as reader:
        xrefs = [record.xref_id for record in reader.records0() if record.xref_id]
    assert len(xrefs) == len(set(xrefs))
    assert set(re.findall(r"(?m)^\d+ \w+ (@\w+@)$", text)) <= {*xrefs, "@VOID@"}
    records = text.rstrip().replace("\n", "|").replace("|0 ", "\n").split("\n")
    return [record for record in records[1:-1] if not record.startswith("@Subm@")]


def test_merging_keeps_every_fact_once_and_conflicts_as_alternatives(out):
    left = tree(
        "0 @I1@ INDI|1 NAME Ann /Fenn/|1 SEX U|1 RESN locked|1 BIRT|2 DATE 1840|2 PLAC Denby"
        "|2 SOUR @S1@|3 PAGE 4|1 DEAT|2 DATE 1900|0 @S1@ SOUR|1 TITL Register"
    )
    right = tree(
        "0 @I1@ INDI|1 NAME Eli /Lorne/|0 @I2@ INDI|1 NAME Ann /Fenn/|1 SEX F|1 RESN privacy"
        "|1 BIRT|2 PLAC Denby|2 DATE 1840|2 SOUR @S1@|2 SOUR @S2@|3 PAGE 4|1 DEAT|2 DATE 1901"
        "|1 _HAIR red|2 _SHADE dark|0 @S1@ SOUR|1 TITL Bible|0 @S2@ SOUR|1 TITL Register",
        "b",
    )
    assert write(out, [left, right], [0, 1, 0]) == [
        "@I1@ INDI|1 NAME Ann /Fenn/|1 _SEX U|1 _RESN locked|1 BIRT|2 DATE 1840|2 PLAC Denby"
        "|2 SOUR @S1@|3 PAGE 4|2 SOUR @S3@|1 DEAT|2 DATE 1900|1 SEX F|1 RESN privacy"
        "|1 DEAT|2 DATE 1901|1 _HAIR red|2 _SHADE dark|1 NOTE Merged from a:I1, b:I2",
        "@S1@ SOUR|1 TITL Register",
        "@I2@ INDI|1 NAME Eli /Lorne/",
        "@S3@ SOUR|1 TITL Bible",
    ]
    assert "2 CONT 1 COPR By b" in out.read_text()


PEOPLE = "0 @H@ INDI|0 @W@ INDI|0 @C@ INDI|0 @D@ INDI"


@pytest.mark.parametrize(
    ("left", "right", "merged"),
    [
        (["HWC"], ["HWD"], ["HWCD"]),
        (["HW", "HW"], ["HW", "HW"], ["HW", "HW"]),
        (["HC"], ["HWCD"], ["HCWD"]),
        (["HCD"], ["HWC"], ["HCD", "HWC"]),
        (["HC"], ["HD"], ["HC", "HD"]),
        (["H"], ["H"], ["H"]),
    ],
    ids=["couple", "married-twice", "half-known", "no-mother-guessed", "two-unknowns", "alone"],
)
def test_which_families_merge(out, left, right, merged):
    def records(families):
        tags = {"H": "HUSB", "W": "WIFE", "C": "CHIL", "D": "CHIL"}
        return [
            f"FAM{''.join(f'|1 {tags[member]} @{member}@' for member in family)}"
            for family in families
        ]

    tables = [
        tree(PEOPLE + "".join(f"|0 @F{at}@ {each}" for at, each in enumerate(records(side))), name)
        for name, side in [("a", left), ("b", right)]
    ]
    written = write(out, tables, [0, 1, 2, 3] * 2)
    assert [record.split(" ", 1)[1] for record in written[4:]] == records(merged)


def test_a_pointer_to_nobody_does_not_come_to_mean_somebody(out):
    tables = [tree("0 @I1@ INDI|1 FAMC @F1@"), tree("0 @I2@ INDI|0 @F1@ FAM", "b")]
    assert write(out, tables)[0] == "@I1@ INDI|1 _FAMC @@F1@@"


def test_version_7_is_kept_unless_an_older_file_joins_it(out):
    body = (
        "@I1@ INDI|1 BIRT|2 DATE JULIAN 1700|3 PHRASE @@ a@b|1 FAMC @VOID@|2 PEDI FOSTER"
        "|1 SNOTE @N1@|0 @N1@ SNOTE Tall"
    )
    new = tree(f"0 {body}", version="7.0")
    assert write(out, [new]) == body.split("|0 ")
    assert write(out, [new, tree("0 @I2@ INDI", "b")])[:2] == [
        "@I1@ INDI|1 BIRT|2 DATE @#DJULIAN@ 1700|3 _PHRASE @@ a@@b|1 _FAMC @@VOID@@|2 PEDI foster"
        "|1 NOTE @N1@",
        "@N1@ NOTE Tall",
    ]


def test_personas_are_written_with_inferences_as_notes_only(out):
    table = book(
        {"record_id": "1", "given_name": "Eli", "surname": "Fenn", "sex": "M", "spouse_ids": "2"}
        | {"birth_date": "1760-05/1765", "marriage_dates": "abt 1790", "child_ids": "3"},
        {"record_id": "2", "given_name": "Ann", "married_names": "Fenn", "child_ids": "3; 9"},
        {"record_id": "3", "surname": "Fenn", "mother_id": "2", "inferred": "surname"},
    )
    table = Table("book", None, table.frame.with_columns(sex=pl.Series(["M", "F", None])))
    assert write(out, [table]) == [
        "@I1@ INDI|1 NAME Eli /Fenn/|1 SEX M|1 BIRT|2 DATE BET MAY 1760 AND 1765|1 FAMS @F1@"
        "|1 NOTE record_id: 1",
        "@I2@ INDI|1 NAME Ann //|1 NAME Ann /Fenn/|2 TYPE married|1 SEX F|1 FAMS @F1@"
        "|1 NOTE record_id: 2|2 CONT child_ids: 9",
        "@I3@ INDI|1 FAMC @F1@|1 NOTE record_id: 3|2 CONT surname (inferred): Fenn",
        "@F1@ FAM|1 HUSB @I1@|1 WIFE @I2@|1 CHIL @I3@|1 MARR|2 DATE ABT 1790",
    ]


@quick
@given(st.lists(st.sampled_from(["\n", "\r", "\u2028", "0 @I9@ INDI", "@I1@", "/", "\0", "a"])))
def test_text_cannot_pose_as_a_line_or_a_pointer(out, pieces):
    columns = ("record_id", "given_name", "other_names", "birth_date", "birth_place", "remark")
    assert len(write(out, [book(dict.fromkeys(columns, "".join(pieces) or "a"))])) == 1
    lines, strays = parse_lines(read_tables(out)[0].gedcom, "out")
    assert (lines["pointer"].drop_nulls().to_list(), strays.len()) == (["Subm"], 0)


@quick
@given(st.lists(st.sampled_from(["@", "@" * 130, " ", "é" * 109, "\n"]), min_size=1).map("".join))
def test_long_notes_come_back_whole_in_lines_of_legal_length(out, note):
    escaped = note.replace("@", "@@").replace("\n", "|2 CONT ")
    write(out, [tree(f"0 @I1@ INDI|1 NOTE {escaped}")])
    assert max(map(len, out.read_text().splitlines())) <= 253
    assert parse_lines(read_tables(out)[0].gedcom, "out")[0]["value"][-2] == note


@quick
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["0", "0 @A@", "0 @b@", "1", "1", "1", "2", "4", ""]),
            st.sampled_from(
                [
                    "INDI",
                    "FAM",
                    "HUSB",
                    "WIFE",
                    "CHIL",
                    "FAMC",
                    "FAMS",
                    "NAME",
                    "BIRT",
                    "DATE",
                    "CONT",
                    "ADOP",
                ]
            ),
            st.sampled_from(["@A@", "@b@", "@VOID@", "", "1840"]),
        ).map(" ".join),
        min_size=8,
        max_size=25,
    )
)
def test_any_jumble_of_lines_is_read_and_merged(out, lines):
    table = tree("|".join(lines))
    write(out, [table, table], [0] * 2 * table.frame.height)
    assert read_tables(out)[0].frame.height == min(table.frame.height, 1)
