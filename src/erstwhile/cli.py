"""The `erstwhile` command. Heavy libraries are imported only by the command that needs them."""

import gc
import sys
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, CycloptsError, Parameter

from erstwhile.errors import ErstwhileError

if TYPE_CHECKING:
    import polars as pl

app = App(
    name="erstwhile",
    help="Tell which records are the same person when years lie between them.",
    version=lambda: version("erstwhile"),
    default_parameter=Parameter(negative=()),
)
_SAMPLE = Path(__file__).parent / "sample"


@app.command
def link(
    *files: Path,
    out: Path,
    pairs: Path | None = None,
    method: str | None = None,
    role: list[str] | None = None,
    ignore: list[str] | None = None,
    use: list[str] | None = None,
    date: list[str] | None = None,
    missing: list[str] | None = None,
    day_first: Annotated[bool | None, Parameter(negative="--month-first")] = None,
    threshold: float | None = None,
    one_per_source: bool | None = None,
    decisions: Path | None = None,
    train: Path | None = None,
    label: str | None = None,
    model: Path | None = None,
    save_model: Path | None = None,
    truth: str | None = None,
    settings: Path | None = None,
    threads: int | None = None,
    exact: bool = False,
    quiet: bool = False,
) -> None:
    """Give each record the id of its person. No option but --out is needed.

    Parameters
    ----------
    files
        CSV, TSV, Excel or Parquet files, folders of them, or patterns.
    out
        Where to write the rows with their people: .csv, .tsv, .parquet or .xlsx.
    pairs
        Also write the scored pairs here.
    method
        default, or a weighted similarity: none, or with --train decay, disprob or mixed.
    role
        COLUMN=ROLE, for a column that was misjudged. May be repeated.
    ignore
        Columns to keep out of the evidence, separated by commas.
    use
        The only columns to keep in the evidence, separated by commas.
    date
        FILE=DATE, for a file with no date in its columns or its name. May be repeated.
    missing
        A further value that means "not known". May be repeated.
    day_first
        Whether 03/04/2012 is in April or March, where the column does not show.
    threshold
        The probability that a link must exceed (0.5), or the similarity that it must reach (0.8).
        Raise it for fewer, surer links.
    one_per_source
        Never join two records of one source or, if there are no sources, of one date.
    decisions
        A table of left_id, right_id and decision (same or different), which always hold.
    train
        A table with known identities to learn from.
    label
        The column of --train that holds the identities.
    model
        Use this saved model.
    save_model
        Save the model here, as JSON.
    truth
        A column of true identities: keep it out of the evidence, and score the result.
    settings
        A TOML file of settings. Options overrule it.
    threads
        How many threads to use (one for each core).
    exact
        Leave CSV cells that a spreadsheet would run as formulas as they are.
    quiet
        Print nothing but errors.
    """
    from erstwhile.pipeline import run
    from erstwhile.write.tables import check_table_path

    for path in filter(None, (out, pairs)):
        check_table_path(path)
    options: Any = {
        **_reading(role, ignore, use, date, missing, day_first),
        "method": method,
        "threshold": threshold,
        "one_per_source": one_per_source,
        "decisions": decisions,
        "train": train,
        "label": label,
        "model": model,
        "truth": truth,
        "threads": threads,
    }
    outputs = filter(None, (out, pairs, save_model))
    result = run(files, settings, options, not quiet, outputs, save_model is not None)
    summary = "" if quiet else str(result)
    neutralised = result.write(out, pairs=pairs, model=save_model, exact=exact)
    if summary:
        print(summary, _wrote(out, neutralised), sep="\n")


