"""Reading family books. Everyone here is invented."""

import csv
from pathlib import Path
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from erstwhile.errors import ErstwhileError
from erstwhile.read.book import extraction_report, read_book
from erstwhile.read.book.templates import Templates
from erstwhile.read.personas import PERSONA_COLUMNS

ROOT = Path(__file__).parents[1]
BOOK = (ROOT / "examples/family_book.txt").read_text("utf-8")
SHARED = ROOT.parent / "shared/data"
REGISTER_EXAMPLES = ROOT / "examples/parish_register.txt"


def people(text, examples=None):
    """The rows without their empty cells, with each relative's printed name in place of the id."""
    rows = read_book(text, "book", examples).frame.to_dicts()
    names = {row["record_id"]: text[row["start"] : row["end"]] for row in rows}
    for row in rows:
        for column in ("record_id", "father_id", "mother_id", "spouse_ids", "child_ids"):
            row[column] = row[column] and "; ".join(names[id] for id in row[column].split("; "))
    return [{key: value for key, value in row.items() if value is not None} for row in rows]


def check(text, expected, examples=None):
    found = {row["record_id"]: row for row in reversed(people(text, examples))}
    assert {
        name: {column: found.get(name, {}).get(column) for column in cells}
        for name, cells in expected.items()
    } == expected


def test_accents_stored_apart_from_their_letters_are_read():
    text = "1. ZOË BRÛLÉ, b. 2 February 1705 at Saint-Léon; d. 30 April 1738.\n"
    whole, apart = (
        read_book(normalize(form, text), "book").frame.drop("start", "end")
        for form in ("NFC", "NFD")
    )
    assert whole["surname"].to_list() == ["BRÛLÉ"]
    assert apart.equals(whole)


def test_columns():
    frame = read_book(BOOK, "book").frame
    assert frame.columns == [*PERSONA_COLUMNS, "serial", "inferred", "start", "end"]
    assert frame["record_id"].to_list() == [f"book:{start}" for start in frame["start"]]


def test_register_style():
    check(
        BOOK,
        {
            "GILES^1 THORNE": {
                "given_name": "GILES", "surname": "THORNE", "serial": "1", "sex": "M",
                "birth_date": "abt 1702", "birth_place": "Marlby, England",
                "death_date": "1771-03-09", "marriage_dates": "1726-06-14; 1740-01-03",
                "child_ids": "AMOS; DORCAS; PRUDENCE; SETH; LOIS", "inferred": None,
            },
            "PRUDENCE OAKHAM": {
                "birth_date": "1705-02-02", "father_id": "Seth", "mother_id": "Dorcas (Pell) Oakham"
            },
            "Seth": {"surname": "Oakham", "sex": "M", "inferred": "sex"},
            "Mrs. Lois (Varley) Crane": {"surname": "Varley", "married_names": "Crane"},
            "AMOS": {"serial": "2", "surname": None, "mother_id": "PRUDENCE OAKHAM"},
            "DORCAS": {"christening_date": "1729-10-05", "death_date": "1732-01-12"},
            "SETH": {"mother_id": "Mrs. Lois (Varley) Crane", "spouse_ids": "Huldah Marsh"},
            "ELI GARLAND": {"death_date": "1790", "child_ids": "NOAH; PRUDENCE"},
            "ABEL^3 THORNE": {"father_id": "Amos", "marriage_dates": "1778-09-12"},
            "NOAH^3 GARLAND": {"mother_id": "Prudence^2 Thorne", "father_id": None},
        },
    )  # fmt: skip


