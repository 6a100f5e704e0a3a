"""Link a benchmark table with Splink 5, set up as a skilled user would, and print its score.

    python -m benchmarks.splink_baseline RECIPE TABLE.parquet [--labels] [--once]

"at_0.9" is the score at threshold 0.9 with connected components. "best" picks the threshold and
the clustering by looking at the truth, which no user can do, so it bounds what the recipe gives.
"""

import argparse
import json
import logging
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import splink.comparison_level_library as levels
from splink import DuckDBAPI, Linker, SettingsCreator
from splink.comparison_library import CustomComparison

from benchmarks.splink_recipes import RECIPES, Field, Recipe, prepare

USUAL_THRESHOLD = 0.9
THRESHOLDS = (0.001, 0.005, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.99, 0.999, 0.9999, 0.99999)


def run(recipe_name: str, path: Path, *, labels: bool, once: bool) -> dict[str, Any]:
    started = time.perf_counter()
    truth = pl.read_parquet(path)
    recipe = prepare(recipe_name, truth)
    linker = _trained_linker(recipe, labels)
    lowest = USUAL_THRESHOLD if once else THRESHOLDS[0]
    predictions: Any = linker.inference.predict(threshold_match_probability=lowest)
    people = _components(linker, predictions, USUAL_THRESHOLD)
    cost = {"seconds": round(time.perf_counter() - started, 1), "peak_gib": round(_peak_gib(), 2)}

    report = {"at_0.9": _score(people, truth)}
    if once:
        return report | cost
    pairs = pl.from_pandas(
        predictions.as_pandas_dataframe()[["unique_id_l", "unique_id_r", "match_probability"]]
    )
    clusterings: dict[str, Callable[[float], pl.DataFrame]] = {
        "components": lambda threshold: _components(linker, predictions, threshold),
        "one per date": lambda threshold: _one_per_date(recipe.table, pairs, threshold),
    }
    attempts = (
        {"threshold": threshold, "clustering": name, **_score(cluster(threshold), truth)}
        for name, cluster in clusterings.items()
        for threshold in THRESHOLDS
    )
    return report | {"best": max(attempts, key=lambda attempt: attempt["f1"])}


def _trained_linker(recipe: Recipe, labels: bool) -> Linker:
    table = recipe.table.rename({"record_id": "unique_id"})
    short_gap = table.select((pl.max("year") - pl.min("year")) / 4).item()
    has_sex = "sex" in table.columns
    settings = SettingsCreator(
        "dedupe_only",
        comparisons=[_comparison(field, short_gap, has_sex) for field in recipe.fields],
        blocking_rules_to_generate_predictions=[
            rule for block in recipe.blocks for rule in _rules(block)
        ],
        retain_matching_columns=False,
    )
    database = DuckDBAPI(duckdb.connect(config={"memory_limit": "11GB"}))
    shown = table if labels else table.drop("entity_id")
    linker = Linker(database.register(shown.to_arrow()), settings)
    logging.getLogger("splink").setLevel(logging.ERROR)
    training = linker.training
    training.estimate_probability_two_random_records_match(_rules(recipe.sure_block), recall=0.6)
    training.estimate_u_using_random_sampling(max_pairs=5e6, seed=1)
    if labels:
        training.estimate_m_from_label_column("entity_id")
    else:
        for block in recipe.training_blocks:
            training.estimate_parameters_using_expectation_maximisation(
                _rules(block)[0], max_pairs=2e6
            )
    return linker


def _comparison(field: Field, short_gap: float, has_sex: bool) -> CustomComparison:
    finest = field.columns[0]
    left, right = f'"{finest}_l"', f'"{finest}_r"'
    tests = [f"abs({left} - {right}) <= {difference}" for difference in field.differences]
    if field.kind == "name":
        one_is_initial = f"least(length({left}), length({right})) = 1"
        tests.append(f"left({left}, 1) = left({right}, 1) and {one_is_initial}")
        tests += [f"jaro_winkler_similarity({left}, {right}) >= {s}" for s in (0.94, 0.88, 0.8)]
    if field.swaps_with:
        tests.append(f'{left} = "{field.swaps_with}_r" or {right} = "{field.swaps_with}_l"')
    if field.changes_at_marriage and has_sex:
        tests.append("left(sex_l, 1) = 'F' and left(sex_r, 1) = 'F'")
    if field.changes_with_time:
        tests.append(f"abs(year_l - year_r) <= {short_gap}")
    missing = levels.And(*map(levels.NullLevel, field.columns))
    exact = [
        levels.ExactMatchLevel(column, term_frequency_adjustments=True)
        for column in field.columns
        if field.kind != "number"
    ]
    return CustomComparison(
        [missing, *exact, *map(levels.CustomLevel, tests), levels.ElseLevel()], finest
    )


def _rules(block: str) -> list[Any]:
    """A block as SQL: one rule, or one for each direction if it compares different columns."""
    terms = [(term.split("=") * 2)[:2] for term in block.split()]
    directions = [("l", "r"), ("r", "l")] if "=" in block else [("l", "r")]
    return [
        " and ".join(f'{one}."{a}" = {other}."{b}"' for a, b in terms) for one, other in directions
    ]


def _components(linker: Linker, predictions: Any, threshold: float) -> pl.DataFrame:
    found: Any = linker.clustering.cluster_pairwise_predictions_at_threshold(predictions, threshold)
    people = pl.DataFrame(found.as_pandas_dataframe()[["unique_id", "cluster_id"]])
    return people.select(record_id="unique_id", person_id="cluster_id")


def _one_per_date(table: pl.DataFrame, pairs: pl.DataFrame, threshold: float) -> pl.DataFrame:
    """Join the likeliest pairs first, but never two records of one date or source."""
    leader = {record: record for record in table["record_id"]}
    batch = "source" if "source" in table.columns else "observed"
    dates = {record: {date} for record, date in table.select("record_id", batch).rows()}

    def find(record: object) -> object:
        while leader[record] != record:
            leader[record] = leader[leader[record]]
            record = leader[record]
        return record

    kept = pairs.filter(pl.col("match_probability") >= threshold).sort("match_probability")
    for left, right, _ in reversed(kept.rows()):
        left, right = find(left), find(right)
        if left != right and not dates[left] & dates[right]:
            leader[right] = left
            dates[left] |= dates.pop(right)
    return pl.DataFrame({"record_id": list(leader), "person_id": list(map(find, leader))})


def _peak_gib() -> float:
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 2**30


def _score(people: pl.DataFrame, truth: pl.DataFrame) -> dict[str, Any]:
    # Imported late, so that Splink is not charged for our time and memory.
    from erstwhile.evaluation import evaluate

    scores = evaluate(people, truth, label="entity_id").row(0, named=True)
    return {measure: round(scores[measure], 4) for measure in ("precision", "recall", "f1")}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("recipe", choices=RECIPES)
    parser.add_argument("table", type=Path)
    parser.add_argument("--labels", action="store_true", help="learn the weights from the truth")
    parser.add_argument("--once", action="store_true", help="one run at 0.9, with its cost")
    options = parser.parse_args()
    print(json.dumps(run(options.recipe, options.table, labels=options.labels, once=options.once)))


if __name__ == "__main__":
    main()
