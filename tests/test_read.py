import csv
import gzip
import io
import zipfile
from datetime import date, datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from erstwhile.errors import ErstwhileError
from erstwhile.read import limits
from erstwhile.read.tables import read_tables

HEADER = ["id", "given", "surname", "zip"]
ROWS = [
    ("007", "José", "Null", "02134"),
    ("008", "Zoë", "NA", None),
    ("009", "François", "Müller", "27514"),
]
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def text(separator=",", newline="\n"):
    return "".join(separator.join(c or "" for c in row) + newline for row in [HEADER, *ROWS])


def read(folder, content, name="people.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    (table,) = read_tables(path)
    return table


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return packed.getvalue()


def workbook(**sheets):
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"default_date_format": "dd/mm/yyyy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return packed.getvalue()


def parquet():
    packed = io.BytesIO()
    pl.DataFrame(ROWS, schema=HEADER, orient="row").write_parquet(packed)
    return packed.getvalue()


def stata(frame, **options):
    packed = io.BytesIO()
    frame.to_stata(packed, write_index=False, **options)
    return packed.getvalue()


SAME_TABLE = {
    "plain": text(),
    "tabs": text("\t"),
    "semicolons": text(";"),
    "bars": text("|"),
    "crlf": text(newline="\r\n"),
    "cr": text(newline="\r"),
    "cr-cr-lf": text(newline="\r\r\n"),
    "no-last-newline": text().rstrip("\n"),
    "bom": text().encode("utf-8-sig"),
    "utf-16": text("\t", "\r\n").encode("utf-16"),
    "utf-16-no-bom": text("\t", "\r\n").encode("utf-16-le"),
    "utf-16-big-endian": ("\ufeff" + text()).encode("utf-16-be"),
    "windows": text(";").encode("cp1252"),
    "sep-line": "sep=;\n" + text(";"),
    "title": "Members, 2019\n\n" + text(";"),
    "padded-title": "Members,,,\nExported,Monday,,\n,,,\n" + text(),
    "empty-rows": "\n" + text(newline="\n\n") + ",,,\n  \n",
    "separator-ends-every-line": text(newline=",\n"),
    "separator-ends-the-header": text().replace("zip\n", "zip,\n"),
    "surplus-empty-cells": text().replace("02134", "02134,,"),
    "header-repeated": text().replace("008,", ",".join(HEADER) + "\n008,"),
    "gzip": gzip.compress(text().encode()),
    "zip": zipped(people_txt=text("\t").encode("utf-16"), layout_pdf="%PDF"),
    "excel": workbook(people=[HEADER, *ROWS]),
    "excel-with-notes": workbook(notes=[["Read me"], ["Draft"]], people=[["Title"], HEADER, *ROWS]),
    "excel-in-zip": zipped(people_xlsx=workbook(people=[HEADER, *ROWS])),
    "stata": stata(pd.DataFrame(ROWS, columns=HEADER), version=118),
    "old-stata": stata(pd.DataFrame(ROWS, columns=HEADER), version=114),
    "parquet": parquet(),
    "parquet-in-gzip": gzip.compress(parquet()),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_same_table(tmp_path, form):
    table = read(tmp_path, SAME_TABLE[form])
    assert (table.name, table.frame.columns, table.frame.rows()) == ("people.csv", HEADER, ROWS)


@pytest.mark.parametrize(
    ("body", "cells"),
    [
        ("1,5'11\",x,y\n2,6'1\",x,y\n", ["5'11\"", "6'1\""]),
        ('1,"Bob,x,y\n2,Al",x,y\n', ['"Bob', 'Al"']),
        ('1,",x,y\n2,",x,y\n', ['"', '"']),
        ('1,",",y\n', ['"']),
        ('1,"Robert "Bob" Lee",x,y\n', ['Robert "Bob" Lee']),
        ('1,"Bob" Lee,x,y\n', ['"Bob" Lee']),
        ('1, "Lee, Bob" ,x,y\n', ["Lee, Bob"]),
        ('1,"two\nlines, ""quoted""",x,y\n', ['two\nlines, "quoted"']),
        ('1,"",x,y\n', [None]),
    ],
)
def test_quotes_never_swallow_a_row(tmp_path, body, cells):
    assert read(tmp_path, "id,a,b,c\n" + body).frame["a"].to_list() == cells


def test_a_bare_line_feed_stays_in_its_cell_where_records_end_in_crlf(tmp_path):
    content = 'id\tstreet\tcity\r\n1\t3 Moss Ln\nFlat 2\t"Denby"\r\n2\t9" Wharf\tCorlan\r\n'
    assert read(tmp_path, content.encode("utf-16")).frame.rows() == [
        ("1", "3 Moss Ln\nFlat 2", "Denby"),
        ("2", '9" Wharf', "Corlan"),
    ]


@pytest.mark.parametrize(
    ("line", "row", "warning"),
    [
        ("7\t3 Moss\tLn\tNC\t27514\tA", ("7", "3 Moss Ln", "NC", "27514", "A"), "extra tabs"),
        ("7\t3 Moss Ln\t\tNC\t27514\t", ("7", "3 Moss Ln", "NC", "27514", None), "extra tabs"),
        ("7\t3\tMoss\nLn\tNC\t27514\tA", ("7", "3 Moss\nLn", "NC", "27514", "A"), "extra tabs"),
        ("7\t3 Moss Ln\tNC\t27514\tA\t", ("7", "3 Moss Ln", "NC", "27514", "A"), None),
        ("7\t3 Moss Ln\tNC\t27514\tA\nB", ("7", "3 Moss Ln", "NC", "27514", "A\nB"), None),
        ("7\t3 Moss\tLn\tNC\t27514\t", ("7", "3 Moss Ln", "NC", "27514", None), "extra tabs"),
        ("7\t3 Moss Ln\tNC", ("7", "3 Moss Ln", "NC", None, None), "fewer cells"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_ragged_row_is_kept_and_named(tmp_path, line, row, warning, encoding):
    sound = [f"{number}\t{number} Larch Row\tNC\t2751{number}\tA" for number in range(4)]
    lines = ["id\tstreet\tstate\tzip\tward", *sound, line, *sound, ""]
    table = read(tmp_path, "\r\n".join(lines).encode(encoding), "voters.txt")
    assert (table.frame.height, table.frame.row(4)) == (9, row)
    assert [f"row 6 has {warning}" in each for each in table.warnings] == [True] * bool(warning)


def test_stray_quotes_do_not_swallow_the_ragged_rows_between_them(tmp_path):
    content = 'id\ta\tb\tc\n1\t"\tx\ty\n2\tw\t\tx\ty\n3\t"\tx\ty\n'
    assert read(tmp_path, content).frame["id"].to_list() == ["1", "2", "3"]


def test_stata_labels_replace_codes_but_not_quantities(tmp_path):
    frame = pd.DataFrame({"sex": [1, 2], "age": [0, 1], "year": [1880.0, None]})
    labels = {"sex": {1: "Male", 2: "Female"}, "age": {0: "Under a year", 1: "1"}}
    table = read(tmp_path, stata(frame, value_labels=labels))
    assert table.frame.rows() == [("Male", 0, 1880), ("Female", 1, None)]


PROSE = """THE FENNS OF DENBY

1. Eli Fenn, son of Jabez, b. May 3, 1790; d. 1850.
2. Ann Fenn, his wife, b. June 9, 1794; d. 1861.
"""


@pytest.mark.parametrize(
    ("content", "format", "is_book"),
    [(text(), None, False), (PROSE, None, True), ("a\nb\n", "table", False)],
)
def test_a_txt_file_is_a_book_unless_it_has_a_header(tmp_path, content, format, is_book):
    (tmp_path / "a.txt").write_text(content, encoding="utf-16")
    (table,) = read_tables(tmp_path, format=format)
    assert ("father_id" in table.frame.columns) == is_book


def test_another_separator_within_cells_does_not_make_the_header_a_title(tmp_path):
    assert read(tmp_path, 'id,x,y\nr0,";a\n",";\n"\n').frame.rows() == [("r0", ";a\n", ";\n")]


def test_one_late_accent_in_a_windows_file(tmp_path):
    content = "id,name\n" + "1,Ann Lee\n" * 20_000 + "2,Núñez\n"
    assert read(tmp_path, content.encode("cp1252")).frame["name"][-1] == "Núñez"


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",name,name,name_2", ["column_1", "name", "name_3", "name_2"]),
        (" a ,*,^b$,# of visits", ["a", "*", "^b$", "# of visits"]),
        ("# id,a,b,c", ["# id", "a", "b", "c"]),
    ],
)
def test_columns_get_distinct_names(tmp_path, header, names):
    frame = read(tmp_path, f"{header}\n\nw,x,y,z\n").frame
    assert (frame.columns, frame.rows()) == (names, [("w", "x", "y", "z")])


@pytest.mark.parametrize(
    "content",
    ["Title\n\na,b\nw,x\n\ny,z\n", workbook(s=[["Title"], [], ["a", "b"], "wx", [], "yz"])],
    ids=["text", "excel"],
)
def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path, content):
    table = read(tmp_path, content)
    assert [table.row_name(0), table.row_name(1)] == ["people.csv, row 4", "people.csv, row 6"]


def test_excel_numbers_and_dates_become_text(tmp_path):
    rows = [["n", "when"], [1977, date(1961, 4, 28)], [123456789012, datetime(2020, 1, 2, 9, 30)]]
    assert read(tmp_path, workbook(people=rows)).frame.rows() == [
        ("1977", "1961-04-28"),
        ("123456789012", "2020-01-02 09:30:00"),
    ]


REFUSED = {
    "long-row": ("a,b\nw,x\nw,x,y\n", "row 3: the header has 2 cells but this row has 3"),
    "cut-stata": (stata(pd.DataFrame({"a": range(99)}))[:-400], "cut short"),
    "no-header": ("r1,Ann,1961-04-28\nr2,Bob,1972-03-26\n", "add a header row"),
    "empty": ("", "is empty"),
    "blank": ("\n\n", "no header row"),
    "no-rows": ("a,b\n,\n", "no rows"),
    "pdf": ("%PDF-1.7\n", "is a PDF"),
    "binary": (bytes(range(256)) * 9, "in UTF-8"),
    "nul": (text().replace("Null", "Nu\0ll"), "line 2 holds a NUL"),
    "cut-gzip": (gzip.compress(text().encode())[:-12], "cut short"),
    "cut-zip": (zipped(a_csv=text())[:-30], "cut short"),
    "cut-parquet": (parquet()[:-20], "cut short"),
    "zip-of-other-things": (zipped(a_pdf="%PDF"), "holds no table"),
    "long-cell": ("a,b\nw,x\ny," + "z" * 1_000_001, "row 3: the cell in 'b' is over the limit"),
    "far-off-cell": (workbook(s=[["a"] * 9000, *[[]] * 29_998, ["b"]]), "reaches MHD30000"),
    "many-columns": ("a," * 10_001 + "\n" + "b," * 10_001, "over the limit of 10,000"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_refusal_is_one_line_that_names_the_file_and_the_cause(tmp_path, fault):
    content, cause = REFUSED[fault]
    with pytest.raises(ErstwhileError, match=f"^people.csv.*{cause}.*$"):
        read(tmp_path, content)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped(a_csv=data)])
def test_an_archive_that_expands_too_far_is_refused(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(limits, "FREE_UNPACKED_BYTES", 1000)
    with pytest.raises(ErstwhileError, match="unpacks to over 200 times"):
        read(tmp_path, pack(b"a" * 1_000_000))


def test_folders_patterns_and_lists(tmp_path):
    for name in ("2019/a.csv", "2019/b[1].csv", "2019/.a.csv", "2019/notes.md", "2020/a.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text().encode())

    def names(source):
        return [table.name for table in read_tables(source)]

    frame = pl.DataFrame({"a": [1]})
    assert names(tmp_path / "2019") == ["a.csv", "b[1].csv"]
    assert names(f"{tmp_path}/*/a.csv") == ["2019/a.csv", "2020/a.csv"]
    assert names([frame, tmp_path / "2019/b[1].csv", frame]) == ["table", "b[1].csv", "table 2"]
    for source, cause in [
        (tmp_path / "c.csv", "No such file"),
        (tmp_path, "holds no CSV"),
        ([tmp_path / "2020", tmp_path / "2020/a.csv"], "more than once"),
        ([], "No input"),
        (3, "give a path"),
    ]:
        with pytest.raises(ErstwhileError, match=cause):
            read_tables(source)


def test_each_sheet_and_each_member_is_a_table(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(workbook(old=[HEADER, *ROWS], new=[HEADER, *ROWS], blank=[]))
    (tmp_path / "b.zip").write_bytes(zipped(old_csv=text(), new_csv=text()))
    names = [table.name for table in read_tables(tmp_path)]
    assert names == ["a.xlsx [old]", "a.xlsx [new]", "b.zip/new.csv", "b.zip/old.csv"]


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_frames_keep_their_types(kind):
    (table,) = read_tables(kind({"age": [30, 41], "name": ["Ann", None]}))
    assert table.frame.rows() == [(30, "Ann"), (41, None)]
    assert (table.path, table.row_name(1)) == (None, "table, row 2")


def test_pandas_with_a_named_index_and_mixed_values():
    frame = pd.DataFrame({0: [2134, "N1 9GU", None]}, index=pd.Index(list("abc"), name="id"))
    (table,) = read_tables(frame)
    assert table.frame.to_dict(as_series=False) == {
        "id": list("abc"),
        "0": ["2134", "N1 9GU", None],
    }


@quick
@given(
    st.lists(st.lists(st.text('ab é,;\t"\n', max_size=4), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, cells, separator, quoting):
    # A cell whose opening quote would stand alone can be byte for byte a pair of ditto marks.
    spanning = [cell for row in cells for cell in row if "\n" in cell and separator in cell]
    assume(not any(cell.startswith((separator, "\n")) for cell in spanning))
    rows = [[f"r{number}", *row] for number, row in enumerate(cells)]
    written = io.StringIO()
    csv.writer(written, delimiter=separator, quoting=quoting).writerows([["id", "x", "y"], *rows])
    frame = read(tmp_path_factory.getbasetemp(), written.getvalue()).frame
    assert frame.fill_null("").rows() == list(map(tuple, rows))


@quick
@given(st.binary(max_size=40) | st.text('a1,;"\r\n \ufeff', max_size=30))
def test_any_bytes_give_text_or_our_error(tmp_path_factory, content):
    try:
        frame = read(tmp_path_factory.getbasetemp(), content).frame
    except ErstwhileError as error:
        assert "\n" not in str(error)
    else:
        assert set(frame.dtypes) == {pl.String}


def test_stray_quotes_around_a_short_row_swallow_nothing(tmp_path):
    rows = ['a,"x,1,2', "b,y,1,2", "c,short", 'd,z",1,2']
    (tmp_path / "in.csv").write_text("\n".join(["id,name,p,q", *rows]) + "\n")
    assert read_tables(tmp_path / "in.csv")[0].frame["id"].to_list() == list("abcd")


def test_stata_is_read_from_a_zip_or_gzip(tmp_path):
    plain = tmp_path / "rolls.dta"
    pl.DataFrame({"name": ["Ida Ash"]}).to_pandas().to_stata(plain, write_index=False, version=118)
    (tmp_path / "rolls.dta.gz").write_bytes(gzip.compress(plain.read_bytes()))
    with zipfile.ZipFile(tmp_path / "rolls.zip", "w") as archive:
        archive.write(plain, plain.name)
    for name in ("rolls.dta.gz", "rolls.zip"):
        assert read_tables(tmp_path / name)[0].frame.rows() == [("Ida Ash",)]
