"""`autosub show`."""

from typing import Annotated

from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.output import emit
from autosub.cli.study_view import ROWS, study_lines


def show(
    study: options.Study,
    top: Annotated[int, Option(min=1, metavar="N", help="Rows of the leaderboard; --json has all.")] = ROWS,
    as_json: options.Json = False,
) -> None:
    """Print a study's leaderboard and Pareto front.

    It works while the search runs.
    """
    emit(autosub.show(study), as_json, lambda summary: study_lines(summary, top))
