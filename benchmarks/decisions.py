"""Measures probabilities, `discover`, `score`, `audit` and the ranking of relations against held-out facts.

    AUTOSUB_DATA=DATA python benchmarks/decisions.py --runs FOLDER [CHECK]... [--model GRAPH=MODEL]...

DATA holds the graphs, and `CoDEx-S-false/` with CoDEx's verified false triples as `valid.txt` and `test.txt`. A graph
that has no `--model` gets a search. FOLDER keeps studies and results, so the benchmark can resume. Every check but
`audit`, `speed` and `recall` reads a test split.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import autosub
from autosub.config.source import Source
from autosub.data.dataset import SPLITS, Dataset
from autosub.data.keys import distinct, occur_in
from autosub.data.loading.load import load_dataset

AUTOSUB = [sys.executable, "-m", "autosub"]
ROLES = ["head", "relation", "tail"]
TOP = 1000
NOISE, WORST = 0.05, 0.01
Figures = dict[str, Any]


class Bench:
    """Finds or makes graphs and models. `CoDEx-S+evenly` is CoDEx-S with that kind of false triples mixed in."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.runs = options, options.runs
        self._models = dict(pair.split("=", 1) for pair in options.model)

    def folder(self, graph: str) -> Path:
        name, _, noise = graph.partition("+")
        if not noise:
            return Path(os.environ["AUTOSUB_DATA"], name)
        folder, clean = self.runs / "data" / graph, self.dataset(name)
        if not (folder / "test.txt").exists():
            folder.mkdir(parents=True, exist_ok=True)
            splits = np.r_[clean.train, false_triples(clean, noise, self.options.seed)], clean.valid, clean.test
            for split, triples in zip(SPLITS, splits, strict=True):
                named(clean, triples).to_csv(folder / f"{split}.txt", sep="\t", header=False, index=False)
        return folder

    def dataset(self, graph: str) -> Dataset:
        return load_dataset(Source(data=str(self.folder(graph))))

    def model(self, graph: str) -> str:
        if graph not in self._models:
            name, studies = graph.replace("+", "-"), self.runs / "studies"
            if not (studies / name / "model").exists():
                words = ["--data", self.folder(graph), "--budget", self.options.budget, "--studies", studies]
                subprocess.run([*AUTOSUB, "search", *words, "--name", name], check=True, stdout=sys.stderr)
            self._models[graph] = str(studies / name)
        return self._models[graph]


def named(dataset: Dataset, triples: np.ndarray) -> pd.DataFrame:
    entities, relations = np.array(dataset.entities), np.array(dataset.relations)
    return pd.DataFrame(
        {"head": entities[triples[:, 0]], "relation": relations[triples[:, 1]], "tail": entities[triples[:, 2]]}
    )


def as_set(rows: pd.DataFrame) -> set[tuple[str, ...]]:
    return set(rows[ROLES].itertuples(index=False, name=None))


def false_triples(dataset: Dataset, noise: str, seed: int = 0, count: int | None = None) -> np.ndarray:
    """Facts with one end replaced by an entity seen at that end of that relation: `count`, or else the share `NOISE`.

    `evenly` gives each such entity the same chance. `by-frequency` draws it as often as it occurs, which is harder.
    """
    generator, train = np.random.default_rng(seed), dataset.train
    count = count or round(NOISE * len(train))
    false = train[generator.integers(len(train), size=6 * count)]
    by_relation, sizes = train[np.argsort(train[:, 1], kind="stable")], np.bincount(train[:, 1])
    donors = by_relation[(np.cumsum(sizes) - sizes)[false[:, 1]] + generator.integers(sizes[false[:, 1]])]
    end = 2 * generator.integers(2, size=len(false))
    for relation, column in np.unique(np.c_[false[:, 1], end], axis=0):
        rows = (false[:, 1] == relation) & (end == column)
        seen = np.unique(train[train[:, 1] == relation, column])
        false[rows, column] = generator.choice(seen, rows.sum()) if noise == "evenly" else donors[rows, column]
    false = distinct(false[~occur_in(false, np.r_[train, dataset.valid, dataset.test])])
    return false[generator.permutation(len(false))[:count]]


def classify(bench: Bench, graph: str) -> Figures:
    """True test triples against verified false ones, calibrated on those of validation."""
    dataset = bench.dataset(graph)

    def labelled(split: str) -> pd.DataFrame:
        false = pd.read_csv(bench.folder(f"{graph}-false") / f"{split}.txt", sep="\t", names=ROLES)
        return pd.concat([named(dataset, getattr(dataset, split)).assign(truth=1), false.assign(truth=0)])

    train = named(dataset, dataset.train)
    rows = autosub.score(bench.model(graph), labelled("test"), calibrate=labelled("valid"), data=train)
    probability, truth = rows["probability"].to_numpy(), rows["truth"].to_numpy()
    tenth = np.minimum(10 * probability, 9).astype(int)
    error = np.abs(np.bincount(tenth, probability - truth)).sum() / len(rows)
    return {"accuracy": np.mean((probability > 0.5) == truth), "calibration_error": error}


def promise(bench: Bench, graph: str) -> Figures:
    """Given training and validation facts: the share of the top that are test facts, and what it was promised to be."""
    dataset = bench.dataset(graph)
    rows = autosub.discover(bench.model(graph), top=TOP, data=named(dataset, np.r_[dataset.train, dataset.valid]))
    found = len(as_set(rows) & as_set(named(dataset, dataset.test))) / len(rows)
    return {"promised": rows["probability"].mean(), "test_facts": found}


