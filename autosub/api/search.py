"""`autosub.search`."""

import time
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from autosub.api.entities import with_entities
from autosub.api.inputs import Data, read
from autosub.config.reading import Document, read_space
from autosub.paths import PathLike, as_path
from autosub.plugins import check_trusted

if TYPE_CHECKING:
    from autosub.results.summary import Summary
    from autosub.tuning.progress import Watcher

DEFAULT_BUDGET = 180.0


def search(
    space: Document = "kg",
    *,
    data: Data = None,
    entities: Data = None,
    budget: str | float | None = None,
    workers: int | None = None,
    seed: int | None = None,
    name: str | None = None,
    studies: PathLike = "studies",
    overrides: Mapping[str, Any] | None = None,
    device: str | None = None,
    address: str | None = None,
    gpus_per_trial: float | None = None,
    trust_code: bool = False,
    watch: "Watcher | None" = None,
) -> "Summary":
    """Search a space for the best config, finish training the winner, and test it once.

    Called again with the same `name`, it resumes an interrupted study. A larger `budget` extends a finished one.

    Args:
        space: The settings to choose among: a YAML file, a shipped space's name, or the same content as a mapping.
        data: The graph: a file, a folder, a built-in or benchmark name, or a table in memory. By default the space's.
        entities: An entity table of labels, types and descriptions: a file or a DataFrame.
        budget: The wall-clock time for the whole call, such as "10m", or a number of seconds. By default the space's.
        workers: How many trials may run at once. By default one for each GPU or, with none, for each core.
        seed: Seeds the search and the training, never the data's split.
        name: The study's name. By default the space's.
        studies: The folder of all studies. This one lives in `<studies>/<name>`.
        overrides: Changes to the space, by dotted key, such as `{"predictor.dim": [32, 64]}`.
        device: "cpu" or "cuda". By default a GPU, if there is one.
        address: The `HOST:PORT` of a Ray cluster to run the trials on. By default they run on this machine.
        gpus_per_trial: A number below 1 lets several trials use one GPU.
        trust_code: Allow importing the plugins that only the stored study names, which runs their code.
        watch: Is called with each `Progress`. It runs in the thread that schedules trials, so keep it quick.

    Returns:
        The study as `autosub.show` gives it, with the winner's folder as `model_path`.

    Raises:
        InputError: The space, the data or an argument is wrong, the budget is too short for one trial, or a study of
            that name has another space or other data.
        AutosubError: Every trial failed, or none met the limits. `autosub.show` can still read the study.

    Example:
        >>> space = {"predictor": {"layers": [2, 3]}, "training": {"queries": 512}}
        >>> study = autosub.search(space, data="edges.csv", name="depth", workers=1)
        >>> study.status, study.searched
        ('finished', ['predictor.layers'])
        >>> print(study.verdict.text)
        On ... test queries the model's MRR is ...
    """
    started = time.monotonic()
    overrides = with_entities(overrides, entities)
    options = {"budget": budget, "seed": seed, "name": name}
    chosen = read(read_space, space, data, overrides, **options)

    from autosub.data.entities.sources import entity_paths
    from autosub.data.loading.locate import source_paths
    from autosub.results.publishing import publish_at_end
    from autosub.results.summary import summarise
    from autosub.tracking.mirror import mirrored
    from autosub.tuning.execution.joining import resources_at
    from autosub.tuning.progress import Progress
    from autosub.tuning.search import Search
    from autosub.tuning.strategies import STRATEGIES
    from autosub.tuning.study.folder import StudyFolder
    from autosub.tuning.study.resume import stored_sections

    folder = StudyFolder(as_path(studies) / chosen.base.name)
    tell = watch or (lambda progress: None)
    if folder.exists() and (sections := stored_sections(folder.read(), chosen)):
        stored = read(partial(read_space, sections=sections), space, data, overrides, **options)
        check_trusted([each for each in stored.plugins() if each not in chosen.plugins()], folder.path, trust_code)
        if stored.document() != chosen.document():
            note = f"{folder.path} goes on under its own copy of the space. A new --name starts a study with today's."
            tell(Progress("preparing", 0, stored.base.budget, note=note))
        chosen = stored
    base = chosen.base
    if base.budget is None and base.search.trials is None and base.search.strategy != "grid" and chosen.dimensions:
        chosen = chosen.with_base(budget=DEFAULT_BUDGET)
    STRATEGIES[base.search.strategy].check(chosen)

    with folder.no_more_open_than([*source_paths(base.data, base.task), *entity_paths(base)]):
        with resources_at(address, device, workers, gpus_per_trial, base.limits) as resources:
            (run := Search(chosen, folder, resources, tell, mirrored, started)).run()
        publish_at_end(folder, lambda note: tell(Progress("testing", run.clock(), chosen.base.budget, note=note)))
    return summarise(folder)
