"""What each way of thinning to a fan-out does to edges, time and validation MRR, at equal training queries."""

import argparse
import statistics
import time
from collections.abc import Iterator

import torch
from timing import print_table

from autosub.config.reading import read_config
from autosub.tasks.costs import rehearse
from autosub.tasks.registry import load_task
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.trainer import Trainer

CONFIG = {
    "sampler": {"r_V": 0.02, "r_E": 1, "prior": 0.5},
    "predictor": {"layers": 3, "mask_unreached": True},
    "training": {"small_entities": "all", "lr": 0.008},
}
METHODS = [("none", 0), ("ns", 1), ("labor0", 1), ("labor1", 1), ("labor_star", 1), ("labor_ppr", 1), ("labor0", 2)]
"""Each with its multiple of the fan-out. The last keeps about as many edges as `labor_ppr`."""


def rows(data: str, fanout: int, queries: int, seeds: int, scored: int) -> Iterator[tuple[object, ...]]:
    base, cpu = read_config({"data": data, **CONFIG}), torch.device("cpu")
    task = load_task(base)
    for method, factor in METHODS:
        config = base if method == "none" else base.replace("sampler", fanout=factor * fanout, thinning=method)
        rehearse(task, config, cpu)
        scores, seconds = [], 0.0
        for seed in range(seeds):
            learner, start = task.learner(config.model_copy(update={"seed": seed}), cpu), time.thread_time()
            Trainer(learner).run(QuerySchedule(config.training, queries))
            seconds += time.thread_time() - start
            scores.append(learner.evaluate("valid", scored).mrr)
        each = ", ".join(f"{score:.4f}" for score in scores)
        yield (
            f"`{method}`, k {factor * fanout}" if factor else method,
            round(task.profile(config).metrics["edges"]),
            1000 * seconds / seeds / queries,
            f"{statistics.fmean(scores):.4f}",
            each,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="FB15k-237")
    for option, default in {"fanout": 5, "queries": 16000, "seeds": 2, "scored": 8000}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    print_table(
        ["Thinning", "Edges", "Training, CPU ms a query", "Validation MRR", "By seed"],
        rows(**vars(parser.parse_args())),
    )
