import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from conftest import f1, people, table
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import erstwhile
from erstwhile import ErstwhileError, Register
from erstwhile.register import state

FIXTURES = Path(__file__).parent / "fixtures"
EXAMPLES = Path(__file__).parents[1] / "examples"
HEADER = "id,year,first_name,last_name,birth_date,street\n"
OLD = table(
    HEADER
    + """a,2010,Ida,Ashgrove,1951-11-21,12 Elm Rd
    b,2010,Tom,Brindle,1960-02-03,7 Oak Ln
    c,2010,Vera,Quillfeather,1983-07-09,40 Mill St"""
)
NEW = table(
    HEADER
    + """d,2014,Ida,Ashgrove,1951-11-21,3 Ash Ct
    e,2014,Vera,Lockwood,1983-07-09,40 Mill St
    f,2014,Omar,Delacroix,1990-12-30,9 Bay Dr"""
)


@pytest.fixture
def register(tmp_path):
    with Register(tmp_path / "people.db") as opened:
        yield opened


@pytest.fixture
def small(register):
    register.add(OLD)
    register.add(NEW)
    return register


@pytest.fixture
def piecemeal(monkeypatch):
    """Link only what each add touches, as a large register does."""
    monkeypatch.setattr(state, "_FEW", 0)


def ids(register):
    return dict(register.result().table.select("record_id", "person_id").rows())


def groups(register):
    return {"".join(sorted(person)) for person in people(register.result())}


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not db.execute("PRAGMA foreign_key_check").fetchall()
        tables = ("records", "members", "pairs", "retired")
        return [db.execute(f"SELECT * FROM {name}").fetchall() for name in tables]


def by_year(voters):
    year = pl.col("observed").str.head(4)
    return [part for _, part in voters.sort("observed").group_by(year, maintain_order=True)]


def test_the_first_add_is_what_link_gives(register, voters, linked):
    register.add(voters)
    result = register.result()
    for view in ("table", "people", "histories", "events"):
        assert_frame_equal(getattr(result, view), getattr(linked, view))
    assert_frame_equal(result.pairs, linked.pairs, check_row_order=False)
    assert result.estimated_precision == pytest.approx(linked.estimated_precision, abs=1e-5)
    assert result.explain("r1", "r2") == linked.explain("r1", "r2")


@pytest.mark.parametrize("seed", [None, 1])
def test_snapshots_in_any_order_end_as_well_as_one_link_and_keep_their_ids(
    register, piecemeal, labelled, linked, seed
):
    parts, first = labelled.drop("entity_id").sort("observed").partition_by("observed"), {}
    parts = [parts[0], *(pl.concat(parts[i : i + 5]) for i in range(1, len(parts), 5))]
    if seed:
        random.Random(seed).shuffle(parts)
    for part in parts:
        register.add(part)
        first = ids(register) | first
    assert f1(register.result(), labelled) > f1(linked, labelled) - 0.01
    assert sum(first[record] == own for record, own in ids(register).items()) > 0.995 * len(first)


def test_the_same_file_again_changes_nothing_however_it_is_saved(register, tmp_path):
    OLD.write_csv(tmp_path / "roll.csv")
    OLD.reverse().select(reversed(OLD.columns)).write_parquet(tmp_path / "copy.parquet")
    register.add(tmp_path / "roll.csv")
    before = dump(register.path)
    assert "already, as roll.csv" in register.add(tmp_path / "copy.parquet")
    assert dump(register.path) == before


def test_a_name_or_ids_that_come_again_are_told_apart(register, tmp_path):
    for year in ("2010", "2012", "2014"):
        OLD.with_columns(year=pl.lit(year)).write_csv(tmp_path / "roll.csv")
        register.add(tmp_path / "roll.csv")
    assert register.files["name"].to_list() == ["roll.csv", "roll.csv 2", "roll.csv 3"]
    assert {"a", "roll.csv 2:a", "roll.csv 3:a"} in people(register.result())
    with pytest.raises(ErstwhileError, match="Several files were added as"):
        register.withdraw(tmp_path / "roll.csv")
    register.withdraw("roll.csv 1")
    assert register.files["name"].to_list() == ["roll.csv 2", "roll.csv 3"]


def test_roles_and_settings_last(register):
    register.add(OLD.rename({"last_name": "x"}), roles={"x": "family"}, ignore=["street"])
    register.add(NEW.rename({"last_name": "x"}).with_columns(note=pl.lit("new")))
    assert register.result().roles.items() >= {"x": "family", "street": "ignore"}.items()


