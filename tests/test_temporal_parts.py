"""Blocking, Swoosh, snapshots and pictures, each alone."""

import weakref
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from conftest import table
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import JaroWinkler

from erstwhile import ErstwhileError, snapshots, temporal
from erstwhile.baselines.temporal.lsh import band_shape, find_blocks
from erstwhile.temporal import Feature, Options


@pytest.fixture(scope="module")
def records(labelled):
    return temporal.read(labelled, label="entity_id")


def test_the_measures_of_blocks_match_a_count_by_sets(records):
    blocks = temporal.block(records, Options(max_block_size=8))
    sets = [tuple(blocks[b].tolist()) for b in range(len(blocks))]
    assert len(set(sets)) == len(sets)
    assert {len(members) for members in sets} == set(range(2, 8))
    met = {pair for members in sets for pair in combinations(members, 2)}
    assert sorted(zip(*blocks.pairs(), strict=True)) == sorted(met)
    assert blocks.reduction_ratio() == pytest.approx(
        1 - 2 * len(met) / len(records) / (len(records) - 1)
    )
    people = [np.flatnonzero(records.person == p).tolist() for p in np.unique(records.person)]
    true = {pair for members in people for pair in combinations(members, 2)}
    assert blocks.completeness(records.person) == pytest.approx(len(true & met) / len(true))


def test_the_default_blocks_hold_nearly_every_true_pair(records):
    blocks = temporal.block(records)
    assert blocks.completeness(records.person) > 0.99
    assert blocks.reduction_ratio() > 0.98


@pytest.mark.parametrize(("shared", "similarity"), [(4, 0.3), (8, 0.3), (8, 0.6), (13, 0.6)])
def test_records_meet_as_often_as_minhash_predicts(shared, similarity):
    count, length = 600, 15
    letters = np.arange(0x4E00, 0x4E00 + count * 2 * length).reshape(count, 2, length)
    letters[:, 1, :shared] = letters[:, 0, :shared]
    words = ["".join(map(chr, word)) for word in letters.reshape(-1, length)]
    blocks = find_blocks(pl.DataFrame({"word": words}), [(["word"], similarity)], {"word": 2}, 10)
    (rows, bands), jaccard = band_shape(similarity), shared / (2 * (length + 1) - shared)
    assert blocks.completeness(np.arange(2 * count, dtype=np.int32) // 2) == pytest.approx(
        1 - (1 - jaccard**rows) ** bands, abs=0.06
    )


@pytest.mark.parametrize("similarity", [0.9, 1])
def test_records_with_nothing_to_block_on_meet_nobody(similarity):
    names = pl.DataFrame({"name": [None, "JO", None, "JO"]})
    blocks = find_blocks(names, [(["name"], similarity)], {"name": 9}, 10)
    assert blocks.members.tolist() == [1, 3]


def test_the_merge_of_section_4_2_1():
    first = temporal.dated({"given": "Tom", "family": "Bruce", "at": "21 May Street"}, "2012-12")
    second = temporal.dated({"given": "Tom", "family": "Steven", "at": "21 May Street"}, "2013-06")
    assert temporal.r_swoosh([first, second], lambda a, b: a["at"][0][0] == b["at"][0][0]) == [
        {
            "given": [("Tom", "2012-12"), ("Tom", "2013-06")],
            "family": [("Bruce", "2012-12"), ("Steven", "2013-06")],
            "at": [("21 May Street", "2012-12"), ("21 May Street", "2013-06")],
        }
    ]


def both_swooshes(rows, tests):
    """The people and the comparisons of each, where records match on any value of any feature."""
    comparisons = []

    def feature(name):
        def match(x, y):
            comparisons.append(name)
            return tests[name](x, y)

        return Feature(lambda record: {value for value, _ in record[name]}, match)

    def match(a, b):
        return any(f.match(x, y) for f in features for x in f.values(a) for y in f.values(b))

    features = list(map(feature, tests))
    dated = [temporal.dated({**row, "row": at}, at) for at, row in enumerate(rows)]
    for swoosh, matcher in ((temporal.r_swoosh, match), (temporal.f_swoosh, features)):
        comparisons.clear()
        yield sorted(swoosh(dated, matcher), key=lambda record: record["row"]), len(comparisons)


some = st.none() | st.integers(0, 40)


