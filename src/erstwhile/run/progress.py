"""Telling the terminal what is going on."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event


class Reporter:
    """Says nothing unless it is `on`. Stages show on a terminal only, each in place of the last."""

    def __init__(self, on: bool) -> None:
        self.on = on
        self.stage: Callable[[str], None] = lambda stage: None

    def say(self, text: str) -> None:
        if self.on:
            print(text, file=sys.stderr, flush=True)


SILENT = Reporter(False)


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    def __init__(self, reporter: Reporter) -> None:
        self.reporter: Reporter | None = reporter

    def on_start(self, _: Any) -> None:
        reporter, self.reporter = self.reporter, None
        if reporter:
            reporter.say("Compiling the kernels for this machine. It takes some 20 seconds, once.")

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def reporting(on: bool) -> Iterator[Reporter]:
    reporter = Reporter(on)
    with event.install_listener("numba:compile", _CompilationNotice(reporter)):
        if not (on and sys.stderr.isatty()):
            yield reporter
            return
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

        columns = (SpinnerColumn(), "{task.description}", TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as display:
            task = display.add_task("Reading")
            reporter.stage = lambda stage: display.update(task, description=stage)
            yield reporter
