"""What `predict` gives back for link prediction."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

if TYPE_CHECKING:
    import pandas as pd


class Step(BaseModel):
    """A known triple on a path, as the data has it."""

    head: str
    relation: str
    tail: str
    forwards: bool
    """Whether the path follows it from its head to its tail."""


class SupportingPath(BaseModel):
    """Known triples that lead from the query's entity to an answer."""

    steps: list[Step]
    support: float
    """How far the answer's score falls when these triples carry no message."""

    def __str__(self) -> str:
        first = self.steps[0]
        hops = (f" -{s.relation}-> {s.tail}" if s.forwards else f" <-{s.relation}- {s.head}" for s in self.steps)
        return (first.head if first.forwards else first.tail) + "".join(hops)


class Answer(BaseModel):
    """An entity in a query's ranking."""

    entity: str
    score: float
    """Higher is better. Comparable within one query only."""
    rank: int
    in_subgraph: bool
    """False if the predictor never saw it, so that it is ranked by popularity alone."""
    known: bool
    """Whether the graph holds this triple already."""
    paths: list[SupportingPath] | None = None
    """The strongest first; None unless an explanation was asked for."""


class Prediction(BaseModel):
    """A query, with None for the end that it asks for, and its answers, best first."""

    head: str | None
    relation: str
    tail: str | None
    candidates: int
    """How many entities were ranked."""
    tied: int | None = None
    """For a given triple, how many other candidates have exactly its score."""
    answers: list[Answer]


_COLUMNS = {
    "query": int, "head": str, "relation": str, "tail": str,
    "entity": str, "score": float, "rank": int, "in_subgraph": bool, "known": bool,
}  # fmt: skip


def answer_table(predictions: Sequence[Prediction]) -> "pd.DataFrame":
    """One row for each answer: its query's number, the whole triple, and the answer's fields."""
    import pandas as pd

    rows: list[tuple[Any, ...]] = [
        (index, asked.head or a.entity, asked.relation, asked.tail or a.entity, *(value for _, value in a))
        for index, asked in enumerate(predictions)
        for a in asked.answers
    ]
    if not rows:
        return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
    columns = dict(zip(_COLUMNS, zip(*rows, strict=True), strict=False))
    if rows[0][-1] is not None:
        columns["paths"] = tuple([str(path) for path in row[-1]] for row in rows)
    return pd.DataFrame(columns)
