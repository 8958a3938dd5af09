"""`autosub.load`."""

import os
import warnings
from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from autosub.api.inputs import Data
from autosub.paths import PathLike, as_path

if TYPE_CHECKING:
    from autosub.tasks.answerer import Answerer

ANSWERERS = {
    "link": "autosub.tasks.link.predicting:LinkAnswerer",
    "node": "autosub.tasks.node.predicting:NodeAnswerer",
}


def load(
    model: PathLike,
    *,
    data: Data = None,
    device: str | None = None,
    trust_code: bool = False,
    warn: Callable[[str], object] = warnings.warn,
) -> "Answerer":
    """A saved model, ready for many calls of `.predict(head=..., relation=...)`, which gives a DataFrame.

    It reasons over all triples of its own data, or over all those of other `data`, whose entities may be
    new. `warn` is told what is left out of it. `.predict` takes the query and the options of `autosub.predict`.
    A model that names a plugin is refused, unless `trust_code` allows importing it.
    """
    from autosub.models.backends import find_device
    from autosub.tasks.saved import open_model

    learner = open_model(as_path(model), None, find_device(device), trust_code)
    if data is not None:
        data = os.fspath(data) if isinstance(data, str | os.PathLike) else learner.task.stage(data, learner.config)
    answerer = resolve_name(ANSWERERS[learner.config.task])(learner, data)
    for note in answerer.mismatches:
        warn(note)
    return answerer