def test_one_per_source_holds_between_adds(register):
    register.add(OLD.drop("year"), one_per_source=True)
    register.add(pl.concat([NEW, NEW.head(1).with_columns(id=pl.lit("g"))]).drop("year"))
    assert ids(register)["d"] != ids(register)["g"]


def test_a_saved_model_is_used_as_it_is_by_later_adds(register, voters, linked, tmp_path):
    linked.write(model=tmp_path / "given.json")
    first, *later = by_year(voters)
    register.add(first, model=tmp_path / "given.json")
    register.add(pl.concat(later))
    register.export(model=tmp_path / "used.json")
    assert (tmp_path / "used.json").read_text() == (tmp_path / "given.json").read_text()


def test_types_and_odd_headers_come_back(register):
    typed = OLD.with_columns(
        pl.col("year").cast(pl.Int16),
        pl.col("birth_date").str.to_date(),
        pl.Series("kept", [True, None, False]),
        pl.Series('"a" b', [0.1, None, 2.0]),
    )
    register.add(typed)
    assert_frame_equal(register.result().table.select(typed.columns), typed)


def test_ages_without_a_date_are_not_set_against_dated_ones(register):
    aged = OLD.drop("birth_date").with_columns(age=pl.Series(["59", "50", "27"]))
    register.add(aged)
    register.add(aged.drop("year").with_columns(pl.col("id").str.to_uppercase()))
    assert groups(register) == {"Aa", "Bb", "Cc"}


def test_a_merge_is_logged_and_the_retired_id_leads_on_until_it_is_undone(small):
    before = ids(small)
    small.decide("b", "f", same=True)
    assert ids(small) == before | {"f": before["b"]}
    assert small.log.select("change", "person_id", "new_id").rows() == [
        ("merged", before["f"], before["b"])
    ]
    assert small.show(before["f"].lower())["record_id"].to_list() == ["b", "f"]
    small.undo("f", "b")
    assert ids(small) == before


def test_after_a_split_the_older_record_keeps_the_id(small):
    before = ids(small)
    small.decide("a", "d", same=False)
    after = ids(small)
    assert after["a"] == before["a"] != after["d"]
    assert small.log.select("change", "person_id", "new_id").rows() == [
        ("split", before["a"], after["d"])
    ]


def test_decisions_hold_through_later_adds(small, piecemeal):
    small.decide("a", "d", same=False)
    small.decide("b", "f", same=True)
    small.add(NEW.with_columns(pl.col("id").str.to_uppercase(), year=pl.lit("2016")))
    after = ids(small)
    assert after["a"] != after["d"] == after["D"]
    assert after["b"] == after["f"] == after["F"]


def test_a_contradiction_is_refused_and_named(small):
    small.decide("a", "b", same=True)
    small.decide("b", "c", same=True)
    small.decide("c", "f", same=False)
    with pytest.raises(ErstwhileError, match="'a' and 'b' are the same, and that 'b' and 'c' are"):
        small.decide("a", "c", same=False)
    with pytest.raises(ErstwhileError, match="'c' and 'f' are different"):
        small.decide("a", "f", same=True)
    assert len(small.decisions) == 3


def test_decisions_inform_the_model(register, voters):
    def weight():
        lines = register.result().explain("a0", "b0").splitlines()
        return float(next(line for line in lines if line.startswith("family name")).split()[-1])

    given, family = (
        voters[name].unique(maintain_order=True) for name in ("first_name", "last_name")
    )
    rows = [
        (f"{side}{i}", year, given[i], family[i + 20 * (side == "b")], "M")
        for side, year in (("a", "2000"), ("b", "2005"))
        for i in range(20)
    ]
    register.add(pl.DataFrame(rows, ["id", "year", "first_name", "surname", "sex"], orient="row"))
    before = weight()
    same = [(f"a{i}", f"b{i}", "same") for i in range(1, 20)]
    sheet = pl.DataFrame(same, ["left_id", "right_id", "decision"], orient="row")
    register.add([], decisions=sheet)
    assert weight() > before + 1