STYLES = {
    "NGSQ, with footnotes": (
        "1. Giles1 Thorne b. in Kent, say 1699.[1] He died 2 May 1760.2 He married Ann Pell.\n"
        "Known children of Giles1 Thorne and Ann Pell were as follows:\n"
        "+ 2 i. Amos2 Thorne, born 1724; married (1) Jane Orme; (2) 4 May 1760, Mary Vane.\n",
        {
            "Giles1 Thorne": {"birth_date": "abt 1699", "death_date": "1760-05-02"},
            "Amos2 Thorne": {
                "serial": "2", "mother_id": "Ann Pell", "spouse_ids": "Jane Orme; Mary Vane"
            },
        },
    ),
    "serial after the name": (
        "RUTH VANE, (8), daughter of Ann (Pell) Vane, (3), was born June 2, 1801; married Eli\n"
        "Orme; he was born May 1, 1799. She died in 1870. Her two were:\n\n"
        "   15. JOHN PELL, b. Mar. 3, 1825; m. Mary Quill; d. 1880.\n",
        {
            "RUTH VANE": {"serial": "8", "death_date": "1870", "mother_id": "Ann (Pell) Vane"},
            "Ann (Pell) Vane": {"serial": "3"},
            "Eli\nOrme": {"birth_date": "1799-05-01"},
            "JOHN PELL": {"surname": None, "death_date": "1880", "father_id": "Eli\nOrme"},
        },
    ),
    "serial above, descent downwards": (
        "40\n\nRUTH^3 VANE (Giles,^1 Amos^2), b. 1801, m. (1) Eli Orme, d. 1830, m. (2)\n"
        "Job Quill. Children (Quill):\n\n 77 Lois,^4 b. 1833.\n"
        " Tom, m. Ann Pell, Troy, N. Y.\n Mercy.\n",
        {
            "RUTH^3 VANE": {"serial": "40", "father_id": "Amos", "death_date": None},
            "Eli Orme": {"death_date": "1830"},
            "Job Quill": {"child_ids": "Lois; Tom; Mercy"},
        },
    ),
    "Henry": (
        "1 Giles Thorne b 1700 m Ann Pell\n11 Amos Thorne b 1725\n111 Abel Thorne b 1750\n"
        "12 Seth Thorne b 1727\n",
        {"Abel Thorne": {"father_id": "Amos Thorne"}, "Seth Thorne": {"mother_id": "Ann Pell"}},
    ),
    "d'Aboville": (
        "1.2 Amos Thorne, b. 1725.\n\n1.2.10 Abel Thorne, b. 1770.\n",
        {"Abel Thorne": {"serial": "1.2.10", "father_id": "Amos Thorne"}},
    ),
    "order of birth is no serial": (
        "7. AMOS THORNE, b. 1725. Children:\n  1. Abel, b. 1750.\n  2. Seth, b. 1752.\n",
        {"Seth": {"serial": None, "father_id": "AMOS THORNE"}},
    ),
    "grandchildren in a list": (
        "7. AMOS THORNE, b. 1725. Children:\n  i. Abel, b. 1750.\n     1. Tom, b. 1775.\n"
        "  9 ii. Seth, b. 1752.\n",
        {"Tom": {"father_id": "Abel"}, "Seth": {"father_id": "AMOS THORNE", "serial": "9"}},
    ),
    "narrative": (
        "AMOS CHILD, the second son of Giles and Ann Child, was born on the 3d day of March,\n"
        "1790. He was united in marriage with Miss Ruth West.\n"
        "They had children: Tom,\n"
        "born in 1816; Lois, who married Eli Orme; and Abel.\n",
        {
            "AMOS CHILD": {"birth_date": "1790-03-03", "child_ids": "Tom; Lois; Abel"},
            "Ann Child": {"surname": None, "married_names": "Child"},
            "Miss Ruth West": {"given_name": "Ruth", "surname": "West"},
            "Lois": {"spouse_ids": "Eli Orme"},
        },
    ),
    "parts of a name": (
        "3. Capt. JOHN (Jack)² VAN ORME, Jr., b. 1725, m. ____ Quill.",
        {
            "Capt. JOHN (Jack)² VAN ORME, Jr.": {
                "given_name": "JOHN", "surname": "VAN ORME", "suffix": "Jr.", "other_names": "Jack"
            },
            "____ Quill": {"given_name": None, "surname": "Quill"},
        },
    ),
}  # fmt: skip


