"""Runs the default search and its rivals in turn on the suite, and compares their test MRR.

    python benchmarks/search_suite.py equal-time --runs FOLDER

Each run is a command of its own, timed from outside. FOLDER keeps the finished ones, so the benchmark can resume,
and contests share them.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from suite import SUITE
from timing import print_table

from autosub.config.reading import read_config
from autosub.sampling.subgraph.sizes import AUTO_EDGES, AUTO_ENTITIES
from autosub.tasks.costs import latency_ms
from autosub.tasks.intervals import Scores, paired_difference
from autosub.tasks.registry import load_task
from autosub.tasks.saved import open_model
from autosub.tasks.threads import available_cores

HERE = Path(__file__).parent
FIXED = HERE / "fixed.yaml"
AUTOSUB = [sys.executable, "-m", "autosub"]
CPU = torch.device("cpu")
LATENCY_QUERIES = 384
WARM_UP_SECONDS = 90


class Method(NamedTuple):
    name: str
    """`search`, `no-scorers`, `fixed` or `asha`."""
    seconds: int

    def __str__(self) -> str:
        return f"{self.name} {self.seconds}s"


@dataclass(frozen=True)
class Contest:
    search: Method
    rivals: tuple[Method, ...]
    graphs: tuple[str, ...] = tuple(SUITE)
    seeds: tuple[int, ...] = (0,)
    is_limited: bool = False
    """Whether a query may take only half as long as with `fixed.yaml`."""


THREE = tuple(SUITE)[:3]
CONTESTS = {
    "equal-time": Contest(Method("search", 120), (Method("fixed", 120),), seeds=(0, 1)),
    "half-time": Contest(Method("search", 120), (Method("fixed", 240),), seeds=(0, 1)),
    "scorers": Contest(Method("search", 120), (Method("no-scorers", 120), Method("fixed", 120))),
    "ten-minutes": Contest(Method("search", 600), (Method("fixed", 600), Method("search", 120)), THREE),
    "asha": Contest(Method("search", 150), (Method("asha", 300),), THREE),
    "latency": Contest(Method("search", 120), (Method("fixed", 120),), is_limited=True),
}


class Result(NamedTuple):
    scores: Scores
    """The reciprocal rank of each test query."""
    seconds: float
    latency_ms: float


def result_of(method: Method, settings: dict[str, Any], folder: Path) -> Result:
    """As `folder` holds it, or else from a new run there."""
    file = folder / "result.npz"
    if not file.exists():
        shutil.rmtree(folder, ignore_errors=True)  # a run that was cut short starts again
        folder.mkdir(parents=True)
        start = time.monotonic()
        model = run(method, settings, folder)
        seconds, learner = time.monotonic() - start, open_model(model, None, CPU)
        scores = learner.rank("test", slice(None), available_cores()).scores()
        costs = {"seconds": seconds, "latency_ms": latency_ms(learner, LATENCY_QUERIES)}
        np.savez(folder / "partial.npz", **scores._asdict(), **costs)
        (folder / "partial.npz").rename(file)
    with np.load(file) as saved:
        scores = Scores._make(saved[field] for field in Scores._fields)
        return Result(scores, float(saved["seconds"]), float(saved["latency_ms"]))


def run(method: Method, settings: dict[str, Any], folder: Path) -> Path:
    """Give the model that `method` makes in `folder`."""
    model = folder / "model"
    search = [*AUTOSUB, "search", "--device", "cpu", "--studies", folder, "--name", "study"]
    command = {
        "search": search,
        "no-scorers": [*search, "--set", "scorers=[]"],
        "fixed": [*AUTOSUB, "train", "--device", "cpu", "--config", FIXED, "--out", model],
        "asha": [sys.executable, HERE / "asha_rival.py", "--out", model],
    }[method.name]
    for key, value in (settings | {"budget": f"{method.seconds}s"}).items():
        command += ["--set", f"{key}={json.dumps(value)}"]
    with (folder / "log.txt").open("w") as log:
        subprocess.run(command, stdout=log, stderr=log, check=True)
    return model if method.name in ("fixed", "asha") else folder / "study"


def half_latency(settings: dict[str, Any], file: Path) -> dict[str, dict[str, Any]]:
    """By method, the settings that halve the latency of `fixed.yaml`: a limit, or smaller subgraphs that meet it."""
    if not file.exists():
        config = read_config(FIXED, settings)
        task = load_task(config)
        graph = task.dataset.graph
        ratios = {"r_V": min(AUTO_ENTITIES / graph.entities, 1), "r_E": min(AUTO_EDGES / graph.edges, 1)}

        def latency_at(share: float) -> float:
            smaller = config.replace("sampler", **{name: share * ratio for name, ratio in ratios.items()})
            return min(latency_ms(task.learner(smaller, CPU), LATENCY_QUERIES) for _ in range(3))

        limit, fits, breaks = latency_at(1) / 2, 0.0, 1.0
        for _ in range(7):
            middle = (fits + breaks) / 2
            fits, breaks = (middle, breaks) if latency_at(middle) <= limit else (fits, middle)
        shrunk = {f"sampler.{name}": (fits or breaks) * ratio for name, ratio in ratios.items()}
        file.write_text(json.dumps({"search": {"limits.latency_ms": limit}, "fixed": shrunk}))
    return json.loads(file.read_text())


def rows(contest: Contest, graphs: list[str], seeds: list[int], runs: Path) -> Iterator[list[str]]:
    methods, mrrs = (contest.search, *contest.rivals), []
    for seed in seeds:
        for graph in graphs:
            settings = {"data": str(Path(os.environ["AUTOSUB_DATA"], graph)), "seed": seed, **SUITE[graph]}
            folder = runs / graph / ("limited" if contest.is_limited else "free")
            folder.mkdir(parents=True, exist_ok=True)
            load_task(read_config(FIXED, settings))  # so that no method pays for reading the files first
            limits = half_latency(settings, folder / "limit.json") if contest.is_limited else {}
            results = [
                result_of(method, settings | limits.get(method.name, {}), folder / f"{method}, seed {seed}")
                for method in methods
            ]
            mrrs.append([result.scores.value.mean() for result in results])
            ours = results[0]
            gains = [paired_difference(ours.scores, rival.scores) for rival in results[1:]]
            yield [
                f"{graph}, seed {seed}",
                *(f"{mrr:.4f}" for mrr in mrrs[-1]),
                *(f"{gain.mean:+.4f} ± {gain.margin:.4f}" for gain in gains),
                f"{ours.seconds / contest.search.seconds:.0%}",
                ", ".join(f"{result.latency_ms:.2f}" for result in results),
            ]
    means = np.mean(mrrs, axis=0)
    yield ["Mean", *(f"{mean:.4f}" for mean in means), *(f"{means[0] - mean:+.4f}" for mean in means[1:]), "", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("contest", choices=CONTESTS)
    parser.add_argument("--runs", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--graphs", nargs="+", choices=SUITE)
    parser.add_argument("--seeds", nargs="+", type=int)
    options = parser.parse_args()
    contest = CONTESTS[options.contest]
    # A first search compiles the kernels, which no timed run should pay for.
    warm_up = {"search.trials": 1, "training.queries": 256, "scorers": ["embedding"]}
    result_of(Method("search", WARM_UP_SECONDS), warm_up, options.runs / "first")
    methods = map(str, (contest.search, *contest.rivals))
    header = ["Graph", *methods, *(f"Gain on {rival}" for rival in contest.rivals), "Budget used", "Latency, ms"]
    print_table(header, rows(contest, options.graphs or contest.graphs, options.seeds or contest.seeds, options.runs))


if __name__ == "__main__":
    main()
