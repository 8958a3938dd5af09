"""What `predict` gives back for link prediction."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

if TYPE_CHECKING:
    import pandas as pd


class Step(BaseModel):
    """A known triple on a path, as the data has it. A label or a type is None where there is none."""

    head: str
    head_label: str | None = None
    head_type: str | None = None
    relation: str
    relation_label: str | None = None
    tail: str
    tail_label: str | None = None
    tail_type: str | None = None
    forwards: bool
    """Whether the path follows it from its head to its tail."""


class SupportingPath(BaseModel):
    """Known triples that lead from the query's entity to an answer."""

    steps: list[Step]
    support: float
    """How far the answer's score falls when these triples carry no message."""

    def __str__(self) -> str:
        text = ""
        for step in self.steps:
            head, tail = step.head_label or step.head, step.tail_label or step.tail
            relation = step.relation_label or step.relation
            text = text or (head if step.forwards else tail)
            text += f" -{relation}-> {tail}" if step.forwards else f" <-{relation}- {head}"
        return text


class Reason(BaseModel):
    """One piece of the evidence for an answer."""

    kind: Literal["path", "rule", "analogy", "popularity", "scorer"]
    text: str
    support: float | None = None
    """How far the answer's score falls without it; None where that cannot be measured."""

    def __str__(self) -> str:
        support = "" if self.support is None else f" ({self.support:+.2f})"
        return f"{self.kind}{support}: {self.text}"


class Answer(BaseModel):
    """An entity in a query's ranking. Where relations are ranked, it is a relation, and `entity` is the tail."""

    entity: str
    entity_label: str | None = None
    entity_type: str | None = None
    relation: str
    relation_label: str | None = None
    score: float
    """Higher is better. Comparable within one query only."""
    probability: float | None = None
    """That of the whole triple, comparable across queries; None if probabilities were turned off."""
    rank: int
    in_subgraph: bool
    """False if the predictor never saw it, so that only popularity and any scorers rank it."""
    known: bool
    """Whether the graph holds this triple already."""
    paths: list[SupportingPath] | None = None
    """The strongest first; None unless an explanation was asked for."""
    reasons: list[Reason] | None = None
    """The paths and all other evidence, the strongest first; None unless an explanation was asked for."""


class Prediction(BaseModel):
    """A query, with None for the part that it asks for, and its answers, best first."""

    head: str | None = None
    head_label: str | None = None
    head_type: str | None = None
    relation: str | None = None
    relation_label: str | None = None
    tail: str | None = None
    tail_label: str | None = None
    tail_type: str | None = None
    candidates: int
    """How many entities, or relations, were ranked."""
    answer_types: list[str] | None = None
    """The types that the answers were restricted to, if any."""
    tied: int | None = None
    """For a given triple, how many other candidates have exactly its score."""
    answers: list[Answer]
    error: str | None = None
    """Why a query in a batch has no answers: a name in it is unknown or ambiguous."""
    notes: list[str] = []
    """Remarks on the query, such as that it seems to come from the wrong end."""
    unknown_candidates: list[str] = []
    """The given candidates that were left out, as unknown or ambiguous."""
    probability_meaning: str | None = None


COLUMNS = {
    "query": int, "head": str, "relation": str, "tail": str,
    "entity": str, "score": float, "rank": int, "in_subgraph": bool, "known": bool, "probability": float,
}  # fmt: skip
"""Those that every table of answers has."""
LABEL_COLUMNS = ("head_label", "tail_label", "entity_label")
TYPE_COLUMNS = ("head_type", "tail_type", "entity_type")


def answer_table(predictions: Sequence[Prediction], described: Sequence[str] = ()) -> "pd.DataFrame":
    """One row for each answer: its query's number, the whole triple, and the answer's fields.

    `described` names the columns of labels and types to add. What has no row is in the table's `attrs`.
    """
    import pandas as pd

    rows, is_explained = [], False
    for index, asked in enumerate(predictions):
        query = dict(asked) | {"query": index}
        for answer in asked.answers:
            row = query | dict(answer)
            for end in ("head", "tail"):
                if query[end] is None:
                    row |= {end + suffix: row[f"entity{suffix}"] for suffix in ("", "_label", "_type")}
            is_explained = answer.reasons is not None
            explanations = (answer.paths or [], answer.reasons or []) if is_explained else ()
            cells = [row[name] for name in (*COLUMNS, *described)]
            rows.append(cells + [list(map(str, items)) for items in explanations])
    columns = [*COLUMNS, *described, *(("paths", "reasons") if is_explained else ())]
    table = pd.DataFrame(rows, columns=columns).astype(COLUMNS | dict.fromkeys(described, str))
    table.attrs = {
        "unknown_queries": {index: asked.error for index, asked in enumerate(predictions) if asked.error},
        "unknown_candidates": predictions[0].unknown_candidates if predictions else [],
        "probability_meaning": predictions[0].probability_meaning if predictions else None,
    }
    return table
