"""Says why an answer has its score: paths, rules, analogies, popularity and scorers.

A reason's support is measured: the predictor runs again without that one input.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from autosub.models.predictor import Predictor
from autosub.sampling.subgraph.features import SCALARS
from autosub.sampling.subgraph.rules import KINDS
from autosub.tasks.link.answer_distribution import AnswerDistribution
from autosub.tasks.link.answers import Reason, Step, SupportingPath
from autosub.tasks.link.explaining import Explainer
from autosub.tasks.link.traits import Traits
from autosub.tasks.link.vocabulary import Vocabulary

RULES = 2
RULES_TRIED = 6
"""An answer shows up to RULES, chosen by their support among so many of the highest confidence."""
_EXAMPLES = 3
_COUNT_COLUMN, _PEERS_COLUMN, _LOOKALIKES_COLUMN = 2, 4, 5
"""Among a node's scalar features."""


class Reasoner:
    """Explains the answers of `distribution`, which hold one query."""

    def __init__(self, model: Predictor, distribution: AnswerDistribution, vocabulary: Vocabulary) -> None:
        self._model, self._distributions, self._batch, self._vocabulary = (
            model,
            distribution,
            distribution.batch,
            vocabulary,
        )
        self._head, self._relation = int(distribution.queries.head[0]), int(distribution.queries.relation[0])
        self._traits = Traits(distribution.graph, distribution.queries)
        self._shown = vocabulary.entities.shown

    def explain(self, answer: int) -> tuple[list[SupportingPath], list[Reason]]:
        """The paths that support an entity, and all its reasons, the strongest first. There is always a reason."""
        position = int(self._distributions.positions(np.zeros(1, np.int64), np.array([answer]))[0])
        node = position if 0 <= position < len(self._batch.entity) else None
        paths, reasons = [], []
        if node is not None:
            paths = self._paths(node)
            reasons += [Reason(kind="path", text=str(path), support=path.support) for path in paths]
            reasons += [*self._rules(node, answer), *self._analogies(node, answer)]
        if position >= 0:
            parts = self._distributions.parts.items()
            reasons += [Reason(kind="scorer", text=name, support=float(part[position])) for name, part in parts]
        reasons.append(self._popularity(node, answer, is_candidate=position >= 0))
        return paths, sorted(reasons, key=lambda reason: np.inf if reason.support is None else -reason.support)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._model, self._batch)

    def _paths(self, node: int) -> list[SupportingPath]:
        found = self._explainer.paths(node)
        return [SupportingPath(steps=list(map(self._step, edges)), support=fall) for fall, edges in found]

    def _step(self, edge: int) -> Step:
        source, target, relation = (int(column[edge]) for column in self._batch.edges)
        ends, words = [int(self._batch.entity[end]) for end in (source, target)], self._vocabulary
        head, tail = ends[::-1] if relation & 1 else ends
        fields = words.entity_fields("head", head) | words.entity_fields("tail", tail)
        return Step(**fields, **words.relation_fields(relation >> 1), forwards=not relation & 1)

    def _rules(self, node: int, answer: int) -> list[Reason]:
        if (rules := self._batch.rules) is None:
            return []
        own, reasons = np.flatnonzero(rules.target // KINDS == node), []
        for figure in own[np.argsort(-rules.confidence[own], kind="stable")[:RULES_TRIED]]:
            confidence = rules.confidence.copy()
            confidence[figure] = 0
            if (support := self._fall(node, rules=rules._replace(confidence=confidence))) > 0:
                relation = int(rules.slot[figure]) % self._distributions.graph.relations
                text = self._rule_text(int(rules.target[figure]) % KINDS, relation, answer)
                reasons += [Reason(kind="rule", text=text, support=support)] if text else []
        return sorted(reasons, key=lambda reason: -(reason.support or 0))[:RULES]

    def _rule_text(self, kind: int, relation: int, answer: int) -> str | None:
        if not (rule := (self._traits.rule_of_answer if kind else self._traits.rule_of_head)(relation, answer)):
            return None
        if kind:
            holder, outcome, who = answer, self._pattern(self._head, self._relation), "all that do"
        else:
            holder, outcome, who = self._head, self._pattern(answer, self._relation ^ 1), "others that do"
        share = f"{rule.agreeing:,} of {rule.among:,}"
        return f"{self._shown(holder)} fits {self._pattern(*rule.trait)}; among {who}, {share} fit {outcome}"

    def _analogies(self, node: int, answer: int) -> Iterator[Reason]:
        kinds = (
            (_PEERS_COLUMN, self._traits.peers, self._head, self._pattern(answer, self._relation ^ 1)),
            (_LOOKALIKES_COLUMN, self._traits.lookalikes, answer, self._pattern(self._head, self._relation)),
        )
        for column, find_alike, subject, outcome in kinds:
            support = self._fall_without_features(node, [column])
            if support is not None and support > 0 and (alike := find_alike(answer)):
                examples = ", ".join(map(self._shown, alike[:_EXAMPLES]))
                more = f" and {len(alike) - _EXAMPLES:,} more" if len(alike) > _EXAMPLES else ""
                verb = "fit" if len(alike) > 1 else "fits"
                text = f"{self._shown(subject)} is like {examples}{more}, which {verb} {outcome}"
                yield Reason(kind="analogy", text=text, support=support)

    def _popularity(self, node: int | None, answer: int, is_candidate: bool) -> Reason:
        count = int((self._traits.sources(answer, self._relation) != self._head).sum())
        pattern = self._pattern(answer, self._relation ^ 1)
        text = f"{count:,} other {'entity fits' if count == 1 else 'entities fit'} {pattern}"
        if node is not None:
            support = self._fall_without_features(node, [_COUNT_COLUMN, SCALARS + self._relation]) if count else None
            return Reason(kind="popularity", text=text, support=support)
        if not is_candidate:
            order = "it is tied with all others there" if self._model.outside is None else "nothing else ranks it"
            text += f"; outside the subgraph, {order}"
        return Reason(kind="popularity", text=text)

    def _pattern(self, entity: int, relation: int) -> str:
        """The query (entity, directed relation, ?), as a triple with a gap."""
        ends = self._shown(entity), "?"
        head, tail = ends[::-1] if relation & 1 else ends
        return f"({head}, {self._vocabulary.relations.shown(relation >> 1)}, {tail})"

    def _fall_without_features(self, node: int, columns: list[int]) -> float | None:
        """None if the predictor sees none of these columns for `node`."""
        if (features := self._batch.features) is None:
            return None
        own = np.arange(features.ptr[node], features.ptr[node + 1])
        if not len(own := own[np.isin(features.column[own], columns)]):
            return None
        value = features.value.copy()
        value[own] = 0
        return self._fall(node, features=features._replace(value=value))

    @torch.no_grad()
    def _fall(self, node: int, **changes: Any) -> float:
        """How far the predictor's score for `node` falls under some `changes` to the batch."""
        return float(self._scores[node] - self._model(replace(self._batch, **changes))[node])

    @cached_property
    def _scores(self) -> torch.Tensor:
        with torch.no_grad():
            return self._model(self._batch)
