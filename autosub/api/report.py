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
    """Write one self-contained HTML page about a study, by default `report.html` in its folder, and log it to MLflow.

    A finished link study gets a reliability plot, for which its model is calibrated: that takes seconds, once.
    Without `force`, only an earlier report is overwritten. If MLflow cannot take the page, `warn` is told.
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
