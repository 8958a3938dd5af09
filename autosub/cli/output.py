"""Prints results. Whatever passes through here stays text: no markup, and no control characters."""

import shlex
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from typing import Any

import typer

from autosub.results.plain_text import plain


class Heading(str):
    """A line that a terminal shows in bold."""


def emit[T](result: T, as_json: bool, render: Callable[[T], Iterable[str]]) -> None:
    """Print a command's result: as one JSON document, or as the lines that `render` makes of it."""
    if as_json:
        import json

        from pydantic_core import to_jsonable_python

        print(json.dumps(to_jsonable_python(result, inf_nan_mode="null"), indent=2), flush=True)
    else:
        for line in render(result):
            typer.secho(plain(line), bold=isinstance(line, Heading) or None)


def say(message: str) -> None:
    """Tell the user something that is no result, on standard error."""
    print(*map(plain, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def width() -> int:
    """The columns of the terminal; 80 in a pipe."""
    return shutil.get_terminal_size().columns


def paragraph(text: str, indent: str = "") -> list[str]:
    """`text` wrapped between words, so that paths and numbers stay whole."""
    wrapper = textwrap.TextWrapper(min(width(), 100), indent, " " * len(indent))
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    return wrapper.wrap(plain(text))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], left: Sequence[int] = (0,)) -> list[str]:
    """Aligned lines, in which nothing is ever cut off. The columns numbered in `left` hold text, the others figures."""
    from rich.cells import cell_len

    cells = [[plain(str(cell)) for cell in row] for row in (header, *rows) if row]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return cell + gap if column in left else gap + cell

    lines = ["  ".join(padded(*pair) for pair in enumerate(row)).rstrip() for row in cells]
    return [Heading(lines[0]), *lines[1:]] if header else lines


def fitted(header: Sequence[str], rows: Sequence[Sequence[Any]], least: int, left: Sequence[int] = (0,)) -> list[str]:
    """A table without those last columns that the terminal has no room for; the first `least` always stay."""
    for count in range(len(header), least - 1, -1):
        lines = table(header[:count], [row[:count] for row in rows], left)
        if max(map(len, lines)) <= width():
            break
    return lines


def commands(*pairs: tuple[Sequence[object], str]) -> list[str]:
    """Commands to try next, ready to paste: the words that follow `autosub`, and what the command gives."""
    rows = [(shlex.join(["autosub", *map(str, words)]), f"# {purpose}") for words, purpose in pairs]
    lines = table((), [("", *row) for row in rows], left=(1, 2))
    return ["", Heading("Next"), *(lines if max(map(len, lines)) <= width() else [f"  {row[0]}" for row in rows])]


def aside() -> AbstractContextManager[Any]:
    """While this is open, what a library or a user's plugin prints goes to standard error, clear of the result."""
    return redirect_stdout(sys.stderr)
