"""`autosub.ui`."""

from collections.abc import Callable

from autosub.paths import PathLike, as_path


def ui(study: PathLike, *, port: int | None = None, ready: Callable[[str], object] = print) -> None:
    """Bring MLflow up to date with a study, and serve its dashboard on loopback until interrupted.

    `ready` gets the address of the study's experiment once it answers. The port is by default 5000, or any
    that is free. If MLFLOW_TRACKING_URI names a server, the address is that server's, and the call returns.
    """
    from autosub.results.dashboard import serve
    from autosub.tuning.study.folder import StudyFolder

    serve(StudyFolder(as_path(study)), port, ready)
