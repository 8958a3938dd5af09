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
    """Rank the answers to one query, or to many. It opens the model each time: for many calls, use `autosub.load`.

    Entities and relations are given by name or by label. Of head, relation and tail, the one that is left out is asked
    for. With all three, the result is the rank of that tail.

    Args:
        model: A model's folder, or the study that holds it.
        head, relation, tail: The parts of one query.
        nodes: For a model that classifies nodes, their names or rows. Its answers are classes.
        queries: Many queries: a file, a DataFrame, or rows with "?" or None for the part that is asked for.
        top: The most answers for each query.
        include_known: Also rank the answers that the graph holds already.
        type: Only entities of this type, or "any". By default, the types that the relation has at that end.
        candidates: Only these entities: names, or a file with one on each line.
        explain: Add each answer's `reasons`.
        probabilities: Add each answer's `probability`, which costs about one more query for each answer.
        data, entities, device, trust_code: As for `autosub.load`.
        warn: Is told of unknown candidates, and of unknown names among many `queries`.

    Returns:
        One result for each query, whose `answers` are best first. Each has an `entity`, a `score` and a `rank`.

    Raises:
        InputError: The model cannot be opened, the query is incomplete, or the only query has an unknown name.

    Example:
        >>> [result] = autosub.predict("studies/kg", head="drug 6", relation="treats", top=1)
        >>> result.answers[0].entity
        'disease 6'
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
