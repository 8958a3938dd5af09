"""Fits the constants of `autosub/tasks/link/cost.py` to the measured time of random configs."""

import argparse
import time

import numpy as np
import optuna
import torch
from scipy.optimize import nnls

from autosub.config.reading import read_space
from autosub.config.space import INNER, OUTER
from autosub.tasks.link import cost
from autosub.tasks.registry import load_task
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.trainer import Trainer
from autosub.tuning.surrogate import suggestions

VARIED = {"training.small_entities": [128, 256, 512], "training.batch_size": [16, 32], "training.full_size": 0}
VARIED |= {"sampler.prior": [0, 0.5], "predictor.rules": [False, True], "predictor.degree_scaling": [False, True]}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--configs", type=int, default=40, help="for each graph")
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    terms, times = [], []
    for index, data in enumerate(arguments.data):
        task = load_task((space := read_space("kg", {"data": data, **VARIED})).base)
        for seed in range(index * arguments.configs, (index + 1) * arguments.configs):
            config = task.fit(space).config(next(suggestions(task.fit(space), OUTER + INNER, [], None, seed)).params)
            trainer, schedule = (
                Trainer(task.learner(config, torch.device("cpu"))),
                QuerySchedule(config.training, 10**6),
            )
            trainer.run(schedule, 32)
            start = time.thread_time()
            trainer.run(schedule, 224)
            times.append((time.thread_time() - start) / 192 * 1e9)
            shape = task.shape(config, config.training.small_entities)
            terms.append(cost.work_terms(config, shape, task.dataset.graph.relations))
    relative = np.array([[row[name] for name in cost.NANOSECONDS] for row in terms]) / np.array(times)[:, None]
    fitted = nnls(relative, np.ones(len(times)))[0]
    print({name: float(f"{value:.2g}") for name, value in zip(cost.NANOSECONDS, fitted, strict=True)})
    for name, constants in (("Shipped", list(cost.NANOSECONDS.values())), ("Fitted", fitted)):
        print(
            f"{name} constants, predicted over measured, 5/50/95%:",
            np.quantile(relative @ constants, [0.05, 0.5, 0.95]).round(2),
        )
