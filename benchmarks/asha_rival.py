"""A search as one would wire it by hand: Ray Tune with OptunaSearch and ASHA, on the default space and our trainer.

`search_suite.py` runs it. Its time counts from the start of `main`, and covers no test.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import optuna
import torch
from ruamel.yaml import YAML

from autosub.config.reading import read_space
from autosub.config.space import Space
from autosub.tasks.registry import load_task
from autosub.tasks.saved import save_model
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.task import Learner
from autosub.tasks.threads import available_cores
from autosub.tasks.trainer import Trainer
from autosub.tuning.execution.local_ray import local_ray
from autosub.tuning.study.distributions import distributions

CPU = torch.device("cpu")
FIRST_QUERIES, FULL_QUERIES, REDUCTION = 1024, 27_648, 3
"""A trial is scored after the first number of queries, and again each time that they grow by `REDUCTION`."""
SAMPLE, FINAL_SAMPLE = 768, 2048
"""The validation queries that score a trial on its way, and once it is fully trained."""


def search(space: Space, deadline: float) -> Learner:
    """The best fully trained model."""
    task = load_task(space.base)
    space = task.fit(space)
    with local_ray(available_cores(), 0) as scratch:
        from ray import tune
        from ray.tune.schedulers import ASHAScheduler
        from ray.tune.search import ConcurrencyLimiter
        from ray.tune.search.optuna import OptunaSearch

        def train(params: dict[str, Any]) -> None:
            config = space.config(params)
            trainer, until = Trainer(task.learner(config, CPU)), FIRST_QUERIES
            while until <= FULL_QUERIES:
                trainer.run(QuerySchedule(config.training, FULL_QUERIES), until)
                is_full = until == FULL_QUERIES
                mrr = trainer.learner.evaluate("valid", FINAL_SAMPLE if is_full else SAMPLE).mrr
                if is_full:
                    torch.save((mrr, params, trainer.learner.model.state_dict()), scratch / f"{time.monotonic()}.pt")
                tune.report({"queries": until, "mrr": mrr})
                until *= REDUCTION

        searcher = OptunaSearch(distributions(space, space.dimensions), "mrr", "max", seed=space.base.seed)
        settings = tune.TuneConfig(
            search_alg=ConcurrencyLimiter(searcher, available_cores()),
            scheduler=ASHAScheduler("queries", "mrr", "max", FULL_QUERIES, FIRST_QUERIES, REDUCTION),
            num_samples=-1,
            time_budget_s=deadline - time.monotonic(),
            reuse_actors=True,
        )
        tune.Tuner(train, tune_config=settings, run_config=tune.RunConfig(storage_path=str(scratch), verbose=0)).fit()
        _, params, weights = max(map(torch.load, scratch.glob("*.pt")), key=lambda saved: saved[0])
    learner = task.learner(space.config(params), CPU)
    learner.model.load_state_dict(weights)
    return learner


def main() -> None:
    start = time.monotonic()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a new folder for the model")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="needs data and budget")
    options = parser.parse_args()
    settings = {key: YAML(typ="safe").load(value) for key, value in (each.split("=", 1) for each in options.set)}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = read_space("kg", settings)
    save_model(search(space, start + space.base.budget), options.out)


if __name__ == "__main__":
    main()
