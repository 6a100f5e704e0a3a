"""The default method on simulated tables, each made to need one part of it."""

import json

import numpy as np
import polars as pl
import pytest
from conftest import people
from simulated import measured, mistyped, moved, population, scores, two_censuses, words

import erstwhile
from erstwhile.blocking.budget import Candidates
from erstwhile.default import constants, fitting, learning
from erstwhile.default.checking import fit_calibration, uncalibrated


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def visits(rng, table, times):
    rows = mistyped(rng, table[np.repeat(np.arange(len(times)), times)])
    return rows.with_columns(date=pl.Series(rng.integers(0, 2_000, len(rows))).cast(pl.Date))


@pytest.mark.parametrize("times", [[150] * 40, [5_000] + [1, 2] * 700], ids=["all", "one"])
def test_a_frequent_visitor_is_one_person(rng, times):
    result, precision, recall = measured(visits(rng, population(rng, len(times)), times))
    assert min(precision, recall) > 0.995
    assert result.estimated_precision == pytest.approx(precision, abs=0.02)
    assert result.table["person_id"].n_unique() == pytest.approx(len(times), rel=0.02)


@pytest.mark.parametrize("differing", ["given_name", "birth_year"])
def test_two_people_who_are_seen_side_by_side_do_not_merge_for_one_change(rng, differing):
    """Everyone else changes that column now and then, so that one change is cheap."""
    crowd, others = population(rng, 1_500), population(rng, 1_500)
    crowd = crowd.drop("street")
    others = others.with_columns(crowd["birth_year"] - 30)
    changed = crowd.with_columns(others[differing])
    before = mistyped(rng, crowd).with_columns(year=rng.integers(1900, 1920, 1_500))
    after = pl.concat([changed[:150], crowd[150:]]).with_columns(before["year"] + 20)
    pairs = pl.concat([crowd[-10:], changed[-10:].with_columns(-pl.col("entity_id"))])
    attested = pairs.join(pl.DataFrame({"year": range(1900, 1940, 2)}), how="cross")
    result, *_ = measured(pl.concat([attested, before[:-10], after[:-10]]))
    assert min(scores(attested, result.table["person_id"][: len(attested)])) > 0.9


def test_a_census_in_which_few_recur_is_seen_to_hold_each_person_once(rng):
    table = two_censuses(rng, 15_000, 0.05).drop("street")
    result, precision, recall = measured(table)
    assert result.table.select("year", "person_id").is_duplicated().sum() <= 10
    assert precision > 0.85
    assert recall > 0.6
    assert result.estimated_precision == pytest.approx(precision, abs=0.06)


def test_a_list_full_of_duplicates_is_deduplicated_beside_one_that_has_none(rng):
    everyone = population(rng, 4_000)
    untidy = mistyped(rng, moved(rng, everyone[rng.integers(2_000, size=6_000)], 0.3), 0.2)
    table = pl.concat(
        [everyone.with_columns(source=pl.lit("a")), untidy.with_columns(source=pl.lit("b"))]
    )
    result, precision, recall = measured(table)
    assert min(precision, recall) > 0.98
    assert result.estimated_precision == pytest.approx(precision, abs=0.02)


@pytest.mark.parametrize("columns", [[], ["city"], ["birth_year"]], ids=str)
def test_a_list_with_no_duplicates_is_left_alone(rng, columns):
    result = erstwhile.link(population(rng, 30_000).select("given_name", "surname", *columns))
    assert result.table["person_id"].is_duplicated().mean() < 0.001
    assert result.estimated_precision is None


def test_couples_who_share_all_but_a_name_stay_two_people(rng):
    first = population(rng, 1_500)
    second = population(rng, 1_500).with_columns(first["surname", "street", "city"])
    table = pl.concat([first, second.filter(pl.col("given_name") != first["given_name"])])
    table = table.with_columns(email=pl.format("{}{}@example.org", "surname", "street"))
    again = table.sample(300, seed=1).with_columns(pl.col("street") + " ST")
    result, precision, recall = measured(pl.concat([table, again]).drop("birth_year"))
    assert min(precision, recall) > 0.97
    assert result.estimated_precision == pytest.approx(precision, abs=0.03)


def test_columns_of_noise_weigh_nothing(rng):
    table = two_censuses(rng, 3_000, 0.7).drop("birth_year")
    sizes = np.geomspace(2, 500, 60).astype(int)
    noise = {f"q{i}": rng.integers(size, size=len(table)) for i, size in enumerate(sizes)}
    plain, noisy = (measured(own)[0] for own in (table, table.with_columns(**noise)))
    assert len(people(plain) ^ people(noisy)) <= 20


