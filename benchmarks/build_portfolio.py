"""Builds `autosub/tuning/portfolio.json` from trainings on ten graphs. It never scores a test split.

    python benchmarks/build_portfolio.py measure   # trains what the file of runs lacks, so it can resume
    python benchmarks/build_portfolio.py choose    # writes the portfolio, and judges it by leaving each graph out

Candidates cost about the same, so each gets the same number of queries, and any device gives the same table.
"""

import argparse
import json
import multiprocessing
import os
import statistics
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from suite import SUITE

from autosub.config.link import LinkConfig
from autosub.tasks.fit import Fit
from autosub.tasks.link.task import LinkTask
from autosub.tasks.schedule import QuerySchedule

HERE = Path(__file__).parent
PORTFOLIO = HERE.parent / "autosub/tuning/portfolio.json"
GRAPHS = SUITE | {"WN18RR": {}, "wordnet-small": {}}
"""The suite, and two graphs of a kind that it lacks: few relations, and answers that take long paths."""
ENTRIES = 3
SCORED_AFTER = (20_480, 40_960, 81_920)
HOLD, WARMUP_QUERIES, AVERAGING = 0.6, 2048, 0.15
SCREENING_QUERIES, JUDGING_QUERIES = 1500, 6000

FIXED = {
    "sampler.r_V": 1000,
    "sampler.r_E": 20_000,
    "sampler.prior": 0.5,
    "sampler.analogy": 0.2,
    "predictor.rules": True,
    "predictor.degree_scaling": True,
    "training.lr": 0.006,
    "training.batch_size": 32,
    "training.focus": 0.5,
}
"""The settings of `fixed.yaml`, with r_V and r_E as counts."""
MATCHED = FIXED | {"predictor.rank": 2, "training.matching": 0.9}
CANDIDATES = {
    "fixed": FIXED,
    "matched": MATCHED,
    "matched, dropout": MATCHED | {"predictor.dropout": 0.15},
}


def train(graph: str, candidate: str, seed: int, device: str) -> dict[str, Any]:
    """Train as a search trains its incumbent: at a constant rate, and then a decay from the best weights."""
    torch.set_num_threads(1)
    data = graph if graph == "wordnet-small" else str(Path(os.environ["AUTOSUB_DATA"], graph))
    config = LinkConfig(data=data, seed=seed, **GRAPHS[graph])
    task = LinkTask.load(config)
    for key, value in CANDIDATES[candidate].items():
        section, name = key.split(".")
        total = task.totals().get(key)
        config = config.replace(section, **{name: min(value / total, 1.0) if total else value})

    def trained(queries: int, checkpoint: bytes | None, **schedule: float) -> tuple[Fit, bytes]:
        stretch = config.replace("training", warmup=WARMUP_QUERIES / queries, **schedule)
        fit = Fit(task, stretch, torch.device(device), 1, checkpoint)
        return fit, fit.train(QuerySchedule(stretch.training, queries)).checkpoint

    checkpoint, scored = None, []
    for queries in SCORED_AFTER:
        fit, checkpoint = trained(queries, checkpoint, hold=1.0, full_size=0.0, averaging=AVERAGING)
        scored.append((fit.validate(slice(SCREENING_QUERIES)).score, queries, checkpoint))
    _, held, checkpoint = max(scored)
    fit, _ = trained(round(held / HOLD), checkpoint, hold=HOLD)
    score = fit.validate(slice(JUDGING_QUERIES)).score
    curve = [round(each[0], 4) for each in scored]
    return {"graph": graph, "candidate": candidate, "seed": seed, "score": round(score, 5), "curve": curve}


def measure(runs: Path, seed: int, device: str, processes: int) -> None:
    runs.touch()
    done = {(run["graph"], run["candidate"], run["seed"]) for run in map(json.loads, runs.read_text().splitlines())}
    wanted = [(graph, candidate, seed) for candidate in CANDIDATES for graph in GRAPHS]
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        for finished in as_completed([pool.submit(train, *run, device) for run in wanted if run not in done]):
            with runs.open("a") as file:
                print(json.dumps(finished.result()), file=file)


def ordered(scores: pd.DataFrame) -> list[str]:
    """Greedily: each next candidate adds most to the mean, over graphs, of the best score so far."""
    chosen: list[str] = []
    while len(chosen) < ENTRIES:
        others = [name for name in scores.columns if name not in chosen]
        chosen.append(max(others, key=lambda name: scores[[*chosen, name]].max(axis="columns").mean()))
    return chosen


def choose(runs: Path) -> None:
    """A search can end at any time, so a candidate counts with the mean of its scores on the way and at the end."""
    table = pd.read_json(runs, lines=True)
    table["anytime"] = [statistics.fmean([*run.curve, run.score]) for run in table.itertuples()]
    scores, finals = (table.pivot_table(each, "graph", "candidate").dropna(axis=1) for each in ("anytime", "score"))
    PORTFOLIO.write_text(json.dumps({"link": [CANDIDATES[name] for name in ordered(scores)]}, indent=2) + "\n")
    gains = scores.sub(scores["fixed"], axis="index")
    gains["first, chosen without this graph"] = [
        gains.at[graph, ordered(scores.drop(graph))[0]] for graph in gains.index
    ]
    gains.loc["mean"] = gains.mean()
    gains.loc["mean, at the end only"] = finals.mean() - finals["fixed"].mean()
    print(f"Gain over fixed.yaml on validation:\n{gains.T.round(4).to_string()}\nPortfolio: {ordered(scores)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["measure", "choose"])
    parser.add_argument("--runs", type=Path, default=HERE / "portfolio_runs.jsonl")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if options.step == "measure":
        measure(options.runs, options.seed, options.device, options.processes)
    else:
        choose(options.runs)
