"""The `autosub` command: its subcommands, and how it ends."""

import atexit
import gc
import io
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from autosub.cli.output import say
from autosub.errors import AutosubError, InputError

COMMANDS = [
    "search",
    "show",
    "ui",
    "report",
    "export",
    "train",
    "evaluate",
    "update",
    "compare",
    "inspect",
    "predict",
    "discover",
    "score",
    "audit",
    "vectors",
    "coverage",
]
"""Each is a function of that name in the module of that name, which imports nothing heavy until it is called."""
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""Imports make some hundred thousand lasting objects, which Python would search for garbage again and again."""

app = typer.Typer(
    help="Find the best knowledge-graph link predictor for your graph and budget.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in COMMANDS:
    app.command()(getattr(import_module(f"autosub.cli.{_name}"), _name))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"autosub {version('autosub-search')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def _skip_last_collection() -> None:
    """On its way out, Python would spend seconds searching torch's objects for garbage."""
    if "triton" not in sys.modules:  # it would report each of its objects as leaked
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with 0 if it is done, 2 for bad input, 130 if interrupted, and otherwise 1."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_skip_last_collection)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show must not end a search
    try:
        app(arguments, prog_name="autosub")
    except (AutosubError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
