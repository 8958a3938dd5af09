"""`autosub evaluate`."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.evaluation_view import evaluation_lines, relation_lines
from autosub.cli.output import aside, emit, say


def evaluate(
    model: options.Model,
    split: Annotated[str, Option(metavar="valid|test", help="The split to score.")] = "test",
    data: options.Data = None,
    by_relation: Annotated[bool, Option("--by-relation", help="Also each relation, in both directions.")] = False,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Score a model on held-out data.

    --data may be a graph with other entities.
    """
    with aside():
        evaluation = autosub.evaluate(model, split=split, data=data, device=device, trust_code=trust_code, warn=say)
    emit(evaluation.model_dump(), as_json, lambda results: _lines(results, by_relation))


def _lines(results: dict[str, Any], by_relation: bool) -> Iterator[str]:
    yield from evaluation_lines(results)
    if by_relation:
        yield ""
        yield from relation_lines(rows) if (rows := results.get("by_relation")) else ["This task has no relations."]
