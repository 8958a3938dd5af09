"""`autosub.evaluate`."""

import os
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

from autosub.api.inputs import Data
from autosub.errors import InputError
from autosub.paths import PathLike, as_path

if TYPE_CHECKING:
    from autosub.tasks.task import Evaluation


def evaluate(
    model: PathLike,
    *,
    split: str = "test",
    data: Data = None,
    device: str | None = None,
    trust_code: bool = False,
    warn: Callable[[str], object] = warnings.warn,
) -> "Evaluation":
    """The results of a saved model on a split of its own data, or of other `data`.

    Other data may have other entities. Relations are matched by name, and triples that the model
    trained on are never scored. `warn` is told how many triples either rule drops.
    A model that names a plugin is refused, unless `trust_code` allows importing it.
    """
    if split not in ("valid", "test"):
        raise InputError(f"The split is {split!r}: should be 'valid' or 'test'.")

    from autosub.models.backends import find_device
    from autosub.tasks.saved import open_model
    from autosub.tasks.threads import available_cores

    learner = open_model(as_path(model), data, find_device(device), trust_code)
    for note in learner.task.mismatches():
        warn(note)
    if not learner.task.size(split):
        where = data if isinstance(data, str | os.PathLike) else "The given data"
        raise InputError(f"{where}: the {split} split is empty, or the model trained on every triple or node of it.")
    return learner.evaluate(split, threads=available_cores())
