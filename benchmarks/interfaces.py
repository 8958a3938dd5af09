"""Seconds for each command in a new process, and for its Python function in a running one, on finished studies."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from timing import print_table

import autosub
from autosub.data.dataset import open_dataset


def calls(study: Path, scratch: Path) -> dict[str, tuple[list[object], Callable[[], object] | None]]:
    """By name, the command's arguments and the same as a call."""
    data, model = autosub.show(study).data, study / "model"
    dataset = open_dataset(model / "data")
    head, relation = dataset.entities[dataset.train[0, 0]], dataset.relations[dataset.train[0, 1]]
    best, short = study / "best.yaml", {"training.queries": 1600}
    return {
        "--help": (["--help"], None),
        "a refused space": (["search", "--set", "sampler.r_v=1"], None),
        "inspect": (["inspect", data], lambda: autosub.inspect(data)),
        "show": (["show", study], lambda: autosub.show(study)),
        "export": (["export", study], lambda: autosub.export(study)),
        "report": (["report", study], lambda: autosub.report(study)),
        "predict": (
            ["predict", model, "--head", head, "--relation", relation],
            lambda: autosub.predict(model, head=head, relation=relation),
        ),
        "coverage, PPR at r_V 0.0004": (
            ["coverage", "--data", data, "--heuristic", "ppr", "--r-v", 0.0004, "--split", "valid"],
            lambda: autosub.coverage(data, heuristics=["ppr"], r_V=[0.0004], split="valid"),
        ),
        "evaluate, validation": (
            ["evaluate", model, "--split", "valid"],
            lambda: autosub.evaluate(model, split="valid"),
        ),
        "train, 1,600 queries": (
            ["train", "--config", best, "--out", scratch / "command", "--set", "training.queries=1600"],
            lambda: autosub.train(best, scratch / "function", overrides=short),
        ),
    }


def seconds(function: Callable[[], object]) -> str:
    start = time.perf_counter()
    function()
    return f"{time.perf_counter() - start:.2f}"


def column(study: Path) -> Iterator[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as scratch:
        for name, (arguments, function) in calls(study, Path(scratch)).items():
            command, status = [sys.executable, "-m", "autosub", *map(str, arguments)], []
            shell = seconds(lambda c=command, s=status: s.append(subprocess.run(c, capture_output=True).returncode))
            assert status == [2 if "refused" in name else 0], command
            yield name, f"{shell} / {seconds(function)}" if function else shell


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", type=Path)
    columns = {study.name: dict(column(study)) for study in parser.parse_args().studies}
    names = next(iter(columns.values()))
    print_table(
        ["Command / function, s", *columns], ([name, *(each[name] for each in columns.values())] for name in names)
    )
