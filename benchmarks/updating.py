"""`update` against training again, and against the unchanged model on the larger graph.

A default search runs without a random part of a graph's training triples, which then arrive as 10% more. All three are
scored on the graph's own splits. Times are the wall-clock seconds of each whole call, so use an idle machine.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_table

import autosub
from autosub.config.reading import read_config
from autosub.config.source import Source
from autosub.data.dataset import SPLITS
from autosub.data.loading.load import load_dataset
from autosub.tuning.single import Trained

MORE = 0.1


def write_stages(data: str, folder: Path) -> None:
    """Write the data folders `before` and `after`, and between them `added.parquet`."""
    dataset = load_dataset(Source(data=data))
    entities, relations = np.array(dataset.entities), np.array(dataset.relations)
    splits = {}
    for split in SPLITS:
        head, relation, tail = getattr(dataset, split).T
        splits[split] = pd.DataFrame({"head": entities[head], "relation": relations[relation], "tail": entities[tail]})
    added = splits["train"].sample(frac=MORE / (1 + MORE), random_state=0)
    added.to_parquet(folder / "added.parquet", index=False)
    for stage, own in {"before": splits | {"train": splits["train"].drop(added.index)}, "after": splits}.items():
        (folder / stage).mkdir()
        for split, rows in own.items():
            rows.to_parquet(folder / stage / f"{split}.parquet", index=False)


def measure(data: str, budget: str, folder: Path) -> Iterator[tuple[object, ...]]:
    """The table's rows for one graph. Training again takes as many queries for each triple as the search's winner."""
    write_stages(data, folder)
    words = ["--data", folder / "before", "--budget", budget, "--studies", folder, "--name", "first"]
    subprocess.run([sys.executable, "-m", "autosub", "search", *words], check=True, stdout=sys.stderr)
    first, after = folder / "first", folder / "after"

    def trained(name: str, make: Callable[[Path], Trained]) -> tuple[object, ...]:
        start = time.monotonic()
        metrics = make(folder / name).metrics
        seconds, test = time.monotonic() - start, autosub.evaluate(folder / name)
        figures = f"{metrics['valid_mrr']:.4f}", f"{test.mrr:.4f}"
        return Path(data).name, name, f"{metrics['queries']:,.0f}", f"{seconds:.0f}", *figures

    unchanged = [autosub.evaluate(first, split=split, data=after) for split in SPLITS[1:]]
    yield Path(data).name, "unchanged", "0", "0", *(f"{evaluation.mrr:.4f}" for evaluation in unchanged)
    best = first / "best.yaml"
    again = {"training.queries": round(read_config(best).training.queries * (1 + MORE))}
    yield trained("trained again", lambda out: autosub.train(best, out, data=after, overrides=again))
    yield trained("updated", lambda out: autosub.update(first, folder / "added.parquet", out))


def rows(graphs: list[str], budget: str) -> Iterator[tuple[object, ...]]:
    for graph in graphs:
        with tempfile.TemporaryDirectory() as scratch:
            yield from measure(graph, budget, Path(scratch))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", help="graphs with a split of their own")
    parser.add_argument("--budget", default="5m", help="of the search that makes the first model")
    arguments = parser.parse_args()
    header = ["Graph", "Model", "Queries", "Seconds", "Validation MRR", "Test MRR"]
    print_table(header, rows(arguments.data, arguments.budget))
