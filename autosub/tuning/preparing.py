"""What comes before a search's first job. Everything that can refuse a search comes before its study exists."""

import contextlib
import math
import uuid
from collections.abc import Callable
from functools import partial

import torch

from autosub.config.settings import Config
from autosub.config.space import Choice, Range, Space
from autosub.errors import InputError
from autosub.paths import as_path
from autosub.tasks.costs import rehearse
from autosub.tasks.link.task import LinkTask
from autosub.tasks.registry import load_task
from autosub.tasks.task import Task
from autosub.tuning.jobs import error_text
from autosub.tuning.resources import Resources
from autosub.tuning.strategies import STRATEGIES
from autosub.tuning.study.folder import StudyFolder
from autosub.tuning.study.records import StudyRecord
from autosub.tuning.study.resume import best_params

type Say = Callable[[str], object]
"""Takes a note for the user."""


def load_data(space: Space, folder: StudyFolder, say: Say) -> tuple[Task, Space]:
    """The data, under the split of the study in `folder` if there is one; and the space, fitted to it."""
    task = load_task(space.base)
    if folder.exists() and task.fingerprint != folder.read().record.fingerprint:
        task = task.with_stored_split(space.base, folder.splits)
    for note in task.as_read() + task.notes():
        say(note)
    fitted = task.fit(space)
    for key, dimension in fitted.dimensions.items():
        if isinstance(dimension, Range) and dimension != space.dimensions[key]:
            say(f"On this graph {key} runs from {dimension.low:.3g} to {dimension.high:.3g}.")
    return task, fitted


def kernel_groups(space: Space) -> list[str]:
    """Those groups of `autosub.compiling` that a search of `space` calls."""
    return [space.base.task, "scorers"] if space.base.scorers else [space.base.task]


def new_record(space: Space, fitted: Space, task: Task, resources: Resources, say: Say) -> StudyRecord:
    """The record of a new study."""
    earlier = space.base.search.warm_start
    warm_start = best_params(StudyFolder(as_path(earlier)).read(), fitted) if earlier else []
    if (fault := rehearse_space(fitted, task, resources.device)) and not resources.cluster:
        raise InputError(
            f"A training step works on the CPU, but fails on the GPU: {fault.rstrip('.')}. "
            "Give --device cpu, or choose other GPUs with CUDA_VISIBLE_DEVICES."
        )
    plan = STRATEGIES[space.base.search.strategy].plan(fitted, task, resources)
    prepare_scorers(fitted, task, resources)
    plan["openings"] = [(point, "warm_start") for point in warm_start] + plan.get("openings", [])
    prepare_cluster(fitted, task, resources, say)
    return StudyRecord(
        uid=uuid.uuid4().hex,
        space=space.document(),
        fitted=fitted.document(),
        shipped=space.shipped,
        fingerprint=task.fingerprint,
        table_fingerprint=table_fingerprint(task),
        objective=task.objective,
        notes=task.notes(),
        **plan,
    )


def table_fingerprint(task: Task) -> str | None:
    """A hash of the entities' texts and vectors; None if there are none."""
    return task.table.fingerprint if isinstance(task, LinkTask) else None


def prepare_scorers(space: Space, task: Task, resources: Resources, used: float = 0) -> None:
    """Do once what each worker would otherwise do, such as encoding texts. `used` seconds of the budget are gone."""
    typical = space.config(space.nearest({}))
    task.learner(typical, resources.device).prepare_scorers((space.base.budget or math.inf) - used)


def prepare_cluster(space: Space, task: Task, resources: Resources, say: Say) -> None:
    """If the search runs on a cluster, send each node the data and have it rehearse, once."""
    if resources.cluster:
        resources.cluster.prepare(task, partial(rehearse_space, space), say)


def rehearse_space(space: Space, task: Task, device: torch.device) -> str | None:
    """Take a step with every named option: kernels compile once, not in each worker, and a bad plugin shows now.

    Returns the fault of a GPU on which the typical config fails, though it works on the CPU. Any other failure is left
    for the trial that meets it to record.
    """
    typical = space.config(space.nearest({}))
    error = _step_error(task, typical, device)
    if error and device.type != "cpu" and not _step_error(task, typical, torch.device("cpu")):
        return error
    configs: list[Config] = []
    for key, dimension in space.dimensions.items():
        section, name = key.split(".")
        if isinstance(dimension, Choice):
            named = [value for value in dimension.values if isinstance(value, str | bool) or section == "sampler"]
            configs += [typical.replace(section, **{name: value}) for value in named]
    for config in configs:
        if config != typical:
            _step_error(task, config, device)
    with contextlib.suppress(Exception):
        task.learner(typical, device).evaluate("valid", 2)
    return None


def _step_error(task: Task, config: Config, device: torch.device) -> str | None:
    """Take a step, and give the first line of its error, if it has one. An `InputError` is raised instead."""
    try:
        rehearse(task, config, device)
    except InputError:
        raise
    except Exception as error:
        return error_text(error).splitlines()[0]
    return None
