import csv
import gzip
import zipfile
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from erstwhile.errors import ErstwhileError
from erstwhile.read.gedcom.people import read_gedcom
from erstwhile.read.life_dates import normalise_dates
from erstwhile.read.personas import PERSONA_COLUMNS
from erstwhile.read.tables import read_tables

SHARED = Path(__file__).parents[2] / "shared" / "data"
quick = settings(max_examples=15, derandomize=True, deadline=None, database=None)


def tree(body, charset="UTF-8"):
    """A file whose `body`, with bars for line ends, starts on line 3."""
    return f"0 HEAD|1 CHAR {charset}|{body}|0 TRLR|".replace("|", "\n")


def read(body):
    return read_gedcom(tree(body).encode(), "t")


def stated(table, row=0):
    return {key: text for key, text in table.frame.row(row, named=True).items() if text}


DATES = {
    "14 JUN 1842": "1842-06-14",
    "June 14th, 1842": "1842-06-14",
    "14 juin 1842": "1842-06-14",
    "Jun 1842": "1842-06",
    "850": "0850",
    "EST 1842": "abt 1842",
    "CAL 14 JUN 1842": "abt 1842-06-14",
    "c.1842": "abt 1842",
    "1842?": "abt 1842",
    "BEF 14 JUN 1842": "bef 1842-06-14",
    "FROM 1842": "aft 1842",
    "BET MAY 1760 AND 1765": "1760-05/1765",
    "EITHER 1762 OR 1764": "1762/1764",
    "1760-65": "1760/1765",
    "INT 1842 (aged 8 in 1850)": "1842",
    "@#DJULIAN@ 3 OCT 1731": "1731-10-14",
    "JULIAN 29 FEB 1700": "1700-03-11",
    "ABT @#DJULIAN@ 1560": "abt 1560",
    "11 FEB 1731/32": "1732-02-11",
    "1699/00": "1699/1700",
    "25/12/1880": "1880-12-25",
    "3/4/1880": "1880",
    **dict.fromkeys(["31 FEB 1842", "144 B.C.", "14 JUN", "HEBREW 2 TVT 2601", "18420", ""]),
    **dict.fromkeys(["BET 1765 AND 1760", "1647/16", "28 SPE 1611", "(not known)"]),
}


def test_dates_become_intervals_that_read_as_themselves():
    dates = normalise_dates(pl.Series(list(DATES)))
    assert dict(zip(DATES, dates, strict=True)) == DATES
    assert normalise_dates(dates).equals(dates)


@quick
@given(st.lists(st.dates(date(1000, 1, 1), date(2999, 1, 1)), min_size=10))
def test_clean_dates_come_back(days):
    spellings = ("%d %b %Y", "%B %d, %Y", "%Y-%m-%d")
    written = pl.Series([day.strftime(spelling) for spelling in spellings for day in days])
    assert normalise_dates(written).to_list() == [day.isoformat() for day in days] * 3


date_words = st.sampled_from(
    [
        "ABT ",
        "BET ",
        " AND ",
        "JULIAN ",
        "FEB ",
        "29 ",
        "1700",
        "0000",
        "9999",
        "/",
        "-",
        "(",
        "٣",
        "0",
    ]
)


@quick
@given(st.lists(st.text() | st.lists(date_words, max_size=6).map("".join), min_size=20))
def test_any_text_is_a_date_or_null(texts):
    point = r"\d{4}(-\d\d){0,2}"
    dates = normalise_dates(pl.Series(texts))
    assert dates.str.contains(f"^((abt |bef |aft )?{point}|{point}/{point})$").all()


def test_a_family_is_read_into_personas():
    table = read(
        "0 @I1@ INDI|1 NAME Rev. Jabez Eli /Nance/ Jr.|2 NPFX Rev.|2 NICK Jay|1 SEX M"
        "|1 BIRT|2 DATE ABT 1839|2 PLAC Polwen, Corn|3 CONC wall|1 BAPM|2 DATE 3 FEB 1839"
        "|1 DEAT Y|1 CREM|2 PLAC Denby|0 @I2@ INDI|1 NAME Honora /Nance/|2 TYPE married"
        "|1 NAME Honora /Tregarth/|2 _MARNM Lorne|1 NAME Nora /Garth/|1 SEX F|1 FAMS @F1@"
        "|0 INDI|1 FAMC @F1@|0 @F1@ FAM|1 HUSB @I1@|1 MARR|2 DATE 1861|2 PLAC Polwen"
    )
    assert table.frame.schema == dict.fromkeys(PERSONA_COLUMNS, pl.String)
    assert stated(table) == {
        "record_id": "t:I1",
        "given_name": "Jabez Eli",
        "surname": "Nance",
        "suffix": "Jr.",
        "other_names": "Jay",
        "sex": "M",
        "birth_date": "abt 1839",
        "birth_place": "Polwen, Cornwall",
        "christening_date": "1839-02-03",
        "burial_place": "Denby",
        "marriage_dates": "1861",
        "marriage_places": "Polwen",
        "spouse_ids": "t:I2",
        "child_ids": "t:@25",
    }
    names = table.frame["surname", "married_names", "other_names"].row(1)
    assert names == ("Tregarth", "Nance; Lorne", "Nora Garth")
    assert stated(table, 2) == {"record_id": "t:@25", "father_id": "t:I1", "mother_id": "t:I2"}


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("/Wen/ Lihua", ("Lihua", "Wen", None)),
        ("/Nance/ Sr", (None, "Nance", "Sr")),
        ("Ann //", ("Ann", None, None)),
        ("Ann Nance", ("Ann Nance", None, None)),
        ("Ann Nance|2 SURN Nance", ("Ann", "Nance", None)),
        ("|2 GIVN Aldert|2 SPFX van|2 SURN Veen", ("Aldert", "van Veen", None)),
        ("Ann /Nance/|2 TYPE MARRIED", ("Ann", None, None)),
    ],
)
def test_names_are_split_only_as_recorded(name, parts):
    frame = read(f"0 @I1@ INDI|1 NAME {name}").frame
    assert frame["given_name", "surname", "suffix"].row(0) == parts


