"""How well one training on the default path shares out: measured on two cores, and estimated for sixteen.

The estimate is Amdahl's law. The serial part of a step is measured as a whole step on subgraphs of two entities, laid
out for sixteen threads and held to one core. That is all the Python, the sums of gradients and the optimiser. Some of
it would run side by side; but the estimate also leaves out uneven lanes and shared memory bandwidth.
"""

import argparse
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from default_path import default_learner, train_on, usual_graphs
from timing import in_turn, print_table

from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.trainer import Trainer

CORES, STEPS = 16, 40


def on_one_core(trainer: Trainer, schedule: QuerySchedule, queries: int) -> None:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    train_on(trainer, schedule, queries)
    os.sched_setaffinity(0, allowed)


def rows(graphs: list[str]) -> Iterator[tuple[object, ...]]:
    for graph in graphs:
        learner, tiny = default_learner(graph), default_learner(graph, {"training.small_entities": 2})
        schedule, queries = QuerySchedule(learner.config.training, 10**9), STEPS * learner.config.training.batch_size
        times = in_turn(
            partial(train_on, Trainer(learner, 1), schedule, queries),
            partial(train_on, Trainer(default_learner(graph), 2), schedule, queries),
            partial(on_one_core, Trainer(tiny, CORES), schedule, queries),
            rounds=3,
        )
        one, two, serial = (time / STEPS for time in times)
        estimate = one / (serial + (one - serial) / CORES)
        yield Path(graph).name, one, two, f"{one / two:.2f}x", f"{serial / one:.0%}", f"{estimate:.1f}x"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*")
    header = ["Graph", "A step on one core, ms", "On two", "Ratio", "Serial share", f"Estimate for {CORES} cores"]
    print_table(header, rows(parser.parse_args().graphs or usual_graphs()))