@settings(max_examples=15)
@given(st.lists(st.tuples(st.permutations("abcdef"), st.sampled_from([True, False, None]))))
def test_any_decisions_hold_and_every_id_ever_given_leads_to_someone(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("decisions") / "people.db"
    with Register(path) as register:
        register.add([OLD, NEW])
        given = set(ids(register).values())
        for (a, b, *_), same in steps[:8]:
            try:
                register.undo(a, b) if same is None else register.decide(a, b, same=same)
            except ErstwhileError:
                continue
            now = ids(register)
            given |= set(now.values())
            for left, right, decision, _ in register.decisions.rows():
                assert (now[left] == now[right]) == (decision == "same")
        assert all(len(register.show(own)) for own in given)
    dump(path)


def test_withdrawing_a_file_undoes_the_merge_that_it_caused(register):
    rows = "a,2000,Vera,Quillfeather,,40 Mill St\nc,2020,Vera,Lockwood,1983-07-09,9 Bay Dr\n"
    register.add(table(HEADER + rows))
    before = ids(register)
    bridge = "b,2001,Vera,Quillfeather,1983-07-09,40 Mill St\n"
    register.add(table(HEADER + bridge + "d,2002,Vera,Lockwood,1983-07-09,40 Mill St"))
    assert groups(register) == {"abcd"}
    register.decide("a", "b", same=True)
    assert "2 records and 1 decision" in register.withdraw("table 2")
    assert ids(register) == before
    dump(register.path)
    register.withdraw("table")
    with pytest.raises(ErstwhileError, match="holds no records"):
        register.result()
    register.add(OLD)
    assert groups(register) == set("abc")


def test_an_erased_person_leaves_no_trace_and_does_not_come_back(small):
    before = ids(small)
    small.decide("c", "e", same=True)
    small.decide("c", "b", same=False)
    small.erase(before["c"])
    stored = b"".join(path.read_bytes() for path in small.path.parent.iterdir()).upper()
    for trace in ("QUILLFEATHER", "LOCKWOOD", "1983-07-09", "40 MILL", before["c"]):
        assert trace.encode() not in stored
    assert b"ASHGROVE" in stored
    small.add(OLD)
    assert ids(small) == {record: before[record] for record in "abdf"}
    for own in {before[record] for record in "ab"}:
        small.erase(own)  # which empties the first file
    assert groups(small) == {"f"}
    assert small.find(surname="Delacroix")["record_id"][0] == "f"


def test_trees_and_books_are_added_merged_and_erased(register, tmp_path):
    book, tree = EXAMPLES / "family_book.txt", tmp_path / "tree.ged"
    erstwhile.extract(book).write(tree)
    register.add(book)
    register.add(tree)
    assert people(register.result()) == people(erstwhile.link([book, tree]))

    mentions = register.result().table.filter(pl.len().over("given_name") == 2)
    victim = mentions.filter(pl.col("given_name").str.len_chars() > 5).row(0, named=True)
    found = register.find(given_name=victim["given_name"], surname=victim["surname"])
    assert found["person_id"][0] == victim["person_id"]
    register.erase(victim["person_id"])
    register.export(tmp_path / "merged.ged")
    register.close()
    assert victim["given_name"].encode() not in register.path.read_bytes()
    merged = erstwhile.extract(tmp_path / "merged.ged")
    assert len(merged.table) >= len(people(register.result()))
    assert "points" not in str(merged)


def test_find_ranks_people_and_knows_an_earlier_name(small):
    found = small.find(given_name="Vera", surname="Quilfeather", observed=2014)
    assert found["person_id"][0] == ids(small)["e"]
    assert 0.9 < found["probability"][0] <= found["probability"].sum() <= 1
    assert small.find({"Birth Date": "21 Nov 1951"})["person_id"][0] == ids(small)["a"]
    assert small.find(name="Zebulon Xu")["probability"].sum() < 0.01


def test_find_knows_a_wife_in_a_book_by_either_name(register):
    register.add(EXAMPLES / "family_book.txt")
    maiden = register.find(name="Prudence Oakham")["person_id"][0]
    assert maiden in register.find(name="Prudence Thorne", birth_date=1705)["person_id"][:2]


def test_find_finds_most_voters_by_name_and_age(register, voters):
    register.add(voters)
    own, asked = ids(register), voters.head(40)
    terms = asked.select("first_name", "last_name", "age", "observed").rows(named=True)
    best = [register.find(each)["person_id"][0] for each in terms]
    assert sum(own[a] == b for a, b in zip(asked["record_id"], best, strict=True)) >= 38


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda r: r.find(colour="red"), "Cannot search by 'colour'"),
        (lambda r: r.find(observed=2014), "Say something of the person"),
        (lambda r: r.find(age=40), "An age needs its date"),
        (lambda r: r.show("P1"), "There is no person 'P1'"),
        (lambda r: r.decide("a", "z", same=True), "No record has the id 'z'"),
        (lambda r: r.decide("a", "a", same=True), "That is one record"),
        (lambda r: r.undo("a", "b"), "There is no decision"),
        (lambda r: r.withdraw("x.csv"), "Its files: table, table 2"),
        (lambda r: r.add(OLD, method="odds"), "leave out the setting method"),
        (lambda r: r.add(OLD.with_columns(year=pl.lit("soon"))), "'soon' is not a date"),
        (lambda r: r.export(report=r.path), "is also an input"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(small, act, message):
    before = dump(small.path)
    with pytest.raises(ErstwhileError, match=message):
        act(small)
    assert dump(small.path) == before
    assert groups(small) == {"ad", "b", "ce", "f"}


def test_a_first_add_that_fails_leaves_no_file(register):
    with pytest.raises(ErstwhileError):
        register.add(OLD.with_columns(year=pl.lit("soon")))
    assert not list(register.path.parent.iterdir())


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 2", "newer"), ("PRAGMA application_id = 7", "not a register")],
)
def test_a_newer_register_or_another_database_is_refused_untouched(small, statement, message):
    small.close()
    with closing(sqlite3.connect(small.path)) as db:
        db.execute(statement)
    before = small.path.read_bytes()
    for act in (lambda: small.add(OLD), small.result):
        with pytest.raises(ErstwhileError, match=message):
            act()
    assert small.path.read_bytes() == before


