"""Does the slow part of a model's first `predict` in the command that made the model."""

from collections.abc import Callable
from pathlib import Path

from autosub.api.load import load
from autosub.errors import AutosubError

NOTE = "The model is saved. Indexing and calibrating it for `predict` can take a minute."


def make_ready(model: Path, device: str | None, say: Callable[[str], object], trust_code: bool) -> None:
    """Ask a link predictor on a large graph one query, after which the cache holds all that `predict` needs.

    Any other model is left alone. A failure is only told to `say`, since the first `predict` tries again.
    """
    from autosub.data.dataset import read_json
    from autosub.tasks.link.known import LARGE_GRAPH

    manifest = model / "data" / "dataset.json"
    if not manifest.exists() or read_json(manifest)["train_entities"] < LARGE_GRAPH:
        return
    from autosub.tasks.link.predicting import LinkAnswerer

    say(NOTE)
    try:
        answerer = load(model, device=device, trust_code=trust_code, warn=lambda note: None)
        assert isinstance(answerer, LinkAnswerer)
        answerer.answer(answerer.entities.names[0], answerer.relations.names[0])
    except (AutosubError, MemoryError) as error:
        say(f"That is left to the first `predict`. {error}")