@pytest.mark.parametrize("header", ["household", "llar"])
def test_housemates_pick_among_namesakes_and_find_the_misspelt(rng, header):
    """Names are few, and there are no ages. The column may have any header."""
    homes = np.repeat(np.arange(1_200), 4)
    first = pl.DataFrame(
        {
            "entity_id": np.arange(len(homes)),
            "given_name": words(rng, len(homes), 100, 1, 0.3),
            "surname": words(rng, 1_200, 150, 2, 0.3)[homes],
        }
    )
    censuses = [
        mistyped(rng, first, 0.1).with_columns(
            pl.Series(header, rng.permutation(1_200)[homes]), year=year
        )
        for year in (1880, 1890)
    ]
    result, precision, recall = measured(pl.concat(censuses))
    assert min(precision, recall) > 0.9
    assert result.estimated_precision == pytest.approx(precision, abs=0.04)
    assert measured(pl.concat(censuses).drop(header))[2] < recall - 0.05


def test_the_check_recovers_a_known_distortion(rng):
    weight = rng.uniform(-1, 14, 30_000)
    true = weight - 0.3 * np.minimum(weight, constants.CHECKED_UP_TO) - 1.5
    is_same = rng.random(len(weight)) < 1 / (1 + np.exp(-true))
    differs = rng.random(len(weight)) < np.where(is_same, 0.01, 0.95)
    slope, shift, _ = fit_calibration(weight, differs, np.ones(len(weight)), 0.05)
    assert (slope, shift) == pytest.approx((0.7, 1.5), abs=0.15)


def test_the_check_finds_errors_that_the_model_cannot_see(rng, monkeypatch):
    """Each clan has its own surname and few given names, which no sample of people shows."""
    table = two_censuses(rng, 10_000, 0.3, 0).drop("street", "city")
    clan = pl.col("entity_id") % 4_000
    table = table.with_columns(
        pl.lit(pl.Series(words(rng, 4_000, 20_000, 2, 0))).gather(clan).alias("surname"),
        pl.lit(pl.Series(words(rng, 8_000, 600, 1, 0.3)))
        .gather(2 * clan + pl.col("entity_id").hash(1).cast(pl.UInt8, wrap_numerical=True) % 2)
        .alias("given_name"),
    )
    result, precision, _ = measured(table)
    monkeypatch.setattr(learning, "check", lambda *_: uncalibrated() + np.array([0, 0, 100]))
    unchecked, unchecked_precision, _ = measured(table)
    gap = unchecked.estimated_precision - unchecked_precision
    assert abs(result.estimated_precision - precision) < gap / 2


def test_known_parameters_come_back(rng, tmp_path):
    table = two_censuses(rng, 8_000, 0.6, moving=0.3)
    erstwhile.link(table.drop("entity_id")).write(model=tmp_path / "model.json")
    fields = {
        own["name"]: own for own in json.loads((tmp_path / "model.json").read_text())["fields"]
    }
    later, once = "one source at two dates", "unknown, seen once"
    city = fields["city"]
    odds = city["error_odds"][later][once] + 10 * city["yearly_odds"][once]
    odds *= np.mean(
        [own for name, own in city["odds_factor"].items() if name.startswith("unknown")]
    )
    assert odds / (1 + odds) == pytest.approx(0.3, abs=0.05)
    levels = fields["family"]["levels_when_unchanged"][later]["unknown"]
    assert levels["exact"] == pytest.approx(0.95**2, abs=0.04)
    assert fields["given"]["error_odds"][later][once] < 0.002


def test_a_large_table_is_learned_from_a_sample_and_its_candidates_are_pruned(rng, monkeypatch):
    seen = {}
    screened, draw_sample = Candidates.screened, fitting.draw_sample

    def counting(self, *arguments):
        parts = screened(self, *arguments)
        seen["kept"] = sum(len(part().later) for part in parts) / sum(
            f.seen.sum() for f in self.found
        )
        return parts

    def drawing(model, is_chosen, *arguments):
        seen["chosen"] = is_chosen.mean()
        return draw_sample(model, is_chosen, *arguments)

    monkeypatch.setattr(Candidates, "screened", counting)
    monkeypatch.setattr(fitting, "draw_sample", drawing)
    result, precision, recall = measured(two_censuses(rng, 70_000, 0.6))
    assert seen["chosen"] < 0.5
    assert seen["kept"] < 0.9
    assert precision > 0.98
    assert recall > 0.96
    assert result.estimated_precision == pytest.approx(precision, abs=0.01)


def test_an_add_on_a_standing_model_links_as_well_as_one_run(rng, tmp_path):
    held = two_censuses(rng, 25_000, 0.5)
    fresh = pl.concat(
        [moved(rng, held.filter(year=1900)[:1_500].drop("year"), 0.5), population(rng, 1_500)]
    )
    fresh = mistyped(rng, fresh).with_columns(year=1910)
    with erstwhile.Register(tmp_path / "people.db") as register:
        for name, table in (("before", held), ("after", fresh)):
            register.add(table.drop("entity_id"))
            register.export(model=tmp_path / name)
        found = register.result().table["person_id"]
    assert (tmp_path / "before").read_text() == (tmp_path / "after").read_text()
    both = pl.concat([held, fresh])
    assert scores(both, found) == pytest.approx(measured(both)[1:], abs=0.005)
