"""Answers queries by name, over every triple that is known."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from autosub.data.load import align, all_known
from autosub.errors import InputError
from autosub.sampling.subgraph.batch import Batch
from autosub.sampling.subgraph.lookup import popularity
from autosub.sampling.subgraph.queries import make_queries
from autosub.tasks.answerer import Answerer
from autosub.tasks.link.answers import Answer, Prediction, Step, SupportingPath, answer_table
from autosub.tasks.link.explaining import Explainer
from autosub.tasks.link.learner import LinkLearner
from autosub.tasks.link.questions import Question, question, read_questions
from autosub.tasks.link.task import LinkTask
from autosub.tasks.names import Names, read_names
from autosub.tasks.task import Learner, finite
from autosub.tasks.threads import available_cores, thread_pool

if TYPE_CHECKING:
    import pandas as pd

_QUERIES_A_THREAD = 64


class LinkAnswerer(Answerer):
    """A link predictor, and the graph that it reasons over: all splits of its own data, or of other data."""

    def __init__(self, learner: Learner, data: str | None) -> None:
        assert isinstance(learner, LinkLearner)
        config, dataset = learner.config, learner.dataset
        self._leave_out = learner.task.leave_out(config.sampler)
        if data is not None:
            from autosub.data.whole import load_whole

            dataset = align(load_whole(config.model_copy(update={"data": data})), dataset)
        self._dataset = all_known(dataset)
        self.mismatches = [] if data is None else self._dataset.report.mismatches()
        self._graph = self._dataset.graph
        self._learner = LinkLearner(LinkTask(self._dataset), config, learner.device, learner.sizes)
        self._learner.model = self._model = learner.model.eval().requires_grad_(False)
        self._entities = Names(self._dataset.entities, f"entity of {self._dataset.name}")
        self._relations = Names(self._dataset.relations, "relation that the model knows")
        self._outside: Callable[[int], np.ndarray] = lru_cache(8)(self._below_subgraph)

    def answer(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        *,
        queries: Any = None,
        top: int = 10,
        include_known: bool = False,
        type: str | None = None,
        candidates: str | os.PathLike[str] | Iterable[str] | None = None,
        explain: bool = False,
    ) -> list[Prediction]:
        """The `top` tails of (head, relation, ?), the heads of (?, relation, tail), or the rank of a whole triple.

        `queries` asks many at once: a file, a DataFrame, or rows with "?" or None for the end asked for.
        Answers that the graph holds already are hidden, unless `include_known`. `type` and `candidates`
        (names, or a file of them) restrict the answers. `explain` adds the paths that support each.
        """
        if not isinstance(top, int | np.integer) or top < 1:
            raise InputError(f"top is {top!r}: should be a whole number, 1 or more.")
        if queries is None:
            questions = [question(head, relation, tail, self._entities, self._relations)]
        elif any(given is not None for given in (head, relation, tail)):
            raise InputError("Give either queries, or a relation with a head or a tail, but not both.")
        else:
            questions = read_questions(queries, self._entities, self._relations)
        allowed = self._allowed(type, candidates)
        one = partial(self._answer, allowed, int(np.count_nonzero(allowed)), top, include_known, explain)
        with thread_pool(min(available_cores(), len(questions) // _QUERIES_A_THREAD)) as pool:
            return list(pool.map(one, questions))

    def table(self, results: Sequence[Prediction]) -> "pd.DataFrame":
        return answer_table(results)

    def _allowed(self, kind: str | None, candidates: Any) -> np.ndarray:
        """By entity, whether it may be an answer."""
        allowed = np.full(self._dataset.entity_count, candidates is None)
        if candidates is not None:
            allowed[read_names(candidates, self._entities)] = True
        if kind is not None:
            names, by_entity = self._types
            allowed &= by_entity == names.find(kind)
        if not allowed.any():
            raise InputError("The candidates hold no entity" + ("." if kind is None else f" of type {kind!r}."))
        return allowed

    @cached_property
    def _types(self) -> tuple[Names, np.ndarray]:
        if not (types := self._dataset.entity_types):
            raise InputError(
                f"{self._dataset.name} has no entity types, which come from the columns head_type and tail_type. "
                "Restrict the answers with candidates instead."
            )
        ids = {name: index for index, name in enumerate(sorted(set(types)))}
        return Names(list(ids), f"entity type of {self._dataset.name}"), np.array([ids[name] for name in types])

    def _answer(
        self, allowed: np.ndarray, total: int, top: int, include_known: bool, explain: bool, asked: Question
    ) -> Prediction:
        known, target, names = self._known(asked), asked.target, self._entities.names
        # A known triple is judged as in training: by the rest of the graph, not by its own edge.
        left_out = np.array([target]) if target is not None and target in known else None
        queries = make_queries(
            self._graph, np.array([asked.entity]), np.array([asked.relation]), left_out, self._leave_out
        )
        batch = self._learner.subgraphs(queries, self._learner.sizes)
        with torch.no_grad():
            inside = finite(self._model(batch)).astype(np.float64)

        hidden = known[:0] if include_known else known[allowed[known] & (known != target)]
        total += int(target is not None and not allowed[target]) - len(hidden)

        def competing(entity: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            kept = (allowed[entity] & ~np.isin(entity, hidden)) | (entity == (-1 if target is None else target))
            return entity[kept], score[kept]

        entity, score = competing(batch.entity.astype(np.int64), inside)
        if len(entity) < min(top, total) if target is None else target not in entity:
            everyone = inside.min() + self._outside(asked.relation)
            if left_out is not None:
                everyone[left_out] = inside.min() + self._below_subgraph(
                    asked.relation, left_out, queries.hidden_ptr[1]
                )
            everyone[batch.entity] = inside
            entity, score = competing(np.arange(len(allowed)), everyone)

        chosen, first, tied = _best(entity, score, top) if target is None else _place(entity, score, target)
        node_of = dict(zip(batch.entity.tolist(), range(len(inside)), strict=True))
        explainer, is_known = Explainer(self._model, batch) if explain else None, np.isin(entity[chosen], known)
        answers = [
            Answer(
                entity=names[one],
                score=score[chosen[i]],
                rank=first + i,
                in_subgraph=one in node_of,
                known=bool(is_known[i]),
                paths=self._paths(explainer, batch, node_of.get(one)) if explainer else None,
            )
            for i, one in enumerate(entity[chosen].tolist())
        ]
        ends = names[asked.entity], None if target is None else names[target]
        head, tail = ends[::-1] if asked.relation & 1 else ends
        relation = self._relations.names[asked.relation >> 1]
        return Prediction(head=head, relation=relation, tail=tail, candidates=total, tied=tied, answers=answers)

    def _known(self, asked: Question) -> np.ndarray:
        """The answers that the graph holds."""
        graph = self._graph
        start, stop = graph.incoming_ptr[asked.entity : asked.entity + 2]
        first, last = np.searchsorted(graph.incoming[start:stop], np.arange(2) + (asked.relation ^ 1)) + int(start)
        return graph.source[graph.source_ptr[first] : graph.source_ptr[last]].astype(np.int64)

    def _below_subgraph(self, relation: int, entity: np.ndarray | None = None, left_out: int = 0) -> np.ndarray:
        """How far below a subgraph's lowest score each entity outside it stands, having lost `left_out` edges."""
        graph = self._graph
        entity = np.arange(len(graph.degree)) if entity is None else entity
        if self._model.outside is None:
            return np.full(len(entity), -1.0)
        count, degree = np.divmod(popularity(graph, entity, np.full(len(entity), relation)), 2**32)
        fame = count - (left_out > 0) + (degree - left_out) / (graph.degree.max() + 1)
        return np.log1p(fame) - np.log(graph.frequency[relation] + 2) - 1

    def _paths(self, explainer: Explainer, batch: Batch, node: int | None) -> list[SupportingPath]:
        def step(edge: int) -> Step:
            source, target, relation = (int(column[edge]) for column in batch.edges)
            ends = [self._entities.names[batch.entity[end]] for end in (source, target)]
            head, tail = ends[::-1] if relation & 1 else ends
            return Step(head=head, relation=self._relations.names[relation >> 1], tail=tail, forwards=not relation & 1)

        found = [] if node is None else explainer.paths(node)
        return [SupportingPath(steps=list(map(step, edges)), support=fall) for fall, edges in found]


def _best(entity: np.ndarray, score: np.ndarray, top: int) -> tuple[np.ndarray, int, None]:
    """The positions of the `top` scores, best first. Equal scores go by id."""
    near = np.flatnonzero(score >= np.partition(score, -top)[-top]) if len(score) > top else np.arange(len(score))
    return near[np.lexsort((entity[near], -score[near]))[:top]], 1, None


def _place(entity: np.ndarray, score: np.ndarray, target: int) -> tuple[np.ndarray, int, int]:
    """The position of `target`, its rank in the order of `_best`, and how many others have its score."""
    own = np.flatnonzero(entity == target)
    level = score == score[own]
    return own, 1 + int(((score > score[own]) | (level & (entity < target))).sum()), int(level.sum()) - 1
