"""`autosub.ui`."""

import warnings
from collections.abc import Callable

from autosub.paths import PathLike, as_path


def ui(
    study: PathLike,
    *,
    port: int | None = None,
    ready: Callable[[str], object] = print,
    warn: Callable[[str], object] = warnings.warn,
) -> None:
    """Bring MLflow up to date with a study, and serve its dashboard on 127.0.0.1 until interrupted.

    If MLFLOW_TRACKING_URI names a server, nothing is served: `ready` gets the address there, and the call returns.

    Args:
        study: The study's folder.
        port: By default 5000, or any free one if that is busy. 0 asks for any free one.
        ready: Is called with the address of the study's runs, once the dashboard answers.
        warn: Is told if MLflow takes the runs but not their files.

    Raises:
        InputError: `study` is no study's folder, or `port` is busy.
        AutosubError: MLflow's store cannot be reached or has no web address, or its server stops.

    Example:
        >>> def look_and_stop(address):
        ...     print(address)
        ...     raise KeyboardInterrupt  # as Ctrl-C does
        >>> try:
        ...     autosub.ui("studies/kg", port=0, ready=look_and_stop)
        ... except KeyboardInterrupt:
        ...     pass
        http://127.0.0.1:...
    """
    from autosub.results.dashboard import serve
    from autosub.tuning.study.folder import StudyFolder

    serve(StudyFolder(as_path(study)), port, ready, warn)
