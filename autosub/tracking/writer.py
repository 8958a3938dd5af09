"""Brings a study's runs in MLflow up to date. It learns from MLflow what is there, so any step may be repeated."""

import getpass
import re
import tempfile
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from autosub.tracking.runs import SEARCH, Run, runs
from autosub.tracking.store import MlflowStore
from autosub.tuning.study.study import Study

_STUDY, _KEY, _DIGEST, _CURVE = "autosub.study", "autosub.run", "autosub.digest", "autosub.curve_end"


@dataclass
class Stored:
    """What MLflow holds of a run."""

    id: str
    artifacts: str
    start: int
    status: str
    tags: dict[str, str]
    params: set[str]

    @classmethod
    def of(cls, run: Any) -> Stored:
        info = run.info
        return cls(info.run_id, info.artifact_uri, info.start_time, info.status, run.data.tags, {*run.data.params})


class Writer:
    """After an error, make a new one. Hold the store's `turn`."""

    def __init__(self, store: MlflowStore, study: Study) -> None:
        base = study.space.base
        self.store, self.client, self.uid = store, store.connect(), study.record.uid
        self.experiment = store.experiment(self.client, base.tracking.experiment or base.name)
        self.stored = {run.data.tags[_KEY]: Stored.of(run) for run in self._found()}
        self.answered = time.monotonic()
        """When MLflow last took a run."""
        self._written: Study | None = None

    def write(self, study: Study, is_live: bool) -> None:
        """Log what is new in a snapshot. Unless the search `is_live`, nothing is left running."""
        origin, current = time.time() - study.record.used, set()
        for run in runs(study, self._written):
            current.add(run.key)
            self._write(run if is_live or run.status != "RUNNING" else replace(run, status="KILLED"), origin)
            self.answered = time.monotonic()
        for key, stored in self.stored.items():
            is_abandoned = key not in current and (self._written is None or stored.tags.get("level") == "winner")
            if stored.status == "RUNNING" and (is_abandoned or not is_live):
                self._set_status(stored, "KILLED", time.time())
        self._written = study

    def attach(self, folder: Path, key: str = SEARCH) -> None:
        """Add a folder's content to a run's artifacts."""
        get_artifact_repository(self.stored[key].artifacts, tracking_uri=self.store.uri).log_artifacts(str(folder))

    def _found(self) -> Iterator[Any]:
        token = None
        while True:
            page = self.client.search_runs([self.experiment], f"tags.`{_STUDY}` = '{self.uid}'", page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _write(self, run: Run, origin: float) -> None:
        tags = {_STUDY: self.uid, _KEY: run.key, "mlflow.runName": run.name.rstrip(": ")}
        if run.parent:
            tags["mlflow.parentRunId"] = self.stored[run.parent].id
        if run.formerly and run.formerly in self.stored and run.key not in self.stored:
            self.stored[run.key] = self.stored.pop(run.formerly)
        if run.key not in self.stored:
            first = tags | {"mlflow.user": _user(), "mlflow.source.name": "autosub"}
            created = self.client.create_run(self.experiment, round(1000 * (origin + run.start)), first)
            self.stored[run.key] = Stored.of(created)
        stored = self.stored[run.key]
        tags = {
            re.sub(r"[^\w. -]", "_", key): str(value) for key, value in run.tags.items() if value is not None
        } | tags
        digest = str(zlib.crc32(repr((sorted(tags.items()), run.points, run.curve[-1:])).encode()))
        if stored.tags.get(_DIGEST) != digest:
            self._log(run, stored, tags | {_DIGEST: digest})
        if stored.status != run.status:
            self._set_status(stored, run.status, origin + run.end)

    def _log(self, run: Run, stored: Stored, tags: dict[str, str]) -> None:
        """MLflow drops a point that it has, timestamp included. It takes tags last, so they vouch for the rest."""
        if run.files:
            with tempfile.TemporaryDirectory() as scratch:
                for name, text in run.files.items():
                    Path(scratch, name).write_text(text, encoding="utf-8")
                self.attach(Path(scratch), run.key)
        began, logged = self.stored[SEARCH].start, int(stored.tags.get(_CURVE, -1))
        metrics = [Metric(key, value, began + round(1000 * at), step) for key, value, step, at in run.points]
        metrics += [Metric("train_loss", loss, stored.start, step) for step, loss in run.curve if step > logged]
        if run.curve:
            tags[_CURVE] = str(max(logged, run.curve[-1][0]))
        params = [Param(key, str(value)[:6000]) for key, value in run.params.items() if key not in stored.params]
        changed = [RunTag(key[:250], value[:5000]) for key, value in tags.items() if stored.tags.get(key) != value]
        self.client.log_batch(stored.id, metrics, params, changed, synchronous=True)
        stored.tags |= tags
        stored.params |= run.params.keys()

    def _set_status(self, stored: Stored, status: str, end: float) -> None:
        if status == "RUNNING":
            self.client.update_run(stored.id, status)
        else:
            self.client.set_terminated(stored.id, status, max(round(1000 * end), stored.start))
        stored.status = status


def _user() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:  # a container's user may have no name
        return "unknown"