@given(st.lists(st.fixed_dictionaries({"a": some, "b": some}), max_size=20))
def test_f_swoosh_gives_the_result_of_r_swoosh(rows):
    tests = {"a": lambda x, y: abs(x - y) <= 1, "b": lambda x, y: x // 2 == y // 2}
    (by_r, _), (by_f, _) = both_swooshes(rows, tests)
    assert by_f == by_r


def test_f_swoosh_needs_fewer_comparisons(labelled):
    rows = labelled.sort("entity_id").head(200)
    rows = rows.select("street", name=pl.col("first_name") + " " + pl.col("last_name")).to_dicts()
    tests = dict.fromkeys(["name", "street"], lambda x, y: JaroWinkler.similarity(x, y) > 0.95)
    (by_r, r_compared), (by_f, f_compared) = both_swooshes(rows, tests)
    assert by_f == by_r
    assert len(by_f) < len(rows)
    assert f_compared < 0.8 * r_compared


TABLE_2 = table("""
    entity,date,first_name,last_name,middle_name
    e1,2011-10,William,Taylor,Rose
    e1,2011-12,William,Taylor,Rose
    e1,2012-02,William,Taylor,Louise
    e1,2012-04,William,Taylor,Louise
    e1,2012-06,William,Clark,Louise
    e2,2011-10,David,Edward,Jr
    e2,2011-12,Dave,Edward,Jr
    e2,2012-02,Dave,Edward,Jr
    e2,2012-04,David,Edward,Jr
    e2,2012-06,David,Edward,Jr
    e3,2011-12,Michelle,Lee,Mary
    e3,2012-02,Michelle,Lee,Mary
    e3,2012-04,Michelle,Lee,Mary
    e3,2012-06,Michelle,Lee,Mary
""")
KEPT = [
    ("e1", "2011-10", "add"),
    ("e1", "2012-02", "update"),
    ("e1", "2012-06", "update"),
    ("e2", "2011-10", "add"),
    ("e2", "2011-12", "update"),
    ("e2", "2012-04", "update"),
    ("e3", "2011-12", "add"),
]


def test_table_2():
    found = temporal.changes(TABLE_2, label="entity")
    assert found.table.select("entity", "date", "action").rows() == KEPT
    assert found.counts.drop("date").rows() == [(2, 2, 0, 2), (3, 1, 1, 2), *[(3, 0, 1, 1)] * 3]
    repeated = temporal.changes(TABLE_2, label="entity", repeated_only=True)
    assert repeated.table.select("entity", "date", "action").rows() == KEPT[:-1]


def test_snapshots_come_in_any_order_and_one_is_held_at_a_time(tmp_path, monkeypatch):
    for (date,), rows in TABLE_2.group_by("date"):
        rows = rows.drop("date").with_columns(age=pl.lit(date[-2:]))
        if date == "2012-04":
            rows = rows.rename({"last_name": "surname"}).with_columns(pl.col("surname") + " ")
        rows.write_csv(tmp_path / f"roll_{date}.csv")
    frames, alive, read = [], [], snapshots.read_tables

    def watching(source, **options):
        alive.append(sum(frame() is not None for frame in frames))
        tables = read(source, **options)
        frames.extend(weakref.ref(each.rows) for each in tables)
        return tables

    monkeypatch.setattr(snapshots, "read_tables", watching)
    found = temporal.changes(sorted(tmp_path.iterdir(), reverse=True), label="entity").table
    assert sorted(found.select("entity", "observed", "action").rows()) == KEPT
    assert alive == [0] * 5


def test_only_columns_in_use_make_a_change():
    rolls = table("""
        who,year,name,party
        a,2012,Ann Lee,X
        a,2012,Ann Leigh,X
        a,2014,Ann Lee,Y
        a,2016,Ann Lee,
    """)
    assert temporal.changes(rolls, label="who").table["party"].to_list() == ["X", "Y", None]
    assert len(temporal.changes(rolls, label="who", ignore=["party"]).table) == 1
    assert len(temporal.changes(rolls, label="who", use=["name"]).table) == 1


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("who,year,name\na,2012,Ann Lee\n,2014,Bo Lee", "row 3 has no who"),
        ("who,name\na,Ann Lee", "row 2 has no date"),
        ("whom,year,name\na,2012,Ann Lee", "no column 'who'"),
    ],
)
def test_snapshots_need_labels_and_dates(tmp_path, rows, complaint):
    (tmp_path / "roll.csv").write_text(rows)
    with pytest.raises(ErstwhileError, match=complaint):
        temporal.changes(tmp_path / "roll.csv", label="who")


def drawn(path, tag):
    return list(ElementTree.parse(path).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def test_the_curves_show_women_changing_names_more_than_men(records, tmp_path):
    temporal.draw_curves(temporal.train(records), "family", tmp_path / "curves.svg")
    legend = [t.text[2:] for t in drawn(tmp_path / "curves.svg", "text") if t.text[0] == "■"]
    lines = drawn(tmp_path / "curves.svg", "polyline")
    depths = [float(line.get("points").rpartition(",")[2]) for line in lines]
    assert [name for _, name in sorted(zip(depths, legend, strict=True))] == [
        "disagreement decay",
        "probability, sex F",
        "probability, sex M",
    ]


def test_the_scatter_of_a_method_against_itself_is_the_diagonal(records, tmp_path):
    pairs = temporal.block(records).pairs()
    out = tmp_path / "scatter.svg"
    temporal.draw_similarities(records, pairs, ("mixed", "mixed"), temporal.train(records), out)
    dots = drawn(out, "circle")
    assert len({dot.get("fill") for dot in dots}) == 2
    assert np.ptp([int(dot.get("cx")) + int(dot.get("cy")) for dot in dots]) <= 1


def test_files_of_one_name_are_dated_apart(tmp_path):
    for year, family in ((2012, "Lee"), (2014, "Ash")):
        (tmp_path / str(year)).mkdir()
        (tmp_path / f"{year}/roll.csv").write_text(f"who,last_name\na,{family}\n")
    found = temporal.changes(tmp_path / "*/roll.csv", label="who").table
    assert found.select("observed", "action").rows() == [("2012", "add"), ("2014", "update")]
