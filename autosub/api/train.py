"""`autosub.train`."""

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from autosub.api.entities import with_entities
from autosub.api.inputs import Data, read
from autosub.config.reading import Document, read_config
from autosub.errors import InputError
from autosub.paths import PathLike, as_path
from autosub.privacy import no_more_open_than

if TYPE_CHECKING:
    from autosub.tuning.progress import Watcher
    from autosub.tuning.single import Trained


def train(
    config: Document,
    out: PathLike,
    *,
    data: Data = None,
    entities: Data = None,
    budget: str | float | None = None,
    seed: int | None = None,
    seeds: Sequence[int] | None = None,
    overrides: Mapping[str, Any] | None = None,
    device: str | None = None,
    watch: "Watcher | None" = None,
) -> "Trained":
    """Train one config, validate it, and save the model. The test split is left for `autosub.evaluate`.

    Args:
        config: A YAML file, a shipped config's name, or the same content as a mapping. It leaves no setting open.
        out: A new or empty folder for the model.
        data: The graph: a file, a folder, a built-in or benchmark name, or a table in memory. By default the config's.
        entities: An entity table of labels, types and descriptions: a file or a DataFrame.
        budget: The wall-clock time for the whole call, such as "10m", or a number of seconds. Training then fills that
            time, in place of the config's `training.queries`.
        seed: Seeds the training, never the data's split.
        seeds: In place of `seed`: each gets a model in `<out>/seed-N`, and an equal share of the budget.
        overrides: Changes to the config, by dotted key, such as `{"predictor.dim": 64}`.
        device: "cpu", "cuda" or "cuda:N". By default a GPU, if there is one.
        watch: Is called with each `Progress`.

    Returns:
        `model_path`, the validation `metrics` as a mean over the seeds, their `deviation`, and each seed's `runs`.

    Raises:
        InputError: The config, the data or an argument is wrong, or `out` is taken.
        AutosubError: Training diverged.

    Example:
        >>> config = {"predictor": {"layers": 2}, "training": {"queries": 512}}
        >>> trained = autosub.train(config, "models/shallow", data="edges.csv")
        >>> trained.model_path.name, trained.metrics["valid_mrr"] > 0.5
        ('shallow', True)
    """
    started = time.monotonic()
    overrides = with_entities(overrides, entities)
    if seeds is not None and (seed is not None or not seeds or len(set(seeds)) < len(seeds)):
        raise InputError("--seeds takes different seeds, such as 0,1,2, and stands in place of --seed.")
    wanted: Sequence[int | None] = seeds or [seed]
    chosen = [read(read_config, config, data, overrides, budget=budget, seed=each) for each in wanted]
    changes = overrides or {}
    if budget is not None or changes.get("budget") is not None:
        if changes.get("training.queries") is not None:
            raise InputError("A budget sets the length of training, and so does training.queries. Give one of them.")
        chosen = [each.replace("training", queries=None) for each in chosen]

    from autosub.data.entities.sources import entity_paths
    from autosub.data.loading.locate import source_paths
    from autosub.tuning.single import train_configs

    folders = [as_path(out)] if seeds is None else [as_path(out) / f"seed-{each}" for each in seeds]
    tell = watch or (lambda progress: None)
    with no_more_open_than(*source_paths(chosen[0].data, chosen[0].task), *entity_paths(chosen[0])):
        return train_configs(chosen, as_path(out), folders, device, started, tell)
