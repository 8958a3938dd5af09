"""Where jobs run, and what becomes of slot_groups that fail. GPUs, nodes and the clock are simulated."""

from collections import Counter
from types import SimpleNamespace

import pytest
import torch

import autosub
from autosub.tuning import jobs
from autosub.tuning.resources import Resources
from autosub.tuning.slots import Node
from tests.tuning.simulation import POOR, MadeUpTask, gpus, simulate

TASK = MadeUpTask(4, examples=10**8)
SEARCH = {"budget": 60, "search.strategy": "random"}


def cluster(device, *nodes):
    joined = SimpleNamespace(nodes=list(nodes), device=torch.device(device))
    return Resources(torch.device("cpu"), Node(1), None, None if device == "cuda" else 0, joined)


def failing_on(is_bad, **kind):
    def run_at(job, group, now):
        return jobs.Outcome(error="CUDA error", seconds=0.2, **kind) if is_bad(job, group) else TASK.run(job)

    return run_at


@pytest.mark.parametrize("kind", [{}, {"is_worker_lost": True}, {"is_group_unfit": True}])
@pytest.mark.parametrize("bad", ["0", "3"])
def test_one_bad_gpu_of_four_is_retired_and_fails_no_trial(bad, kind):
    run = simulate(SEARCH, task=TASK, resources=gpus(4), run_at=failing_on(lambda job, at: at.gpu == bad, **kind))
    assert not any(trial.error for trial in run.study.trials) and run.study.record.winner and run.seconds <= 61.2
    assert sum(entry.group.gpu == bad for entry in run.log) <= 4
    assert run.notes[1] == f"Jobs keep failing on GPU {bad} of this machine, so it is retired. CUDA error"


def test_a_config_that_breaks_every_worker_fails_and_retires_none():
    def is_bad(job, group):
        return isinstance(job.work, jobs.Train) and job.work.model.config.predictor.message == "drum"

    run = simulate(SEARCH, task=TASK, resources=gpus(4), run_at=failing_on(is_bad, is_worker_lost=True))
    tries = Counter(entry.job.trial for entry in run.log if entry.outcome.error)
    assert set(tries.values()) == {2} and all(run.study.trials[trial].state == "failed" for trial in tries)
    assert len(run.notes) == 1 and run.study.record.winner


def test_a_search_whose_every_gpu_is_unfit_stops_with_the_cause():
    with pytest.raises(autosub.AutosubError, match=r"No worker is left.*CUDA error"):
        simulate(SEARCH, resources=gpus(2), run_at=failing_on(lambda job, at: True, is_group_unfit=True))


def test_a_decay_that_is_tried_again_keeps_its_deadline():
    failed = []

    def run_at(job, group, now):
        if isinstance(job.work, jobs.Decay) and job.work.left < 18 and not failed:
            failed.append(job)
            return jobs.Outcome(error="It died.", seconds=job.work.left - 1, is_worker_lost=True)
        return TASK.run(job)

    run = simulate(SEARCH, task=TASK, resources=gpus(1), run_at=run_at)
    assert failed and run.seconds <= 61.2 and run.study.record.winner


def test_finalists_finish_on_gpus_of_their_own():
    run = simulate({"budget": 120}, resources=gpus(4), first=POOR)
    decays = [entry for entry in run.log if isinstance(entry.job.work, jobs.Decay)]
    assert len({entry.group.gpu for entry in decays if entry.start == decays[0].start}) > 1


def test_the_incumbent_and_the_test_get_the_best_gpu_node_whatever_the_memory_limit():
    resources = cluster("cuda", Node(0, id="head"), Node(1, ("0",), id="poor"), Node(16, ("0",), id="rich"))
    run = simulate(SEARCH | {"limits.memory_mb": 33}, task=TASK, resources=resources)
    own = [entry for entry in run.log if entry.job.trial == 0]
    assert isinstance(own[-1].job.work, jobs.Test) and {entry.group.threads_of(1) for entry in own} == {16}
    assert {entry.group.node.id for entry in run.log} == {"poor", "rich"}


def test_a_node_that_joins_late_gets_jobs():
    resources = cluster("cpu", Node(4, id="early"))

    def run_at(job, group, now):
        if now > 10:
            resources.cluster.nodes = [Node(4, id="early"), Node(2, id="late")]
        return TASK.run(job)

    run = simulate(SEARCH, task=TASK, resources=resources, run_at=run_at)
    assert sum(entry.outcome.seconds for entry in run.log if entry.group.node.id == "late") > 20
    assert max(entry.job.slots for entry in run.log) == 4
