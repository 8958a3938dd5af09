"""Mirrors a study to MLflow from a thread of its own, so that MLflow can neither slow a search nor stop it."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from autosub.errors import AutosubError
from autosub.tracking.failures import UploadError, cause, is_passing
from autosub.tracking.store import PATIENT, MlflowStore, mlflow_settings
from autosub.tuning.study.folder import StudyFolder
from autosub.tuning.study.study import Study

if TYPE_CHECKING:
    from autosub.tracking.writer import Writer

INTERVAL_SECONDS = 5.0
PATIENCE_SECONDS = 5.0
"""How long the end of a search waits for a silent store, other than the local one."""
RETRY_SECONDS = (1, 2, 4)
"""The pauses before a busy server is tried again. Each is shorter than PATIENCE_SECONDS."""

complete: set[str] = set()
"""The uids of studies whose last mirror ended up to date. For others, one more try would be one more wait."""


@contextmanager
def mirrored(folder: StudyFolder, study: Study, say: Callable[[str], object]) -> Iterator[None]:
    """While this is open, MLflow follows `study`, which another thread changes. `say` takes one warning at most."""
    with mlflow_settings():
        mirror = _Mirror(MlflowStore(folder), study, say)
        mirror.start()
        try:
            yield
        finally:
            mirror.close()


@contextmanager
def caught_up(folder: StudyFolder, patience: Mapping[str, str] = PATIENT) -> Iterator[Writer]:
    """MLflow with all of the study's runs in it, or as much as a running search has logged, ready for uploads.

    `patience` holds MLflow's variables for how long and how often those are tried.

    Raises:
        UploadError: A file was not taken.
        AutosubError: Anything else failed.
    """
    store = MlflowStore(folder)

    def catch_up() -> Writer:
        from autosub.tracking.writer import Writer

        is_running, study = folder.is_running(), folder.read()
        writer = Writer(store, study)
        if not is_running:
            writer.write(study, is_live=False)
        return writer

    try:
        with store.turn():
            with mlflow_settings():
                writer = _retried(catch_up, store)
            with mlflow_settings(patience):
                yield writer
    except UploadError as error:
        raise UploadError(f"{error} They are in {folder.path}, and `autosub report` uploads them.") from error
    except Exception as error:
        raise AutosubError(_complaint(store, cause(error))) from error


def _retried[T](attempt: Callable[[], T], store: MlflowStore) -> T:
    """Start over while the server asks for another try. Repeating single requests could create a run twice."""
    for pause in RETRY_SECONDS:
        try:
            return attempt()
        except Exception as error:
            if not is_passing(error, store):
                raise
        time.sleep(pause)
    return attempt()


class _Mirror(threading.Thread):
    def __init__(self, store: MlflowStore, study: Study, say: Callable[[str], object]) -> None:
        super().__init__(name="mlflow-mirror", daemon=True)
        self.store, self.study, self.say, self.queries_at_start = store, study, say, _queries(study)
        self.writer: Writer | None = None
        self.closing, self.warning = threading.Event(), threading.Lock()
        self.imported, self.refused, self.is_current = math.inf, 0.0, False

    def run(self) -> None:
        while not self.closing.wait(INTERVAL_SECONDS):
            # Not until something has trained. Importing MLflow would take seconds from the workers as they start.
            if _queries(self.study) != self.queries_at_start or self.study.record.status != "exploring":
                self._update(is_live=True)
        self.is_current = self._update(is_live=False)

    def close(self) -> None:
        """Wait for the last update, for as long as the store keeps answering."""
        self.closing.set()
        asked = time.monotonic()
        while self.is_alive():
            self.join(0.1)
            heard = max(asked, self.imported, self.refused, getattr(self.writer, "answered", 0))
            if not self.store.is_local and time.monotonic() - heard > PATIENCE_SECONDS:
                self._warn("no answer")
                break
        (complete.add if self.is_current else complete.discard)(self.study.record.uid)

    def _update(self, is_live: bool) -> bool:
        study, was_connected = self.study.snapshot(), self.writer is not None
        try:
            _retried(partial(self._write, study, is_live), self.store)
        except Exception as error:
            if was_connected:  # a run or the experiment may have been deleted meanwhile
                return self._update(is_live)
            self._warn(cause(error))
            return False
        return True

    def _write(self, study: Study, is_live: bool) -> None:
        from autosub.tracking.writer import Writer

        self.imported = min(self.imported, time.monotonic())
        try:
            with self.store.turn():
                self.writer = self.writer or Writer(self.store, study)
                self.writer.write(study, is_live)
        except Exception as error:
            self.writer = None
            if is_passing(error, self.store):  # a busy server is not a silent one
                self.refused = time.monotonic()
            raise

    def _warn(self, problem: str) -> None:
        if self.warning.acquire(blocking=False):
            self.say(f"{_complaint(self.store, problem)} The study keeps everything, and `autosub report` logs it.")


def _queries(study: Study) -> int:
    return sum(trial.queries for trial in list(study.trials))


def _complaint(store: MlflowStore, problem: str) -> str:
    return f"Cannot log to MLflow at {store}: {problem}."