@pytest.mark.parametrize("style", STYLES)
def test_styles(style):
    check(*STYLES[style])


@pytest.mark.parametrize(
    "damage",
    [
        [("17", "l7"), ("740", "74O")],
        [("married", "rnarried"), (" m. ", " rn. "), ("born", "bom"), ("April", "Apri1")],
        [("He married", "He mar-\nried"), ("November", "Novem ber"), ("Marlby", "Marl-\nby")],
        [("died at\n", "died at\n\n12 THE THORNE FAMILY.\n\n"), ("there\n", "there\n\n13\n\f")],
        [("\n", "\r\n")],
        [("^", "")],
        [("\n\n", "\n"), ("\n   ", "\n"), ("\n    ", "\n")],
    ],
)  # fmt: skip
def test_damage_changes_no_fact(damage):
    def facts(text):
        rows = people(text)
        return [{k: v for k, v in row.items() if k.endswith(kept)} for row in rows]

    kept = ("name", "date", "dates", "place", "places", "serial", "sex")
    damaged = BOOK
    for clean, printed in damage:
        assert clean in damaged
        damaged = damaged.replace(clean, printed)
    assert facts(damaged) == facts(BOOK)


@pytest.mark.parametrize(
    "date",
    ["May 4, 18S2", "Jnue 4, 1842", "31 June 1842", "May II, 1842", "1842 (?)", "May 4", "18--"],
)
def test_doubtful_date_is_listed_as_unread(date):
    text = f"1. AMOS THORNE, b. {date}, m. Ann Pell."
    book = extraction_report(text, "book")
    assert book.table.frame["birth_date"].to_list() == [None, None]
    assert f"Unread dates (1):\n  line 1: {date}" in book.report
    assert "1 of its dates" in book.table.warnings[0]


def test_facts_keep_their_place():
    facts = extraction_report(BOOK, "book").facts.rows()
    printed = {(fact, value): BOOK[start:end] for _, fact, value, start, end in facts}
    assert printed["death_date", "1732-01-12"] == "12 Jan. 1731/2"
    assert printed["birth_place", "Marlby, England"] == "Marlby, England"


def test_an_example_reads_a_shape_that_the_report_showed(tmp_path):
    text = "1. AMOS THORNE, drowned 4 May 1801 off Cape Ann.\n\n2. ELI ORME, drowned 1803 off Hull."
    assert "2  drowned DATE off Name  (line 1:" in extraction_report(text, "book").report
    examples = tmp_path / "mine.txt"
    examples.write_text(
        "same: slain, drowned\nfact: slain {death_date: 1700} off {death_place: Rye}"
    )
    check(text, {"ELI ORME": {"death_date": "1803", "death_place": "Hull"}}, examples)
    assert "2  fact: slain" in extraction_report(text, "book", examples).report


def test_an_example_starts_a_record(tmp_path):
    examples = tmp_path / "mine.txt"
    examples.write_text("entry: Family of {name: Abel Thorne}, cooper")
    text = "Family of Eli Orme, cooper. He died in 1801."
    check(text, {"Eli Orme": {"death_date": "1801", "sex": "M"}}, examples)


