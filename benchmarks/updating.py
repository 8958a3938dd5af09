"""`update` against training again, and against the unchanged model on the larger graph.

A model trains without a random part of a graph's training triples, which then arrive as 10% more. All three are
scored on the graph's own splits. Times are the CPU seconds of each whole call, with the code compiled and loaded.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_table

import autosub
from autosub.config.source import Source
from autosub.data.dataset import SPLITS
from autosub.data.loading.load import load_dataset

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


def measure(data: str, config: Path, queries: int, folder: Path) -> list[tuple[object, ...]]:
    """The table's rows for one graph. Training again takes as many queries for each triple as the first training."""
    write_stages(data, folder)
    autosub.train(config, folder / "first", data=folder / "before", overrides={"training.queries": queries})

    def trained(name: str, make: Callable[[Path], object]) -> tuple[object, ...]:
        start = time.process_time()
        metrics = make(folder / name).metrics
        seconds, test = time.process_time() - start, autosub.evaluate(folder / name)
        figures = f"{metrics['valid_mrr']:.4f}", f"{test.mrr:.4f}"
        return Path(data).name, name, f"{metrics['queries']:,.0f}", f"{seconds:.0f}", *figures

    again = {"training.queries": round(queries * (1 + MORE))}
    unchanged = [autosub.evaluate(folder / "first", split=split, data=folder / "after") for split in SPLITS[1:]]
    return [
        (Path(data).name, "unchanged", "0", "0", *(f"{evaluation.mrr:.4f}" for evaluation in unchanged)),
        trained("updated", lambda out: autosub.update(folder / "first", folder / "added.parquet", out)),
        trained("trained again", lambda out: autosub.train(config, out, data=folder / "after", overrides=again)),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", help="graphs with a split of their own")
    parser.add_argument("--config", type=Path, default=Path(__file__).with_name("fixed.yaml"))
    parser.add_argument("--queries", type=int, default=100_000, help="the length of the first training")
    arguments, table = parser.parse_args(), []
    for graph in arguments.data:
        with tempfile.TemporaryDirectory() as scratch:
            table += measure(graph, arguments.config, arguments.queries, Path(scratch))
    print_table(["Graph", "Model", "Queries", "CPU seconds", "Validation MRR", "Test MRR"], table)
