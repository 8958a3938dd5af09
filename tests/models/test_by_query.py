"""The kernel that takes whole queries against the plain definition, in scores, loss and gradients."""

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from autosub.config.link import LinkPredictor, LinkSampler
from autosub.models.cpu.backend import NumbaBackend
from autosub.models.cpu.by_query.passes import QueryPasses, arrays_of, stage
from autosub.models.cpu.by_query.softmax import Softmax
from autosub.sampling.subgraph.queries import make_queries
from autosub.sampling.subgraph.sampler import SubgraphSampler
from autosub.sampling.subgraph.sizes import sizes_of
from autosub.tasks.link.targets import softmax_table
from tests.graphs import graph_of, random_triples
from tests.models.test_backends import SameDropout, model_of

TRIPLES = random_triples(0, entities=150, count=400)
GRAPH = graph_of(TRIPLES, entities=150)
"""It has the relations that `model_of` expects."""
PREDICTORS = st.builds(
    LinkPredictor,
    layers=st.integers(1, 4),
    dim=st.sampled_from([16, 32, 48]),
    rank=st.sampled_from([1, 2, 20, "all"]),
    aggregation=st.sampled_from(["sum", "mean"]),
    activation=st.sampled_from(["relu", "tanh", "identity"]),
    dropout=st.sampled_from([0, 0.3]),
    **dict.fromkeys(["degree_scaling", "norm", "shortcut", "rules", "mask_unreached"], st.booleans()),
)
SAMPLERS = st.builds(
    LinkSampler,
    r_V=st.sampled_from([0.01, 0.1, 0.6]),
    r_E=st.sampled_from([0.001, 1.0]),
    analogy=st.sampled_from([0, 0.2]),
    fanout=st.sampled_from([2, "all"]),
    thinning=st.sampled_from(["labor_ppr", "labor1", "ns"]),
)


def training_batch(predictor, sampler):
    head, relation, answer = np.array(TRIPLES[:5]).T
    queries = make_queries(GRAPH, head, 2 * relation, answer)
    batch = SubgraphSampler(GRAPH, sampler).sample(
        queries,
        sizes_of(sampler, GRAPH, list("abc")),
        rules=predictor.rules,
        degrees=predictor.degree_scaling,
        depth=predictor.layers if predictor.mask_unreached else None,
    )
    return batch, *softmax_table(GRAPH, queries, batch.entity, batch.query, batch.position)


def assert_close(found, expected, name):
    scale = float(expected.abs().max()) + 1e-3
    torch.testing.assert_close(found, expected, rtol=0, atol=5e-4 * scale, msg=lambda message: f"{name}: {message}")


@settings(max_examples=80)
@given(PREDICTORS, SAMPLERS)
@example(LinkPredictor(layers=3, aggregation="max", degree_scaling=True, rules=True), LinkSampler(r_V=0.6))
def test_any_standard_predictor_matches_the_definition(predictor, sampler):
    batch, table, target = training_batch(predictor, sampler)
    fused, plain = model_of(predictor, NumbaBackend()), model_of(predictor, SameDropout(scatter=False))
    assert fused.runs_by_query and not plain.runs_by_query
    assert_close(fused.infer(batch), plain.infer(batch), "scores")

    inputs = plain.inputs(batch, key=1)._replace(softmax_table=table, softmax_target=target)
    expected_loss = plain.loss(plain.backend.send(inputs))
    (expected_loss / 4).backward()
    grads = {weight: torch.zeros_like(weight) for weight in fused.parameters()}
    softmax = Softmax(table, target, batch.position, share=1 / 4)
    passes, staged = QueryPasses(fused, arrays_of(fused, grads.__getitem__)), stage(fused, batch, key=1)
    loss = sum(passes.add_gradient(staged, softmax, first, stride=2) for first in range(2))
    assert loss == pytest.approx(expected_loss.item(), rel=1e-4)
    for (name, expected), found in zip(plain.named_parameters(), grads.values(), strict=True):
        assert_close(found, expected.grad, name)


@pytest.mark.parametrize("name", ["bias", "scaling.shared", "readout.evidence.trust", "message.bias"])
def test_a_weight_that_is_no_number_spoils_the_loss(name):
    predictor = LinkPredictor(layers=2, degree_scaling=True, rules=True)
    batch, table, target = training_batch(predictor, LinkSampler(r_V=0.6))
    model = model_of(predictor, NumbaBackend())
    model.get_parameter(name).detach().fill_(torch.nan)
    softmax = Softmax(table, target, batch.position, share=1.0)
    assert np.isnan(QueryPasses(model, arrays_of(model, torch.zeros_like)).add_gradient(stage(model, batch), softmax))
