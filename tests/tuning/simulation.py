"""The real coordinator on a made-up task, with a simulated clock and made-up workers."""

import heapq
import json
import math
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import torch
from optuna.storages import InMemoryStorage

from autosub.config.reading import read_space
from autosub.tasks.costs import Costs, Speed
from autosub.tasks.fit import TrainingSegment
from autosub.tasks.intervals import Estimate, Scores
from autosub.tasks.scorer_budget import PARTS_QUERIES, ScorerReport
from autosub.tasks.task import Evaluation, Profile
from autosub.tuning import jobs
from autosub.tuning.budget import CLOSING_SECONDS, Budget, sample_size
from autosub.tuning.coordinator import Coordinator
from autosub.tuning.dispatching import Dispatcher
from autosub.tuning.objective import decide
from autosub.tuning.recorder import Recorder
from autosub.tuning.resources import Resources
from autosub.tuning.slots import Node
from autosub.tuning.study.records import StudyRecord
from autosub.tuning.study.store import Store
from autosub.tuning.study.study import Study

SPACE = {
    "sampler": {"r_V": {"low": 0.01, "high": 1, "log": True}, "fanout": [5, "all"]},
    "predictor": {"layers": [2, 4, 6], "message": ["drum", "nbfnet", "redgnn"], "attention": [4, 8], "dim": [16, 32]},
    "training": {"lr": {"low": 1e-3, "high": 1e-1, "log": True}},
}
BEST = {"sampler.r_V": 0.1, "predictor.layers": 6, "predictor.message": "nbfnet", "predictor.dim": 32}
BEST |= {"training.lr": 0.01}
POOR = BEST | {"sampler.r_V": 0.3, "predictor.layers": 2, "predictor.message": "drum", "training.lr": 0.003}
VALID, TEST = 8000, 8000


@dataclass
class MadeUpTask:
    """`BEST` is its best config. No entity has five edges, so the fan-out does nothing."""

    pace: float = 1
    """How many times faster than a core the device is."""
    overfits_from: float = math.inf
    examples: int = 100_000
    training_threads: int = 4
    overfitting: float = 0.01
    """What each doubling past `overfits_from` costs."""
    scorer_ms: float = 0.1
    """What its one scorer adds to a query, on a core; 0 if it gains nothing."""
    scorer_training: float = 1
    """The share of its scorer_budget that the scorer trains for."""
    core_pace: float = 1
    """The share of a core that a thread gets. Latencies are timed by the thread's clock, and do not show it."""
    most_epochs, default_queries, profile_each_trial, can_inherit = 16, 300_000, False, True

    def size(self, split):
        return VALID if split == "valid" else TEST

    def distinct_queries(self, split, queries):
        return len(range(self.size(split))[queries])

    def can_refine(self, space, queries):
        return False

    def profile(self, config):
        return Profile(str(config.sampler.r_V), {"coverage": 0.9, "sampling_ms": config.sampler.r_V / 10})

    def score(self, config, queries):
        predictor = config.predictor
        score = 0.5 + 0.005 * predictor.layers + 0.02 * (predictor.message == "nbfnet") + 0.0003 * predictor.dim
        score -= 0.02 * abs(math.log10(config.sampler.r_V / 0.1)) + 0.02 * abs(math.log10(config.training.lr / 0.01))
        return (
            score - 2 * queries**-0.5 - self.overfitting * max(math.log2(queries / min(self.overfits_from, queries)), 0)
        )

    def costs(self, config, slots=1):
        latency = 0.2 + config.sampler.r_V + config.predictor.layers * config.predictor.dim / 400
        speed = Speed(latency / 1000, 2 * latency / 1000, latency / 1000).faster(self.pace * min(slots, 4) ** 0.7)
        return Costs(speed, {"latency_ms": latency, "peak_memory_mb": config.predictor.dim, "parameters": 1})

    def run(self, job):
        """The outcome of a job, with the time that it takes."""
        result, seconds = getattr(self, f"_{type(job.work).__name__.lower()}")(job.work, job.slots)
        return jobs.Outcome(result, seconds=seconds + 0.1)

    def _segment(self, model, last, seconds):
        first = trained(model)
        return TrainingSegment(first, last, seconds, [(last, 1.0)] * (last > first), json.dumps(last).encode())

    def _train(self, work, slots):
        config, costs = work.model.config, self.costs(work.model.config, slots)
        if work.needs_costs and costs.speed.scoring * work.sample > work.most_seconds:
            return jobs.TrialTrained(costs, None, None), 0
        first, length = trained(work.model), config.training.queries
        last = max(first, min(length, first + 1 + int(work.seconds / costs.speed.small)))
        segment, scored = self._segment(work.model, last, (last - first) * costs.speed.small), None
        if last >= length or work.needs_score:
            score = self.score(config, last)
            scored = jobs.SampleScore(score, {"valid_mrr": score}, costs.speed.scoring)
        seconds = segment.seconds + bool(scored) * work.sample * costs.speed.scoring
        return jobs.TrialTrained(costs if work.needs_costs else None, segment, scored), seconds

    def _compare(self, work, slots):
        models = work.challenger, work.incumbent
        scores = [self.score(model.config, trained(model)) for model in models]
        difference = Estimate(scores[0] - scores[1], 0.3 / len(work.queries) ** 0.5)
        seconds = len(work.queries) * sum(self.costs(model.config).speed.scoring for model in models)
        outcome = decide(difference, work.handicap, is_final=True)
        return jobs.Raced(work.incumbent_id, len(work.queries), difference, outcome), seconds

    def _decay(self, work, slots):
        speed, first = self.costs(work.model.config, slots).speed, trained(work.model)
        a_query = speed.training(work.schedule.training.full_size)
        seconds = min(work.left, work.segment_seconds, (work.schedule.most - first) * a_query)
        last = min(first + 1 + int(seconds / a_query), work.schedule.most)
        has_ended = seconds == work.left or last == work.schedule.most
        segment = self._segment(work.model, last, seconds)
        if not has_ended:
            return jobs.Decayed(segment, 0.5, None, 0 if work.is_provisional else speed.scoring, None), seconds
        score = self.score(work.model.config, last) if work.sample else None
        return jobs.Decayed(segment, 1, None, 0, {"queries": last}, score), seconds + work.sample * speed.scoring

    def _measurespeed(self, work, slots):
        return self.costs(work.config).speed, 1

    def _trainscorers(self, work, slots):
        judging = (
            4 * work.scorer_budget.sample * self.costs(work.model.config).metrics["latency_ms"] / 1000 / self.core_pace
        )
        training = self.scorer_training * work.scorer_budget.training_seconds
        dropped = None if self.scorer_ms else "no gain"
        report = ScorerReport(name="embedding", dropped=dropped, latency_ms=self.scorer_ms, memory_mb=1)
        return jobs.ScorersTrained([report], None if dropped else b"scorers"), judging + training

    def _a_query(self, model, slots):
        scorer = bool(model.scorers) * self.scorer_ms / 1000 / self.core_pace / min(slots, 4) ** 0.7
        return self.costs(model.config, slots).speed.scoring + scorer

    def _evaluation(self, model, split, queries):
        return Evaluation(split=split, queries=queries, protocol="", mrr=self.score(model.config, trained(model)))

    def _validate(self, work, slots):
        count, costs = min(work.sample, VALID), self.costs(work.model.config, slots)
        evaluation = self._evaluation(work.model, "valid", count)
        scores = Scores(np.full(count, evaluation.mrr), np.arange(count), np.arange(count))
        passes, scorers = 2 if work.model.scorers else 1, work.model.scorers
        on_one_core = passes * 0.384 * costs.metrics["latency_ms"] + 3 * bool(scorers)
        seconds = passes * count * self._a_query(work.model, slots) + on_one_core / self.core_pace
        metrics, gain = evaluation.metrics() | costs.metrics, scorers and Estimate(1e-6, 0)
        return jobs.Validated(work.model.config, evaluation, scores, metrics, scorers, gain), seconds

    def _test(self, work, slots):
        seconds = (TEST + PARTS_QUERIES) * self._a_query(work.model, slots)
        scorers = ("embedding",) if work.model.scorers else ()
        return jobs.Tested(self._evaluation(work.model, "test", TEST), {}, scorers), seconds


