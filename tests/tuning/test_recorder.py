"""What the records and Optuna's studies hold when trials end out of order, or a search is stopped between writes."""

import os

import optuna
import pytest
from optuna.storages import InMemoryStorage

from autosub.tuning.budget import Budget
from autosub.tuning.recorder import Recorder
from autosub.tuning.study.folder import StudyFolder
from autosub.tuning.study.records import SamplerRecord, TrialRecord
from autosub.tuning.study.store import Store
from autosub.tuning.study.study import Study
from tests.tuning.simulation import MadeUpTask, cpus, new_store, simulate

COSTS = {"latency_ms": 1.0, "peak_memory_mb": 10.0, "parameters": 1}
SAMPLER = SamplerRecord(id=0, params={"sampler.r_V": 0.5}, origin="random")


def trial(number, **fields):
    return TrialRecord(id=number, sampler=0, params={"training.lr": 0.01 * (number + 1)}, origin="random", **fields)


def outer_trials(storage):
    return optuna.load_study(study_name="samplers", storage=storage).trials


@pytest.mark.parametrize(("state", "gain"), [("failed", None), ("pruned", -0.05)])
def test_a_sampler_s_value_waits_for_its_first_trial(state, gain):
    storage = InMemoryStorage()
    store = new_store({"budget": "5m"}, storage=storage)
    recorder = Recorder(store, {}, Budget(store.study, MadeUpTask(), cpus(2), lambda: 0))
    store.put_sampler(SAMPLER)
    first, second = store.put_trial(trial(0)), store.put_trial(trial(1, costs=COSTS))

    recorder.end_trial(second, state, gain=gain)
    assert not store.study.samplers[0].closed
    recorder.end_trial(first, "pruned", gain=0.02, costs=COSTS)
    assert store.study.samplers[0].gain == outer_trials(storage)[0].value == 0.02


def test_a_migrated_sampler_whose_first_trial_failed_keeps_its_value():
    """Format 1 valued a sampler by its best trial."""
    storage, record = InMemoryStorage(), new_store({"budget": "5m"}).study.record
    trials = [trial(0, state="failed", error="it broke"), trial(1, state="pruned", gain=0.02, costs=COSTS)]
    Store.create(storage, Study(record, [SAMPLER.changed(gain=0.02, closed=True)], trials))
    assert outer_trials(storage)[0].value == 0.02


def test_a_sampler_that_a_crash_left_without_a_trial_is_closed_at_the_end():
    storage = InMemoryStorage()
    store = new_store({"search.trials": 3}, storage=storage)
    store.put_sampler(SAMPLER.changed(params={"sampler.r_V": 0.5, "sampler.fanout": 5}))
    study = simulate(store=store).study
    assert study.record.status == "finished" and all(sampler.closed for sampler in study.samplers)
    assert all(frozen.state.is_finished() for frozen in outer_trials(storage))


def test_a_checkpoint_is_on_disk_before_it_has_its_name(tmp_path, monkeypatch):
    """SQLite syncs the record that names it. After a power cut, that record must not name an empty file."""
    checkpoints, synced = StudyFolder(tmp_path).checkpoints, []
    monkeypatch.setattr(
        os, "fsync", lambda file: synced.append((os.fstat(file).st_size, "weights" in set(checkpoints)))
    )
    checkpoints["weights"] = b"12345"
    assert synced == [((checkpoints.folder / "weights").stat().st_size, False)]


def test_a_model_that_a_crash_left_half_saved_is_removed(tmp_path):
    (tmp_path / ".saving-abc" / "model").mkdir(parents=True)
    StudyFolder(tmp_path).discard_staged()
    assert not any(tmp_path.iterdir())
