"""The paper's examples, its equations by hand, and slow, literal transcriptions of them."""

import math
from itertools import combinations, groupby, permutations

import numpy as np
import polars as pl
import pytest
from conftest import table
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import JaroWinkler, Levenshtein
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from erstwhile import temporal
from erstwhile.baselines.temporal.attributes import Attributes
from erstwhile.baselines.temporal.model import METHODS
from erstwhile.temporal import Options

FIRST_PAIR = ([0], [1])


def attributes(columns, months=None, person=None):
    frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    dates = np.array(months or [0] * len(frame), "datetime64[M]").astype("datetime64[D]")
    ids = pl.Series(range(len(frame))).cast(pl.String)
    return Attributes(frame, frame, dates, ids, person and np.array(person, np.int32))


def test_the_life_spans_of_section_4_3():
    history = table("""
        who,observed,last_name
        a,2011-10,Taylor
        a,2011-12,Taylor
        a,2012-12,Spire
        a,2013-10,Spire
        a,2015-10,Wright
    """)
    records = temporal.read(history.reverse(), label="who")
    assert temporal.life_spans(records, "family").drop("record_id").rows() == [
        ("Taylor", 2, True, 14),
        ("Spire", 10, True, 34),
        ("Wright", 0, False, 1),
    ]
    assert temporal.life_spans(records, "family", "year")["length"].to_list() == [1, 3, 1]


def test_days_are_counted_by_the_calendar():
    history = table("who,observed,last_name\na,1896-01-31,Ash\na,1896-03-01,Elm")
    spans = temporal.life_spans(temporal.read(history, label="who"), "family", "day")
    assert spans["length"].to_list() == [30, 1]


@pytest.fixture(scope="module")
def four_people():
    """Family names: full spans of 2 and 4, and partial spans of 1, 1, 1 and 5."""
    return attributes(
        {
            "family": ["ASH", "OAK", "FIR", "ASH", "ELM", "YEW", "FIR"],
            "given": ["ANN", "BEA", "CAL", "DEE", "ANN", "BEA", "CAL"],
        },
        months=[0, 0, 0, 1, 2, 4, 4],
        person=[0, 1, 2, 3, 0, 1, 2],
    )


def test_equations_1_2_and_5_by_hand(four_people):
    curves = temporal.train(four_people, Options(regressor=DecisionTreeRegressor())).curves[
        "family"
    ]
    assert curves.disagreement == pytest.approx([0, 0, 1 / 3, 1 / 3, 2 / 3, 2 / 3])
    assert curves.agreement == pytest.approx([0, *[2 / 7] * 5])
    assert curves.regression.curves(four_people.table)[0][0] == pytest.approx(
        [0, 0, 1 / 6, 1 / 6, 2 / 6, 2 / 6]
    )


@pytest.mark.parametrize(
    ("method", "family_weight"),
    [("none", 1), ("decay", 1 - 1 / 3), ("disprob", 1 - 1 / 6), ("mixed", 1 - 1 / 2)],
)
def test_equations_3_4_and_6_by_hand(four_people, method, family_weight):
    model = temporal.train(four_people, Options(regressor=DecisionTreeRegressor()))
    pair = attributes({"family": ["ASH", "ELM"], "given": ["EVE", "EVE"]}, months=[7, 10])
    found = temporal.similarities(pair, FIRST_PAIR, method, model)
    assert found == pytest.approx([1 / (1 + family_weight)])


@pytest.mark.parametrize(
    ("ages", "expected"), [(["40", "43"], 0.25), (["40", "040"], 1), (["40", "old"], 0)]
)
def test_age_is_compared_as_a_number(ages, expected):
    assert temporal.similarities(attributes({"age": ages}), FIRST_PAIR) == [expected]