@app.command
def changes(
    *files: Path,
    label: str,
    out: Path,
    repeated_only: bool = False,
    role: list[str] | None = None,
    ignore: list[str] | None = None,
    use: list[str] | None = None,
    date: list[str] | None = None,
    missing: list[str] | None = None,
    day_first: Annotated[bool | None, Parameter(negative="--month-first")] = None,
    exact: bool = False,
) -> None:
    """Reduce snapshots to each person's first record and each later one that differs.

    Parameters
    ----------
    files
        The snapshots, in any order. One at a time is held in memory.
    label
        The column of true identities.
    out
        Where to write the records, each marked add or update.
    repeated_only
        Keep only the people who are left with two or more records.
    role
        COLUMN=ROLE, as for `link`.
    ignore
        Columns whose changes do not count, separated by commas.
    use
        The only columns whose changes count, separated by commas.
    date
        FILE=DATE, as for `link`.
    missing
        As for `link`.
    day_first
        As for `link`.
    exact
        As for `link`.
    """
    from erstwhile import snapshots

    options = _reading(role, ignore, use, date, missing, day_first)
    found = snapshots.changes(
        files, label=label, repeated_only=repeated_only, out=out, exact=exact, **options
    )
    _print_table(found.counts)
    print(_wrote(out, found.neutralised))


@app.command
def evaluate(
    result: Path, /, *, label: str, truth: Path | None = None, by: str | None = None
) -> None:
    """Score a linkage against known identities.

    Parameters
    ----------
    result
        The output of `erstwhile link`.
    label
        The column of true identities.
    truth
        The file that has that column, if the result does not.
    by
        Also score each value of this column.
    """
    from erstwhile import evaluation

    _print_table(evaluation.evaluate(result, truth, label=label, by=by))


@app.command
def demo(*, out: Path = Path("people.csv")) -> None:
    """Link the bundled sample of 3,000 simulated voters, and score the result.

    Parameters
    ----------
    out
        Where to write the rows with their people.
    """
    if out.exists():
        raise ErstwhileError(f"{out} already exists: remove it, or name another file with --out.")
    link(_SAMPLE / "voters.csv", out=out)
    print("\nAgainst the simulation's true identities:")
    evaluate(out, truth=_SAMPLE / "truth.csv", label="entity_id")


def _print_table(table: "pl.DataFrame") -> None:
    import polars as pl

    with pl.Config(
        tbl_formatting="NOTHING",
        tbl_hide_dataframe_shape=True,
        tbl_hide_column_data_types=True,
        tbl_cell_numeric_alignment="RIGHT",
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=200,
        float_precision=4,
    ):
        print(table)


def _wrote(out: Path, neutralised: int) -> str:
    marked = f" {neutralised:,} cells that a spreadsheet would run now start with ' (see --exact)."
    return f"Wrote {out}.{marked if neutralised else ''}"


def _reading(
    role: list[str] | None,
    ignore: list[str] | None,
    use: list[str] | None,
    date: list[str] | None,
    missing: list[str] | None,
    day_first: bool | None,
) -> dict[str, Any]:
    """The options that say how to read tables, as settings."""
    return {
        "roles": _assignments(role, "--role COLUMN=ROLE"),
        "dates": _assignments(date, "--date FILE=DATE"),
        "ignore": _columns(ignore),
        "use": _columns(use),
        "missing": missing,
        "day_first": day_first,
    }


def _assignments(options: list[str] | None, form: str) -> dict[str, str]:
    for option in options or []:
        if "=" not in option:
            raise ErstwhileError(f"Cannot read {option!r}: write it as {form}.")
    return dict(option.rsplit("=", 1) for option in options or [])


def _columns(options: list[str] | None) -> list[str] | None:
    return options and [column for option in options for column in option.split(",")]


def main() -> None:
    gc.set_threshold(100_000)  # start-up makes many objects and no garbage
    try:
        app(print_error=False, exit_on_error=False)
    except (ErstwhileError, CycloptsError) as error:
        print("erstwhile:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(1 if isinstance(error, ErstwhileError) else 2)
    except MemoryError:
        sys.exit("erstwhile: out of memory. Link fewer records at once, or leave columns out.")
