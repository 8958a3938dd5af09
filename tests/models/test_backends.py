"""The fused back end against the plain definition, in values and gradients."""

import itertools
import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from autosub.config.link import LinkPredictor, LinkSampler
from autosub.models.cpu.backend import NumbaBackend
from autosub.models.cpu.simd import LANES
from autosub.models.messages import MESSAGES
from autosub.models.operands import Wiring
from autosub.models.plain import PlainBackend
from autosub.models.predictor import Predictor
from autosub.sampling.subgraph.queries import make_queries
from autosub.sampling.subgraph.sampler import SubgraphSampler
from autosub.sampling.subgraph.sizes import sizes_of
from tests.graphs import graph_of, random_triples

GRAPH = graph_of(random_triples(0, entities=150, count=330), entities=150)
NEEDS_SCATTER = pytest.mark.skipif(not find_spec("torch_scatter"), reason="torch-scatter is not installed")
ORACLES = [pytest.param(False, id="torch"), pytest.param(True, id="torch-scatter", marks=NEEDS_SCATTER)]


class SameDropout(PlainBackend):
    dropout_mask = NumbaBackend.dropout_mask


def batch_for(predictor):
    sampler = LinkSampler(r_V=0.4, fanout=2)
    queries = make_queries(GRAPH, np.array([0, 5, 9]), np.array([0, 3, 4]))
    depth = predictor.layers if predictor.mask_unreached else None
    sizes = sizes_of(sampler, GRAPH, list("abc"))
    return SubgraphSampler(GRAPH, sampler).sample(
        queries, sizes, features=predictor.features, rules=True, degrees=True, depth=depth
    )


def model_of(predictor, backend):
    """The same weights each time, moved off their first values so that none is zero."""
    torch.manual_seed(0)
    model = Predictor(predictor, GRAPH.relations, backend)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    return model


def outcome(predictor, backend):
    model = model_of(predictor, backend)
    scores = model(batch_for(predictor), key=1)
    (scores * torch.randn(len(scores))).sum().backward()
    return {"scores": scores} | {name: p.grad for name, p in model.named_parameters() if p.grad is not None}


def assert_agree(predictor, scatter=False):
    fused, plain = outcome(predictor, NumbaBackend()), outcome(predictor, SameDropout(scatter=scatter))
    assert fused.keys() == plain.keys()
    for name, expected in plain.items():
        if expected.numel():
            scale = float(expected.detach().abs().max()) + 1e-3
            torch.testing.assert_close(fused[name], expected, rtol=0, atol=5e-4 * scale, msg=lambda m, n=name: n + m)


@pytest.mark.parametrize("scatter", ORACLES)
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(("message", "aggregation"), list(itertools.product(MESSAGES, ["sum", "mean", "max"])))
def test_every_message_and_aggregation_matches_the_definition(message, aggregation, masked, scatter):
    predictor = LinkPredictor(layers=3, message=message, aggregation=aggregation, mask_unreached=masked)
    assert_agree(predictor, scatter)


@settings(max_examples=60)
@given(
    st.builds(
        LinkPredictor,
        layers=st.integers(1, 3),
        dim=st.sampled_from([5, 16, 24, 48]),
        message=st.sampled_from(list(MESSAGES)),
        attention=st.sampled_from([3, 20]),
        aggregation=st.sampled_from(["sum", "mean"]),
        update=st.sampled_from(["linear", "gru"]),
        activation=st.sampled_from(["relu", "tanh", "identity"]),
        dropout=st.sampled_from([0, 0.3]),
        degree_scaling=st.booleans(),
        start=st.sampled_from(["relational", "binary"]),
        readout=st.sampled_from(["mlp", "linear", "dot"]),
        **dict.fromkeys(["norm", "shortcut", "concatenate", "features", "rules", "mask_unreached"], st.booleans()),
    )
)
def test_any_predictor_matches_the_definition(predictor):
    assert_agree(predictor)


@pytest.mark.parametrize("backend", [NumbaBackend(), PlainBackend(), PlainBackend(scatter=False)])
@pytest.mark.parametrize("is_max", [False, True])
@pytest.mark.parametrize("edges", [0, 25])
def test_the_op_matches_a_loop_over_edges(backend, is_max, edges):
    generator = np.random.default_rng(0)
    source, target, slot = generator.integers(0, 4, (3, edges))
    state, scale, shift = generator.normal(size=(3, 4, 7)).astype(np.float32)
    weight = generator.random(edges, np.float32)
    messages = weight[:, None] * (state[source] * scale[slot] + shift[slot])
    reduce = np.max if is_max else np.sum
    expected = [reduce(messages[target == row], 0) if row in target else np.zeros(7) for row in range(6)]

    wiring = Wiring(*map(backend.indices, (source, target, slot)), rows=6)
    out = backend.aggregate(*map(backend.tensor, (state, scale, shift, weight)), wiring, is_max)
    np.testing.assert_allclose(out, expected, atol=1e-5)


@pytest.mark.parametrize("backend", [NumbaBackend(), PlainBackend()])
def test_dropout_keeps_the_mean_and_follows_its_key(backend):
    first, again, other = (backend.dropout_mask((500, 64), 0.25, key) for key in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert float((first == 0).float().mean()) == pytest.approx(0.25, abs=0.01)
    assert float(first.mean()) == pytest.approx(1, abs=0.02)


@pytest.mark.skipif(LANES == 8, reason="the other tests already ran without AVX-512")
def test_the_kernels_match_the_definition_without_avx512():
    avx2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "not scatter"]
    done = subprocess.run(command, env=os.environ | avx2, capture_output=True, text=True)
    assert done.returncode == 0 and "1 skipped" in done.stdout, done.stdout