def test_a_table_is_not_taken_for_a_register(tmp_path):
    OLD.write_csv(path := tmp_path / "roll.csv")
    with pytest.raises(ErstwhileError, match="is not a register"):
        Register(path).add(NEW)
    assert_frame_equal(pl.read_csv(path, infer_schema=False), OLD)


def test_a_register_of_format_1_opens_whole_and_grows(tmp_path):
    with Register(shutil.copy(FIXTURES / "register_format_1.db", tmp_path)) as register:
        expected = pl.read_csv(FIXTURES / "register_format_1.csv", infer_schema=False)
        assert_frame_equal(register.result().table.drop("score"), expected.drop("score"))
        assert register.decisions["decision"].to_list() == ["same", "different"]
        assert register.show(register.log["person_id"][0])["record_id"].to_list() == ["b", "f"]
        assert register.find(surname="Quillfeather")["record_id"][0] == "c"
        register.add(NEW.with_columns(pl.col("id").str.to_uppercase(), year=pl.lit("2016")))
        assert ids(register).items() >= set(expected.select("record_id", "person_id").rows())


def test_readers_go_on_while_a_second_writer_is_told(small):
    with closing(sqlite3.connect(small.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        other.execute("DELETE FROM members")
        assert groups(small) == {"ad", "b", "ce", "f"}
        with pytest.raises(ErstwhileError, match="being changed by another program"):
            small.decide("a", "b", same=True)


def test_an_open_register_sees_what_another_has_done(small):
    assert small.find(surname="Brindle")["record_id"][0] == "b"
    with Register(small.path) as other:
        other.decide("b", "f", same=True)
    assert "bf" in groups(small)


def test_a_full_disk_leaves_the_register_as_it_was(small, voters):
    before = dump(small.path)
    with small._store.transaction() as db:
        db.execute("PRAGMA max_page_count = 200")
    with pytest.raises(ErstwhileError, match="more room than the disk has"):
        small.add(voters)
    assert dump(small.path) == before
    assert groups(small) == {"ad", "b", "ce", "f"}


ADDER = """import sys, erstwhile
erstwhile.link(sys.argv[2])
print(flush=True)
with erstwhile.Register(sys.argv[1]) as register:
    register.add(sys.argv[2])"""


def test_a_killed_add_leaves_the_register_as_before_or_as_after(register, voters, tmp_path):
    first, *later = by_year(voters)
    register.add(first)
    register.close()
    pl.concat(later).write_parquet(tmp_path / "later.parquet")

    def add(name, seconds):
        command = [sys.executable, "-c", ADDER, shutil.copy(register.path, tmp_path / name)]
        with subprocess.Popen(
            [*command, tmp_path / "later.parquet"], stdout=subprocess.PIPE
        ) as run:
            run.stdout.readline()
            started = time.monotonic()
            try:
                run.wait(seconds)
            except subprocess.TimeoutExpired:
                run.kill()
        return dump(tmp_path / name), time.monotonic() - started

    before, (after, whole) = dump(register.path), add("whole.db", None)
    assert before != after
    for i in range(4):
        assert add(f"{i}.db", random.Random(i).uniform(0, whole))[0] in (before, after)
