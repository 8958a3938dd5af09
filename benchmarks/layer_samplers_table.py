"""The LABOR paper's table and plots for the six layer samplers, with a three-layer GraphSAGE.

python benchmarks/layer_samplers_table.py Tolokers.npz AmazonPhoto.npz BlogCatalog.npz --plot samplers.png

Everything runs on one thread, and is timed by that thread's CPU clock.
"""

import argparse
import time
from bisect import bisect_left
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.figure import Figure

from autosub import CONVERGED, LaborSampler, NeighbourSampler
from autosub.config.reading import read_config
from autosub.tasks.costs import rehearse
from autosub.tasks.node.learner import NodeLearner
from autosub.tasks.node.samplers import LAYER_SAMPLERS
from autosub.tasks.node.shapes import shape_of
from autosub.tasks.registry import load_task
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.trainer import Trainer

NAMES = {
    "ns": "NS", "labor0": "LABOR-0", "labor1": "LABOR-1", "labor_star": "LABOR-*",
    "ladies": "LADIES", "pladies": "PLADIES",
}  # fmt: skip
LAYERS = 3
MODEL = {"predictor": {"layers": LAYERS, "dim": 64, "dropout": 0.2}, "training": {"lr": 5e-3}}
MARKS = (0.05, 0.1, 0.2, 0.4, 0.7, 1.0)
"""The shares of training after which the curves are validated."""
BATCHES = 32
CPU = torch.device("cpu")


class Run(NamedTuple):
    sizes: np.ndarray
    """The mean |V³|, |E²|, |V²|, |E¹|, |V¹| and |E⁰|."""
    speed: float
    micro_f1: float
    macro_f1: float
    majority: float
    curve: np.ndarray
    """At each mark: cumulative third-layer vertices, cumulative edges, and validation F1."""


class CountingLearner(NodeLearner):
    sizes: list[list[int]]

    def sample(self, examples, key, small):
        sample = super().sample(examples, key, small)
        self.sizes.append([size for block in sample.batch.blocks[::-1] for size in (len(block.nodes), block.edges)])
        return sample


def train(task, config, steps: int) -> Run:
    rehearse(task, config, CPU)
    learner, size = CountingLearner(task, config, CPU), config.training.batch_size
    learner.sizes, seconds, curve = [], 0.0, []
    trainer, schedule = Trainer(learner), QuerySchedule(config.training, steps * size)
    for mark in MARKS:
        start = time.thread_time()
        trainer.run(schedule, mark * schedule.queries)
        seconds += time.thread_time() - start
        totals = np.sum(learner.sizes, 0)
        curve.append((totals[0], totals[1::2].sum(), learner.evaluate("valid", 1000).micro_f1))
    test = learner.evaluate("test")
    scores = test.micro_f1, test.macro_f1, test.majority_micro_f1
    return Run(np.mean(learner.sizes, 0), steps / seconds, *scores, np.array(curve))


def vertices(task, sampler, size: int) -> np.ndarray:
    """The mean |V⁰|, |V¹|, … over fixed batches."""
    rng, train = np.random.default_rng(0), task.dataset.splits["train"]
    batches = [sampler.sample(task.graph, rng.choice(train, size, replace=False), key) for key in range(BATCHES)]
    return shape_of(batches).vertices


def matched_budgets(task, method: str, wanted: np.ndarray, size: int) -> list[int]:
    """Layer by layer from the batch outwards, the least budget that gives the `wanted` vertices."""
    budgets: list[int] = []
    for count in wanted[1:]:
        reached = lambda budget: vertices(task, LAYER_SAMPLERS[method]([*budgets, budget]), size)[-1]  # noqa: E731
        budgets.append(1 + bisect_left(range(1, int(count) + 1), count, key=reached))
    return budgets


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def compare(data: str, options: argparse.Namespace, axes: np.ndarray) -> list[object]:
    """Print one dataset's table and draw its curves. Returns its row of the table by iteration."""
    document = {"task": "node", "data": data, **MODEL}
    config = read_config(document, {"sampler.fanout": options.fanout, "training.batch_size": options.batch_size})
    task, fanouts = load_task(config), [options.fanout] * LAYERS
    samplers = [NeighbourSampler(fanouts), *(LaborSampler(fanouts, rounds=i) for i in (0, 1, 2, 3, CONVERGED))]
    by_iteration, report = [vertices(task, sampler, options.batch_size) for sampler in samplers], task.dataset.report
    header(report.name, "V³", "E²", "V²", "E¹", "V¹", "E⁰", "it/s", "micro-F1", "against NS", "macro-F1")
    scores = {}
    for method, name in NAMES.items():
        settings = {"method": method}
        if "ladies" in method:
            settings["layer_nodes"] = matched_budgets(task, method, by_iteration[-1], options.batch_size)
        chosen = config.replace("sampler", **settings)
        runs = [train(task, chosen.model_copy(update={"seed": seed}), options.steps) for seed in range(options.seeds)]
        mean = Run(*(np.mean(column, axis=0) for column in zip(*runs, strict=True)))
        scores[method] = 100 * np.array([run.micro_f1 for run in runs])
        gap = scores[method] - scores["ns"]  # paired: a seed fixes the first weights and the batches
        against = "" if method == "ns" else f"{gap.mean():+.1f} ± {gap.std(ddof=1) / len(gap) ** 0.5:.1f}"
        counts = (f"{count:,.0f}" for count in (*mean.sizes, mean.speed))
        row(name, *counts, f"{100 * mean.micro_f1:.1f}", against, f"{100 * mean.macro_f1:.1f}")
        for column, (plot, what) in enumerate(zip(axes, ("third-layer vertices", "edges"), strict=True)):
            plot.semilogx(mean.curve[:, column], 100 * mean.curve[:, 2], marker=".", label=name)
            plot.tick_params(which="minor", labelbottom=False)
            plot.set(xlabel=f"cumulative {what}", ylabel="validation micro-F1 (%)", title=report.name)
    print(f"\n{report.nodes:,} nodes. The most frequent class alone gets {100 * mean.majority:.1f}.")
    return [report.name, *(f"{counts[-1]:,.0f}" for counts in by_iteration)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the layer samplers.")
    parser.add_argument("data", nargs="+")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--fanout", type=int, default=5)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--seeds", type=int, default=5, help="two or more")
    parser.add_argument("--plot", type=Path, default=Path("layer-samplers.png"))
    options = parser.parse_args()
    figure = Figure(figsize=(4 * len(options.data), 6.4), layout="constrained")
    axes = figure.subplots(2, len(options.data), squeeze=False).T
    rows = [compare(data, options, column) for data, column in zip(options.data, axes, strict=True)]
    header("V³ by fixed-point iteration", "NS", "0", "1", "2", "3", "*")
    for cells in rows:
        row(*cells)
    axes[-1, 0].legend()
    figure.savefig(options.plot, dpi=80)
    print(f"\nCPU time: {time.process_time():.0f} s. The plots are in {options.plot}.")


if __name__ == "__main__":
    main()
