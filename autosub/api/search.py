"""`autosub.search`."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from autosub.api.inputs import Data, read
from autosub.config.reading import Document, read_space
from autosub.paths import PathLike, as_path

if TYPE_CHECKING:
    from autosub.results.summary import Summary
    from autosub.tuning.progress import Watcher

DEFAULT_BUDGET = 180.0


def search(
    space: Document = "kg",
    *,
    data: Data = None,
    budget: str | float | None = None,
    workers: int | None = None,
    seed: int | None = None,
    name: str | None = None,
    studies: PathLike = "studies",
    overrides: Mapping[str, Any] | None = None,
    device: str | None = None,
    address: str | None = None,
    gpus_per_trial: float | None = None,
    watch: "Watcher | None" = None,
) -> "Summary":
    """Search `space`, train the winner and test it once. Called again it resumes; a larger budget extends.

    The study lives in `<studies>/<name>`. `overrides` change settings by dotted key, and `watch` is told
    of progress. Raises `InputError` before any study is made, and `AutosubError` if no model comes of it.
    With `address`, trials run on that Ray cluster. A `gpus_per_trial` below 1 lets trials share a GPU.
    """
    started = time.monotonic()
    chosen = read(read_space, space, data, overrides, budget=budget, seed=seed, name=name)
    base = chosen.base
    if base.budget is None and base.search.trials is None and base.search.strategy != "grid" and chosen.dimensions:
        chosen = chosen.with_base(budget=DEFAULT_BUDGET)

    from autosub.results.publishing import publish_at_end
    from autosub.results.summary import summarise
    from autosub.tuning import plan
    from autosub.tuning.folder import StudyFolder
    from autosub.tuning.joining import resources_at
    from autosub.tuning.progress import Progress
    from autosub.tuning.run import Search

    plan.check(chosen)
    folder = StudyFolder(as_path(studies) / base.name)
    tell = watch or (lambda progress: None)
    with resources_at(address, device, workers, gpus_per_trial, base.limits) as resources:
        (run := Search(chosen, folder, resources, tell, started)).run()
    publish_at_end(folder, lambda note: tell(Progress("testing", run.clock(), chosen.base.budget, note=note)))
    return summarise(folder)
