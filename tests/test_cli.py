import io
import subprocess
import sys

import polars as pl
import pytest

from erstwhile.cli import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, voters):
    monkeypatch.chdir(tmp_path)
    voters.head(400).write_csv("in.csv")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["erstwhile", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_link_says_what_it_decided_and_found(run):
    code, out, err = run("link in.csv --out people.parquet --pairs pairs.csv --ignore city,sex")
    assert code == 0
    assert "ignore sex, city" in " ".join(err.split())
    assert out.startswith("400 records of")
    assert pl.read_parquet("people.parquet").height == 400
    assert pl.read_csv("pairs.csv").columns == ["left_id", "right_id", "score"]


def test_demo(run):
    code, out, _ = run("demo")
    assert code == 0
    assert "street" in out
    assert "bcubed_f1" in out


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        ("", "link gone.csv --out o.csv", "No such file: gone.csv"),
        ("name,born\n", "link x.csv --out o.csv", "no rows"),
        ("id,year\n1,2000\n", "link x.csv --out o.csv", "no column describes a person"),
        ("id,name\n1,?\n2,unknown\n", "link x.csv --out o.csv", "no column describes a person"),
        (
            "id,year,name\nr7,2000,A B\nr7,2000,C D\n",
            "link x.csv --out o.csv",
            "row 3: the record id 'r7'",
        ),
        ("date,name\n01/02/2000,A B\n03/04/2001,C D\n", "link x.csv --out o.csv", "--day-first"),
        (
            "date,name\n2000-01-01,A B\nlately,C D\n",
            "link x.csv --out o.csv",
            "row 3: 'lately' is not a date",
        ),
        ("", "link in.csv --out o.csv --role age=years", "no role 'years'"),
        ("", "link in.csv --out o.csv --role age", "COLUMN=ROLE"),
        ("", "link in.csv --out o.csv --ignore citty", "Did you mean 'city'"),
        ("", "link in.csv --out in.csv", "also an input"),
        ("", "link in.csv --out o.doc", "format of o.doc"),
        ("", "link in.csv --out o.csv --threshold 2", "between 0 and 1"),
        ("", "link in.csv --out o.csv --train in.csv", "--label"),
        ("", "link in.csv --out o.csv --train in.csv --label record_id", "nothing to learn"),
        ("colour = 1", "link in.csv --out o.csv --settings x.csv", "no setting 'colour'"),
        ("", "link in.csv", "--out"),
    ],
)
def test_bad_input_gets_one_line(run, tmp_path, content, line, message):
    (tmp_path / "x.csv").write_text(content)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, out, err = run(f"{line} --quiet")
    assert code not in (0, None)
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_loads_no_heavy_library():
    script = "import sys, erstwhile.cli; print({'numba', 'polars', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_terminal_without_accents_is_no_crash(tmp_path, monkeypatch):
    (tmp_path / "rolls.csv").write_text("id,name\na,Zoë Ash\nb,Zoë Ash\n", encoding="utf-8")
    screen = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", screen)
    monkeypatch.setattr(sys, "argv", ["", "explain", str(tmp_path / "rolls.csv"), "--pair", *"ab"])
    with pytest.raises(SystemExit):
        main()
    assert rb"a: Zo\xeb Ash" in screen.buffer.getvalue()


def test_a_register_is_kept_through_the_commands(run):
    assert "Added 400 records from in.csv" in run("add p.db in.csv")[1]
    assert run("export p.db --out a.csv")[0] == 0
    kept, retired = pl.read_csv("a.csv")["person_id"][:2]
    assert retired in run("find p.db first_name=Najee last_name=Wilson --limit 1")[1]
    assert f"one person: {kept}" in run("decide p.db r0 r1 --same")[1]
    assert f"The person is now {kept}" in run(f"show p.db {retired}")[1]
    assert "r0 r1 same" in " ".join(run("show p.db")[1].split())
    assert "Give one of" in run("decide p.db r0 r1")[2]
    assert run(f"erase p.db {retired}")[1].startswith(f"Erased {kept}")
    assert run("withdraw p.db in.csv")[1].startswith("Withdrew 39")
    assert run("export p.db --out b.csv")[0] == 1


def test_a_value_cannot_command_the_terminal(run):
    pl.DataFrame({"surname": ["Ashgrove\x1b[2J"], "first_name": ["Ida"]}).write_csv("odd.csv")
    run("add p.db odd.csv")
    out = run("find p.db first_name=Ida")[1]
    assert "Ashgrove" in out
    assert "\x1b" not in out
