"""`train` when memory runs out."""

import time
from types import SimpleNamespace

import pytest
import torch

from autosub.config.reading import read_config
from autosub.errors import AutosubError
from autosub.tasks import memory, schedule
from autosub.tasks.costs import Speed
from autosub.tasks.fit import Fit
from autosub.tasks.link.learner import LinkLearner
from autosub.tasks.registry import load_task
from autosub.tuning import single


def train(family, folder, scorers=(), seconds=None):
    document = {"data": str(family), "predictor": {"layers": 2, "dim": 16}, "training": {"queries": 64}}
    config = read_config(document | {"scorers": list(scorers)}, {})
    training = single.TrainingRunner(torch.device("cpu"), time.monotonic(), seconds, lambda progress: None, cores=1)
    return training.run(load_task(config), config, folder, seconds)


@pytest.mark.parametrize(
    ("stage", "scorers"), [("train_scorers", ["popularity"]), ("combine_scorers", ["popularity"]), ("evaluate", [])]
)
def test_work_after_the_training_is_tried_again_with_smaller_passes(stage, scorers, family, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**36)
    expected = train(family, tmp_path / "roomy", scorers)
    rooms, trainings, work, fit = [], [], getattr(LinkLearner, stage), Fit.train

    def short_of_memory(learner, *arguments):
        rooms.append(learner._room)
        if learner._room == rooms[0]:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return work(learner, *arguments)

    monkeypatch.setattr(LinkLearner, stage, short_of_memory)
    monkeypatch.setattr(Fit, "train", lambda *given, **named: trainings.append(1) or fit(*given, **named))
    run = train(family, tmp_path / "short", scorers)
    assert rooms == [rooms[0], rooms[0] / 8] and len(trainings) == 1
    assert run.valid.mrr == pytest.approx(expected.valid.mrr) and len(run.scorers) == len(scorers)
    assert len({(each.model_path / "weights.safetensors").read_bytes() for each in (run, expected)}) == 1


def test_a_timed_training_that_starts_again_warms_up_again(family, tmp_path, monkeypatch):
    phases = []

    def fail(training, task, config, timed):
        phases.append((timed.start, timed.full_from))
        monkeypatch.setattr(schedule, "time", SimpleNamespace(monotonic=lambda: timed.deadline - 1))
        assert not timed.at(640).small
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(single, "measure_costs", lambda *_: (Speed(1e-4, 1e-4, 1e-4), {"latency_ms": 1}))
    monkeypatch.setattr(single.TrainingRunner, "_train", fail)
    with pytest.raises(AutosubError, match="Out of memory"):
        train(family, tmp_path / "model", seconds=1000)
    starts, full_from = zip(*phases, strict=True)
    assert starts[0] < starts[1] < starts[2] and full_from == (None,) * 3
