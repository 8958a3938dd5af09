"""The Triton back end against the plain definition: on a GPU if there is one, and else under the interpreter."""

import itertools
import os
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from autosub.config.link import LinkPredictor, LinkSampler
from autosub.models.backends import backend_for, triton_fault
from autosub.models.gpu.padding import Extent, Layout
from autosub.models.gpu.replay import Replayer
from autosub.models.messages import MESSAGES
from autosub.models.operands import Attention, Wiring
from autosub.models.plain import PlainBackend
from autosub.models.predictor import Predictor
from autosub.sampling.subgraph.queries import make_queries
from autosub.sampling.subgraph.sampler import SubgraphSampler
from autosub.sampling.subgraph.sizes import sizes_of
from autosub.tasks.link.targets import softmax_table
from tests.graphs import graph_of, random_triples

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"
pytest.importorskip("triton")

from autosub.models.gpu.backend import TritonBackend  # noqa: E402

FUSED, PLAIN = TritonBackend(DEVICE), PlainBackend(DEVICE, scatter=False)
PLAIN.dropout_mask = FUSED.dropout_mask
GRAPH = graph_of(random_triples(0, entities=40, count=90), entities=40)
DIMS, EDGES = st.sampled_from([1, 3, 16, 24]), st.integers(0, 70)
VARIANTS = [
    {"rules": True, "degree_scaling": True, "dropout": 0.3},
    {"message": "oneshot", "update": "gru", "aggregation": "max", "readout": "dot", "concatenate": True},
    {"message": "redgnn", "activation": "tanh", "norm": False, "shortcut": False, "mask_unreached": False},
    {"message": "drum", "activation": "identity", "aggregation": "mean", "features": False},
    {"update": "gru", "shortcut": False, "readout": "linear", "start": "binary", "dim": 16},
]


def with_gradients(out, inputs):
    upstream = torch.randn(out.shape, generator=torch.Generator().manual_seed(1)).to(DEVICE)
    return out, torch.autograd.grad(out, inputs, upstream, allow_unused=True, materialize_grads=True)


def assert_agree(outcome):
    torch.testing.assert_close(outcome(FUSED), outcome(PLAIN), rtol=1e-4, atol=2e-4)


def model_of(variant, backend):
    """With no weight at zero or one, where it could hide a wrong term."""
    torch.manual_seed(0)
    model = Predictor(LinkPredictor(**{"layers": 2, "dim": 5} | variant), GRAPH.relations, backend)
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    return model.to(DEVICE)


def training_inputs(model, heads, share=0.4, key=1):
    predictor, sampler = model.settings, LinkSampler(r_V=share)
    queries = make_queries(GRAPH, np.array(heads), np.array([0, 3]), np.array([1, 2]))
    depth, sizes = predictor.layers if predictor.mask_unreached else None, sizes_of(sampler, GRAPH, list("abc"))
    batch = SubgraphSampler(GRAPH, sampler).sample(
        queries, sizes, features=predictor.features, rules=predictor.rules, degrees=True, depth=depth
    )
    table, target = softmax_table(GRAPH, queries, batch.entity, batch.query, batch.position)
    return model.inputs(batch, key)._replace(softmax_table=table, softmax_target=target)


def loss_and_gradient(model, inputs):
    loss = model.loss(inputs)
    gradients = torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)
    return loss.detach(), torch.cat([gradient.flatten() for gradient in gradients])


def assert_is_the_definition(outcome, variant, inputs):
    expected = loss_and_gradient(model_of(variant, PLAIN), PLAIN.send(inputs))
    torch.testing.assert_close(outcome, expected, rtol=1e-4, atol=2e-5)


def operands(backend, edges, *shapes):
    """Three unordered index columns below 3, then a random leaf of each shape, with reversed strides."""
    generator = np.random.default_rng(edges)
    columns = [backend.indices(generator.integers(0, 3, edges)) for _ in range(3)]
    values = (generator.standard_normal(shape[::-1], np.float32).T for shape in shapes)
    return *columns, *(backend.tensor(value).requires_grad_() for value in values)


def reduced(values, target, is_max):
    """One edge for each of `values`, into two rows: the results, and the gradient of the values."""
    state = FUSED.tensor(np.array(values, np.float32)[:, None]).requires_grad_()
    source, target = FUSED.indices(np.arange(len(values))), FUSED.indices(np.array(target))
    out = FUSED.aggregate(state, None, None, state.new_ones(len(values)), Wiring(source, target, source, 2), is_max)
    return out.flatten().tolist(), torch.autograd.grad(out.sum(), state)[0].flatten().tolist()


