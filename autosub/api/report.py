"""`autosub.report`."""

import warnings
from collections.abc import Callable
from pathlib import Path

from autosub.errors import AutosubError
from autosub.paths import PathLike, as_path
from autosub.privacy import no_more_open_than


def report(
    study: PathLike, out: PathLike | None = None, *, force: bool = False, warn: Callable[[str], object] = warnings.warn
) -> Path:
    """Write one self-contained HTML page that explains a study, and log it to MLflow.

    The page of a finished link study has a plot of how reliable its probabilities are. That takes seconds, once.

    Args:
        study: The study's folder.
        out: The page's file. By default `report.html` in the study's folder.
        force: Overwrite any file. Otherwise only an earlier report is overwritten.
        warn: Is told if MLflow cannot take the page.

    Returns:
        The page's path.

    Raises:
        InputError: The folder holds no study, or another file is in the way.

    Example:
        >>> autosub.report("studies/kg").name
        'report.html'
    """
    from autosub.results.publishing import publish
    from autosub.results.report.page import FILE, render, save
    from autosub.tracking.mirror import caught_up
    from autosub.tuning.study.folder import StudyFolder

    folder = StudyFolder(as_path(study))
    page, path = render(folder, may_calibrate=True), folder.path / FILE if out is None else as_path(out)
    with no_more_open_than(folder.database):
        save(page, path, force)
        try:
            with caught_up(folder) as writer:
                publish(writer, folder, page)
        except AutosubError as error:
            warn(str(error))
    return path
