"""A query's cost at one subgraph size on two graphs that `large_graph.py` wrote, such as at scale 0.1 and 1."""

import argparse
from functools import partial
from pathlib import Path

import torch
from timing import in_turn, print_table

from autosub.config.reading import read_config
from autosub.tasks.registry import load_task
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.scorer_budget import ScorerBudget
from autosub.tasks.task import Learner
from autosub.tasks.trainer import Trainer

CONFIG = {"sampler": {"fanout": 10, "prior": 0.5}, "training": {"small_entities": "all"}}
QUERIES = 256
FITTING_QUERIES = 64
"""A combiner costs the same however well it is fitted."""


def new_learner(data: Path, scorers: list[str]) -> Learner:
    entities = {"table": str(data / "texts" / "table.tsv")}
    config = read_config({"data": str(data), "entities": entities, "scorers": scorers, **CONFIG})
    return load_task(config).learner(config, torch.device("cpu"))


def training_ms(learners: list[Learner]) -> list[float]:
    schedule = QuerySchedule(learners[0].config.training, 10**9)

    def train(trainer: Trainer) -> None:
        trainer.run(schedule, trainer.queries + QUERIES)

    return [ms / QUERIES for ms in in_turn(*(partial(train, Trainer(learner)) for learner in learners), rounds=3)]


def inference_ms(learners: list[Learner]) -> list[float]:
    return [ms / QUERIES for ms in in_turn(*(partial(learner.infer, QUERIES) for learner in learners), rounds=3)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs=2, type=Path)
    parser.add_argument("--scorers", nargs="+", default=["words"])
    options = parser.parse_args()
    torch.set_num_threads(1)
    learners = [new_learner(data, options.scorers) for data in options.data]
    rows = {"Training, ms a query": training_ms(learners), "Inference, ms a query": inference_ms(learners)}
    for learner in learners:
        learner.train_scorers(ScorerBudget(FITTING_QUERIES, training_seconds=0), threads=1)
        learner.combine_scorers(FITTING_QUERIES, threads=1)
    rows[f"Inference with {' and '.join(options.scorers)}, ms a query"] = inference_ms(learners)
    profiles = [learner.task.profile(learner.config).metrics for learner in learners]
    rows |= {key: [round(profile[key], 2) for profile in profiles] for key in ("sampling_ms", "entities", "edges")}
    print_table(["", "First", "Second", "Ratio"], ((name, *pair, pair[1] / pair[0]) for name, pair in rows.items()))


if __name__ == "__main__":
    main()
