"""Runs the default searches that show what texts add, and what entities with no known answer get.

    python benchmarks/scorer_searches.py definitions names new-entities large --runs FOLDER

Set AUTOSUB_DATA to the folder that holds the graphs. Each search has an empty cache of its own, so it pays for reading,
indexing and encoding. FOLDER keeps the finished ones, so the benchmark can resume.
"""

import argparse
import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import large_graph
import numpy as np
import pandas as pd
from timing import print_table
from watch_memory import watch

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DRAWS = range(3)
LARGE_HELD_OUT = 5000


class Search(NamedTuple):
    name: str
    settings: dict[str, Any]
    asks: str | None = None
    """The end of the triples whose queries count; by default both."""


class Result(NamedTuple):
    mrr: float
    popularity_mrr: float
    seconds: float
    peak_gigabytes: float
    scorers: list[str]


def definitions(data: Path, runs: Path) -> Iterator[Search]:
    graph, table = {"data": data / "WN18RR", "budget": "5m"}, data / "entities" / "WN18RR.tsv.gz"
    yield Search("WN18RR with definitions", graph | {"entities.table": table})
    encoded = {"entities.table": table, "entities.encoder": ENCODER, "budget": "10m"}
    yield Search("WN18RR with the encoder", graph | encoded)
    rows = pd.read_csv(table, sep="\t", dtype=str, keep_default_na=False, quoting=3)
    rows.assign(id=np.random.default_rng(0).permutation(rows["id"])).to_parquet(runs / "shuffled.parquet")
    yield Search("WN18RR with shuffled definitions", graph | {"entities.table": runs / "shuffled.parquet"})
    yield Search("WN18RR", graph)


def names(data: Path, runs: Path) -> Iterator[Search]:
    graph = {"data": data / "ConceptNet100k", "budget": "2m"}
    yield Search("ConceptNet100k with names as text", graph | {"entities.names_as_text": True})
    yield Search("ConceptNet100k", graph)


def new_entities(data: Path, runs: Path) -> Iterator[Search]:
    graph = {"data": data / "drug-targets", "target_relations": ["targets"], "budget": "2m"}
    yield Search("drug-targets-new, drug to gene", graph | {"data": data / "drug-targets-new"}, "tail")
    for seed in DRAWS:
        yield Search(f"Unseen drugs {seed}, drug to gene", graph | {"split.unseen": "head", "split.seed": seed}, "tail")
    yield Search("drug-targets", graph)


def large(data: Path, runs: Path) -> Iterator[Search]:
    """`scale.py` takes the same graph, to time a query."""
    graph = runs / "large graph"
    if not graph.exists():
        large_graph.generate(runs / "partial", held_out=LARGE_HELD_OUT)
        (runs / "partial").rename(graph)
    settings = {"data": graph, "entities.table": graph / "texts" / "table.tsv", "budget": "10m"}
    yield Search("2.5M entities with texts", settings)


GROUPS = {"definitions": definitions, "names": names, "new-entities": new_entities, "large": large}


def result_of(search: Search, runs: Path) -> Result:
    """As `runs` holds it, or else from a new search there."""
    folder = runs / search.name
    if not (file := folder / "result.json").exists():
        shutil.rmtree(folder, ignore_errors=True)  # a search that was cut short starts again
        folder.mkdir(parents=True)
        file.write_text(json.dumps(run(search, folder)))
        shutil.rmtree(folder / "cache")
    return Result(*json.loads(file.read_text()))


def run(search: Search, folder: Path) -> Result:
    command = [sys.executable, "-m", "autosub", "search", "--json", "--device", "cpu"]
    command += ["--studies", str(folder), "--name", "study"]
    for key, value in search.settings.items():
        command += ["--set", f"{key}={json.dumps(value, default=str)}"]
    environment = os.environ | {"AUTOSUB_CACHE": str(folder / "cache")}
    with (folder / "summary.json").open("w") as summary, (folder / "log.txt").open("w") as log:
        status, seconds, gigabytes = watch(command, stdout=summary, stderr=log, env=environment)
    if status:
        sys.exit(f"The search failed: see {folder / 'log.txt'}.")
    test = json.loads((folder / "summary.json").read_text())["test"]
    if search.asks:
        [test] = [row for row in test["by_relation"] if row["asks"] == search.asks]
    scorers = json.loads((folder / "study" / "model" / "model.json").read_text())["config"].get("scorers", [])
    return Result(test["mrr"], test["popularity_mrr"], seconds, gigabytes, scorers)


def rows(groups: list[str], runs: Path, only: list[str] | None, budget: str | None) -> Iterator[list[object]]:
    for group in groups:
        for search in GROUPS[group](Path(os.environ["AUTOSUB_DATA"]), runs):
            if only and search.name not in only:
                continue
            if budget:
                search = search._replace(name=f"{search.name}, {budget}", settings=search.settings | {"budget": budget})
            mrr, popularity, seconds, gigabytes, scorers = result_of(search, runs)
            yield [search.name, f"{mrr:.4f}", f"{popularity:.4f}", round(seconds), gigabytes, ", ".join(scorers)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    parser.add_argument("--runs", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="some of the groups' searches")
    parser.add_argument("--budget", help="in place of each search's own")
    options = parser.parse_args()
    runs = options.runs.absolute()
    # A first search compiles the kernels, which no timed run should pay for.
    warm_up = {"search.trials": 1, "training.queries": 256, "entities.names_as_text": True}
    result_of(Search("first", warm_up | {"scorers": ["popularity", "words", "embedding"]}), runs)
    header = ["Search", "Test MRR", "Popularity", "Seconds", "Peak GB", "Scorers"]
    print_table(header, rows(options.groups, runs, options.only, options.budget))


if __name__ == "__main__":
    main()
