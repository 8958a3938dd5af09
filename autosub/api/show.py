"""`autosub.show`."""

from typing import TYPE_CHECKING

from autosub.paths import PathLike, as_path

if TYPE_CHECKING:
    from autosub.results.summary import Summary


def show(study: PathLike) -> "Summary":
    """The leaderboard, Pareto front and test result of the study in a folder, also while its search runs."""
    from autosub.results.summary import summarise
    from autosub.tuning.study.folder import StudyFolder

    return summarise(StudyFolder(as_path(study)))
