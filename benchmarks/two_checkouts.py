"""Times `train` and `evaluate` on the default path, here and in an older checkout, in turn, as whole commands.

    git worktree add ../first-release 410cfe6
    AUTOSUB_DATA=DIR python benchmarks/two_checkouts.py ../first-release --runs FOLDER

Both run on this interpreter and its libraries, with compiled kernels and cached graphs. This checkout trains again,
for a tenth longer, until its validation MRR is within TOLERANCE of the other's or above. Both then test the older
checkout's model. FOLDER keeps the finished commands, so the benchmark can resume.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from default_path import FIXED, usual_graphs
from timing import print_table

HERE = Path(__file__).resolve().parent.parent
TOLERANCE, MOST_TRAININGS = 0.002, 4


def command(checkout: Path, record: Path, *arguments: object) -> dict[str, Any]:
    """The command's result, with its `seconds`."""
    if not record.exists():
        line, start = [sys.executable, "-m", "autosub", *map(str, arguments), "--json"], time.perf_counter()
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        done = subprocess.run(line, cwd=checkout, env=environment, stdout=subprocess.PIPE, check=True)
        record.write_text(json.dumps(json.loads(done.stdout) | {"seconds": time.perf_counter() - start}))
    return json.loads(record.read_text())


def train(checkout: Path, model: Path, graph: str, queries: int) -> dict[str, Any]:
    settings = "--config", FIXED.resolve(), "--data", graph, "--set", f"training.queries={queries}"
    return command(checkout, model.with_suffix(".json"), "train", *settings, "--out", model)


def compare(older: Path, runs: Path, graph: str, queries: int) -> tuple[float, float, tuple[object, ...]]:
    """How many times faster this checkout trains and evaluates, and the table's row."""
    theirs = train(older, runs / "older", graph, queries)
    for attempt in range(MOST_TRAININGS):
        own_queries = round(queries * 1.1**attempt)
        ours = train(HERE, runs / f"newer-{own_queries}", graph, own_queries)
        if ours["metrics"]["valid_mrr"] >= theirs["metrics"]["valid_mrr"] - TOLERANCE:
            break
    tests = [
        command(checkout, runs / f"test-{name}.json", "evaluate", runs / "older")
        for name, checkout in (("older", older), ("newer", HERE))
    ]
    training, testing = theirs["seconds"] / ours["seconds"], tests[0]["seconds"] / tests[1]["seconds"]
    row = (
        Path(graph).name,
        f"{theirs['seconds']:.1f}, {ours['seconds']:.1f}",
        f"{queries:,}, {own_queries:,}",
        f"{theirs['metrics']['valid_mrr']:.4f}, {ours['metrics']['valid_mrr']:.4f}",
        f"{training:.2f}x",
        ", ".join(f"{test['seconds']:.1f}" for test in tests),
        ", ".join(f"{test['mrr']:.6f}" for test in tests),
        f"{testing:.2f}x",
    )
    return training, testing, row


def rows(older: Path, runs: Path, graphs: list[str], queries: int) -> Iterator[tuple[object, ...]]:
    ratios = []
    for graph in graphs:
        folder = runs / Path(graph).name
        folder.mkdir(parents=True, exist_ok=True)
        for name, checkout in (("older", older), ("newer", HERE)):
            command(checkout, folder / f"cache-{name}.json", "inspect", graph)
            if not ratios:
                train(checkout, folder / f"warm-up-{name}", graph, 64)
        *ratio, row = compare(older, folder, graph, queries)
        ratios.append(ratio)
        yield row
    training, testing = map(statistics.mean, zip(*ratios, strict=True))
    yield "Mean", "", "", "", f"{training:.2f}x", "", "", f"{testing:.2f}x"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("older", type=Path)
    parser.add_argument("--runs", type=Path, required=True)
    parser.add_argument("--graphs", nargs="+", type=os.path.abspath, metavar="FOLDER")
    parser.add_argument("--queries", type=int, default=40_000, help="that the older checkout trains on")
    given = parser.parse_args()
    header = ["Graph", "`train`, s: older, newer", "Queries", "Validation MRR", "Ratio", "`evaluate`, s", "Test MRR"]
    graphs = given.graphs or usual_graphs()
    print_table([*header, "Ratio"], rows(given.older.resolve(), given.runs.resolve(), graphs, given.queries))
