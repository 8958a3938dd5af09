"""The graph that a trained model reasons over when it is asked questions: every triple that is known."""

from dataclasses import replace
from typing import Any

import numpy as np

from autosub.data.graph import Graph
from autosub.data.loading.load import align, all_known
from autosub.jit import kernel
from autosub.sampling.subgraph.lookup import source_span
from autosub.tasks.link.learner import LinkLearner
from autosub.tasks.link.task import LinkTask


def over_all_known(saved: LinkLearner, data: str | None) -> LinkLearner:
    """A `saved` model, reasoning over all triples of its own data, withheld ones included, or of other `data`.

    The graph has an empty row for each entity that only the entity table has.
    """
    dataset, table = saved.dataset, saved.task.table
    if data is not None:
        from autosub.data.loading.whole import load_whole

        dataset = align(load_whole(saved.config.model_copy(update={"data": data})), dataset)
        table = table.on(dataset)
    table = table.on(all_known(dataset))
    dataset = replace(table.dataset, graph=_padded(table.dataset.graph, table.count))
    saved.model.eval().requires_grad_(False)
    return saved.on(LinkTask(dataset, replace(table, dataset=dataset)))


def sources(graph: Graph, entity: int, relation: int) -> np.ndarray:
    """The entities that lead to `entity` under a directed `relation`, sorted.

    So the known answers of (entity, r, ?) are its sources under `r ^ 1`.
    """
    return _sources(graph, int(entity), int(relation))


@kernel
def _sources(graph: Graph, entity: int, relation: int) -> np.ndarray:
    start, stop = source_span(graph, entity, relation)
    return graph.source[start:stop].astype(np.int64)


def _padded(graph: Graph, rows: int) -> Graph:
    if not (extra := rows - len(graph.degree)):
        return graph
    pointers = ("neighbour_ptr", "partner_ptr", "incoming_ptr")
    arrays: dict[str, Any] = {name: np.pad(getattr(graph, name), (0, extra), "edge") for name in pointers}
    arrays["degree"] = np.pad(graph.degree, (0, extra))
    for array in arrays.values():
        array.flags.writeable = False  # as when memory-mapped, so that kernels compile for one type
    return graph._replace(**arrays)
