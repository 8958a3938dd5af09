"""The live display. The search only leaves its latest progress here; rich's own thread does the drawing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from autosub.cli.formatting import duration
from autosub.cli.output import Heading, paragraph, say
from autosub.cli.progress_text import detail, leaders

if TYPE_CHECKING:
    from autosub.tuning.progress import Progress, Watcher

FRAMES_A_SECOND = 4


@contextmanager
def live_display() -> Iterator[Watcher]:
    """It is wiped at the end, and the notes stay."""
    display, console = Display(), Console(stderr=True, markup=False, emoji=False, highlight=False)
    with Live(console=console, get_renderable=display.frame, refresh_per_second=FRAMES_A_SECOND, transient=True):
        yield display.watch


class Display:
    def __init__(self) -> None:
        self._latest: tuple[Progress | None, float] = None, time.monotonic()
        self._spinner = Spinner("dots", style="cyan", speed=0.3)

    def watch(self, progress: Progress) -> None:
        self._latest = progress, time.monotonic()
        if progress.note:
            say("\n".join(paragraph(progress.note, "- ")))

    def frame(self) -> RenderableType:
        progress, received = self._latest
        if progress is None:
            return self._top("starting", time.monotonic() - received, None)
        study = progress.study.snapshot() if progress.study else None
        top = self._top(progress.stage, progress.seconds + time.monotonic() - received, progress.budget)
        board = leaders(study) if study else []
        lines = [f"  {detail(replace(progress, study=study))}", *([""] if board else []), *board]
        return Group(top, *(Text(line, "bold" if isinstance(line, Heading) else "") for line in lines))

    def _top(self, stage: str, seconds: float, budget: float | None) -> Table:
        bar = ProgressBar(budget, seconds, width=36, complete_style="cyan", finished_style="cyan") if budget else ""
        clock = duration(seconds) + (f" of {duration(budget)}" if budget else "")
        grid = Table.grid(padding=(0, 1))
        grid.add_row(self._spinner, Text(f"{stage.capitalize():10}", "bold"), bar, clock)
        return grid
