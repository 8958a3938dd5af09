"""Keeps a study's records in Optuna's storage, each as a user attribute of the outer study.

A record is written in one transaction, and then its Optuna trial is told. After a crash the trials catch up.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import optuna
from optuna.storages import BaseStorage

from autosub.errors import InputError
from autosub.tuning.study.optuna_studies import OUTER_STUDY, OptunaStudies, directions
from autosub.tuning.study.records import FORMAT, Record, SamplerRecord, StudyRecord, TrialRecord
from autosub.tuning.study.study import Study

KEY = "autosub"
"""The attribute of the study's own record. The others are named like `autosub trial 7`."""


class Store:
    """`study` always holds what the storage holds."""

    def __init__(self, storage: BaseStorage, writing: Callable[[], AbstractContextManager[None]] = nullcontext) -> None:
        """Open the study in `storage`. Each change is made within `writing`."""
        self._storage, self._writing = storage, writing
        self._outer_id = storage.get_study_id_from_name(OUTER_STUDY)
        self.study = _from_attributes(stored_attributes(storage))
        self.optuna = OptunaStudies(storage, self.study)

    @classmethod
    def create(cls, storage: BaseStorage, study: Study) -> Store:
        """Write a whole `study` into an empty `storage`."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        outer = optuna.create_study(storage=storage, study_name=OUTER_STUDY, directions=directions(study.space))
        outer.set_user_attr(KEY, study.record.model_dump(mode="json"))
        store = cls(storage)
        for sampler in study.samplers:
            store.put_sampler(sampler.changed(closed=False))  # closing it needs its first trial
        for trial in study.trials:
            store.put_trial(trial)
        for sampler in study.samplers:
            store.put_sampler(store.study.samplers[sampler.id].changed(closed=sampler.closed))
        return store

    def update(self, **fields: Any) -> None:
        """Change fields of the study's own record."""
        record = self.study.record.changed(**fields)
        with self._writing():
            self._write(KEY, record)
            if "fitted" in fields:
                vars(self.study).pop("space", None)
            self.study.record = record

    def put_sampler(self, sampler: SamplerRecord) -> SamplerRecord:
        """Add a sampler or replace it. One that Optuna did not propose gets a trial there too."""
        with self._writing():
            sampler = sampler.changed(ticket=sampler.ticket or self.optuna.enter_sampler(sampler))
            self._write(f"{KEY} sampler {sampler.id}", sampler)
            self.study.samplers[sampler.id : sampler.id + 1] = [sampler]
            self.optuna.tell_sampler(sampler)
        return sampler

    def put_trial(self, trial: TrialRecord) -> TrialRecord:
        """Add a trial or replace it. One that Optuna did not propose gets a trial there too."""
        with self._writing():
            trial = trial.changed(ticket=trial.ticket or self.optuna.enter_trial(trial))
            self._write(f"{KEY} trial {trial.id}", trial)
            self.study.trials[trial.id : trial.id + 1] = [trial]
            self.optuna.tell_trial(trial)
        return trial

    def _write(self, key: str, record: Record) -> None:
        self._storage.set_study_user_attr(self._outer_id, key, record.model_dump(mode="json"))


def stored_attributes(storage: BaseStorage) -> dict[str, Any]:
    """All records, as they stood at one moment."""
    attributes = storage.get_study_user_attrs(storage.get_study_id_from_name(OUTER_STUDY))
    if (version := attributes[KEY]["format"]) > FORMAT:
        raise InputError(f"The study has format {version}, which needs a later autosub.")
    return attributes


def _from_attributes(attributes: dict[str, Any]) -> Study:
    def numbered(kind: str) -> list[Any]:
        count = sum(key.startswith(f"{KEY} {kind} ") for key in attributes)
        return [attributes[f"{KEY} {kind} {number}"] for number in range(count)]

    return Study(
        StudyRecord.model_validate(attributes[KEY]),
        [SamplerRecord.model_validate(fields) for fields in numbered("sampler")],
        [TrialRecord.model_validate(fields) for fields in numbered("trial")],
    )