words = st.text("abcé字 ", min_size=1, max_size=9) | st.text("abcdef", min_size=60, max_size=90)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("jaro_winkler", JaroWinkler.similarity),
        ("levenshtein", Levenshtein.normalized_similarity),
        ("exact", lambda a, b: float(a == b)),
    ],
)
@given(st.lists(words, min_size=2, max_size=8))
@settings(max_examples=60)
def test_comparisons_agree_with_rapidfuzz(name, oracle, values):
    pairs = np.array(list(permutations(range(len(values)), 2))).T
    expected = [oracle(values[a], values[b]) for a, b in pairs.T]
    for compare in (name, oracle):
        options = Options(compare={"given": compare})
        found = temporal.similarities(attributes({"given": values}), pairs, options=options)
        assert found == pytest.approx(expected)


class Literal:
    """The paper's equations, one record and one training instance at a time."""

    def __init__(self, rows):
        self.rows, self.horizon = rows, rows[-1]["t"] - rows[0]["t"] + 1
        self.regressions = {name: self.regress(name) for name in VALUES}

    def spans(self, name):
        for person in {row["person"] for row in self.rows}:
            own = [row for row in self.rows if row["person"] == person and row[name]]
            runs = [list(run) for _, run in groupby(own, lambda row: row[name])]
            for run, following in zip(runs, [*runs[1:], None], strict=False):
                end = following[0]["t"] if following else run[-1]["t"] + 1
                yield end - run[0]["t"], following is not None, run[0]

    def disagreement(self, name, gap):
        full = [length for length, is_full, _ in self.spans(name) if is_full]
        partial = [length for length, is_full, _ in self.spans(name) if not is_full]
        divisor = len(full) + sum(length >= gap for length in partial)
        return sum(length <= gap for length in full) / divisor if divisor else 0

    def agreement(self, name, gap):
        spans = []
        for row in (row for row in self.rows if row[name]):
            others = [r for r in self.rows if r[name] == row[name] and r["person"] != row["person"]]
            spans += [abs(other["t"] - row["t"]) for other in others] or [math.inf]
        return sum(span <= gap for span in spans) / len(spans)

    def features(self, name, gap, row):
        return [gap, row["sex"] == "F", row["sex"] == "M"] if name == "family" else [gap]

    def regress(self, name):
        instances = [
            (self.features(name, i, first), is_full and length <= i)
            for length, is_full, first in self.spans(name)
            for i in range(1, self.horizon + 1)
        ]
        return LinearRegression().fit(*zip(*instances, strict=True))

    def probability(self, name, gap, row):
        fit = self.regressions[name]
        return min(max(fit.intercept_ + fit.coef_ @ self.features(name, gap, row), 0), 1)

    def weight(self, method, name, alike, gap, row):
        if method == "none":
            return 1
        if method == "disprob":
            return 1 - self.probability(name, gap, row)
        change = self.disagreement(name, gap)
        if method == "mixed":
            highest = max(
                self.probability(name, i, first)
                for i in range(self.horizon + 1)
                for _, _, first in self.spans(name)
            )
            change = min(self.probability(name, gap, row) / (highest or 1), 1)
        return 1 - alike * self.agreement(name, gap) - (1 - alike) * change

    def similarity(self, method, ours, theirs):
        """Of two merged records, each a sorted list of rows."""
        terms = []
        for name in VALUES:
            latest = [[at for at in side if self.rows[at][name]][-1:] for side in (ours, theirs)]
            if all(latest):
                a, b = (self.rows[at] for (at,) in sorted(latest))
                if name == "age":
                    alike = 1 / (abs(int(a[name]) - int(b[name])) + 1)
                else:
                    alike = JaroWinkler.similarity(a[name], b[name])
                terms.append((self.weight(method, name, alike, b["t"] - a["t"], a), alike))
        total = sum(weight for weight, _ in terms)
        if total < 1e-9:
            return sum(alike for _, alike in terms) / len(terms)
        return sum(weight * alike for weight, alike in terms) / total


