"""`autosub show`."""

import autosub
from autosub.cli import options
from autosub.cli.output import emit, table


def show(study: options.Study, as_json: options.Json = False) -> None:
    """Print a study's leaderboard and Pareto front."""
    emit(autosub.show(study), as_json, lambda summary: table(["trial"], [[trial.id] for trial in summary.trials]))
