"""Replays searches on the curves of `search_record.py`, with one worker and a simulated clock.

Time is in mean full trainings. A method's score is the validation MRR of the model that it ends with.
"""

import argparse
import math
from functools import partial
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import optuna
import pandas as pd
from joblib import Parallel, delayed
from optuna.storages import InMemoryStorage
from scipy.interpolate import make_interp_spline
from search_record import CURVES, FINAL_SAMPLE, FULL, POINTS, SAMPLE, grid
from timing import print_table

from autosub.config.settings import Config
from autosub.config.space import INNER, OUTER, Params, Space
from autosub.tasks.task import Cost, Profile
from autosub.tuning import plan
from autosub.tuning.coordinator import Coordinator
from autosub.tuning.distributions import distributions
from autosub.tuning.jobs import LATENCY_QUERIES, Job, Outcome
from autosub.tuning.records import StudyRecord
from autosub.tuning.store import Store
from autosub.tuning.surrogate import MODEL_TRIES, nearest_defaults

HORIZON = 15
TIMES = [HORIZON / 4, HORIZON / 2, HORIZON]


class RecordedTask:
    """Stands in for a task and its workers. `now` is the simulated clock, in the seconds that were measured."""

    most_epochs, examples, default_queries, profile_each_trial = 1, FULL, FULL, False

    def __init__(self, graph: str) -> None:
        table = pd.read_csv(
            CURVES / f"{graph}.csv", converters={"sampler.fanout": lambda k: k if k == "all" else int(k)}
        )
        self.ratios = sorted(set(table["sampler.r_V"]))
        self.keys = list(grid(self.ratios).dimensions)
        self.rows = {tuple(row[key] for key in self.keys): SimpleNamespace(**row) for row in table.to_dict("records")}
        self.unit, self.now = float(np.mean([self.finishing(row) for row in self.rows.values()])), 0.0

    def row(self, config: Config) -> SimpleNamespace:
        return self.rows[tuple(getattr(getattr(config, key.split(".")[0]), key.split(".")[1]) for key in self.keys)]

    def size(self, split: str) -> int:
        return SAMPLE if split == "valid" else 0

    def can_refine(self, space: Space, queries: int) -> bool:
        return False

    def cost(self, config: Config) -> Cost:
        row = self.row(config)
        return Cost(row.cost_small, row.cost_full, row.cost_scoring)

    def profile(self, config: Config) -> Profile:
        row = self.row(config)
        self.now += row.profile_ms / 1000
        return Profile(row.fingerprint, {"coverage": row.coverage, "sampling_ms": row.sampling_ms})

    def run(self, job: Job) -> Outcome:
        row, training = self.row(job.scored_as or job.config), job.config.training
        trained = (training.queries - int(job.checkpoint or 0)) * self.row(job.config).train_ms / 1000
        seconds = trained + (job.sample + LATENCY_QUERIES) * row.scoring_ms / 1000
        self.now += seconds
        metrics = {
            "valid_mrr": self.score(row, training.queries),
            "train_seconds": trained,
            "latency_ms": row.scoring_ms,
        }
        return Outcome(metrics, [], b"%d" % round(training.hold * training.queries), seconds)

    @staticmethod
    def score(row: SimpleNamespace, queries: float) -> float:
        """Linear in log queries between the recorded points, and for the short way below the first."""
        curve = make_interp_spline(np.log(POINTS), [getattr(row, f"mrr_{point}") for point in POINTS], k=1)
        return float(curve(math.log(queries)))

    @staticmethod
    def finishing(row: SimpleNamespace) -> float:
        """The seconds to train a config fully and validate it."""
        return (FULL * row.train_ms + FINAL_SAMPLE * row.scoring_ms) / 1000


def autosub(task: RecordedTask, seed: int, **search: Any) -> list[float]:
    """A whole search for each budget: the real coordinator explores, and then its winner trains from scratch."""
    settings = {f"search.{key}": value for key, value in {"inherit": False, **search}.items()}
    return [_search(task, grid(task.ratios, budget=time * task.unit, seed=seed, **settings)) for time in TIMES]


def _search(task: RecordedTask, space: Space) -> float:
    documents, task.now = {"space": space.document(), "fitted": space.document()}, 0.0
    record = StudyRecord(uid="", fingerprint="", objective="valid_mrr", rungs=plan.rungs(space, task, 1), **documents)
    study = (store := Store(InMemoryStorage(), record)).study
    coordinator = Coordinator(store, task, {}, lambda: task.now, partial(plan.deadline, study, task, 1, closing=0))
    while job := coordinator.ask():
        coordinator.tell(job.trial, task.run(job))
    # As in a real search, a winner that lacks the time for a full training gets a shorter one.
    winner = task.row(study.config(study.contenders()[0]))
    queries = FULL - max(0, task.now + task.finishing(winner) - space.base.budget) * 1000 / winner.train_ms
    return winner.mrr_final - task.score(winner, FULL) + task.score(winner, max(queries, 1))