@pytest.mark.parametrize("message", MESSAGES)
@pytest.mark.parametrize(("aggregation", "masked"), [("sum", False), ("mean", True), ("max", False), ("max", True)])
def test_every_message_and_aggregation_matches_the_definition(message, aggregation, masked):
    extras = dict.fromkeys(["mask_unreached", "rules", "degree_scaling"], masked)
    predictor = LinkPredictor(layers=2, dim=4, message=message, aggregation=aggregation, **extras)
    sampler = LinkSampler(r_V=0.4, fanout=3)
    queries = make_queries(GRAPH, np.array([0, 5]), np.array([0, 3]))
    sizes = sizes_of(sampler, GRAPH, list("abc"))
    batch = SubgraphSampler(GRAPH, sampler).sample(
        queries, sizes, rules=True, degrees=True, depth=2 if masked else None
    )

    def outcome(backend):
        torch.manual_seed(0)
        model = Predictor(predictor, GRAPH.relations, backend).to(DEVICE)
        return with_gradients(model(batch), list(model.parameters()))

    assert_agree(outcome)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_loss_matches_the_definition_with_padding_and_without(variant):
    model = model_of(variant, FUSED)
    inputs = training_inputs(model, [0, 5])
    assert_is_the_definition(loss_and_gradient(model, FUSED.send(inputs)), variant, inputs)

    larger = Extent.of(training_inputs(model, [3, 9], share=0.9))
    layout = Layout(inputs, larger.joined(Extent.of(inputs)))
    buffer = np.full(layout.size, 0xFF, np.uint8)  # NaN or -1, wherever nothing is written
    layout.write(inputs, buffer)
    assert_is_the_definition(loss_and_gradient(model, layout.read(FUSED.tensor(buffer))), variant, inputs)


def test_headroom_holds_its_extent_and_gives_no_layer_more_rows_than_nodes():
    extent = Extent(nodes=800, features=0, rules=0, softmax_width=401, rows=[2, 90, 800], edges=[0, 5000])
    roomy = extent.with_headroom()
    assert roomy.holds(extent) and max(roomy.rows) <= roomy.nodes
    assert not roomy.holds(extent._replace(edges=[roomy.edges[0] + 1, 5000]))


@pytest.mark.skipif(DEVICE == "cpu", reason="CUDA graphs need a GPU")
@pytest.mark.parametrize("variant", VARIANTS)
def test_replays_match_the_definition_as_batches_grow_and_shrink(variant):
    model = model_of(variant, FUSED)
    replayer = Replayer(partial(loss_and_gradient, model), torch.device(DEVICE))
    batches = [training_inputs(model, [key, 9], share, key) for key, share in enumerate([0.2, 0.2, 0.5, 0.1, 1.0, 0.3])]
    outcomes = []
    for ahead in (batches[:1], batches[1:4], batches[4:]):
        staged = [replayer.stage(inputs, small=False) for inputs in ahead]
        outcomes += map(replayer.run, staged)
    for outcome, inputs in zip(outcomes, batches, strict=True):
        assert_is_the_definition(outcome, variant, inputs)


def test_dropout_keeps_the_mean_and_follows_its_key():
    first, again, other = (FUSED.dropout_mask((200, 64), 0.25, key) for key in (2**62, 2**62, 2**61))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert float((first == 0).float().mean()) == pytest.approx(0.25, abs=0.015)
    assert float(first.mean()) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("weight", ["bias", "readout.bias"])
def test_nan_passes_through_the_update_and_the_readout(weight):
    model = model_of({}, FUSED)
    model.get_parameter(weight).detach().fill_(torch.nan)
    assert model.loss(FUSED.send(training_inputs(model, [0, 5]))).isnan()


@pytest.mark.parametrize(("has_scale", "has_shift", "is_max"), list(itertools.product([False, True], repeat=3)))
@settings(max_examples=3)
@given(dim=DIMS, edges=EDGES)
@example(dim=5, edges=0)
@example(dim=5, edges=200)  # several tiles, and several copies of the tables' gradients
@example(dim=1030, edges=2)  # a row wider than a tile
def test_aggregate_matches_the_definition(has_scale, has_shift, is_max, dim, edges):
    def outcome(backend):
        source, target, slot, *leaves = operands(backend, edges, (4, dim), (3, dim), (3, dim), (edges,))
        state, scale, shift, weight = leaves
        tables = scale if has_scale else None, shift if has_shift else None
        out = backend.aggregate(state, *tables, weight, Wiring(source, target, slot, 5), is_max)
        return with_gradients(out, leaves)

    assert_agree(outcome)