def audit(bench: Bench, graph: str) -> Figures:
    """The share of the least credible facts that were mixed in."""
    name, _, noise = graph.partition("+")
    clean = bench.dataset(name)
    false = as_set(named(clean, false_triples(clean, noise, bench.options.seed)))
    facts = len(false) + sum(len(getattr(clean, split)) for split in SPLITS)
    rows = autosub.audit(bench.model(graph), top=round(WORST * facts))
    return {"rows": len(rows), "false": len(as_set(rows) & false) / len(rows)}


def speed(bench: Bench, graph: str) -> Figures:
    """Whole commands, each with an empty cache, so that it reads the graph and calibrates the model."""
    dataset, model, rows = bench.dataset(graph), bench.model(graph), bench.options.rows
    figures: Figures = {"rows_scored": rows}
    with tempfile.TemporaryDirectory() as folder:
        facts, others = Path(folder, "facts.csv"), Path(folder, "others.csv")
        named(dataset, np.random.default_rng(0).permutation(dataset.train)[:rows]).to_csv(facts, index=False)
        named(dataset, false_triples(dataset, "by-frequency", seed=1, count=rows)).to_csv(others, index=False)
        commands = {
            "discover": ["discover", model, "--top", str(TOP)],
            "score_facts": ["score", model, facts],
            "score_others_quick": ["score", model, others, "--quick"],
        }
        for name, words in commands.items():
            environment = os.environ | {"AUTOSUB_CACHE": f"{folder}/{name}"}
            with timed(figures, name):
                command = [*AUTOSUB, *words, "-o", f"{folder}/{name}.csv"]
                subprocess.run(command, env=environment, check=True, stdout=sys.stderr)
    return figures


@contextmanager
def timed(figures: Figures, name: str) -> Iterator[None]:
    start, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    yield
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    figures[f"{name}_seconds"] = time.monotonic() - start
    figures[f"{name}_cpu_seconds"] = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def recall(bench: Bench, graph: str) -> Figures:
    """How much of the top of a pass that asks every query, and judges thrice as many from both ends, is found."""
    quick = autosub.discover(bench.model(graph), top=TOP)
    exhaustive = autosub.discover(bench.model(graph), top=3 * TOP, exhaustive=True).head(TOP)
    return {"found": len(as_set(quick) & as_set(exhaustive)) / len(exhaustive)}


def relations(bench: Bench, graph: str) -> Figures:
    """How often a test pair's relation comes first: among all, and without the pair's other held-out relations."""
    dataset = bench.dataset(graph)
    model = autosub.load(bench.model(graph), data=named(dataset, dataset.train))
    held_out = as_set(named(dataset, np.r_[dataset.valid, dataset.test]))
    pairs = np.random.default_rng(0).permutation(dataset.test)[: bench.options.pairs]
    first, first_filtered = 0, 0
    for head, relation, tail in as_set(named(dataset, pairs)):
        if None in (model.entities.get(head), model.entities.get(tail)):
            continue  # training lacks an entity, which counts as a miss
        ranked = model.predict(head=head, tail=tail)["relation"].tolist()
        rivals = [other for other in ranked if other == relation or (head, other, tail) not in held_out]
        first, first_filtered = first + (ranked[0] == relation), first_filtered + (rivals[0] == relation)
    return {"pairs": len(pairs), "first": first / len(pairs), "first_filtered": first_filtered / len(pairs)}


CHECKS: dict[str, tuple[Callable[[Bench, str], Figures], list[str]]] = {
    "classify": (classify, ["CoDEx-S"]),
    "promise": (promise, ["CoDEx-S", "WD-singer", "NELL23K"]),
    "audit": (audit, [f"{name}+{noise}" for noise in ("evenly", "by-frequency") for name in ("CoDEx-S", "FB15k-237")]),
    "speed": (speed, ["FB15k-237"]),
    "recall": (recall, ["CoDEx-S"]),
    "relations": (relations, ["FB15k-237"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checks", nargs="*", choices=list(CHECKS), help="by default all")
    parser.add_argument("--runs", type=Path, required=True, help="the folder for studies and results")
    parser.add_argument("--model", action="append", default=[], metavar="GRAPH=MODEL", help="use it, with no search")
    parser.add_argument("--graph", action="append", help="run the checks on this graph, in place of their own")
    parser.add_argument("--budget", default="5m", help="of each search")
    parser.add_argument("--seed", type=int, default=0, help="of the false triples; each needs its own --runs")
    parser.add_argument("--rows", type=int, default=100_000, help="that `speed` scores")
    parser.add_argument("--pairs", type=int, default=2000, help="that `relations` samples")
    options = parser.parse_args()
    options.runs.mkdir(parents=True, exist_ok=True)
    bench = Bench(options)
    for name in options.checks or CHECKS:
        check, graphs = CHECKS[name]
        for graph in options.graph or graphs:
            file = options.runs / f"{name} {graph}.json"
            if not file.exists():
                file.write_text(json.dumps(check(bench, graph) | {"model": bench.model(graph)}), encoding="utf-8")
            figures = json.loads(file.read_text(encoding="utf-8"))
            shown = (f"{key} {round(each, 3) if isinstance(each, float) else each}" for key, each in figures.items())
            print(f"{name:10}{graph:24}{', '.join(shown)}", flush=True)


if __name__ == "__main__":
    main()
