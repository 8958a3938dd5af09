"""`autosub.show`."""

from typing import TYPE_CHECKING

from autosub.paths import PathLike, as_path

if TYPE_CHECKING:
    from autosub.results.summary import Summary


def show(study: PathLike) -> "Summary":
    """Read a study's leaderboard, Pareto front and verdict. It also works while the search runs.

    Args:
        study: The study's folder.

    Returns:
        The study's `status`, its `trials` with the `best` first, and its `pareto` front. Once there is a winner, also
        its `model_path`, its `test` result and the `verdict`.

    Raises:
        InputError: The folder holds no study, or a damaged one.

    Example:
        >>> study = autosub.show("studies/kg")
        >>> study.status, study.best.winner
        ('finished', True)
    """
    from autosub.results.summary import summarise
    from autosub.tuning.study.folder import StudyFolder

    return summarise(StudyFolder(as_path(study)))
