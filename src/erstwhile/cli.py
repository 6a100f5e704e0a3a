"""The `erstwhile` command. Heavy libraries are imported only by the command that needs them."""

import gc
import io
import sys
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App, CycloptsError, Parameter

from erstwhile.errors import ErstwhileError
from erstwhile.options import AS_FOUND, Linking, Reading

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
    people: Path | None = None,
    histories: Path | None = None,
    events: Path | None = None,
    report: Path | None = None,
    save_model: Path | None = None,
    exact: bool = False,
    quiet: bool = False,
    options: Linking = AS_FOUND,
) -> None:
    """Give each record the id of its person. No option but --out is needed.

    Parameters
    ----------
    files
        Tables, GEDCOM trees or family books; folders of them; or patterns.
    out
        Where to write the rows with their people (.csv, .tsv, .parquet, .xlsx), or a merged .ged.
    pairs
        Also write the scored pairs here.
    people
        Also write one row a person here.
    histories
        Also write each value that a person held, with its first and last date, here.
    events
        Also write each change, with the dates between which it happened, here.
    report
        Also write a report here, as one HTML page.
    save_model
        Save the model here, as JSON.
    exact
        Leave CSV cells that a spreadsheet would run as formulas as they are.
    quiet
        Print nothing but errors.
    """
    from erstwhile.pipeline import Outputs, run

    outputs = Outputs(out, pairs, people, histories, events, report, save_model)
    result = run(files, options.settings, options.as_settings(), not quiet, outputs)
    summary = "" if quiet else str(result)
    wrote = result.write(**outputs._asdict(), exact=exact)
    if summary:
        print(summary, wrote, sep="\n")


@app.command
def explain(*files: Path, pair: tuple[str, str], options: Linking = AS_FOUND) -> None:
    """Link, then show the evidence on two records, its total and any red flag.

    Parameters
    ----------
    files
        As for `link`.
    pair
        The two record ids.
    """
    from erstwhile.pipeline import run

    print(run(files, options.settings, options.as_settings(), sys.stderr.isatty()).explain(*pair))


@app.command
def extract(
    file: Path,
    /,
    *,
    out: Path,
    examples: Path | None = None,
    facts: Path | None = None,
    exact: bool = False,
) -> None:
    """Read the people of a family book or a tree, without linking them.

    Parameters
    ----------
    file
        The text of a book, or a GEDCOM file.
    out
        Where to write them: a table, or .ged.
    examples
        A file of marked snippets, to add to the built-in templates.
    facts
        Also write each fact, with its place in the text, here.
    exact
        As for `link`.
    """
    from erstwhile import extraction

    found = extraction.extract(file, examples=examples)
    print(found, found.write(out, facts=facts, exact=exact), sep="\n")


@app.command
def changes(
    *files: Path,
    label: str,
    out: Path,
    repeated_only: bool = False,
    exact: bool = False,
    options: Reading = AS_FOUND,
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
    exact
        As for `link`.
    """
    from erstwhile import snapshots
    from erstwhile.write.files import describe_written

    reading = Reading.as_settings(options)
    found = snapshots.changes(
        files, label=label, repeated_only=repeated_only, out=out, exact=exact, **reading
    )
    _print_table(found.counts)
    print(describe_written([out], found.neutralised))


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


def main() -> None:
    gc.set_threshold(100_000)  # start-up makes many objects and no garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a name's letters
    try:
        app(sys.argv[1:], print_error=False, exit_on_error=False)
    except (ErstwhileError, CycloptsError) as error:
        print("erstwhile:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(1 if isinstance(error, ErstwhileError) else 2)
    except MemoryError:
        sys.exit("erstwhile: out of memory. Link fewer records at once, or leave columns out.")
    finally:
        gc.freeze()  # spares the interpreter a last search for garbage
