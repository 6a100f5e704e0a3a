"""The `erstwhile` command. Heavy libraries are imported only by the command that needs them."""

import gc
import io
import sys
from importlib.metadata import version

from cyclopts import App, CycloptsError, Group, Parameter

from erstwhile.cli.linking import COMMANDS as FILE_COMMANDS
from erstwhile.cli.register import COMMANDS as REGISTER_COMMANDS
from erstwhile.errors import ErstwhileError

app = App(
    name="erstwhile",
    help="Tell which records are the same person when years lie between them.",
    version=lambda: version("erstwhile"),
    default_parameter=Parameter(negative=()),
)
for _title, _commands in (("Files", FILE_COMMANDS), ("A register", REGISTER_COMMANDS)):
    _group = Group.create_ordered(_title)
    for _place, _command in enumerate(_commands):
        app.command(_command, group=_group, sort_key=_place)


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
