"""autosub beside a hand-wired Ray Tune, with OptunaSearch and ASHA over the same space and on the same trainer.

Both train a full model for the same queries, and tune no ratios by relation. Each is timed from its start,
Ray's included. Their best models are then scored on the same validation queries.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import optuna
import torch
from timing import print_table

import autosub
from autosub.config.reading import read_space
from autosub.config.space import Space
from autosub.tasks.registry import load_task
from autosub.tasks.saved import open_model
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.task import Learner
from autosub.tasks.threads import available_cores
from autosub.tasks.trainer import Trainer
from autosub.tuning.study.distributions import distributions
from autosub.tuning.execution.local_ray import local_ray

CPU = torch.device("cpu")
SAMPLE, FINAL_SAMPLE, JUDGED = 768, 2048, 10_000
PLAIN = {"predictor.rules": False, "predictor.degree_scaling": False}


def hand_wired(space: Space, seconds: float, queries: int, first: int) -> tuple[Learner, int]:
    """The best fully trained model, and the number of trials. ASHA's rungs start at `first` of the `queries`."""
    start = time.monotonic()
    task = load_task(space.base)
    space = task.fit(space)
    with local_ray(available_cores(), 0) as scratch:
        from ray import tune
        from ray.tune.schedulers import ASHAScheduler
        from ray.tune.search import ConcurrencyLimiter
        from ray.tune.search.optuna import OptunaSearch

        def train(params: dict[str, Any]) -> None:
            trainer, until = Trainer(task.learner(space.config(params), CPU)), first
            while until <= queries:
                trainer.run(QuerySchedule(space.base.training, queries), until)
                mrr = trainer.learner.evaluate("valid", SAMPLE if until < queries else FINAL_SAMPLE).mrr
                if until == queries:
                    torch.save((mrr, params, trainer.learner.model.state_dict()), scratch / f"{time.monotonic()}.pt")
                tune.report({"queries": until, "mrr": mrr})
                until *= 3

        searcher = OptunaSearch(distributions(space, space.dimensions), "mrr", "max", seed=space.base.seed)
        settings = tune.TuneConfig(
            search_alg=ConcurrencyLimiter(searcher, available_cores()),
            scheduler=ASHAScheduler("queries", "mrr", "max", queries, first, reduction_factor=3),
            num_samples=-1,
            time_budget_s=seconds - (time.monotonic() - start),
            reuse_actors=True,
        )
        run = tune.RunConfig(storage_path=str(scratch), verbose=0)
        trials = len(tune.Tuner(train, tune_config=settings, run_config=run).fit())
        _, params, weights = max(map(torch.load, scratch.glob("*.pt")), key=lambda saved: saved[0])
    learner = task.learner(space.config(params), CPU)
    learner.model.load_state_dict(weights)
    return learner, trials


def rows(data: str, seconds: float, queries: int, first: int, seeds: int) -> Iterator[tuple[object, ...]]:
    settings = {"training.queries": queries, "search.refine": False, **PLAIN}
    with tempfile.TemporaryDirectory() as studies:  # so that neither pays for importing and compiling
        autosub.search(data=data, studies=studies, overrides=settings | {"training.queries": 256, "search.trials": 1})
    for seed in range(seeds):
        space, start = read_space("kg", {"data": data, "seed": seed, **PLAIN}), time.monotonic()
        learner, trials = hand_wired(space, seconds, queries, first)
        yield "OptunaSearch with ASHA", seed, time.monotonic() - start, trials, judged(learner)
        with tempfile.TemporaryDirectory() as studies:
            start = time.monotonic()
            study = autosub.search(data=data, budget=seconds / 2, seed=seed, studies=studies, overrides=settings)
            took = time.monotonic() - start
            yield "autosub", seed, took, len(study.trials), judged(open_model(study.model_path, None, CPU))


def judged(learner: Learner) -> str:
    return f"{learner.evaluate('valid', JUDGED, available_cores()).mrr:.4f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"data": "WN18RR", "seconds": 120.0, "queries": 9216, "first": 1024, "seeds": 3}.items():
        parser.add_argument(f"--{option}", type=type(default), default=default)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print_table(["Method", "Seed", "Seconds", "Trials", "Validation MRR"], rows(**vars(parser.parse_args())))
