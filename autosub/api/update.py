"""`autosub.update`."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from autosub.api.inputs import Data, read
from autosub.config.reading import read_config
from autosub.config.space import Space
from autosub.errors import InputError
from autosub.paths import PathLike, as_path
from autosub.privacy import no_more_open_than

if TYPE_CHECKING:
    from autosub.config.settings import Config
    from autosub.tuning.progress import Watcher
    from autosub.tuning.single import Trained

_READING = ("columns", "incomplete_rows")
"""The settings that say how the added triples are read."""
_TRAINING = ("training", "seed", "budget")


def update(
    model: PathLike,
    add: Data,
    out: PathLike,
    *,
    entities: Data = None,
    budget: str | float | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    device: str | None = None,
    trust_code: bool = False,
    watch: "Watcher | None" = None,
) -> "Trained":
    """Add triples to a model's graph, train on from its weights, and save the result in the new folder `out`.

    The model's held-out triples stay held out, so the figures come from triples that neither model trained on.

    Args:
        model: A model's folder, or the study that holds it. It is not changed.
        add: The new triples, as a file or a table in memory. They may bring new entities and relations.
        out: A new or empty folder for the updated model.
        entities: An entity table to lay over the model's own.
        budget: The time that training fills. By default its length follows from how much is added.
        overrides: How `add` is read, and this update's `training` settings, by dotted key.
        seed, device, watch: As for `autosub.train`.
        trust_code: As for `autosub.load`.

    Returns:
        The new model's folder and validation metrics, as from `autosub.train`.

    Raises:
        InputError: The model is no link predictor, `add` cannot be read or holds nothing new, `out` is taken, or new
            texts need an encoder that is not on this machine.

    Example:
        >>> updated = autosub.update("studies/kg", "march.csv", "models/march", overrides={"training.queries": 256})
        >>> updated.model_path.name
        'march'
    """
    started = time.monotonic()
    changes = dict(overrides or {})
    for key in changes:
        if key.partition(".")[0] not in _READING + _TRAINING:
            raise InputError(f"update keeps the model's {key}. It takes only the settings of columns and training.")
    if "training.queries" in changes and (budget is not None or "budget" in changes):
        raise InputError("A budget sets the length of training, and so does training.queries. Give one of them.")

    from autosub.data.entities.sources import table_path
    from autosub.data.loading.additions import add_triples
    from autosub.data.loading.locate import source_paths
    from autosub.models.backends import find_device
    from autosub.tasks.link.learner import LinkLearner
    from autosub.tasks.link.updating import UpdateTask
    from autosub.tasks.saved import check_vacant, open_model
    from autosub.tuning.progress import Progress
    from autosub.tuning.updating import train_on

    tell = watch or (lambda progress: None)
    check_vacant(as_path(out))
    if as_path(out).resolve().is_relative_to(as_path(model).resolve()):
        raise InputError(f"{out} lies inside {model}, which stays as it is. Choose another folder.")
    trained = open_model(as_path(model), None, find_device(device), trust_code)
    if not isinstance(trained, LinkLearner):
        raise InputError("update adds triples, and this model classifies nodes.")
    if add is None:
        raise InputError("add is None: give a file or a table of triples.")

    source = read(read_config, _document(trained.config), add, changes, budget=budget, seed=seed)
    grown = add_triples(trained.dataset, source)
    table = trained.task.table.on(grown.dataset)
    task = UpdateTask(trained, grown, table if entities is None else table.with_rows(entities))
    for note in task.as_read() + grown.notes + task.notes():
        tell(Progress("preparing", time.monotonic() - started, source.budget, note=note))

    config = read(read_config, _document(task.update_config()), None, changes, budget=budget, seed=seed)
    sources = source_paths(source.data) + ([] if entities is None else [as_path(table_path(entities))])
    with no_more_open_than(as_path(model), *sources):
        return train_on(task, config, as_path(out), trained.device, started, tell)


def _document(config: Config) -> dict[str, Any]:
    """All of `config` but its budget, which was that of the search or training that made the model."""
    return Space(config, {}, "").document() | {"budget": None}