@settings(max_examples=8)
@given(width=DIMS, edges=EDGES)
@example(width=5, edges=0)
@example(width=5, edges=200)
def test_attend_matches_the_definition(width, edges):
    def outcome(backend):
        source, slot, _, *leaves = operands(backend, edges, (4, 7), (7, width), (3, width), (width,))
        return with_gradients(backend.attend(leaves[0], Attention(*leaves[1:]), source, slot), leaves)

    assert_agree(outcome)


def test_the_last_of_tied_maxima_takes_the_gradient():
    assert reduced([-2, -2, -3, 0.0, -0.0], [0, 0, 0, 1, 1], is_max=True) == ([-2, 0], [0, 1, 0, 0, 1])


def test_infinite_maxima_follow_the_definition():
    assert reduced([np.inf, 1, -np.inf], [0, 0, 1], is_max=True)[0] == [np.inf, 0]


@pytest.mark.parametrize("is_max", [False, True])
@pytest.mark.parametrize("nan", [np.nan, -np.nan])
def test_nan_reaches_its_target_and_no_other(nan, is_max):
    np.testing.assert_equal(reduced([nan, np.inf, 1, -4], [0, 0, 0, 1], is_max)[0], [np.nan, -4])


def test_nan_passes_through_attention():
    source, slot, _, state, *attention = operands(FUSED, 20, (3, 2), (2, 5), (3, 5), (5,))
    state = state.detach().index_fill(0, source[:1].long(), torch.nan)
    assert torch.equal(FUSED.attend(state, Attention(*attention), source, slot).isnan(), source == source[0])


def test_cuda_gets_triton_where_it_runs_a_kernel(monkeypatch):
    assert triton_fault.__wrapped__(FUSED.device) is None
    monkeypatch.setattr("autosub.models.backends.triton_fault", lambda device: None)
    assert type(backend_for(torch.device("cuda"))) is TritonBackend


@pytest.mark.parametrize("lacks", ["C compiler", "triton"])
def test_cuda_gets_the_plain_back_end_where_triton_cannot_run(lacks, monkeypatch):
    def fail(*arguments):
        raise RuntimeError("Failed to find C compiler.")

    monkeypatch.setattr("autosub.models.gpu.backend.draw_mask", fail)
    if lacks == "triton":
        for name in [name for name in sys.modules if name.startswith("autosub.models.gpu.")]:
            monkeypatch.delitem(sys.modules, name)
        monkeypatch.setitem(sys.modules, "triton", None)
    fault = triton_fault.__wrapped__(FUSED.device)
    monkeypatch.setattr("autosub.models.backends.triton_fault", lambda device: fault)
    assert lacks in fault and type(backend_for(torch.device("cuda"))) is PlainBackend


@pytest.mark.parametrize("broken", ["_forward", "_backward"])
@pytest.mark.parametrize("is_silent", [False, True])
def test_triton_is_not_trusted_if_a_message_kernel_fails_or_is_wrong(broken, is_silent, monkeypatch):
    from autosub.models.gpu import aggregate, tiles

    def launch(function, *arguments):
        if function is not getattr(aggregate, broken):
            tiles.launch(function, *arguments)
        elif not is_silent:
            raise RuntimeError("ptxas failed")

    monkeypatch.setattr(aggregate, "launch", launch)
    with torch.inference_mode():
        assert ("differ" if is_silent else "ptxas failed") in triton_fault.__wrapped__(FUSED.device)


def test_kernels_compile_for_real_gpus_once_whatever_the_counts(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, Path(__file__).with_name("compile_triton.py"), "80", "90"]
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    sum_and_max = ["aggregate._forward", "aggregate._backward"] * 2
    names = [*sum_and_max, "maxima._settle", "attention._forward", "attention._backward"]
    names += ["update._forward", "update._backward", "readout._forward", "readout._backward", "dropout._draw"]
    assert Counter(lines) == Counter(f"{architecture} {name}" for architecture in (80, 90) for name in names)
