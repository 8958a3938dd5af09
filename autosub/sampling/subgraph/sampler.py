"""The one-shot sampler: rank, keep entities, keep edges, thin."""

import threading
from itertools import pairwise

import numpy as np

from autosub.config.link import LinkSampler
from autosub.data.graph import Graph
from autosub.errors import InputError
from autosub.sampling.hashing import EVALUATION_KEY
from autosub.sampling.subgraph.analogies import new_tallies, with_analogies
from autosub.sampling.subgraph.batch import Batch
from autosub.sampling.subgraph.depth import order_by_depth
from autosub.sampling.subgraph.edges import Edges, keep_pairs
from autosub.sampling.subgraph.entities import Nodes, keep_entities
from autosub.sampling.subgraph.features import describe, edge_degrees
from autosub.sampling.subgraph.heuristics import RANKERS, ranker_class
from autosub.sampling.subgraph.ppr import PprRanker
from autosub.sampling.subgraph.queries import Queries
from autosub.sampling.subgraph.ranker import Query
from autosub.sampling.subgraph.rules import find_rules
from autosub.sampling.subgraph.sizes import Sizes
from autosub.sampling.subgraph.thinning import thin


class SubgraphSampler(threading.local):
    """Cuts out subgraphs. Any thread may call it: each gets its own ranker and scratch space."""

    def __init__(self, graph: Graph, settings: LinkSampler) -> None:
        self.graph = graph
        self.settings = settings
        self._ranker = ranker_class(settings.heuristic)(graph, settings.restart)
        self._slot = np.full(len(graph.degree), -1, np.int32)
        self._tallies = new_tallies(len(graph.degree) if settings.analogy else 0)

    def nodes(self, queries: Queries, sizes: Sizes, key: int = EVALUATION_KEY) -> Nodes:
        """The entities that each query keeps."""
        return self._keep(queries, sizes, key)[0]

    def _keep(self, queries: Queries, sizes: Sizes, key: int) -> tuple[Nodes, np.ndarray]:
        """With the votes of analogies, by `place`."""
        wanted, settings = sizes.entities[queries.relation], self.settings
        mass = settings.mass if settings.heuristic == "ppr" else 1.0
        scored = self._rank_all(queries, wanted, key)
        votes = np.empty((len(scored[1]) + 1, 0), np.float32)
        if settings.analogy:
            scored, votes = with_analogies(self.graph, queries, scored, settings.analogy, self._tallies, self._slot)
        return keep_entities(self.graph, queries, scored, wanted, settings.prior, mass, self._slot), votes

    def sample(
        self,
        queries: Queries,
        sizes: Sizes,
        key: int = EVALUATION_KEY,
        *,
        features: bool = True,
        rules: bool = False,
        degrees: bool = False,
        depth: int | None = None,
    ) -> Batch:
        """The queries' subgraphs; ordered by distance from the head, up to `depth` hops, if that is given."""
        graph, settings = self.graph, self.settings
        nodes, votes = self._keep(queries, sizes, key)
        pairs = keep_pairs(graph, queries, nodes, sizes.edges[queries.relation], self._slot)
        edges, weight, in_degree = thin(graph, nodes, pairs, settings, key)

        head, entity, score = nodes.ptr[:-1], nodes.entity, nodes.score
        query = np.repeat(np.arange(len(head), dtype=np.int32), nodes.ptr[1:] - head)
        node, within = np.arange(len(entity), dtype=np.int32), []
        if depth is not None:
            node, columns, weight, *within = order_by_depth(head, len(entity), edges, weight, depth)
            edges = Edges(*columns)
            entity, score, query, in_degree = (column.take(node) for column in (entity, score, query, in_degree))
            head = np.arange(len(head))
        position = node - nodes.ptr.take(query)
        described = (
            describe(graph, queries, entity, query, score, votes.take(nodes.place.take(node), 0)) if features else None
        )
        counted = find_rules(graph, queries, entity, query, self._slot) if rules else None
        logs = edge_degrees(graph, queries, entity, query, edges) if degrees else None
        reach = [tuple(counts.tolist()) for counts in within]
        return Batch(
            queries.relation, head, entity, query, position, in_degree, described, counted, edges, weight, logs, *reach
        )

    def _rank_all(self, queries: Queries, wanted: np.ndarray, key: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every query's ranked entities, as (ptr, entities, scores)."""
        if type(self._ranker) is PprRanker and not self.settings.fill:
            return self._ranker.rank_all(queries, wanted)
        columns = (queries.head, queries.relation, wanted, queries.unlinked)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        unlinked, spans = tuple(queries.all_unlinked.tolist()), pairwise(queries.all_unlinked_ptr.tolist())
        ranked = [
            self._rank(Query._make((*row, key, unlinked[start:stop])))
            for row, (start, stop) in zip(rows, spans, strict=True)
        ]
        ptr = np.cumsum([0, *(len(entities) for entities, _ in ranked)])
        entity = np.concatenate([entities for entities, _ in ranked], dtype=np.uint32, casting="unsafe")
        score = np.concatenate([scores for _, scores in ranked], dtype=np.float32)
        return ptr, entity, score

    def _rank(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        entities, scores = self._ranker.rank(query)
        if self.settings.fill and self.settings.heuristic == "ppr" and len(entities) < query.size:
            rest = np.setdiff1d(np.arange(min(query.size, self.graph.entities)), entities, assume_unique=True)
            return np.r_[entities, rest], np.r_[scores, np.zeros(len(rest), np.float32)]
        if self.settings.heuristic not in RANKERS:  # kernels trust these arrays, so check a user's
            entities, scores = np.asarray(entities, np.int64), np.asarray(scores, np.float32) + 0.0
            in_range = np.all((entities >= 0) & (entities < len(self._slot)))
            distinct = entities.ndim == 1 and len(np.unique(entities)) == len(entities)
            if not (
                in_range and distinct and scores.shape == entities.shape and np.all((scores >= 0) & (scores < 1e18))
            ):
                raise InputError(
                    f"{self.settings.heuristic}.rank must return distinct entity ids, "
                    "and for each a finite score that is not negative."
                )
        return entities, scores
