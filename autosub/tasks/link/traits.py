"""Finds, for people to read, the entities behind the rules and analogies that the sampler only counts.

A *trait* of an entity is a directed relation with another entity that leads to it so, such as "born in Oslo". Its
*holders* are all the entities that have it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel
from autosub.sampling.subgraph import analogies, rules
from autosub.sampling.subgraph.queries import Queries, lost
from autosub.tasks.link.known import sources


class Trait(NamedTuple):
    """Its holders are the answers of (other, relation, ?)."""

    other: int
    relation: int


class Rule(NamedTuple):
    """Of `among` holders of a trait, `agreeing` speak for an answer."""

    trait: Trait
    agreeing: int
    among: int

    @property
    def confidence(self) -> float:
        return self.agreeing / (self.among + rules.DOUBT)


class Traits:
    """The graph as a batch of one query sees it: without the edges that it hides."""

    def __init__(self, graph: Graph, queries: Queries) -> None:
        self._graph, self._queries = graph, queries
        self._head, self._relation = int(queries.head[0]), int(queries.relation[0])
        self._answer = int(queries.answer[0])
        self._known = self.sources(self._head, self._relation ^ 1)

    def sources(self, entity: int, relation: int) -> np.ndarray:
        """The entities that lead to `entity` under a directed `relation`."""
        found = sources(self._graph, entity, relation)
        is_end = self._answer >= 0 and entity in (self._head, self._answer)
        if is_end and _lost(self._queries, entity, relation):
            return found[found != self._head + self._answer - entity]
        return found

    def rule_of_head(self, relation: int, answer: int) -> Rule | None:
        """The head's trait under `relation` whose other holders most often give `answer`, if they give any."""
        giving, graph, back = self.sources(answer, self._relation), self._graph, self._relation ^ 1
        answering = graph.answer[graph.answer_ptr[back] : graph.answer_ptr[back + 1]]
        found = []
        for trait in self._traits(self._head, [relation], rules.TRAITS):
            holders = self._holders(trait)
            voters = holders[np.isin(holders, answering) & (holders != self._head)]
            found.append(Rule(trait, int(np.isin(voters, giving).sum()), len(voters)))
        return _surest(found)

    def rule_of_answer(self, relation: int, answer: int) -> Rule | None:
        """The trait of `answer` under `relation` whose holders most often are known answers."""
        traits = [trait for trait in self._traits(answer, [relation], rules.MOST_HOLDERS) if trait.other != self._head]
        holders = map(self._holders, traits)
        counts = ((int(np.isin(each, self._known).sum()), len(each)) for each in holders)
        return _surest([Rule(trait, *count) for trait, count in zip(traits, counts, strict=True)])

    def peers(self, answer: int) -> list[int]:
        """The entities that give `answer` and share traits with the query's head, the most alike first."""
        return self._most_alike(self._head, self.sources(answer, self._relation), analogies.MOST_PEERS)

    def lookalikes(self, answer: int) -> list[int]:
        """The known answers that share traits with `answer`, the most alike first."""
        return self._most_alike(answer, self._known, analogies.MOST_LOOKALIKES)

    def _most_alike(self, entity: int, among: np.ndarray, most_holders: int) -> list[int]:
        """A trait that n entities share counts 1 / n."""
        start, stop = self._graph.incoming_ptr[entity : entity + 2]
        among, relations = among[among != entity], self._graph.incoming[start:stop].tolist()
        likeness = np.zeros(len(among))
        for trait in self._traits(entity, relations, analogies.PAIRS):
            if len(holders := self._holders(trait)) <= most_holders:
                likeness += np.isin(among, holders) / len(holders)
        return among[np.argsort(-likeness, kind="stable")[: np.count_nonzero(likeness)]].tolist()

    def _traits(self, entity: int, relations: list[int], most: int) -> Iterator[Trait]:
        """Up to `most` under each relation, evenly spaced."""
        for relation in relations:
            others = self.sources(entity, relation)
            taken = min(len(others), most)
            yield from (Trait(int(others[j * len(others) // taken]), relation) for j in range(taken))

    def _holders(self, trait: Trait) -> np.ndarray:
        return self.sources(trait.other, trait.relation ^ 1)


def _surest(found: list[Rule]) -> Rule | None:
    return max((rule for rule in found if rule.agreeing), key=lambda rule: rule.confidence, default=None)


@kernel
def _lost(queries: Queries, entity: int, relation: int) -> int:
    return lost(queries, 0, entity, relation)
