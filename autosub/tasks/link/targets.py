"""Lays out the softmax of a batch of training queries."""

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel
from autosub.sampling.subgraph.lookup import count_of, has_edge
from autosub.sampling.subgraph.queries import Queries


@kernel
def softmax_table(graph: Graph, queries: Queries, entity: np.ndarray, query: np.ndarray, position: np.ndarray) -> tuple:
    """The `table` and `target` of a `Sample`. A query's other training answers are left out of its row."""
    head, relation, answer = queries.head, queries.relation, queries.answer
    nodes, count, last = len(entity), len(head), position.max() + 1
    table, target = np.full((count, last + 1), nodes + count, np.int64), np.full(count, last, np.int64)
    others = np.empty(count, np.int64)  # the other answers still to be met: most queries have none
    for i in range(count):
        table[i, last] = nodes + i
        others[i] = count_of(graph.incoming_ptr, graph.incoming, graph.incoming_count, head[i], relation[i] ^ 1) - 1
    for node in range(nodes):
        i, is_known = query[node], False
        if entity[node] == answer[i]:
            target[i] = position[node]
        elif others[i]:
            is_known = has_edge(graph, head[i], relation[i], np.int64(entity[node]))
            others[i] -= is_known
        if not is_known:
            table[i, position[node]] = node
    return table, target