def algorithm_2(records, is_matched):
    entities = []
    while records:
        current, buddy = records.pop(0), None
        for other in entities:
            if is_matched(current, other):
                buddy = other
                break
        if buddy is None:
            entities.append(current)
        else:
            entities.remove(buddy)
            records.append(sorted(current + buddy))
    return entities


VALUES = {
    "family": ["TAYLOR", "TAILOR", "CLARK", "CLARKE", None],
    "given": ["ANNA", "ANNE", "HANNA", None],
    "age": ["30", "31", "35", None],
    "sex": ["F", "M"],
}


@st.composite
def histories(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    months = sorted(rng.integers(0, 7, draw(st.integers(5, 16))).tolist())
    rows = [
        {"t": t, "person": int(rng.integers(5))}
        | {name: values[rng.integers(len(values))] for name, values in VALUES.items()}
        for t in months
    ]
    columns = {name: [row[name] for row in rows] for name in VALUES}
    assume(months[0] < months[-1] and all(map(any, columns.values())))
    return attributes(columns, months, [row["person"] for row in rows]), Literal(rows)


@given(histories())
@settings(max_examples=25)
def test_curves_and_similarities_match_the_literal_equations(history):
    records, literal = history
    model, gaps = temporal.train(records), range(literal.horizon + 1)
    for name, curves in model.curves.items():
        assert curves.disagreement == pytest.approx([literal.disagreement(name, i) for i in gaps])
        assert curves.agreement == pytest.approx([literal.agreement(name, i) for i in gaps])
    pairs = list(combinations(range(len(records)), 2))
    for method in METHODS:
        expected = [literal.similarity(method, [a], [b]) for a, b in pairs]
        found = temporal.similarities(records, np.array(pairs).T, method, model)
        assert found == pytest.approx(expected, abs=1e-6)


@given(histories(), st.sampled_from(METHODS), st.sampled_from([0.6123, 0.8123, 0.9123]))
@settings(max_examples=80)
def test_resolving_matches_the_literal_r_swoosh(history, method, threshold):
    records, literal = history
    blocks = temporal.block(records, Options(max_block_size=7))

    def is_matched(ours, theirs):
        meet = any(ours[-1] in blocks[b] and theirs[-1] in blocks[b] for b in range(len(blocks)))
        return meet and literal.similarity(method, ours, theirs) >= threshold

    expected = algorithm_2([[at] for at in range(len(records))], is_matched)
    person = temporal.resolve(records, blocks, method, temporal.train(records), threshold=threshold)
    assert [np.flatnonzero(person == p).tolist() for p in np.unique(person)] == sorted(expected)


def test_a_similarity_of_exactly_the_threshold_is_a_match():
    columns = {name: ["A", "A"] for name in ("given", "middle", "family", "sex")}
    records = attributes({**columns, "suffix": ["JR", "II"]})
    assert temporal.resolve(records, temporal.block(records)).tolist() == [0, 0]


def test_a_regressor_without_sample_weights_is_given_every_instance(four_people):
    regressor = KNeighborsRegressor(6)
    model = temporal.train(four_people, Options(regressor=regressor))
    (curve,), _ = model.curves["family"].regression.curves(four_people.table)
    assert curve[1:] == pytest.approx([0, 1 / 6, 1 / 6, 2 / 6, 2 / 6])
    assert not hasattr(regressor, "n_samples_fit_")


def test_selection_finds_the_support_that_matters():
    rng, count = np.random.default_rng(0), 400
    sex, party = rng.choice(["F", "M"], count), rng.choice(["X", "Y", "Z"], count)
    marries = (sex == "F") & (rng.random(count) < 0.6)
    family = [*["ASH"] * count, *np.where(marries, "ELM", "ASH").tolist()]
    records = attributes(
        {"family": family, "sex": sex.tolist() * 2, "party": party.tolist() * 2},
        months=[0] * count + [5] * count,
        person=list(range(count)) * 2,
    )
    curves = temporal.train(records, Options(support="auto")).curves
    assert list(curves["family"].regression.support.levels) == ["sex"]
    assert not curves["party"].regression.support.levels
