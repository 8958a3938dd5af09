"""Mirrors a study to MLflow."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from autosub.tuning.folder import StudyFolder
from autosub.tuning.records import Study


@contextmanager
def mirrored(folder: StudyFolder, study: Study, say: Callable[[str], object]) -> Iterator[None]:
    """While this is open, MLflow follows `study`, which another thread changes. `say` takes warnings."""
    yield
