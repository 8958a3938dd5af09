"""Shows progress on standard error: live on a terminal, and otherwise as a plain line now and then."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from autosub.cli.formatting import duration
from autosub.cli.output import aside, say
from autosub.cli.progress_text import detail

if TYPE_CHECKING:
    from autosub.tuning.progress import Progress, Watcher

QUIET_SECONDS = 15
"""The least time between two plain lines of one stage."""
MOST_LINES = 40
"""A long run spaces its lines out to about this many."""


@contextmanager
def watching() -> Iterator[Watcher]:
    """The `watch` argument for `search` and `train`."""
    with aside():
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            from autosub.cli.live import live_display

            with live_display() as watch:
                yield watch
        else:
            yield PlainLog()


class PlainLog:
    """Says each note and each change of stage, and between them how things stand."""

    def __init__(self) -> None:
        self.stage, self.due = "", 0.0

    def __call__(self, progress: Progress) -> None:
        if progress.note:
            say(progress.note)
        elif progress.stage != self.stage or progress.seconds >= self.due:
            pause = max(QUIET_SECONDS, (progress.budget or progress.seconds) / MOST_LINES)
            self.stage, self.due = progress.stage, progress.seconds + pause
            budget = f" of {duration(progress.budget)}" if progress.budget else ""
            news = ": ".join(filter(None, [progress.stage, detail(progress)]))
            say(f"[{duration(progress.seconds)}{budget}] {news}")