def test_parish_register():
    text = (
        "1738, May 2       Enoch Quill, p. Marlby, & Tabitha\n"
        "                  Orme, _lic._\n"
        "1741, Feb. 3      Obed, s. of Enoch      bap.\n"
        "                  and Mercy Pell\n"
        ",, Mar. --        Lois, w. of Job Vane   bur.\n"
        ",, Apr. 9         Tom and Ruth, twins    bap.\n"
        "                  of Ann Reeve\n"
    )
    expected = {
        "Enoch Quill": {"sex": "M", "marriage_dates": "1738-05-02"},
        "Obed": {"christening_date": "1741-02-03", "father_id": "Enoch", "mother_id": "Mercy Pell"},
        "Lois": {"burial_date": "1741-03", "sex": "F", "spouse_ids": "Job Vane"},
        "Ruth": {"christening_date": "1741-04-09", "mother_id": "Ann Reeve", "spouse_ids": None},
    }
    check(text, expected, REGISTER_EXAMPLES)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("facts: b. {birth_date: 1700}", "try fact"),
        ("fact: b. {birthdate: 1700}", "try birth_date"),
        ("fact: b. {birth_date: 1700", "no partner"),
        ("fact: {spouse: Ann} or {spouse: Jo}", "once"),
        ("entry: b. {birth_date: 1700}", "mark the person's name"),
        ("fact: {name: Ann} b. {birth_date: 1700}", "entry or child"),
        ("fact: ... b.", "starts with a word"),
        ("fact: b. ... x ... y ... z", "at most 2"),
        ("same: born", "two or more"),
    ],
)
def test_bad_example_names_its_line(line, advice):
    with pytest.raises(ErstwhileError, match=f"mine.txt, line 2: .*{advice}"):
        Templates().add(f"# mine\n{line}", "mine.txt")


def test_missing_examples_file(tmp_path):
    with pytest.raises(ErstwhileError, match="Cannot read"):
        read_book(BOOK, "book", tmp_path / "none.txt")


@pytest.mark.parametrize(
    "text",
    ["", " \n", "Whisk the eggs.\n\nBake for 20 minutes in May.", "a-\n" * 9000, "1-" * 30_000],
    ids=["empty", "blank", "recipe", "hyphens", "digits"],
)
def test_text_with_no_people(text):
    with pytest.raises(ErstwhileError, match=r"No people were found in notes\.txt"):
        read_book(text, "notes.txt")


def jumbles(pieces, size):
    piece = st.sampled_from(pieces) | st.sampled_from([" ", "\n", "\n\n"]) | st.text(max_size=2)
    return st.lists(piece, max_size=size).map(" ".join)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["entry", "fact", "same", "children"]),
    jumbles(["{name: Ann}", "{male: the}", "{order: 2}", "{", "b.", "...", ",", "(", "*", "_"], 6),
)
def test_any_example_compiles_or_is_refused(kind, example):
    templates = Templates()
    try:
        templates.add(f"{kind}: {example}", "mine.txt")
    except ErstwhileError as error:
        assert str(error).startswith("mine.txt, line ")
    else:
        assert all(template.first_codes for template in templates.all)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(jumbles([*BOOK.splitlines(), *BOOK.split(), "____", "(", ")", ",,"], 60))
def test_any_text_gives_a_sound_table(jumble):
    text = f"1. AMOS THORNE, b. 1700.\n{jumble}"
    book = extraction_report(text, "book")
    frame = book.table.frame
    ids = set(frame["record_id"])
    assert len(ids) == frame.height
    for column in ("father_id", "mother_id", "spouse_ids", "child_ids"):
        assert {id for cell in frame[column].drop_nulls() for id in cell.split("; ")} <= ids
    assert all(0 <= start < end <= len(text) for *_, start, end in book.facts.rows())


@pytest.mark.parametrize(
    "labels", sorted(SHARED.glob("book_*/links.csv")), ids=lambda p: p.parent.name
)
def test_labelled_mentions_are_found(labels):
    frame = read_book(labels.with_name("book.txt").read_text("utf-8"), "book").frame
    serials = dict(frame.select("start", "serial").rows())
    links = list(csv.DictReader(labels.read_text("utf-8").splitlines()))
    found = [
        serials.get(int(link[column])) == link["serial"]
        for link in links
        for column in ("child_start", "entry_start")
    ]
    assert sum(found) >= 0.97 * len(found)
