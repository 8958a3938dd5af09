"""Brings a study's runs in MLflow up to date. It learns from MLflow what is there, so any step may be repeated."""

import getpass
import re
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from autosub.privacy import make_private
from autosub.tracking.failures import UploadError, cause
from autosub.tracking.runs import SEARCH, MetricPoint, MlflowRun, runs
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
    points: set[MetricPoint] = field(default_factory=set)
    """Those that this process has logged. MLflow would drop a repeat too, but slowly."""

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
        if store.is_local and store.is_private:  # it may have been public when they were logged
            for folder in filter(Path.exists, (store.artifacts / run.id for run in self.stored.values())):
                make_private(folder)

    def write(self, study: Study, is_live: bool) -> None:
        """Log what is new in a snapshot, but for files. Unless the search `is_live`, nothing is left running."""
        search = self.stored.get(SEARCH)
        began = search.start if search else round(1000 * (time.time() - study.record.used))
        current = set()
        for run in runs(study, self._written):
            current.add(run.key)
            self._write(run if is_live or run.status != "RUNNING" else _interrupted(run), began)
            self.answered = time.monotonic()
        for key, stored in self.stored.items():
            if stored.status == "RUNNING" and key not in current:  # the study has no record of it
                self._set_status(stored, "KILLED", _timestamp(began, study.record.used))
        self._written = study

    def attach(self, folder: Path, key: str) -> None:
        """Add a folder's content to a run's artifacts. Raises `UploadError`."""
        if self.store.is_private:  # MLflow copies each file's mode, whatever the umask
            make_private(folder)
        try:
            get_artifact_repository(self.stored[key].artifacts, tracking_uri=self.store.uri).log_artifacts(str(folder))
        except Exception as error:
            raise UploadError(f"MLflow at {self.store} has the metrics, but not all files: {cause(error)}.") from error

    def tag(self, key: str, tags: dict[str, str]) -> None:
        """Set those of a run's tags that differ, in their order."""
        stored = self.stored[key]
        if changed := _changed_tags(stored, tags):
            self.client.log_batch(stored.id, tags=changed, synchronous=True)
            stored.tags |= tags

    def _found(self) -> Iterator[Any]:
        token = None
        while True:
            page = self.client.search_runs([self.experiment], f"tags.`{_STUDY}` = '{self.uid}'", page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _write(self, run: MlflowRun, began: int) -> None:
        tags = {_STUDY: self.uid, _KEY: run.key, "mlflow.runName": run.name.rstrip(": ")}
        if run.parent:
            tags["mlflow.parentRunId"] = self.stored[run.parent].id
        if run.formerly and run.formerly in self.stored and run.key not in self.stored:
            self.stored[run.key] = self.stored.pop(run.formerly)
        if run.key not in self.stored:
            first = tags | {"mlflow.user": _user(), "mlflow.source.name": "autosub"}
            created = self.client.create_run(self.experiment, _timestamp(began, run.start), first)
            self.stored[run.key] = Stored.of(created)
        stored = self.stored[run.key]
        tags = {re.sub(r"[^\w. -]", "_", key): str(value) for key, value in run.tags.items()} | tags
        digest = str(zlib.crc32(repr((sorted(tags.items()), run.points, run.losses[-1:])).encode()))
        if stored.tags.get(_DIGEST) != digest:
            self._log(run, stored, tags | {_DIGEST: digest}, began)
        if stored.status != run.status:
            self._set_status(stored, run.status, _timestamp(began, run.end))

    def _log(self, run: MlflowRun, stored: Stored, tags: dict[str, str], began: int) -> None:
        """MLflow drops a point that it has, timestamp included. It takes tags last, so they vouch for the rest."""
        curve_end = int(stored.tags.get(_CURVE, -1))
        losses = [point for point in run.losses if point.queries > curve_end]
        if losses:
            tags = {_CURVE: str(losses[-1].queries)} | tags
        points = [point for point in run.points if point not in stored.points] + losses
        metrics = [Metric(key, value, _timestamp(began, at), queries) for key, value, queries, at in points]
        params = [Param(key, str(value)[:6000]) for key, value in run.params.items() if key not in stored.params]
        self.client.log_batch(stored.id, metrics, params, _changed_tags(stored, tags), synchronous=True)
        stored.tags |= tags
        stored.params |= run.params.keys()
        stored.points.update(run.points)

    def _set_status(self, stored: Stored, status: str, end: int) -> None:
        if status == "RUNNING":
            self.client.update_run(stored.id, status)
        else:
            self.client.set_terminated(stored.id, status, max(end, stored.start))
        stored.status = status


def _interrupted(run: MlflowRun) -> MlflowRun:
    state = {"state": "interrupted"} if "state" in run.tags else {}
    return replace(run, status="KILLED", tags=run.tags | state)


def _timestamp(began: int, seconds: float) -> int:
    """MLflow's time, in milliseconds, for `seconds` of the budget of a search that `began` then."""
    return began + round(1000 * seconds)


def _changed_tags(stored: Stored, tags: dict[str, str]) -> list[RunTag]:
    return [RunTag(key[:250], value[:5000]) for key, value in tags.items() if stored.tags.get(key) != value]


def _user() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:  # a container's user may have no name
        return "unknown"