def trained(model):
    return json.loads(model.checkpoint) if model.checkpoint else 0


def new_store(overrides, space=SPACE, first=BEST, storage=None, warm_starts=()):
    space = read_space(space, overrides)
    record = StudyRecord(
        uid="",
        space=space.document(),
        fitted=space.document(),
        fingerprint="",
        objective="valid_mrr",
        sample=min(sample_size(space.base.budget), VALID),
        openings=[(space.nearest(point), "warm_start") for point in warm_starts]
        + [(space.nearest(first), "portfolio")] * (space.base.search.strategy != "grid"),
        grid_queries=2000,
    )
    return Store.create(storage or InMemoryStorage(), Study(record))


def cpus(cores):
    return Resources(torch.device("cpu"), Node(cores, make="a CPU"))


def gpus(count, workers=None, gpus_per_trial=None):
    machine = Node(count * 2, tuple(map(str, range(count))), make="a GPU")
    return Resources(torch.device("cuda"), machine, workers, gpus_per_trial)


def simulate(
    overrides=None,
    workers=2,
    task=None,
    store=None,
    checkpoints=None,
    run=None,
    stop_after=math.inf,
    resources=None,
    run_at=None,
    **space,
):
    """Search until the end, or until `stop_after` outcomes, as if killed then.

    `run` gives the outcome of a job, and `run_at` that of a job on a group at a time.
    """
    task, store, resources = task or MadeUpTask(), store or new_store(overrides, **space), resources or cpus(workers)
    now, queue, log, notes, busy = store.study.record.used, [], [], [], 0.0
    recorder = Recorder(
        store, {} if checkpoints is None else checkpoints, Budget(store.study, task, resources, lambda: now)
    )
    recorder.catch_up()
    coordinator = Coordinator(
        recorder, lambda model: None, lambda stage, note=None, **news: note and notes.append(note)
    )
    dispatcher = Dispatcher(coordinator)
    while True:
        while assignment := dispatcher.next():
            job, group = assignment.job, assignment.group
            outcome = run_at(job, group, now) if run_at else (run or task.run)(job)
            heapq.heappush(queue, (now + outcome.seconds, len(log), assignment, outcome))
            log.append(SimpleNamespace(job=job, group=group, start=now, outcome=outcome))
            assert sum(item[2].job.slots for item in queue if item[2].group == group) <= group.slots
        if not queue or len(log) - len(queue) >= stop_after:
            store.update(used=now)
            ended = {"seconds": now + CLOSING_SECONDS, "busy": busy / resources.workers, "notes": notes}
            return SimpleNamespace(study=store.study, jobs=[each.job for each in log], log=log, **ended)
        now, _, assignment, outcome = heapq.heappop(queue)
        busy += outcome.seconds * assignment.job.slots
        dispatcher.end(assignment, outcome)
