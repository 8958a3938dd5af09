"""The work of a query, as a formula in its subgraph's size and the predictor's settings.

The constants are nanoseconds on one core with AVX-512, which `benchmarks/cost_model.py` fits and checks. `rule` and
`degree` are estimates from single timings, and analogies have no term. Only the proportions matter to fairness:
a faster machine simply fits more trials into a budget.
"""

from typing import NamedTuple

import numpy as np

from autosub.config.link import LinkConfig
from autosub.models.messages import table_rank
from autosub.sampling.queries import make_queries
from autosub.sampling.sizes import Sizes
from autosub.sampling.subgraphs import SubgraphSampler

DEPTH = 64

NANOSECONDS = {
    "query": 49000.0, "entity": 400.0, "prior": 150.0, "edge": 5.7, "layer": 23000.0, "product": 0.031, "value": 3.0,
    "message": 0.2, "maximum": 0.091, "attention": 9.2, "feature": 0.36, "parameter": 0.11, "rule": 170.0,
    "degree": 60.0,
}  # fmt: skip
_SAMPLING = ("query", "entity", "prior", "edge", "rule", "degree")
_SCORING_SHARE = 0.3
"""What a forward pass costs, against a training step's two passes."""


class Shape(NamedTuple):
    """A mean subgraph."""

    entities: float
    edges: float
    """Before thinning."""
    features: float
    rules: float
    entities_within: np.ndarray
    edges_within: np.ndarray
    """By number of hops from the head."""


def shape_of(sampler: SubgraphSampler, sizes: Sizes, head: np.ndarray, relation: np.ndarray, rules: bool) -> Shape:
    """The mean subgraph of some queries."""
    shapes = []
    for i in range(len(head)):
        query = make_queries(sampler.graph, head[i : i + 1], relation[i : i + 1])
        batch = sampler.sample(query, sizes, rules=rules, depth=DEPTH)
        assert batch.features is not None
        counts = len(batch.entity), batch.in_degree.sum(), len(batch.features.value)
        shapes.append((*counts, len(batch.rules.slot) if batch.rules else 0, batch.nodes_within, batch.edges_within))
    return Shape._make(np.mean(column, axis=0, dtype=np.float64) for column in zip(*shapes, strict=True))


def work_terms(config: LinkConfig, shape: Shape, relations: int) -> dict[str, float]:
    """How much of each kind of work a training query takes."""
    predictor = config.predictor
    layers, dim = predictor.layers, predictor.dim
    rows, edges = layers * shape.entities, layers * shape.edges_within[-1]
    if predictor.mask_unreached:
        rows, edges = shape.entities_within[1 : layers + 1].sum(), shape.edges_within[:layers].sum()
    products = rows * (7 if predictor.update == "gru" else 2) + 2 * shape.entities * (
        layers if predictor.concatenate else 1
    )
    widths = {"drum": 1, "nbfnet": dim}
    tables = table_rank(predictor, relations) * widths[predictor.message] if predictor.message in widths else dim
    return {
        "query": 1,
        "entity": shape.entities,
        "prior": shape.entities * (config.sampler.prior > 0),
        "edge": shape.edges,
        "layer": layers * 16 / config.training.batch_size,
        "product": products * dim * max(dim, 32),
        "value": (rows + shape.entities) * dim,
        "message": edges * dim,
        "maximum": edges * dim * (predictor.aggregation == "max"),
        "attention": edges * (predictor.message in ("redgnn", "oneshot")),
        "feature": shape.features * dim * predictor.features,
        "rule": shape.rules,
        "degree": shape.edges_within[-1] * predictor.degree_scaling,
        "parameter": layers * relations * (tables + 8 * dim) * 16 / config.training.batch_size,
    }


def query_cost(config: LinkConfig, shape: Shape, relations: int, training: bool) -> float:
    """Nominal seconds to train on one query, or to score it."""
    terms = work_terms(config, shape, relations)
    share = {name: 1 if training or name in _SAMPLING else _SCORING_SHARE for name in terms}
    return float(sum(NANOSECONDS[name] * amount * share[name] for name, amount in terms.items())) * 1e-9
