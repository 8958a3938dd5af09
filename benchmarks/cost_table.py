"""The one-shot paper's cost table: time and memory against r_V and r_E, for its model with 8 layers.

Times are measured on a sample of queries, sampling included, and scaled to an epoch and to the test split.
"""

import argparse
import time
from collections.abc import Iterator

import torch
from timing import print_table

from autosub.config.reading import read_config
from autosub.tasks.costs import rehearse
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.registry import load_task
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.threads import available_cores
from autosub.tasks.trainer import Trainer

RATIOS = [(1, 1), (0.5, 0.5), (0.2, 1), (0.2, 0.2), (0.1, 1), (0.1, 0.1)]
CPU = torch.device("cpu")


def rows(data: str, dim: int, queries: int) -> Iterator[tuple[object, ...]]:
    base = read_config("paper-best", {"data": data, "predictor.dim": dim})
    task, cores = load_task(base), available_cores()
    rehearse(task, base, CPU)
    task.learner(base, CPU).evaluate("valid", queries, cores)
    for r_V, r_E in RATIOS:
        learner, figures = task.learner(base.replace("sampler", r_V=r_V, r_E=r_E), CPU), []
        for count in (task.examples, task.size("test")):
            meter, start = MemoryMeter(CPU), time.perf_counter()
            if figures:
                learner.evaluate("valid", queries, cores)
            else:
                Trainer(learner, cores, meter).run(QuerySchedule(base.training, queries))
            each = (time.perf_counter() - start) / queries
            figures += [1000 * each, each * count / 60, round(meter.peak_mb)]
        yield f"{r_V}, {r_E}", *figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="WN18RR")
    parser.add_argument("--dim", type=int, default=64)
    parser.add_argument("--queries", type=int, default=32)
    header = ["r_V, r_E", "Training, ms a query", "Epoch, min", "MB", "Inference, ms a query", "Test split, min", "MB"]
    print_table(header, rows(**vars(parser.parse_args())))
