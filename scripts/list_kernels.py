"""Writes autosub/compiling/kernels.json: the kernels that the shipped spaces call, with their arguments' types.

Run it after adding a kernel or changing one's arguments.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
from numba.core.dispatcher import Dispatcher

import autosub
from autosub.compiling.listing import FILE, Listed
from autosub.compiling.signatures import encode
from autosub.config.reading import read_space
from autosub.tasks.costs import measure_costs
from autosub.tasks.registry import load_task
from autosub.tasks.saved import save_model
from autosub.tasks.scorer_budget import ScorerBudget
from autosub.tasks.task import Learner
from autosub.tuning.portfolio import openings
from autosub.tuning.preparing import rehearse_space
from autosub.tuning.resources import find_resources

CPU = torch.device("cpu")


def called() -> Listed:
    """The kernels that this process has called so far. Steps have no cache of their own."""
    modules = {name: module for name, module in sys.modules.items() if name.startswith("autosub.")}
    return [
        (f"{module_name}:{name}", list(map(encode, signature)))
        for module_name, module in sorted(modules.items())
        for name, value in vars(module).items()
        if isinstance(value, Dispatcher) and value.__module__ == module_name and value.stats.cache_path
        for signature in value.signatures
    ]


def rehearsed(name: str) -> Learner:
    """Do what a search of a shipped space does first, and give a learner of its first config."""
    space = read_space(name, {"entities.names_as_text": True} if name == "kg" else {})
    task = load_task(space.base)
    space = task.fit(space)
    rehearse_space(space, task, CPU)
    configs = [space.config(point) for point in openings(space, task, find_resources("cpu", 1, space.base.limits))]
    for config in configs:
        measure_costs(task, config, CPU, threads=1)
    return task.learner(configs[0], CPU)


def each_group(scratch: Path) -> Iterator[str]:
    """Call each group's kernels, and then yield its name."""
    learner = rehearsed("kg")
    yield "link"
    learner.prepare_scorers(seconds=600)
    learner.train_scorers(ScorerBudget(sample=200, training_seconds=1), threads=1)
    learner.combine_scorers(200, threads=1)
    learner.evaluate("valid", 200)
    learner.parts_alone("valid", 200, threads=1)
    yield "scorers"
    save_model(learner, scratch / "model")
    model = autosub.load(scratch / "model")
    model.answer(model.entities.names[0], model.relations.names[0], explain=True)
    yield "answers"
    rehearsed("node")
    yield "node"


if __name__ == "__main__":
    seen, parts = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for group in each_group(Path(scratch)):
            new = [entry for entry in called() if entry not in seen]
            seen += new
            lines = ",\n".join(f"  {json.dumps(entry)}" for entry in new)
            parts.append(f' "{group}": [\n{lines}\n ]')
    FILE.write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")
