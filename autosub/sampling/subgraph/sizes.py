"""Turns ratios of a graph into counts, which a saved model keeps so that they hold on another graph."""

from dataclasses import dataclass

import numpy as np

from autosub.config.fields import All
from autosub.config.link import LinkSampler
from autosub.data.graph import Graph
from autosub.errors import InputError, did_you_mean

AUTO_ENTITIES = 1000
AUTO_EDGES = 20_000
SIDES = ("tail", "head")
"""What a directed relation asks for, by its last bit."""


@dataclass(frozen=True)
class Sizes:
    """By directed relation, the most entities and edges in a query's subgraph."""

    entities: np.ndarray
    edges: np.ndarray

    def shrunk(self, entities: int | All) -> "Sizes":
        """At most `entities` a subgraph, and edges in proportion."""
        kept = self.entities if entities == "all" else np.minimum(self.entities, entities)
        return Sizes(kept, np.maximum(2, self.edges * kept // self.entities))


def sizes_of(settings: LinkSampler, graph: Graph, relations: list[str]) -> Sizes:
    """The counts that `settings` mean on `graph`, whose relations are named `relations`. Never below two."""
    entities = np.full(graph.relations, _count(settings.r_V, graph.entities, AUTO_ENTITIES))
    edges = np.full(graph.relations, _count(settings.r_E, graph.edges, AUTO_EDGES))
    ids = {name: index for index, name in enumerate(relations[: graph.relations // 2])}
    for name, sides in (settings.per_relation or {}).items():
        if name not in ids:
            raise InputError(
                f"sampler.per_relation names {name!r}, which is no relation of the training data."
                f"{did_you_mean(name, ids)} For another graph, pass --set sampler.per_relation=null."
            )
        for side, ratios in sides.items():
            relation = 2 * ids[name] + SIDES.index(side)
            entities[relation] = _count(ratios.r_V, graph.entities, entities[relation])
            edges[relation] = _count(ratios.r_E, graph.edges, edges[relation])
    return Sizes(entities, edges)


def _count(ratio: float | str | None, total: int, otherwise: int) -> int:
    return max(2, round(ratio * total) if isinstance(ratio, float) else min(otherwise, total))
