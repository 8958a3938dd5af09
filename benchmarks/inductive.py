"""Searches on one graph of each GraIL pair, and scores the model on the other, which shares no entity with it.

    python benchmarks/inductive.py --runs FOLDER

Set AUTOSUB_DATA to the folder that holds `GraIL/`. As in published figures, the second graph's validation and test
triples are scored together, against all its entities. FOLDER keeps the finished searches, so the benchmark can resume.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from timing import print_table

from autosub.tasks.intervals import Estimate, Scores, estimate
from autosub.tasks.saved import open_model
from autosub.tasks.threads import available_cores

BUDGET = "1m"
TRIX_MRR = {
    **{"fb237_v1": 0.515, "fb237_v2": 0.525, "fb237_v4": 0.493},
    **{"WN18RR_v1": 0.699, "WN18RR_v2": 0.680, "WN18RR_v4": 0.649},
    **{"nell_v1": 0.806, "nell_v2": 0.570, "nell_v4": 0.540},
}
"""By pair. TRIX is pre-trained on other graphs; these figures are from the rerun in LckyLke/sotaKGFMs."""


def result_of(graph: Path, folder: Path) -> Estimate:
    """The MRR on the second graph, as `folder` holds it, or else from a new search there."""
    if not (file := folder / "result.json").exists():
        shutil.rmtree(folder, ignore_errors=True)  # a search that was cut short starts again
        folder.mkdir(parents=True)
        search(graph, folder)
        file.write_text(json.dumps(estimate(held_out_scores(folder, graph.with_name(f"{graph.name}_ind")))))
    return Estimate(*json.loads(file.read_text()))


def search(graph: Path, folder: Path) -> None:
    command = [sys.executable, "-m", "autosub", "search", "--device", "cpu", "--budget", BUDGET]
    command += ["--data", str(graph), "--studies", str(folder), "--name", "study"]
    environment = os.environ | {"AUTOSUB_CACHE": str(folder / "cache")}
    with (folder / "log.txt").open("w") as log:
        subprocess.run(command, stdout=log, stderr=log, env=environment, check=True)


def held_out_scores(folder: Path, graph: Path) -> Scores:
    """Only the test split is filtered by all three, so validation's triples are scored with the two files swapped."""
    swapped = folder / "swapped"
    swapped.mkdir()
    for source, target in {"train": "train", "valid": "test", "test": "valid"}.items():
        shutil.copy(graph / f"{source}.txt.gz", swapped / f"{target}.txt.gz")
    learners = (open_model(folder / "study", data, torch.device("cpu")) for data in (graph, swapped))
    test, valid = (learner.rank("test", slice(None), available_cores()).scores() for learner in learners)
    valid = valid._replace(fact=valid.fact + test.fact.max() + 1)
    return Scores(*map(np.concatenate, zip(test, valid, strict=True)))


def rows(runs: Path) -> Iterator[list[str]]:
    results = []
    for pair, published in TRIX_MRR.items():
        results.append(result := result_of(Path(os.environ["AUTOSUB_DATA"], "GraIL", pair), runs / pair))
        yield [pair, f"{result.mean:.3f} ± {result.margin:.3f}", f"{published:.3f}"]
    means, margins = np.transpose(results)
    margin_of_mean = np.linalg.norm(margins) / len(margins)
    yield ["Mean", f"{means.mean():.3f} ± {margin_of_mean:.3f}", f"{np.mean(list(TRIX_MRR.values())):.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=Path, required=True, metavar="FOLDER")
    print_table(["Pair", "MRR", "TRIX"], rows(parser.parse_args().runs.absolute()))


if __name__ == "__main__":
    main()
