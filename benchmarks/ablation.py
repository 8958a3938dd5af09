"""Turns off autosub's additions to the sampler and the predictor in turn. Each config has the same time, on all cores.

All are scored on the same validation queries, and the interval is that of the difference from the full config.
It resamples the entities that are asked about, and leaves out the variation between seeds.
"""

import argparse
import time
from collections.abc import Iterator

import torch
from timing import print_table

from autosub.config.reading import read_config
from autosub.tasks.costs import measure_costs
from autosub.tasks.intervals import Scores, paired_difference
from autosub.tasks.registry import load_task
from autosub.tasks.schedule import TimedSchedule
from autosub.tasks.threads import available_cores
from autosub.tasks.trainer import Trainer

QUERIES = 12_000
EVERYTHING = {
    "sampler": {"prior": 0.5, "analogy": 0.3, "fanout": 20},
    "predictor": {"rules": True, "degree_scaling": True},
    "training": {"lr": 0.008, "batch_size": 32},
}
WITHOUT = {
    "Relation prior": {"sampler.prior": 0},
    "Analogies": {"sampler.analogy": 0},
    "Rules, with their weights by query": {"predictor.rules": False},
    "Rules and all other features": {"predictor.features": False},
    "Degree scaling": {"predictor.degree_scaling": False},
    "Thinning": {"sampler.fanout": "all"},
    "Popularity outside the subgraph": {"predictor.outside": "tied"},
    "Masking": {"predictor.mask_unreached": False},
    "Small subgraphs": {"training.small_entities": "all"},
}
WITHOUT["All of these"] = {key: value for each in WITHOUT.values() for key, value in each.items()}


def trained(data: str, layers: int, changes: dict, seconds: float) -> tuple[int, Scores]:
    """The queries that there was time for, and each validation query's reciprocal rank."""
    config = read_config(EVERYTHING, {"data": data, "predictor.layers": layers, **changes})
    task, cores, cpu = load_task(config), available_cores(), torch.device("cpu")
    trainer, speed = Trainer(task.learner(config, cpu), cores), measure_costs(task, config, cpu, cores).speed
    trainer.run(TimedSchedule(config.training, time.monotonic() + seconds, speed.full / speed.small, 2**62))
    return trainer.queries, trainer.learner.rank("valid", slice(QUERIES), cores).scores()


def rows(data: str, layers: int, seconds: float) -> Iterator[tuple[object, ...]]:
    queries, full = trained(data, layers, {}, seconds)
    yield "Nothing", f"{queries:,}", f"{full.value.mean():.4f}", ""
    for name, changes in WITHOUT.items():
        queries, own = trained(data, layers, changes, seconds)
        difference, margin = paired_difference(own, full)
        yield name, f"{queries:,}", f"{own.value.mean():.4f}", f"{difference:+.4f} ± {margin:.4f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--layers", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=40, help="of training, for each config")
    arguments = parser.parse_args()
    header = ["Turned off", "Queries", "Validation MRR", "Difference"]
    print_table(header, rows(arguments.data, arguments.layers, arguments.seconds))
