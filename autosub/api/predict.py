"""`autosub.predict`."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from inspect import signature
from typing import Any

from autosub.api.inputs import Data
from autosub.api.load import load
from autosub.errors import InputError
from autosub.paths import PathLike


def predict(
    model: PathLike,
    *,
    head: str | None = None,
    relation: str | None = None,
    tail: str | None = None,
    nodes: Iterable[int | str] | None = None,
    queries: Data = None,
    top: int = 10,
    include_known: bool = False,
    type: str | None = None,
    candidates: PathLike | Iterable[str] | None = None,
    explain: bool = False,
    probabilities: bool = True,
    data: Data = None,
    entities: Data = None,
    device: str | None = None,
    trust_code: bool = False,
    warn: Callable[[str], object] = warnings.warn,
) -> Sequence[Any]:
    """For each query, a result whose `answers` are the best tails, heads or relations, or the tail of a whole triple.

    Names may be labels. `queries` asks many at once: a file, a DataFrame, or rows with "?" or None for the part asked
    for. Answers that the graph holds already are hidden, unless `include_known`. `type` ("any" for all) and
    `candidates` (names, or a file of them) restrict the answers, and `explain` adds the reasons for each. `warn` is
    told of unknown candidates, and of unknown queries in a batch. For many calls, `load` the model once.

    A model for node classification takes `nodes`, or `queries` that lists them, and its `answers` are classes.
    A model that names a plugin is refused, unless `trust_code` allows importing it.
    """
    asked = {"head": head, "relation": relation, "tail": tail, "queries": queries, "type": type, "nodes": nodes}
    asked |= {"candidates": candidates, "include_known": include_known, "explain": explain}
    # Only what was given is passed on, since each task takes its own kind of question.
    given = {key: value for key, value in asked.items() if value is not None and value is not False}
    given |= {} if probabilities else {"probabilities": False}
    answer = load(model, data=data, entities=entities, device=device, trust_code=trust_code, warn=warn).answer
    if foreign := [key for key in given if key not in signature(answer).parameters]:
        other = "is for link prediction" if foreign == ["nodes"] else "classifies nodes: give --node ID or --queries"
        raise InputError(f"{model} takes no {foreign[0]}. It {other}.")
    return answer(top=top, **given)
