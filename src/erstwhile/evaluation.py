"""Measure a linkage against known identities."""

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.table import Table
from erstwhile.read.tables import TableSource, read_tables
from erstwhile.records.text import as_text

_RECORD_ID = "record_id"


def evaluate(
    result: TableSource,
    truth: TableSource | None = None,
    *,
    label: str,
    by: str | None = None,
    person: str = "person_id",
) -> pl.DataFrame:
    """Score the people in `result` against the true identities in the column `label`.

    Parameters
    ----------
    result
        The output of a linkage.
    truth
        The table that holds `label`, if `result` does not. Rows are matched on `record_id`,
        or by position when the ids are absent or recur. Unlabelled rows are left out.
    by
        A column of either table. Each of its values gets a row of its own.
    person
        The column of `result` that names the person found. Left as `person_id`, it gives way
        to `erstwhile_person_id` where that exists.

    Returns
    -------
    The row "all", then one for each value of `by` (null for records without one), with the
    columns group, records, precision, recall, f1, bcubed_precision, bcubed_recall, bcubed_f1
    and people_exact. The first three measures count pairs, and are 0 where there are none.

    Notes
    -----
    People are never cut at the edge of a group. Each pair of records counts half for the group
    of each of the two, so a date's recall is the share of true pairs found among those that
    reach that date from any other. B-cubed is the mean over the group's records.
    `people_exact` is the share, among true people with a record in the group, of those found
    with all their records and no others.

    Examples
    --------
    >>> found = pl.DataFrame({"person_id": [1, 1, 2], "true_id": ["a", "a", "a"]})
    >>> evaluate(found, label="true_id").select("precision", "f1").row(0)
    (1.0, 0.5)
    """
    results = read_tables(result)
    truths = results if truth is None else read_tables(truth)
    if person == "person_id" and _has(results, "erstwhile_person_id"):
        person = "erstwhile_person_id"
    labels = _column(truths, label)
    labelled = (labels.str.strip_chars() != "").fill_null(False).arg_true()
    if labelled.is_empty():
        raise ErstwhileError(f"Column {label!r} is empty: name the column of true identities.")
    rows = labelled if truth is None else _result_rows(results, truths, labelled)
    records = pl.DataFrame({"true": labels[labelled], "found": _column(results, person)[rows]})
    if missing := records["found"].null_count():
        raise ErstwhileError(
            f"{_names(results)} has no {person} for {missing:,} labelled records: "
            "give the whole output of the linkage."
        )
    records = _with_cluster_sizes(records)
    scores = _scores(records.with_columns(group=pl.lit("all")))
    if by is None:
        return scores
    groups = _column(truths, by)[labelled] if _has(truths, by) else _column(results, by)[rows]
    return pl.concat([scores, _scores(records.with_columns(group=groups))])


def _with_cluster_sizes(records: pl.DataFrame) -> pl.DataFrame:
    size = pl.len().cast(pl.Int64)
    return records.with_columns(
        true_size=size.over("true"),
        found_size=size.over("found"),
        shared=size.over("true", "found"),
    )


def _scores(records: pl.DataFrame) -> pl.DataFrame:
    shared, found, true = pl.col("shared"), pl.col("found_size"), pl.col("true_size")
    right_pairs, found_pairs, true_pairs = ((size - 1).sum() for size in (shared, found, true))
    purity, completeness = (shared / found).mean(), (shared / true).mean()
    exact = (shared == found) & (shared == true)
    scores = records.group_by("group").agg(
        records=pl.len().cast(pl.Int64),
        precision=right_pairs / found_pairs.clip(1),
        recall=right_pairs / true_pairs.clip(1),
        f1=2 * right_pairs / (found_pairs + true_pairs).clip(1),
        bcubed_precision=purity,
        bcubed_recall=completeness,
        bcubed_f1=2 * purity * completeness / (purity + completeness),
        people_exact=pl.col("true").filter(exact).n_unique() / pl.col("true").n_unique(),
    )
    return scores.sort(pl.col("group").cast(pl.Float64, strict=False), "group", nulls_last=True)


def _result_rows(results: list[Table], truths: list[Table], labelled: pl.Series) -> pl.Series:
    """The row of the result for each labelled row of the truth."""
    same_length = sum(map(len, results)) == sum(map(len, truths))
    if not _has(truths, _RECORD_ID):
        if same_length:
            return labelled
        raise ErstwhileError(
            f"{_names(truths)} has no {_RECORD_ID} column and not as many rows as "
            f"{_names(results)}: add the column, or give the table that was linked."
        )
    result_ids, truth_ids = _column(results, _RECORD_ID), _column(truths, _RECORD_ID)
    wanted = truth_ids[labelled]
    recurring = pl.concat([ids.filter(ids.is_duplicated()) for ids in (wanted, result_ids)])
    if recurring.is_empty():
        positions = pl.int_range(len(result_ids), eager=True)
        rows = wanted.replace_strict(result_ids, positions, default=None)
        if not rows.has_nulls():
            return rows
        problem = f"{_RECORD_ID} {wanted.filter(rows.is_null())[0]!r} is not in the result"
    else:
        problem = f"{_RECORD_ID} {recurring[0]!r} recurs"
    if same_length and _line_up(result_ids, truth_ids):
        return labelled
    raise ErstwhileError(
        f"Cannot match {_names(truths)} to {_names(results)}: {problem}, and the rows do not "
        "line up. Give the truth for the same rows in the same order."
    )


def _line_up(result_ids: pl.Series, truth_ids: pl.Series) -> bool:
    """Ids that collide between files carry a prefix in the result."""
    return bool(pl.select(pl.lit(result_ids).str.ends_with(pl.lit(truth_ids)).all()).item())


def _has(tables: list[Table], name: str) -> bool:
    return all(name in table.columns for table in tables)


def _column(tables: list[Table], name: str) -> pl.Series:
    for table in tables:
        if name not in table.columns:
            raise ErstwhileError(
                f"{table.name} has no column {name!r}: its columns are {', '.join(table.columns)}."
            )
        if table.rows.schema[name].is_nested():
            raise ErstwhileError(f"Column {name!r} holds lists: name a column of single values.")
    return pl.concat([as_text(table.column(name)) for table in tables])


def _names(tables: list[Table]) -> str:
    return ", ".join(table.name for table in tables)
