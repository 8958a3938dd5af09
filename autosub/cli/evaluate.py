"""`autosub evaluate`."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.evaluation_view import degree_lines, evaluation_lines, relation_lines
from autosub.cli.output import aside, emit, say


def evaluate(
    model: options.Model,
    split: Annotated[str, Option(metavar="valid|test", help="The split to score.")] = "test",
    data: options.Data = None,
    by_relation: Annotated[bool, Option("--by-relation", help="Also each relation, by the end asked for.")] = False,
    by_degree: Annotated[bool, Option("--by-degree", help="Also by how well entities are connected.")] = False,
    out: Annotated[
        str | None, Option("--out", "-o", metavar="FILE", help="Write each query's rank: .csv, .tsv or .parquet.")
    ] = None,
    force: options.Force = False,
    entities: options.Entities = None,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Score a model on held-out data.

    --data may be a graph with other entities.
    """
    given: dict[str, Any] = {"split": split, "data": data, "entities": entities, "out": out, "force": force}
    with aside():
        evaluation = autosub.evaluate(model, **given, device=device, trust_code=trust_code, warn=say)
    if out is not None:
        say(f"Wrote {evaluation.queries:,} ranks to {out}")
    emit(evaluation.model_dump(), as_json, lambda results: _lines(results, by_relation, by_degree))


def _lines(results: dict[str, Any], by_relation: bool, by_degree: bool) -> Iterator[str]:
    yield from evaluation_lines(results)
    if by_relation:
        yield ""
        yield from relation_lines(rows) if (rows := results.get("by_relation")) else ["This task has no relations."]
    if by_degree:
        yield from (
            degree_lines(results) if "by_entity_degree" in results else ["", "This task has no figures by degree."]
        )