@pytest.mark.parametrize(
    ("child", "listing", "parents"),
    [
        ("1 FAMC @F@|2 PEDI birth", "", ("t:H", "t:W")),
        ("1 FAMC @F@|2 PEDI ADOPTED", "", (None, None)),
        ("1 FAMC @F@|2 STAT disproven", "", (None, None)),
        ("1 FAMC @F@", "|2 _FREL Step|2 _MREL Natural", (None, "t:W")),
        ("1 ADOP|2 FAMC @F@|3 ADOP WIFE", "", ("t:H", None)),
    ],
)
def test_only_birth_parents_are_parents(child, listing, parents):
    frame = read(
        f"0 @C@ INDI|{child}|0 @H@ INDI|0 @W@ INDI"
        f"|0 @F@ FAM|1 HUSB @H@|1 WIFE @W@|1 CHIL @C@{listing}"
    ).frame
    assert frame["father_id", "mother_id"].row(0) == parents
    assert frame["child_ids"].to_list()[1:] == [parent and "t:C" for parent in parents]


RENEE = "0 @I1@ INDI|1 NAME Renée /Möhrle/"
FORMS = {
    "bom": tree(RENEE).encode("utf-8-sig"),
    "utf-16": tree(RENEE, "UNICODE").encode("utf-16"),
    "utf-16-be-unmarked": tree(RENEE, "UNICODE").encode("utf-16-be"),
    "ansel": tree("0 @I1@ INDI|1 NAME Ren\xe2|2 CONC ee /M\xe8ohrle/", "ANSEL").encode("latin-1"),
    "ansi": tree(RENEE, "ANSI").encode("cp1252"),
    "dos": tree(RENEE, "IBMPC").encode("cp437") + b"\x1a",
    "mac": tree(RENEE, "MACINTOSH").replace("\n", "\r").encode("mac-roman"),
    "saved-again-as-utf-8": tree(RENEE, "ANSEL").encode(),
    "split-character": tree(RENEE).encode().replace(b"\xa9", b"\n2 CONC \xa9"),
    "lf-cr-indented": tree(RENEE).replace("\n", "\n\r  ").encode(),
    "no-break-space": tree(RENEE.replace(" ", "\xa0")).encode(),
    "gzip": gzip.compress(tree(RENEE).encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_character_set_gives_the_same_accents(tmp_path, form):
    (tmp_path / "t.txt").write_bytes(FORMS[form])
    (table,) = read_tables(tmp_path)
    assert (table.frame["given_name", "surname"].rows(), table.warnings) == (
        [("Renée", "Möhrle")],
        (),
    )


def test_the_media_of_a_gedzip_are_not_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.gdz", "w") as archive:
        archive.writestr("gedcom.ged", tree(RENEE))
        archive.writestr("letter.txt", "Dear Ann")
    assert [table.frame["record_id"].item() for table in read_tables(tmp_path)] == ["t.gdz:I1"]


@pytest.mark.parametrize(
    ("body", "warning"),
    [
        ("1 FAMC @F9@", "line 4 points to @F9@, which is not there"),
        ("1 FAMC @I1@", "line 4 points to @I1@, which is the wrong kind"),
        ("1 BIRT|2 DATE Lady Day", "line 5 has an unreadable date, 'Lady Day'"),
        ("1 NOTE Sailed on|12 May in a gale", "line 5 is not a GEDCOM line"),
        ("0 @I1@ INDI", "line 4 has no id, or one that is already in use"),
        (
            "0 @I2@ INDI|0 @F1@ FAM|1 HUSB @I1@|1 CHIL @I2@|0 @F2@ FAM|1 HUSB @I2@|1 CHIL @I1@",
            "line 10 makes someone their own ancestor",
        ),
    ],
)
def test_a_fault_gets_a_warning_that_names_its_line(body, warning):
    (given_warning,) = read(f"0 @I1@ INDI|{body}").warnings
    assert given_warning.startswith(f"t, {warning}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (tree(RENEE)[:-12], "cut short: it stops at line 4"),
        (tree(RENEE) * 2, "line 6 begins a second tree"),
        ("name,age\nAnn,3\n", "does not begin with 0 HEAD"),
    ],
)
def test_a_broken_file_is_refused(tmp_path, text, cause):
    (tmp_path / "t.ged").write_bytes(text.encode())
    with pytest.raises(ErstwhileError, match=cause):
        read_tables(tmp_path)


@quick
@given(st.binary(max_size=30), st.sampled_from(["ANSEL", "ANSI", "UTF-8"]))
def test_any_bytes_in_a_name_give_a_person_or_our_error(noise, charset):
    data = tree("0 @I1@ INDI|1 NAME ~", charset).encode().replace(b"~", noise)
    try:
        assert read_gedcom(data, "t").frame["record_id"][0] == "t:I1"
    except ErstwhileError as error:
        assert "\n" not in str(error)


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the public samples")
@pytest.mark.parametrize("folder", ["gedcom_format", "gedcom_trees"])
def test_public_samples_have_the_expected_people(folder):
    with (SHARED / folder / "expected.csv").open() as listing:
        expected = {row["file"]: int(row["indi"]) for row in csv.DictReader(listing)}
    tables = read_tables(SHARED / folder / "*.ged")
    assert {table.name: table.frame.height for table in tables} == expected
    assert not any("\ufffd".encode() in table.gedcom for table in tables)
