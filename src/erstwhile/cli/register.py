"""The commands that keep a register."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from erstwhile.cli.options import AS_FOUND, NO_MORE, Linking, Writing, assignments
from erstwhile.cli.printing import print_table
from erstwhile.errors import ErstwhileError

if TYPE_CHECKING:
    from erstwhile.register import Register


def _opened(path: Path) -> "Register":
    from erstwhile.register import Register

    return Register(path)


def add(register: Path, /, *files: Path, quiet: bool = False, options: Linking = AS_FOUND) -> None:
    """Add files to a register, which is created if need be.

    Parameters
    ----------
    register
        The register, such as people.db.
    files
        As for `link`.
    quiet
        Print nothing but errors.
    """
    options.limit_threads()
    with _opened(register) as opened:
        settings = options.as_settings()
        said = opened.add(files, settings=options.settings, progress=not quiet, **settings)
    if not quiet:
        print(said)


def export(
    register: Path,
    /,
    *,
    out: Path | None = None,
    more: Writing = NO_MORE,
    exact: bool = False,
    quiet: bool = False,
) -> None:
    """Write a register's records with their people, as `link` does.

    Parameters
    ----------
    out
        Where to write them: .csv, .tsv, .parquet, .xlsx, or a merged .ged.
    exact
        As for `link`.
    quiet
        Print nothing but errors.
    """
    if out is None and more == NO_MORE:
        raise ErstwhileError("Name a file to write, as in --out people.csv.")
    with _opened(register) as opened:
        result = opened.result()
    wrote = result.write(out, **vars(more), exact=exact)
    if not quiet:
        print(result, wrote, sep="\n")


def find(register: Path, /, *values: str, limit: int = 10) -> None:
    """Rank the people who fit a description.

    Parameters
    ----------
    values
        COLUMN=VALUE or ROLE=VALUE, as in given_name=Ann surname=Lee observed=2014.
    limit
        How many people to show at most.
    """
    with _opened(register) as opened:
        found = opened.find(assignments(list(values), "surname=Lee", first=True), limit=limit)
    if found.is_empty():
        print("Nobody fits.")
    else:
        print_table(found)


def show(register: Path, person_id: str | None = None, /) -> None:
    """Show a person's records or, with no id, the register's files and decisions."""
    with _opened(register) as opened:
        if person_id is None:
            tables = [opened.files, opened.decisions]
        else:
            records, log = opened.show(person_id), opened.log
            current = records["person_id"][0]
            if current != person_id.strip().upper():
                print(f"{person_id} is retired. The person is now {current}.")
            tables = [
                records,
                log.filter((log["person_id"] == current) | (log["new_id"] == current)),
            ]
    for table in tables:
        if not table.is_empty():
            print_table(table)


def decide(
    register: Path,
    record_a: str,
    record_b: str,
    /,
    *,
    same: bool = False,
    different: bool = False,
    undo: bool = False,
) -> None:
    """Settle whether two records are one person. The decision holds through every later add.

    Parameters
    ----------
    same
        They are one person.
    different
        They are two people.
    undo
        Take back the decision on them.
    """
    if same + different + undo != 1:
        raise ErstwhileError("Give one of --same, --different and --undo.")
    with _opened(register) as opened:
        print(
            opened.undo(record_a, record_b)
            if undo
            else opened.decide(record_a, record_b, same=same)
        )


def review(
    register: Path,
    /,
    *,
    port: int = 0,
    browser: Annotated[bool, Parameter(negative="--no-browser")] = True,
) -> None:
    """Check and correct the links on a page that only this machine can reach.

    Parameters
    ----------
    port
        The port to listen on. By default, any that is free.
    browser
        Whether to open the page.
    """
    with _opened(register) as opened:
        opened.review(port=port, browser=browser)


def withdraw(register: Path, file: str, /) -> None:
    """Take a file out of a register, by the name that `show` lists."""
    with _opened(register) as opened:
        print(opened.withdraw(file))


def erase(register: Path, person_id: str, /) -> None:
    """Delete a person and all their records for good."""
    with _opened(register) as opened:
        print(opened.erase(person_id))


COMMANDS: tuple[Callable[..., None], ...] = (
    add,
    export,
    find,
    show,
    decide,
    review,
    withdraw,
    erase,
)
