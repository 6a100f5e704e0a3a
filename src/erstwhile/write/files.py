"""Write output files whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from erstwhile.errors import ErstwhileError

FilePath = str | os.PathLike[str]
Writer = Callable[[Path], int | None]
"""Writes one file, and may return how many cells it marked as text."""


def write_all(writers: Sequence[tuple[FilePath, Writer]], inputs: Iterable[Path]) -> str:
    """Write every file or none, and say what was written."""
    paths = [Path(path) for path, _ in writers]
    check_outputs(paths, inputs)
    with replacing(*paths) as drafts:
        marked = sum(write(draft) or 0 for (_, write), draft in zip(writers, drafts, strict=True))
    return describe_written(paths, marked)


def describe_written(paths: Sequence[Path], marked: int) -> str:
    note = f" {marked:,} cells that a spreadsheet would run now start with ' (see --exact)."
    return f"Wrote {', '.join(map(str, paths))}.{note if marked else ''}"


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before the work starts, any output that could not or should not be written."""
    inputs = list(inputs)
    checked: list[Path] = []
    for output in outputs:
        try:
            if any(_same_file(output, path) for path in inputs):
                raise ErstwhileError(f"{output} is also an input: choose another output name.")
            if any(_same_file(output, path) for path in checked):
                raise ErstwhileError(f"{output} is named for two outputs: give each its own name.")
            _check_writable(output)
        except OSError as error:
            raise _cannot_write([output], error) from error
        checked.append(output)


@contextmanager
def replacing(*paths: Path) -> Iterator[list[Path]]:
    """Yield a temporary path for each of `paths`, and move them into place on success."""
    try:
        with ExitStack() as cleanup:
            targets = [path.resolve() for path in paths]
            folders = [Path(cleanup.enter_context(_folder_beside(path))) for path in targets]
            drafts = [folder / path.name for folder, path in zip(folders, paths, strict=True)]
            yield list(drafts)
            _move_all(drafts, targets)
    except OSError as error:
        raise _cannot_write(paths, error) from error


def _move_all(drafts: list[Path], targets: list[Path]) -> None:
    for draft, target in zip(drafts, targets, strict=True):
        with draft.open("rb+") as file:
            os.fsync(file.fileno())  # Some disks only now report that they are full.
        if target.is_file():
            shutil.copymode(target, draft)
    with ExitStack() as undo:
        for draft, target in zip(drafts, targets, strict=True):
            # Nothing can fail after the last move, so it needs no way back.
            if draft != drafts[-1] and target.is_file():
                earlier = draft.with_name(f"{draft.name}.earlier")
                undo.callback(_restore, earlier, target)
                target.replace(earlier)
            elif not target.exists():
                undo.callback(target.unlink, missing_ok=True)
            draft.replace(target)
        undo.pop_all()


def _restore(earlier: Path, target: Path) -> None:
    if earlier.exists():
        earlier.replace(target)


def _folder_beside(path: Path) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(
        prefix=".erstwhile-", dir=path.parent, ignore_cleanup_errors=True
    )


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def _check_writable(output: Path) -> None:
    if not output.resolve().parent.is_dir():
        raise ErstwhileError(f"The folder {output.parent} does not exist: create it first.")
    if output.is_file():
        output.open("rb+").close()
    elif output.exists():
        raise ErstwhileError(f"{output} is a folder or a device: give the name of a file.")
    _folder_beside(output.resolve()).cleanup()


def _cannot_write(paths: Iterable[Path], error: OSError) -> ErstwhileError:
    reason = error.strerror or " ".join(str(error).split())
    return ErstwhileError(
        f"Cannot write {', '.join(map(str, paths))}: {reason}. "
        "Check the folder's space and permissions, and that no program has the file open."
    )
