"""Keeps a study in Optuna: the study `samplers`, and `predictors-N` for its trial N.

Each record is a user attribute of its Optuna trial or study, written in one transaction. Optuna's own
states, values and constraints follow the records, and catch up with them after a crash.
"""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import optuna
from optuna.storages import BaseStorage
from optuna.trial import TrialState

from autosub.errors import InputError
from autosub.tuning.distributions import distributions
from autosub.tuning.records import FORMAT, Record, SamplerRecord, StudyRecord, TrialRecord
from autosub.tuning.study import Study

OUTER = "samplers"
_KEY = "autosub"
_STATES = {"pruned": TrialState.PRUNED, "complete": TrialState.COMPLETE, "failed": TrialState.FAIL}


class Store:
    """`study` always holds what the storage holds."""

    def __init__(
        self,
        storage: BaseStorage,
        new: StudyRecord | None = None,
        writing: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        """Open the study in `storage`, or start the `new` one. Each change is made within `writing`."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._storage, self._writing = storage, writing
        self._studies: dict[str, optuna.Study] = {}
        self._handles: dict[tuple[type, int], tuple[str, int]] = {}
        if new:
            self._optuna(OUTER).set_user_attr(_KEY, new.model_dump(mode="json"))
        self.study = self._read()

    def update(self, **fields: Any) -> None:
        """Change fields of the study's own record."""
        record = self.study.record.model_copy(update=fields)
        with self._writing():
            self._optuna(OUTER).set_user_attr(_KEY, record.model_dump(mode="json"))
            if "fitted" in fields:
                vars(self.study).pop("space", None)
            self.study.record = record

    def put_sampler(self, sampler: SamplerRecord) -> SamplerRecord:
        """Add a sampler or replace it."""
        with self._writing():
            self._put(OUTER, sampler, self.study.samplers)
            self._settle_sampler(sampler)
        return sampler

    def put_trial(self, trial: TrialRecord) -> TrialRecord:
        """Add a trial or replace it."""
        with self._writing():
            self._put(f"predictors-{trial.sampler}", trial, self.study.trials)
            self._settle_trial(trial)
        return trial

    def catch_up(self) -> None:
        """Finish what a crash left undone between a record and its Optuna trial."""
        with self._writing():
            for trial in self.study.trials:
                self._settle_trial(trial)
            for sampler in self.study.samplers:
                self._settle_sampler(sampler)

    def _optuna(self, name: str) -> optuna.Study:
        if name not in self._studies:
            self._studies[name] = optuna.create_study(
                storage=self._storage, study_name=name, direction="maximize", load_if_exists=True
            )
        return self._studies[name]

    def _read(self) -> Study:
        storage = self._storage
        names = {study.study_name: study for study in storage.get_all_studies()}
        fields = names[OUTER].user_attrs[_KEY]
        if fields["format"] != FORMAT:
            raise InputError(f"The study has format {fields['format']}, which needs a later autosub.")
        # Inner studies first: while a search runs, every trial that is read then has its sampler.
        found: dict[type, list[Any]] = {TrialRecord: [], SamplerRecord: []}
        for name in sorted(names, key=lambda name: name == OUTER):
            kind = SamplerRecord if name == OUTER else TrialRecord
            for frozen in storage.get_all_trials(storage.get_study_id_from_name(name), deepcopy=False):
                if _KEY in frozen.user_attrs:
                    record = kind.model_validate(frozen.user_attrs[_KEY])
                    self._handles[kind, record.id] = name, frozen.number
                    found[kind].append(record)
        trials = sorted(found[TrialRecord], key=lambda trial: trial.id)
        whole = [trial for index, trial in enumerate(trials) if trial.id == index]
        return Study(StudyRecord.model_validate(fields), found[SamplerRecord], whole)

    def _put(self, name: str, record: Any, records: list[Any]) -> None:
        document = json.loads(record.model_dump_json())
        if record.id < len(records):
            self._storage.set_trial_user_attr(self._trial_id(record), _KEY, document)
            records[record.id] = record
            return
        self._optuna(name)
        template = optuna.create_trial(
            state=TrialState.RUNNING,
            params=record.params,
            distributions=distributions(self.study.space, record.params),
            user_attrs={_KEY: document},
        )
        created = self._storage.create_new_trial(self._storage.get_study_id_from_name(name), template)
        self._handles[type(record), record.id] = name, self._storage.get_trial_number_from_id(created)
        records.append(record)

    def _trial_id(self, record: Any) -> int:
        name, number = self._handles[type(record), record.id]
        return self._storage.get_trial_id_from_study_id_trial_number(self._storage.get_study_id_from_name(name), number)

    def _settle_trial(self, trial: TrialRecord) -> None:
        if trial.state != "running":
            scores = {rung: self.study.score(trial, rung) for rung in trial.results}
            excess = self.study.excess(trial.latest.metrics) if trial.latest else {}
            self._settle(trial, scores, _STATES.get(trial.state), excess)

    def _settle_sampler(self, sampler: SamplerRecord) -> None:
        if sampler.closed:
            value = self.study.value(sampler.id)
            results = [trial.latest for trial in self.study.trials if trial.sampler == sampler.id and trial.latest]
            excesses = [self.study.excess(result.metrics) for result in results]
            least = min(excesses, key=lambda excess: max(excess.values(), default=0), default={})
            state = TrialState.PRUNED if value is None else TrialState.COMPLETE
            self._settle(sampler, {} if value is None else {0: value}, state, least)

    def _settle(
        self, record: Record, scores: dict[int, float], state: TrialState | None, excess: dict[str, float]
    ) -> None:
        trial_id, name = self._trial_id(record), self._handles[type(record), record.id][0]  # type: ignore[attr-defined]
        frozen = self._storage.get_trial(trial_id)
        if frozen.state.is_finished():
            return
        for rung in scores.keys() - frozen.intermediate_values.keys():
            self._storage.set_trial_intermediate_value(trial_id, rung, scores[rung])
        if state is not None:
            for key in excess.keys() - frozen.constraints.keys():
                optuna.Trial(self._optuna(name), trial_id).set_constraint(key, excess[key])
            self._optuna(name).tell(frozen.number, scores[max(scores)] if state == TrialState.COMPLETE else None, state)
