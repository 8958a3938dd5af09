"""Classifies nodes by name or id."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel
from scipy.special import expit, softmax

from autosub.data.nodes.load import load_nodes
from autosub.data.spelling import canonical
from autosub.errors import InputError
from autosub.tasks.answerer import Answerer
from autosub.tasks.names import Names, read_names
from autosub.tasks.node.learner import NodeLearner
from autosub.tasks.node.metrics import decide
from autosub.tasks.node.task import NodeTask
from autosub.tasks.task import Learner
from autosub.tasks.threads import available_cores

if TYPE_CHECKING:
    import pandas as pd


class Label(BaseModel):
    """A class in a node's ranking."""

    label: str
    score: float
    """Its probability. With one label a node, these sum to 1."""
    rank: int
    predicted: bool
    """Whether the model gives the node this label."""
    known: bool
    """Whether the data does."""


class NodePrediction(BaseModel):
    """A node and its classes, best first."""

    node: str
    answers: list[Label]


class NodeNames(Names):
    """Finds a node by its name or, unless some name is a number, by its row."""

    def __init__(self, names: np.ndarray | None, nodes: int, dataset: str) -> None:
        super().__init__([] if names is None else list(map(canonical, names.tolist())), f"node of {dataset}")
        self._rows = 0 if any(name.isdecimal() for name in self.names) else nodes

    def find(self, name: object) -> int:
        text = canonical(str(name))
        if text.isdecimal() and len(text) < 20 and int(text) < self._rows:
            return int(text)
        if not self.names:
            raise InputError(f"{text[:200]!r} is no {self._kind}, whose ids run from 0 to {self._rows - 1}.")
        return super().find(text)


class NodeAnswerer(Answerer):
    """A classifier and a graph: its own, or another with the same features, which needs no labels."""

    def __init__(self, learner: Learner, data: str | None) -> None:
        assert isinstance(learner, NodeLearner)
        self._learner, config = learner, learner.config
        if data is not None:
            dataset = load_nodes(config.model_copy(update={"data": data}), like=learner.dataset)
            self._learner = NodeTask(dataset).learner(config, learner.device)
            self._learner.model = learner.model
        dataset = self._learner.dataset
        self._nodes = NodeNames(dataset.names, dataset.report.nodes, dataset.report.name)

    def answer(self, nodes: Any = None, *, queries: Any = None, top: int = 10) -> list[NodePrediction]:
        """The `top` classes of one node, or of each in a list.

        `queries` takes the nodes from a file with one on each line, or from a DataFrame's column `node`.
        """
        if not isinstance(top, int | np.integer) or top < 1:
            raise InputError(f"top is {top!r}: should be a whole number, 1 or more.")
        asked, dataset, names = self._asked(nodes, queries), self._learner.dataset, self._nodes.names
        if not asked:
            return []
        distinct, multi_label = np.unique(asked), dataset.report.multi_label
        logits = self._learner.logits(distinct, available_cores() if len(distinct) > 1000 else 1).astype(np.float64)
        scores = expit(logits) if multi_label else softmax(logits, axis=1)

        def has(labels: np.ndarray, label: int) -> bool:
            return bool(labels[label] if multi_label else labels == label)

        results, labels = {}, dataset.manifest.labels
        for node, row, score, chosen in zip(
            distinct.tolist(), logits, scores, decide(logits, multi_label), strict=True
        ):
            answers = [
                Label(
                    label=labels[c], score=score[c], rank=rank, predicted=has(chosen, c), known=has(dataset.y[node], c)
                )
                for rank, c in enumerate(np.argsort(-row, kind="stable")[:top], 1)
            ]
            results[node] = NodePrediction(node=names[node] if names else str(node), answers=answers)
        return [results[node] for node in asked]

    def table(self, results: Sequence[NodePrediction]) -> "pd.DataFrame":
        import pandas as pd

        rows = [{"query": i, "node": one.node, **dict(label)} for i, one in enumerate(results) for label in one.answers]
        return pd.DataFrame(rows, columns=["query", "node", *Label.model_fields])

    def _asked(self, nodes: Any, queries: Any) -> list[int]:
        if (nodes is None) == (queries is None):
            raise InputError("This model classifies nodes. Give either nodes (--node ID) or queries (--queries FILE).")
        if isinstance(queries, str | os.PathLike):
            if not (found := read_names(queries, self._nodes)):
                raise InputError(f"{Path(queries)}: the file holds no nodes.")
            return found
        given = queries if nodes is None else nodes
        if hasattr(given, "columns"):
            if "node" not in given.columns:
                raise InputError("The queries need a column named node.")
            given = given["node"]
        given = given.tolist() if hasattr(given, "tolist") else given
        return read_names(given if isinstance(given, Iterable) and not isinstance(given, str) else [given], self._nodes)
