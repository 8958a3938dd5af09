"""Ratios for each relation against single ratios, under one trained model's frozen weights.

Everything is chosen on validation. The test split is scored only at the end: for the cheapest single ratio within
.003 of the best validation MRR, and for the ratios tuned from it, at each tolerance.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from timing import print_table

from autosub.config.space import Range, Space
from autosub.sampling.subgraph.sizes import sizes_of
from autosub.tasks.link.ratios import tune_ratios
from autosub.tasks.saved import open_model
from autosub.tasks.threads import available_cores

SINGLE = (250, 350, 500, 700, 1000, 1400, 2000, 2800, 4000)
TOLERANCES = (0.001, 0.003)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    learner = open_model(parser.parse_args().model, None, torch.device("cpu"))
    dataset, cores = learner.dataset, available_cores()
    base = learner.config.replace("sampler", per_relation=None, r_E=1).sampler

    def mrr(sampler: object, split: str) -> float:
        sizes = sizes_of(sampler, dataset.graph, dataset.relations)
        return float(np.mean(1 / learner.rank(split, slice(None), cores, sizes).rank))

    def latency(sampler: object) -> float:
        learner.sizes, start = sizes_of(sampler, dataset.graph, dataset.relations), time.thread_time()
        queries = learner.infer(2048)
        return 1000 * (time.thread_time() - start) / queries

    singles = {count: base.model_copy(update={"r_V": min(count / dataset.graph.entities, 1)}) for count in SINGLE}
    valid = {count: mrr(sampler, "valid") for count, sampler in singles.items()}
    print("Validation MRR by entities:", {count: round(score, 4) for count, score in valid.items()})
    cheapest = min(count for count in SINGLE if valid[count] >= max(valid.values()) - 0.003)

    def tuned(tolerance: float) -> object:
        config = learner.config.replace("search", tolerance=tolerance)
        space = Space(config, {"sampler.r_V": Range(1e-3, 1), "sampler.r_E": Range(1e-3, 1)}, "")
        return tune_ratios(dataset, singles[cheapest], space, partial(learner.rank, "valid", slice(None), cores))

    rivals = {f"{cheapest:,} entities": singles[cheapest]}
    rivals |= {f"By relation, tolerance {tolerance}": tuned(tolerance) for tolerance in TOLERANCES}
    torch.set_num_threads(1)
    times = np.median([[latency(sampler) for sampler in rivals.values()] for _ in range(5)], axis=0)
    rows = [
        (name, each, *(f"{mrr(sampler, split):.4f}" for split in ("valid", "test")))
        for (name, sampler), each in zip(rivals.items(), times, strict=True)
    ]
    print_table(["Sizes", "Latency, ms", "Validation MRR", "Test MRR"], rows)
