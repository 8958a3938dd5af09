"""`autosub.load`."""

import os
import warnings
from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from autosub.api.entities import add_entities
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
    entities: Data = None,
    device: str | None = None,
    trust_code: bool = False,
    warn: Callable[[str], object] = warnings.warn,
) -> "Answerer":
    """A saved model, ready for many calls of `.predict(head=..., relation=...)`, which gives a DataFrame.

    It reasons over all triples of its own data, or over all those of other `data`, whose entities may be
    new. `entities` is an entity table to lay over the model's own: a file or a DataFrame. `warn` is told what is
    left out, here and in later calls. `.predict` takes the query and the options of `autosub.predict`.
    A model that names a plugin is refused, unless `trust_code` allows importing it.
    """
    from autosub.models.backends import find_device
    from autosub.tasks.saved import open_model

    learner = open_model(as_path(model), None, find_device(device), trust_code)
    if data is not None:
        data = os.fspath(data) if isinstance(data, str | os.PathLike) else learner.task.stage(data, learner.config)
    learner = add_entities(learner, entities, warn=lambda note: None)  # what counts is how it fits `data`
    answerer = resolve_name(ANSWERERS[learner.config.task])(learner, data)
    answerer.warn = warn
    for note in (*answerer.mismatches, *(() if entities is None else answerer.entity_notes)):
        warn(note)
    return answerer
