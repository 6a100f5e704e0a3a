import errno
import zipfile
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from erstwhile.errors import ErstwhileError
from erstwhile.read.tables import read_tables
from erstwhile.write.files import check_outputs, replacing
from erstwhile.write.tables import check_table_path, write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "+1 919 555 0100"]
HARMLESS = ["-9", "-79.05", "+19195550100", "-1e-5", "-3,5", "-", "a=b", "007", "Zoë", None]
VALUES = pl.DataFrame({"value": FORMULAS + HARMLESS}).with_row_index("row")


def read_back(path):
    return read_tables(path)[0].frame


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["out.csv", "out.TSV"])
def test_formulas_are_neutralised_and_numbers_are_not(tmp_path, name):
    assert write_table(VALUES, tmp_path / name) == len(FORMULAS)
    assert read_back(tmp_path / name)["value"].to_list() == [f"'{f}" for f in FORMULAS] + HARMLESS


@pytest.mark.parametrize(
    ("name", "exact"), [("a.csv", True), ("a.parquet", False), ("a.xlsx", False)]
)
def test_other_outputs_are_exact(tmp_path, name, exact):
    assert write_table(VALUES, tmp_path / name, exact=exact) == 0
    assert read_back(tmp_path / name)["value"].to_list() == FORMULAS + HARMLESS


def test_headers_and_categories_are_neutralised_too(tmp_path):
    frame = pl.DataFrame({"=a": ["=b"]}, schema={"=a": pl.Categorical})
    assert write_table(frame, tmp_path / "out.csv") == 2
    assert (tmp_path / "out.csv").read_bytes() == b"\xef\xbb\xbf'=a\n'=b\n"


def test_every_excel_cell_is_text(tmp_path):
    frame = pl.DataFrame({"a": ["=1+1", "<r><t>x</t></r>"], "b": [1, 2]})
    write_table(frame, tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert sheet.count("<c ") == sheet.count('t="inlineStr"') + sheet.count('t="s"') == 6
    assert read_back(tmp_path / "out.xlsx").equals(frame.cast(pl.String))


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_types_that_a_cell_cannot_hold_become_text(tmp_path, name):
    values = [["é", None], {"on": date(2020, 1, 2)}, b"\xff", timedelta(days=1), None]
    frame = pl.DataFrame({name: [value] for name, value in zip("abcde", values, strict=True)})
    write_table(frame, tmp_path / name)
    expected = ('["é", null]', '{"on": "2020-01-02"}', "ff", "P1D", None)
    assert read_back(tmp_path / name).row(0) == expected


@pytest.mark.parametrize("values", [["x" * 32_768], range(1_048_576)], ids=["cell", "rows"])
def test_what_excel_cannot_hold_is_refused(tmp_path, values):
    with pytest.raises(ErstwhileError, match=r"write \.csv or \.parquet"):
        write_table(pl.DataFrame({"a": values}), tmp_path / "out.xlsx")


def test_an_unknown_suffix_is_refused():
    with pytest.raises(ErstwhileError, match=r"people\.json.*\.csv"):
        check_table_path(Path("people.json"))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text('=+-@1.a ,"\t', min_size=1, max_size=5), min_size=1))
def test_a_cell_is_changed_only_by_an_apostrophe_and_never_runs(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "out.csv"
    count = write_table(pl.DataFrame({"value": values}), path)
    written = pl.read_csv(path, infer_schema=False)["value"].to_list()
    assert [cell.removeprefix("'") for cell in written] == values
    assert count == sum(cell.startswith("'") for cell in written)
    for cell in map(str.strip, written):
        if cell.startswith(tuple("=+-@")):
            assert set(cell) == {"-"} or set(cell[1:]) <= set("1.,")


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        (["folder/../in.csv"], "also an input"),
        (["a.csv", "folder/../a.csv"], "two outputs"),
        (["absent/a.csv"], "does not exist"),
        (["folder"], "is a folder"),
        (["a" * 300 + ".csv"], "Cannot write"),
    ],
)
def test_bad_outputs_are_found_before_the_work(tmp_path, outputs, cause):
    (tmp_path / "folder").mkdir()
    (tmp_path / "in.csv").touch()
    with pytest.raises(ErstwhileError, match=cause):
        check_outputs([tmp_path / name for name in outputs], [tmp_path / "in.csv"])


def test_outputs_appear_only_when_the_block_ends(tmp_path):
    old, new = tmp_path / "old.csv", tmp_path / "new.tsv"
    old.write_text("earlier")
    check_outputs([old, new], [])
    with replacing(old, new) as drafts:
        assert [draft.suffix for draft in drafts] == [".csv", ".tsv"]
        for draft in drafts:
            draft.write_text("later")
        assert (old.read_text(), new.exists()) == ("earlier", False)
    assert contents(tmp_path) == {"old.csv": "later", "new.tsv": "later"}


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Full"), ErstwhileError)],
)
def test_a_failure_leaves_the_earlier_output_alone(tmp_path, fault, raised):
    (tmp_path / "old.csv").write_text("earlier")
    with pytest.raises(raised), replacing(tmp_path / "old.csv", tmp_path / "new.csv") as drafts:
        drafts[0].write_text("half")
        raise fault
    assert contents(tmp_path) == {"old.csv": "earlier"}


def test_earlier_moves_are_undone_when_the_last_fails(tmp_path):
    old, new, blocked = (tmp_path / name for name in ("old.csv", "new.csv", "blocked.csv"))
    old.write_text("earlier")
    with pytest.raises(ErstwhileError), replacing(old, new, blocked) as drafts:
        for draft in drafts:
            draft.write_text("later")
        blocked.mkdir()
    blocked.rmdir()
    assert contents(tmp_path) == {"old.csv": "earlier"}
