"""A query's cost at one subgraph size on two graphs, such as `large_graph.py` writes at scale 0.1 and 1."""

import argparse

import torch
from timing import in_turn, print_table

from autosub.config.reading import read_config
from autosub.tasks.registry import load_task
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.trainer import Trainer

CONFIG = {"sampler": {"fanout": 10, "prior": 0.5}, "training": {"small_entities": "all"}}
QUERIES = 256

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs=2)
    torch.set_num_threads(1)
    configs = [read_config({"data": data, **CONFIG}) for data in parser.parse_args().data]
    learners = [load_task(config).learner(config, torch.device("cpu")) for config in configs]
    trainers, schedule = [Trainer(learner) for learner in learners], QuerySchedule(configs[0].training, 10**9)
    training = in_turn(*(lambda t=trainer: t.run(schedule, t.queries + QUERIES) for trainer in trainers), rounds=3)
    inference = in_turn(*(lambda learner=learner: learner.infer(QUERIES) for learner in learners), rounds=3)
    profiles = [learner.task.profile(learner.config).metrics for learner in learners]
    rows = {
        "Training, ms a query": [t / QUERIES for t in training],
        "Inference, ms a query": [t / QUERIES for t in inference],
    }
    rows |= {key: [round(profile[key], 2) for profile in profiles] for key in ("sampling_ms", "entities", "edges")}
    print_table(["", "First", "Second", "Ratio"], ((name, *pair, pair[1] / pair[0]) for name, pair in rows.items()))
