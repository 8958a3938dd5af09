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
    """Search `space`, train the winner and test it once. Called again it resumes; a larger budget extends.

    The study lives in `<studies>/<name>`. `entities` is the entity table: a file or a DataFrame.
    `overrides` change settings by dotted key, and `watch` is told
    of progress. Raises `InputError` before any study is made, and `AutosubError` if no model comes of it.
    With `address`, trials run on that Ray cluster. A `gpus_per_trial` below 1 lets trials share a GPU.
    `trust_code` allows importing plugins that only the stored study names.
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
