"""`autosub.compare`."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autosub.api.entities import with_entities
from autosub.api.inputs import Data, check_split, read
from autosub.api.train import train
from autosub.config.reading import Document, read_config
from autosub.errors import InputError
from autosub.paths import PathLike, as_path
from autosub.privacy import no_more_open_than

if TYPE_CHECKING:
    from autosub.config.settings import Config
    from autosub.results.comparison import Comparison, RunResult
    from autosub.tasks.task import Task
    from autosub.tuning.progress import Progress, Watcher

SEEDS = (0, 1, 2)


def compare(
    configs: Sequence[Document] | PathLike,
    *,
    data: Data = None,
    seeds: Sequence[int] = SEEDS,
    scores: Sequence[PathLike] | PathLike = (),
    split: str = "test",
    entities: Data = None,
    budget: str | float | None = None,
    overrides: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    force: bool = False,
    models: PathLike | None = None,
    device: str | None = None,
    watch: "Watcher | None" = None,
) -> "Comparison":
    """Train several configs on several seeds, and compare them in pairs on the same queries.

    Args:
        configs: YAML files, each named by its stem; or mappings, each of which may have a `name`.
        seeds: Each config trains once with each of these.
        scores: Files of another tool's scores, to compare as well. Their columns are head, relation, tail and score.
        split: "test", for a paper's table; or "valid", to choose among the configs.
        budget: The time for each training, which compares the configs at equal time.
        out: Also write the table to this LaTeX, Markdown, CSV, TSV or Parquet file.
        force: Overwrite `out`.
        models: A new folder in which to keep the trained models. By default they are deleted.
        data, entities, overrides, device, watch: As for `autosub.train`. They apply to every config.

    Returns:
        For each of the `configs`, its `mean` and `deviation` over the seeds. For each of the `pairs`, the `difference`
        by which its `first` leads its `second`, with a 95% `interval`.

    Raises:
        InputError: A config or a file cannot be used, or the configs would be scored on different queries.

    Example:
        >>> one = {"name": "one layer", "predictor": {"layers": 1}}
        >>> two = {"name": "two layers", "predictor": {"layers": 2}}
        >>> result = autosub.compare([one, two], data="edges.csv", seeds=[0], overrides={"training.queries": 512})
        >>> result.pairs[0].first
        'two layers'
    """
    started = time.monotonic()
    check_split(split)
    documents, files = _listed(configs), [as_path(file) for file in _listed(scores)]
    if not documents:
        raise InputError("Give at least one config.")
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError("--seeds takes different seeds, such as 0,1,2.")
    overrides = with_entities(overrides, entities)
    # Every seed is read, so that a bad one is refused before any training.
    for seed in seeds:
        chosen = [read(read_config, document, data, overrides, budget=budget, seed=seed) for document in documents]
    names = _names([*documents, *files])

    from autosub.data.entities.sources import entity_paths
    from autosub.data.loading.locate import source_paths
    from autosub.results.comparison import compare_runs
    from autosub.results.comparison_table import check_table_file, write_table
    from autosub.tasks.saved import check_vacant
    from autosub.tuning.progress import Progress

    tell, said = watch or (lambda progress: None), set[str]()

    def say(note: str) -> None:
        """Every training has the same notes about the data."""
        if note not in said:
            said.add(note)
            tell(Progress("preparing", time.monotonic() - started, None, note=note))

    def relay(progress: Progress) -> None:
        if progress.note:
            say(progress.note)
        else:
            tell(replace(progress, seconds=time.monotonic() - started, budget=None))

    if out is not None:
        check_table_file(as_path(out), force)
    if models is not None:
        check_vacant(as_path(models))
    task = _shared_task(dict(zip(names, chosen, strict=False)), split)
    outside = [[_result_of_file(task, split, file, say)] for file in files]

    run = partial(train, data=data, budget=budget, overrides=overrides, device=device, watch=relay)
    sources = [path for config in chosen for path in source_paths(config.data, config.task) + entity_paths(config)]
    keeping = tempfile.TemporaryDirectory(prefix="autosub-") if models is None else nullcontext(as_path(models))
    with no_more_open_than(*sources, *files), keeping as folder:
        own: list[list[RunResult]] = [[] for _ in documents]
        for position, (document, name) in enumerate(zip(documents, names, strict=False)):
            for seed in seeds:
                say(f"Training {name} with seed {seed}.")
                trained = run(document, Path(folder, _folder_name(name, position), f"seed-{seed}"), seed=seed)
                own[position].append(_result_of_model(trained.model_path, split, device))
        results = dict(zip(names, own + outside, strict=True))
        comparison = compare_runs(results, task.objective.removeprefix("valid_"), seeds)
        if out is not None:
            write_table(comparison, as_path(out), force)
    return comparison


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike | Mapping) else list(given)


def _names(given: Sequence[Document]) -> list[str]:
    """Short and distinct: a file's stem or, if that is shared, its path as it was given."""
    short = [
        str(each.get("name") or f"config-{position}") if isinstance(each, Mapping) else as_path(each).stem
        for position, each in enumerate(given, 1)
    ]
    uses = Counter(short)
    names = [
        name if uses[name] == 1 or isinstance(each, Mapping) else os.fspath(each)
        for name, each in zip(short, given, strict=True)
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{repeated[0]} is given twice. Each config and file needs a name of its own.")
    return names


def _folder_name(name: str, position: int) -> str:
    """A name that is a path must not lead out of the models' folder."""
    return name if Path(name).name == name != ".." else f"config-{position + 1}"


def _shared_task(configs: dict[str, Config], split: str) -> Task:
    """The task of the first of `configs`, whose queries all the others must have too."""
    from autosub.tasks.registry import load_task

    (first_name, first), *others = configs.items()
    task = load_task(first)
    for name, config in others:
        asks_alike = (config.task, config.target_direction) == (first.task, first.target_direction)
        if not asks_alike or load_task(config).fingerprint != task.fingerprint:
            raise InputError(
                f"{name} and {first_name} would be scored on different queries. Give them the same data, split, "
                "target_relations and target_direction, with --data and --set."
            )
    if not task.size(split):
        raise InputError(f"{first.data} has no {split} split. Pass --split valid.")
    return task


def _result_of_model(model: Path, split: str, device: str | None) -> RunResult:
    from autosub.models.backends import find_device
    from autosub.results.comparison import RunResult
    from autosub.tasks.link.learner import LinkLearner
    from autosub.tasks.saved import open_model
    from autosub.tasks.threads import available_cores

    # The user's own config named any plugin.
    learner = open_model(model, None, find_device(device), trust_code=True)
    if isinstance(learner, LinkLearner):  # whose assessment has the search's corrected scores
        ranked = learner.rank(split, slice(None), available_cores())
        return RunResult(ranked.scores(), learner.task.summarise(ranked, split))
    assessment = learner.assess(split, slice(None), available_cores())
    return RunResult(assessment.scores, assessment.evaluate())


def _result_of_file(task: Task, split: str, file: Path, warn: Callable[[str], object]) -> RunResult:
    from autosub.results.comparison import RunResult
    from autosub.tasks.link.outside_scores import rank_by_file
    from autosub.tasks.link.task import LinkTask

    if not isinstance(task, LinkTask):
        raise InputError("A file of scores is for link prediction, and these configs classify nodes.")
    ranked = rank_by_file(task, split, file, warn)
    return RunResult(ranked.scores(), task.summarise(ranked, split))