def hand_wired(task: RecordedTask, seed: int, first: int | None, defaults_first: bool = False) -> list[float]:
    """Optuna's TPE under Ray Tune's ASHA, whose rungs start at `first` queries; with None, plain random search.

    It is spared two costs: it never repeats a config, and is scored on decayed copies that it does not pay for.
    """
    from ray.tune.schedulers import ASHAScheduler

    space, draw = grid(task.ratios), np.random.default_rng(seed)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    asha = ASHAScheduler("queries", "mrr", "max", FULL, first or FULL, reduction_factor=3)
    untried, now, finished = dict(task.rows), 0.0, [(0.0, 0.0)]
    if defaults_first:
        study.enqueue_trial(nearest_defaults(space, OUTER + INNER))

    def ask() -> tuple[optuna.Trial, SimpleNamespace]:
        for attempt in range(MODEL_TRIES + 1):
            if attempt == MODEL_TRIES or not first:
                params: Params = dict(zip(task.keys, list(untried)[draw.integers(len(untried))], strict=True))
                study.enqueue_trial(params)
            trial = study.ask(distributions(space, task.keys))
            if row := untried.pop(tuple(trial.params[key] for key in task.keys), None):
                return trial, row
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        raise AssertionError

    while now < HORIZON * task.unit:
        (trial, row), done = ask(), 0
        handle = SimpleNamespace(trial_id=trial.number)
        asha.on_trial_add(None, handle)
        for queries in (point for point in POINTS if point >= (first or FULL)):
            score = row.mrr_final if queries == FULL else getattr(row, f"mrr_{queries}")
            sample = FINAL_SAMPLE if queries == FULL else SAMPLE
            now, done = now + ((queries - done) * row.train_ms + sample * row.scoring_ms) / 1000, queries
            if asha.on_trial_result(None, handle, {"queries": queries, "mrr": score}) == asha.STOP:
                break
        study.tell(trial, score)
        finished += [(now, score)] * (done == FULL)
    return [max(score for at, score in finished if at <= time * task.unit) for time in TIMES]


METHODS: dict[str, partial[list[float]]] = {
    "nested, TPE": partial(autosub, strategy="nested", surrogate="tpe"),
    "nested, GP": partial(autosub, strategy="nested", surrogate="gp"),
    "two_stage, TPE": partial(autosub, strategy="two_stage", surrogate="tpe"),
    "joint, TPE": partial(autosub, strategy="joint", surrogate="tpe"),
    "random, with halving": partial(autosub, strategy="random"),
    "TPE with ASHA from 1/27": partial(hand_wired, first=POINTS[0]),
    "TPE with ASHA from 1/9": partial(hand_wired, first=POINTS[1]),
    "TPE with ASHA from 1/9, our defaults first": partial(hand_wired, first=POINTS[1], defaults_first=True),
    "Random search": partial(hand_wired, first=None),
}


def replay(graph: str, method: str, seed: int) -> list[float]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return METHODS[method](RecordedTask(graph), seed)


def plot(scores: pd.DataFrame, path: Path) -> None:
    """Each graph's medians against time."""
    from matplotlib.figure import Figure

    figure, graphs = Figure(figsize=(11, 4.6), layout="constrained"), scores.groupby("graph", sort=False)
    for axes, (graph, own) in zip(figure.subplots(1, graphs.ngroups, squeeze=False)[0], graphs, strict=True):
        for method, medians in own.groupby("method", sort=False)[TIMES].median().iterrows():
            is_ours, colour = METHODS[method].func is autosub, f"C{list(METHODS).index(method)}"
            axes.plot(TIMES, medians, "o-" if is_ours else "x--", color=colour, label=method)
        axes.set(title=graph, xscale="log", xlabel="Full trainings", ylabel="Median validation MRR")
        axes.set_xticks(TIMES, map(str, TIMES))
        axes.minorticks_off()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", default=["wordnet-small", "CoDEx-S"])
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    runs = list(product(options.graphs, options.methods, range(options.seeds)))
    found = Parallel(options.workers)(delayed(replay)(*run) for run in runs)
    scores = pd.DataFrame(
        [(*run, *own) for run, own in zip(runs, found, strict=True)], columns=["graph", "method", "seed", *TIMES]
    )
    groups = scores.groupby(["graph", "method"], sort=False)[TIMES]
    print_table(
        ["Graph", "Method", *(f"At {time:g}: median (quartiles)" for time in TIMES)],
        (
            (*names, *("{:.4f} ({:.4f}, {:.4f})".format(*own[time].quantile([0.5, 0.25, 0.75])) for time in TIMES))
            for names, own in groups
        ),
    )
    if options.plot:
        plot(scores, options.plot)
