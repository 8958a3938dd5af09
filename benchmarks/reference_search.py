"""Runs `search_spaces/benchmark.yaml` on one graph, from raw files and an empty cache, and records the search.

It writes the space, the best config, all trials and a summary to `studies/reference/<graph>/`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import hardware

import autosub

ROOT = Path(__file__).parents[1]
SPACE = "search_spaces/benchmark.yaml"


def git(*words: str) -> str:
    return subprocess.run(["git", *words], cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()


def record(data: str, budget: str, seed: int, scratch: Path, out: Path) -> None:
    if git("status", "--porcelain", "autosub", SPACE):
        sys.exit("Commit your changes first: the record names the commit that it ran on.")
    commit = git("rev-parse", "HEAD")
    words = ["--space", SPACE, "--data", data, "--budget", budget, "--seed", str(seed)]
    space = (ROOT / SPACE).read_bytes()
    command, start = [sys.executable, "-m", "autosub", "search", *words, "--studies", str(scratch)], time.monotonic()
    subprocess.run(command, cwd=ROOT, env=os.environ | {"AUTOSUB_CACHE": str(scratch / "cache")}, check=True)
    seconds, study = time.monotonic() - start, autosub.show(scratch / "benchmark")
    summary = {
        "command": " ".join(["autosub search", *words]),
        "commit": commit,
        "seed": seed,
        "hardware": hardware(),
        "seconds": round(seconds),
        "samplers": len(study.samplers),
        "trials": len(study.trials),
        "winner": study.best.metrics,
        "test": {key: value for key, value in study.test.items() if key != "by_relation"},
    }
    out.mkdir(parents=True, exist_ok=True)
    (out / "space.yaml").write_bytes(space)
    autosub.export(study.path, out / "best.yaml", force=True)
    autosub.export(study.path, out / "trials.csv", force=True)
    (out / "summary.json").write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a benchmark's name")
    parser.add_argument("--budget", default="1h")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    scratch = Path(tempfile.mkdtemp(prefix="autosub-reference-"))
    record(arguments.data, arguments.budget, arguments.seed, scratch, ROOT / "studies/reference" / arguments.data)
    print(f"The study itself, with its model, is in {scratch}.")
