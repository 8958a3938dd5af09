"""Records the learning curve of every config of a grid, for `search_replay.py`. Rows are appended as they come."""

import argparse
import csv
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from joblib import Parallel, delayed

from autosub.config.reading import read_space
from autosub.config.space import Params, Space
from autosub.tasks.link.learner import LinkLearner
from autosub.tasks.link.task import LinkTask
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.trainer import Trainer
from autosub.tuning.jobs import rehearse

FULL = 27 * 1024
"""The queries of a full training."""
POINTS = [FULL // 27, FULL // 9, FULL // 3, FULL]
SAMPLE, FINAL_SAMPLE = 768, 2048
"""The validation queries that score each point, and a fully trained model."""
ENTITIES = [128, 320, 800]
CURVES = Path(__file__).parent / "curves"
CPU = torch.device("cpu")


def grid(ratios: list[float], **overrides: Any) -> Space:
    """432 configs, where `ratios` are the values of r_V."""
    document = {
        "sampler": {"r_V": ratios, "r_E": 1, "prior": [0.0, 0.5], "fanout": [5, "all"]},
        "predictor": {
            "layers": [2, 4, 6],
            "aggregation": ["sum", "max"],
            "message": ["drum", "nbfnet", "redgnn"],
            "dim": [16, 32],
        },
        "training": {"lr": 0.008, "batch_size": 32, "queries": FULL, "hold": 0.85, "full_size": 0.0},
    }
    return read_space(document, {"training.small_entities": ENTITIES[0], **overrides})


def fitted_grid(data: str, **overrides: Any) -> tuple[Space, LinkTask]:
    task = LinkTask.load(grid([0.5, 1.0], data=data).base)
    ratios = [float(f"{count / task.dataset.graph.entities:.4g}") for count in ENTITIES]
    return grid(ratios, data=data, **overrides), task


def decayed(trainer: Trainer, queries: int) -> tuple[float, bytes]:
    """Train on to the end of a schedule of `queries`. Gives the CPU seconds a query, and the state before the decay."""
    training, first, start = trainer.learner.config.training, trainer.queries, time.thread_time()
    warmup = min(training.warmup * FULL, POINTS[0] * training.hold / 2) / queries
    schedule = QuerySchedule(training.model_copy(update={"warmup": warmup}), queries)
    trainer.run(schedule, training.hold * queries)
    held = trainer.checkpoint()
    trainer.run(schedule)
    return (time.thread_time() - start) / (trainer.queries - first), held


def curves(space: Space, task: LinkTask, shared: Params) -> list[dict[str, Any]]:
    """The rows of the configs that differ only in r_V. They train on the same small subgraphs, so train once."""
    points = [{"sampler.r_V": ratio} | shared for ratio in space.dimensions["sampler.r_V"].labels]
    learners = [task.learner(space.config(params), CPU) for params in points]
    rehearse(task, learners[0].config, CPU)
    rows = [params | described(task, learner) for params, learner in zip(points, learners, strict=True)]
    assert len({row["cost_small"] for row in rows}) == 1
    trainer = Trainer(task.learner(learners[0].config, CPU))
    for queries in POINTS:
        seconds, held = decayed(trainer, queries)
        for row, learner in zip(rows, learners, strict=True):
            learner.model.load_state_dict(trainer.learner.model.state_dict())
            row.update(scored(learner, queries), train_ms=1000 * seconds)
        trainer.restore(held)
    return [
        {key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in row.items()}
        for row in rows
    ]


def described(task: LinkTask, learner: LinkLearner) -> dict[str, Any]:
    task.profile(learner.config)
    start = time.thread_time()
    profile = task.profile(learner.config)
    measured = {"profile_ms": 1000 * (time.thread_time() - start), "fingerprint": f"f{profile.fingerprint[:8]}"}
    costs = {f"cost_{name}": seconds for name, seconds in vars(task.cost(learner.config)).items()}
    return measured | {key: profile.metrics[key] for key in ("coverage", "sampling_ms")} | costs


def scored(learner: LinkLearner, queries: int) -> dict[str, float]:
    if queries < FULL:
        return {f"mrr_{queries}": learner.evaluate("valid", SAMPLE).mrr}
    start = time.thread_time()
    reciprocal = 1 / learner.rank("valid", FINAL_SAMPLE, 1).rank
    scoring_ms = 1000 * (time.thread_time() - start) / FINAL_SAMPLE
    return {f"mrr_{FULL}": reciprocal[:SAMPLE].mean(), "mrr_final": reciprocal.mean(), "scoring_ms": scoring_ms}


def record(data: str, workers: int) -> Iterator[dict[str, Any]]:
    space, task = fitted_grid(data)
    smallest = space.dimensions["sampler.r_V"].labels[0]
    shared = [params for params in space.points() if params.pop("sampler.r_V") == smallest]
    for rows in Parallel(workers, return_as="generator")(delayed(curves)(space, task, params) for params in shared):
        yield from rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    CURVES.mkdir(exist_ok=True)
    with (CURVES / f"{Path(options.data).name}.csv").open("w", buffering=1, encoding="utf-8") as file:
        for number, row in enumerate(record(options.data, options.workers)):
            writer = csv.DictWriter(file, list(row), lineterminator="\n")
            if not number:
                writer.writeheader()
            writer.writerow(row)
