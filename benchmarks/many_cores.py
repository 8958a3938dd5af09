"""How well one training on the default path shares out: measured on two cores, and estimated for sixteen.

The estimate is Amdahl's law. The serial part of a step is its Python, the optimiser, and the gradient sums that follow
one another. The Python is timed as a whole step of a tiny model on subgraphs of two entities, laid out for sixteen
threads and held to one core. The estimate leaves out uneven lanes and shared memory bandwidth.
"""

import argparse
import math
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch
from default_path import default_learner, train_on, usual_graphs
from timing import in_turn, print_table

from autosub.models.optimiser import FlatAdam
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.trainer import Trainer

CORES, STEPS = 16, 20
TINY = {"training.small_entities": 2, "predictor.rank": 1, "predictor.dim": 16, "predictor.layers": 1}


def on_one_core(trainer: Trainer, schedule: QuerySchedule, queries: int) -> None:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    train_on(trainer, schedule, queries)
    os.sched_setaffinity(0, allowed)


def sum_and_optimise(adam: FlatAdam) -> None:
    """Half the threads are lanes, whose gradients are summed as a tree."""
    gradient, other = torch.ones(2, len(adam.state["weights"]))
    for _ in range(STEPS):
        for _ in range(int(math.log2(CORES / 2))):
            gradient.add_(other)
        adam.step(gradient, lr=1e-3, weight_decay=0)


def rows(graphs: list[str]) -> Iterator[tuple[object, ...]]:
    torch.set_num_threads(1)
    tiny = Trainer(default_learner("wordnet-small", TINY), CORES)
    for graph in graphs:
        one_thread, two_threads = (Trainer(default_learner(graph), threads) for threads in (1, 2))
        training = one_thread.learner.config.training
        schedule, queries = QuerySchedule(training, 10**9), STEPS * training.batch_size
        times = in_turn(
            partial(train_on, one_thread, schedule, queries),
            partial(train_on, two_threads, schedule, queries),
            partial(on_one_core, tiny, schedule, queries),
            partial(sum_and_optimise, FlatAdam(default_learner(graph).model)),
            rounds=3,
        )
        one, two, python, optimiser = (time / STEPS for time in times)
        serial = python + optimiser
        estimate = one / (serial + (one - serial) / CORES)
        yield Path(graph).name, one, two, f"{one / two:.2f}x", f"{serial / one:.0%}", f"{estimate:.1f}x"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*")
    header = ["Graph", "A step on one core, ms", "On two", "Ratio", "Serial share", f"Estimate for {CORES} cores"]
    print_table(header, rows(parser.parse_args().graphs or usual_graphs()))
