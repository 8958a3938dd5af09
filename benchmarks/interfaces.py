"""Seconds for each command in a new process, and for its Python function in a running one, on finished studies.

`search` takes its budget and `ui` runs until it is stopped, so neither is here. `start_up.py` times a search's start,
and a model's first `predict`.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from timing import print_table

import autosub
from autosub.config.reading import read_config
from autosub.data.dataset import open_dataset, read_json

type Calls = dict[str, tuple[list[object], Callable[[], object] | None]]
"""By name, the command's arguments and the same as a call."""

SHORT = {"training.queries": 1600}
SET_SHORT = ["--set", "training.queries=1600"]
ROWS = 200


def calls(study: Path, scratch: Path) -> Calls:
    """Those that apply to the study's task."""
    model, best = study / "model", study / "best.yaml"
    is_link = (model / "data" / "dataset.json").exists()
    return {
        "--help": (["--help"], None),
        "a refused space": (["search", "--set", "sampler.r_v=1"], None),
        "inspect": (["inspect", best], lambda: autosub.inspect(best)),
        "show": (["show", study], lambda: autosub.show(study)),
        "export": (["export", study], lambda: autosub.export(study)),
        **(link_calls(study, scratch) if is_link else node_calls(model)),
        "report": (["report", study], lambda: autosub.report(study)),
        "evaluate, validation": (
            ["evaluate", model, "--split", "valid"],
            lambda: autosub.evaluate(model, split="valid"),
        ),
        "train, 1,600 queries": (
            ["train", "--config", best, "--out", scratch / "command", *SET_SHORT],
            lambda: autosub.train(best, scratch / "function", overrides=SHORT),
        ),
        "compare, two seeds of 1,600 queries": (
            ["compare", best, "--seeds", "0,1", "--split", "valid", *SET_SHORT, "--set", "scorers=[]"],
            lambda: autosub.compare([best], seeds=[0, 1], split="valid", overrides=SHORT | {"scorers": []}),
        ),
    }


def node_calls(model: Path) -> Calls:
    return {"predict": (["predict", model, "--node", 0], lambda: autosub.predict(model, nodes=[0]))}


def link_calls(study: Path, scratch: Path) -> Calls:
    """`vectors` is among them if the model has the scorer `embedding`."""
    data, model = read_config(study / "best.yaml").data, study / "model"
    dataset = open_dataset(model / "data")
    entities, relations = dataset.entities, dataset.relations
    head, relation = entities[dataset.train[0, 0]], relations[dataset.train[0, 1]]
    held_out, added = scratch / "held-out.tsv", scratch / "added.tsv"
    for file, suffix in ((held_out, ""), (added, "-new")):
        lines = (f"{entities[h]}{suffix}\t{relations[r]}\t{entities[t]}\n" for h, r, t in dataset.valid[:ROWS])
        file.write_text("".join(lines), encoding="utf-8")
    autosub.predict(model, head=head, relation=relation)  # start_up.py times the first, which calibrates the model
    found: Calls = {
        "predict": (
            ["predict", model, "--head", head, "--relation", relation],
            lambda: autosub.predict(model, head=head, relation=relation),
        ),
        "coverage, PPR at r_V 0.0004": (
            ["coverage", "--data", data, "--heuristic", "ppr", "--r-v", 0.0004, "--split", "valid"],
            lambda: autosub.coverage(data, heuristics=["ppr"], r_V=[0.0004], split="valid"),
        ),
        "discover": (["discover", model], lambda: autosub.discover(model)),
        f"score, {ROWS} triples": (["score", model, held_out], lambda: autosub.score(model, held_out)),
        "audit, one relation": (
            ["audit", model, "--relation", relation],
            lambda: autosub.audit(model, relations=relation),
        ),
        f"update, {ROWS} triples and 1,600 queries": (
            ["update", model, "--add", added, "--out", scratch / "updated", *SET_SHORT],
            lambda: autosub.update(model, added, scratch / "updated-too", overrides=SHORT),
        ),
    }
    if "embedding" in read_json(model / "model.json")["config"].get("scorers", ()):
        found["vectors"] = ["vectors", model, "-o", scratch / "vectors.parquet"], lambda: autosub.vectors(model)
    return found


def seconds(function: Callable[[], object]) -> str:
    start = time.perf_counter()
    function()
    return f"{time.perf_counter() - start:.2f}"


def column(study: Path, skipped: list[str]) -> Iterator[tuple[str, str]]:
    """Times a copy of `study`, since `report` writes into it. Each cell is also shown as soon as it is measured."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(study, Path(scratch, "study"))
        for name, (arguments, function) in calls(copy, Path(scratch)).items():
            if arguments[0] in skipped:
                continue
            command, status = [sys.executable, "-m", "autosub", *map(str, arguments)], []
            shell = seconds(lambda c=command, s=status: s.append(subprocess.run(c, capture_output=True).returncode))
            assert status == [2 if "refused" in name else 0], command
            cell = f"{shell} / {seconds(function)}" if function else shell
            print(f"{name}: {cell}", file=sys.stderr, flush=True)
            yield name, cell


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", type=Path)
    parser.add_argument("--skip", nargs="+", default=[], metavar="COMMAND", help="Commands to leave out.")
    options = parser.parse_args()
    columns = {str(study): dict(column(study, options.skip)) for study in options.studies}
    names = {name: None for each in columns.values() for name in each}
    print_table(
        ["Command / function, s", *columns],
        ([name, *(each.get(name, "") for each in columns.values())] for name in names),
    )
