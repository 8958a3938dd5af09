"""Gives a study's incumbent weights to go on from, where it has no checkpoint of the present format."""

import safetensors.torch
import torch
from safetensors import SafetensorError

from autosub.errors import InputError
from autosub.tasks.costs import measure_costs
from autosub.tasks.saved import load_weights
from autosub.tasks.task import Task
from autosub.tasks.trainer import Trainer
from autosub.tasks.zeroed import has_zeroed_weights
from autosub.tuning.study.folder import StudyFolder
from autosub.tuning.study.records import TrialRecord
from autosub.tuning.study.store import Store

_CPU = torch.device("cpu")


def restore_incumbent(store: Store, folder: StudyFolder, task: Task) -> None:
    """An extension goes on from the study's model, and an interrupted study of format 1 from its last checkpoint."""
    study, winner = store.study, store.study.record.winner
    if study.incumbent is None or (
        study.incumbent.checkpoint and study.incumbent.checkpoint in set(folder.checkpoints)
    ):
        return
    trial = study.trials[winner.trial] if winner else study.incumbent
    if winner:
        trainer, seconds = _from_model(store, folder, task, trial), winner.result.metrics["train_seconds"]
    elif study.record.is_migrated:
        trainer, seconds = _from_format_1(store, folder, task, trial), trial.train_seconds
    else:
        return
    name = f"trial-{trial.id}-restored"
    folder.checkpoints[name] = trainer.checkpoint()
    speeds = trial.speeds or {1: measure_costs(task, study.config(trial), _CPU, threads=1).speed}
    if trial.id != study.incumbent.id:
        store.put_trial(study.incumbent.changed(checkpoint=None, best_checkpoint=None))
        store.update(incumbents=[*study.record.incumbents, trial.id])
    progress = {"queries": trainer.queries, "train_seconds": seconds, "speeds": speeds, "error": None}
    store.put_trial(trial.changed(checkpoint=name, best=None, best_checkpoint=None, **progress))


def _from_model(store: Store, folder: StudyFolder, task: Task, trial: TrialRecord) -> Trainer:
    winner = store.study.record.winner
    assert winner is not None
    learner = task.learner(store.study.config(trial), _CPU)
    load_weights(folder.model, learner)
    trainer = Trainer(learner)
    trainer.queries = winner.result.schedule["queries"]
    return trainer


def _from_format_1(store: Store, folder: StudyFolder, task: Task, trial: TrialRecord) -> Trainer:
    """Its checkpoints had no checksum and no average. If there is none, the trial starts again."""
    config = store.study.config(trial)
    trainer = Trainer(task.learner(config, _CPU))
    files = (folder.checkpoints.folder / name for name in (f"winner-{trial.id}", str(trial.id)))
    if (file := next((file for file in files if file.is_file()), None)) is None:
        return trainer
    try:
        state = safetensors.torch.load_file(file)
        trainer.restore(safetensors.torch.save(state | {"average": state["weights"].clone()}))
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise InputError(f"{file} is damaged: {error}") from None
    untrained = task.learner(config, _CPU).model.state_dict()
    if has_zeroed_weights(trainer.learner.model.state_dict(), untrained, config.training):
        raise InputError(f"{file} is damaged: a part of it is zeroed.")
    return trainer
