"""Fits the constants of autosub/tasks/node/cost.py to the CPU time of random configs.

python benchmarks/node_cost_model.py wordnet-nodes Cora.npz Tolokers.npz
"""

import argparse
import random
import time

import numpy as np
import torch
from scipy.optimize import nnls

from autosub.config.reading import read_config
from autosub.tasks.node.cost import NANOSECONDS, work_terms
from autosub.tasks.node.samplers import LAYER_SAMPLERS
from autosub.tasks.registry import load_task
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.trainer import Trainer

CHOICES = {
    "sampler.method": [*LAYER_SAMPLERS, "ppr"],
    "sampler.fanout": [3, 5, 10, 20],
    "sampler.subgraph_nodes": [16, 32, 64],
    "predictor.model": ["sage", "gcn"],
    "predictor.layers": [1, 2, 3],
    "predictor.aggregation": ["mean", "sum", "max"],
    "predictor.dim": [32, 64, 128, 256],
    "predictor.level_features": [False, True],
    "predictor.norm": [False, True],
    "predictor.input_dropout": [0, 0.5],
    "training.l2": [0, 1e-3],
    "training.batch_size": [32, 128, 512],
}
STEPS = 6


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the node task's cost model.")
    parser.add_argument("data", nargs="+")
    parser.add_argument("--configs", type=int, default=30, help="for each dataset")
    options, rng, terms, nanoseconds = parser.parse_args(), random.Random(0), [], []
    for data in options.data:
        task = load_task(read_config({"task": "node", "data": data}))
        for _ in range(options.configs):
            config = read_config({"task": "node"}, {key: rng.choice(values) for key, values in CHOICES.items()})
            trainer, size = Trainer(task.learner(config, torch.device("cpu"))), config.training.batch_size
            schedule = QuerySchedule(config.training, (STEPS + 1) * size)
            trainer.run(schedule, size)
            start = time.thread_time()
            trainer.run(schedule)
            nanoseconds.append(1e9 * (time.thread_time() - start) / STEPS)
            terms.append(list(work_terms(config, task.shapes(config)[0], task.dataset).values()))
    relative = np.array(terms) / np.array(nanoseconds)[:, None]
    fitted = nnls(relative, np.ones(len(relative)))[0]
    print({name: float(f"{value:.2g}") for name, value in zip(NANOSECONDS, fitted, strict=True)})
    for name, constants in (("current", list(NANOSECONDS.values())), ("fitted", fitted)):
        print(
            f"{name}: nominal / measured at 5%, 50% and 95%:", np.percentile(relative @ constants, [5, 50, 95]).round(2)
        )


if __name__ == "__main__":
    main()
