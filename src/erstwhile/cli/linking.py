"""The commands that work from files to files."""

import sys
from collections.abc import Callable
from pathlib import Path

from erstwhile.cli.options import AS_FOUND, NO_MORE, Linking, Reading, Writing
from erstwhile.cli.printing import print_table
from erstwhile.errors import ErstwhileError

_SAMPLE = Path(__file__).parents[1] / "sample"


def link(
    *files: Path,
    out: Path,
    more: Writing = NO_MORE,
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
    exact
        Leave CSV cells that a spreadsheet would run as formulas as they are.
    quiet
        Print nothing but errors.
    """
    options.limit_threads()
    from erstwhile.run.files import Outputs
    from erstwhile.run.pipeline import run

    outputs = Outputs(out, **vars(more))
    result = run(files, options.settings, options.as_settings(), not quiet, outputs)
    summary = "" if quiet else str(result)
    wrote = result.write(**outputs._asdict(), exact=exact)
    if summary:
        print(summary, wrote, sep="\n")


def explain(*files: Path, pair: tuple[str, str], options: Linking = AS_FOUND) -> None:
    """Link, then show the evidence on two records, its total and any red flag.

    Parameters
    ----------
    files
        As for `link`.
    pair
        The two record ids.
    """
    options.limit_threads()
    from erstwhile.run.pipeline import run

    print(run(files, options.settings, options.as_settings(), sys.stderr.isatty()).explain(*pair))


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
    print_table(found.counts)
    print(describe_written([out], found.neutralised))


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

    print_table(evaluation.evaluate(result, truth, label=label, by=by))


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


COMMANDS: tuple[Callable[..., None], ...] = (link, explain, evaluate, extract, changes, demo)
