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
    """Open a saved model, to ask it many queries.

    The model reasons over all triples of its data, held-out ones included.

    Args:
        model: A model's folder, or the study that holds it.
        data: Another graph to reason over instead, with no retraining: a file, a folder or a table in memory. Its
            entities may be new, and its relations are matched by name.
        entities: An entity table to lay over the model's own: a file or a DataFrame.
        device: "cpu", "cuda" or "cuda:N". By default a GPU, if there is one.
        trust_code: Allow importing the plugins that the model names, which runs their code.
        warn: Is told in sentences what is left out, now and in later calls.

    Returns:
        The model. Its `predict` takes the query and the options of `autosub.predict`, and gives a DataFrame with a row
        for each answer. Its `answer` takes the same, and gives what `autosub.predict` does.

    Raises:
        InputError: The folder holds no model or a damaged one, the model names a plugin and `trust_code` is off, or
            `data` or `entities` cannot be read.

    Example:
        >>> model = autosub.load("studies/kg")
        >>> answers = model.predict(head="aspirin", relation="treats", top=3)
        >>> answers["rank"].tolist()
        [1, 2, 3]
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
