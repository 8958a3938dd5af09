"""The real coordinator on a made-up task, with a simulated clock."""

import heapq
import math
from types import SimpleNamespace

from optuna.storages import InMemoryStorage

from autosub.config.reading import read_space
from autosub.tasks.task import Cost, Profile
from autosub.tuning import plan
from autosub.tuning.coordinator import Coordinator
from autosub.tuning.jobs import Outcome
from autosub.tuning.study.records import StudyRecord
from autosub.tuning.study.store import Store

SPACE = {
    "sampler": {"r_V": {"low": 0.01, "high": 1, "log": True}, "fanout": [5, "all"]},
    "predictor": {"layers": [2, 4, 6], "message": ["drum", "nbfnet", "redgnn"], "attention": [4, 8], "dim": [16, 32]},
    "training": {"lr": {"low": 1e-3, "high": 1e-1, "log": True}},
}


class MadeUpTask:
    """Its best config has r_V 0.1, six `nbfnet` layers and lr 0.01. No entity has five edges, so k does nothing."""

    examples, most_epochs, default_queries, profile_each_trial = 10**6, 16, 300_000, False
    can_inherit = True

    def size(self, split):
        return 5000

    def can_refine(self, space, queries):
        return True

    def profile(self, config):
        return Profile(str(config.sampler.r_V), {"coverage": 0.9, "sampling_ms": config.sampler.r_V})

    def cost(self, config):
        return Cost(*[config.predictor.layers * config.predictor.dim * 3e-6] * 2, 1e-4)

    def run(self, job):
        sampler, predictor, training = (job.scored_as or job.config).sampler, job.config.predictor, job.config.training
        score = 0.5 + 0.02 * predictor.layers + 0.1 * (predictor.message == "nbfnet") - training.queries**-0.5
        score -= 0.1 * abs(math.log10(sampler.r_V / 0.1)) + 0.1 * abs(math.log10(training.lr / 0.01))
        metrics = {"valid_mrr": score, "latency_ms": sampler.r_V + predictor.layers, "peak_memory_mb": predictor.dim}
        return Outcome(metrics | {"train_seconds": job.work}, [], f"{job.trial}:{job.rung}".encode(), job.work)


def new_record(overrides, space=SPACE, workers=2):
    space = read_space(space, overrides)
    rungs = plan.rungs(space, MadeUpTask(), workers)
    return StudyRecord(
        uid="", space=space.document(), fitted=space.document(), fingerprint="", objective="valid_mrr", rungs=rungs
    )


def simulate(
    overrides=None,
    space=SPACE,
    workers=2,
    store=None,
    run=None,
    stop_after=math.inf,
    checkpoints=None,
    seeds=None,
    handover=0.0,
):
    """Explore until the end, or until `stop_after` outcomes, as if killed then.

    The coordinator takes `handover` seconds over each job, in which it serves no other worker.
    """
    task, now, queue, jobs, busy = MadeUpTask(), 0.0, [], [], 0.0
    store = store or Store(InMemoryStorage(), new_record(overrides, space, workers))
    deadline = (store.study.space.base.budget or math.inf) * store.study.space.base.search.explore
    checkpoints = {} if checkpoints is None else checkpoints
    coordinator = Coordinator(store, task, checkpoints, lambda: now, lambda pace: deadline, seeds)
    while True:
        while len(queue) < workers and (job := coordinator.ask()):
            now += handover
            heapq.heappush(queue, (now + job.work, len(jobs), job))
            jobs.append(job)
        if not queue:
            coordinator.close()
        if not queue or len(jobs) - len(queue) >= stop_after:
            return SimpleNamespace(study=store.study, jobs=jobs, seconds=now, busy=busy / workers)
        end, _, job = heapq.heappop(queue)
        now, busy = max(now, end), busy + job.work
        coordinator.tell(job.trial, (run or task.run)(job))
