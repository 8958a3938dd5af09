import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import issparse
from sklearn.metrics import f1_score

from autosub.config.reading import read_config
from autosub.data.nodes.load import stage_nodes
from autosub.models.plain import PlainBackend
from autosub.tasks.node.metrics import f1_scores
from autosub.tasks.node.samplers import LAYER_SAMPLERS
from autosub.tasks.registry import load_task
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.trainer import Trainer
from tests.nodes.planted import NODES, planted

METHODS = [*LAYER_SAMPLERS, "ppr"]
EVERYTHING = {"fanout": "all", "scoring_fanout": "all"}


def learner_of(data=None, sampler=None, predictor=None, **training):
    sections = {"sampler": sampler or {}, "predictor": {"dim": 16, **(predictor or {})}, "training": training}
    config = read_config({"task": "node", "data": stage_nodes(data or planted()), **sections})
    return load_task(config).learner(config, torch.device("cpu"))


def trained(learner, steps, threads=1):
    training = learner.config.training
    Trainer(learner, threads).run(QuerySchedule(training, steps * training.batch_size))
    return learner


def dense_logits(learner, edge_index):
    """The same weights in the papers' equations, on the whole graph's dense adjacency matrix."""
    model, x = learner.model, learner.dataset.x
    adjacency = torch.zeros(NODES, NODES)
    adjacency[edge_index[1], edge_index[0]] = 1
    state = torch.tensor(x.toarray() if issparse(x) else x)
    state = 4 * torch.nn.functional.normalize(state) if model.settings.level_features else state
    for layer, (matrix, bias) in enumerate(zip(model.from_neighbour, model.bias, strict=True)):
        state = model.norm[layer - 1](state).relu() if layer else state
        if model.settings.model == "gcn":
            state = renormalised(adjacency) @ state @ matrix + bias
        else:
            incoming = pooled(adjacency, state @ matrix, model.settings.aggregation)
            state = incoming + state @ model.from_self[layer] + bias
    return state


def renormalised(adjacency):
    """GCN's D^-1/2 (A + I) D^-1/2, where D holds the degrees in A + I."""
    with_loops = adjacency + torch.eye(len(adjacency))
    inverse_root = torch.diag(with_loops.sum(1) ** -0.5)
    return inverse_root @ with_loops @ inverse_root


def pooled(adjacency, values, aggregation):
    """For each node in turn, the sum, mean or maximum of its neighbours' values; zero if it has none."""
    pool = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax}[aggregation]
    nothing = torch.zeros(values.shape[1])
    return torch.stack([pool(values[row], 0) if row.any() else nothing for row in adjacency.bool()])


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    "kind", [{"model": "gcn", "level_features": True}, {"norm": True}, {"aggregation": "sum"}, {"aggregation": "max"}]
)
def test_loss_and_gradients_match_the_dense_equations(kind, sparse):
    data = planted(sparse=sparse)
    learner = learner_of(data, EVERYTHING, {"layers": 3, "dropout": 0, "dim": 24, **kind}, l2=0.01)
    examples, model = np.array([0, 5, 5, 40]), learner.model
    nodes, weights = np.sort(data["train_idx"])[examples], list(model.parameters())
    logits = dense_logits(learner, torch.tensor(data["edge_index"]))
    penalty = 0.005 * sum(weight.square().sum() for weight in weights if weight.ndim == 2)
    expected = 4 * (torch.nn.functional.cross_entropy(logits[nodes], torch.tensor(data["y"][nodes])) + penalty)
    gradients = torch.autograd.grad(expected, weights)
    for backend in (model.backend, PlainBackend(scatter=False)):
        model.backend = backend
        assert np.allclose(learner.logits(np.arange(NODES)), logits.detach(), rtol=1e-3, atol=1e-3)
        loss = learner.loss(learner.sample(examples, 1, False), 1)
        torch.testing.assert_close(loss, expected, rtol=1e-4, atol=1e-4)
        torch.testing.assert_close(torch.autograd.grad(loss, weights), gradients, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("kind", [{"model": "gcn"}, {"aggregation": "sum"}])
def test_one_sampled_layer_is_unbiased(kind):
    thin = {"method": "labor1", "fanout": 4, "estimator": "horvitz_thompson", "scoring_fanout": "all"}
    learner, examples = learner_of(sampler=thin, predictor={"layers": 1, **kind}), np.arange(8)
    with torch.no_grad():
        draws = np.array([learner.model(learner.sample(examples, key, False).batch).numpy() for key in range(300)])
    error = draws.mean(0) - learner.logits(learner.dataset.splits["train"][examples])
    assert draws.std(0).max() > 0 and (abs(error) < 4 * draws.std(0) / 300**0.5 + 1e-5).all()


@pytest.mark.parametrize("size", [1, 6, 30])
def test_a_ppr_subgraph_holds_the_best_nodes_and_all_edges_between_them(size):
    data, seeds = planted(), np.array([0, 7, 100, NODES - 1])
    graph = nx.empty_graph(NODES)
    graph.add_edges_from(data["edge_index"].T.tolist())
    learner = learner_of(data, {"method": "ppr", "subgraph_nodes": size}, {"layers": 8})
    block, expected = learner.sampler.sample(learner.task.graph, seeds, 0)[-1], []
    for seed in seeds.tolist():
        kept, exact = learner.sampler.nodes(seed).tolist(), nx.pagerank(graph, 0.85, {seed: 1}, tol=1e-10, max_iter=500)
        assert kept[0] == seed and len({*kept}) == (size if graph.degree(seed) else 1)
        assert sum(exact[node] for node in kept) > 0.95 * sum(sorted(exact.values())[-size:])
        reached = graph.subgraph(nx.node_connected_component(graph.subgraph(kept), seed))
        expected += reached.to_directed().edges
    assert sorted(zip(block.nodes[block.source], block.nodes[block.target], strict=True)) == sorted(expected)


@pytest.mark.parametrize("method", METHODS)
def test_every_sampler_learns_and_scores_a_node_the_same_in_any_batch(method):
    sampler = {"method": method, "fanout": 5, "layer_nodes": 100, "subgraph_nodes": 12, "scoring_fanout": 8}
    learner = trained(learner_of(sampler=sampler, lr=0.02, batch_size=32), 50)
    assert learner.evaluate("valid").micro_f1 > 0.85
    assert np.allclose(learner.logits(np.arange(20), batch=1), learner.logits(np.arange(NODES), 2, 100)[:20], atol=1e-4)


def test_several_labels_a_node_and_a_batch_larger_than_the_training_set():
    data = planted(sparse=True, multi_label=True)
    learner = trained(learner_of(data, lr=0.02, batch_size=200), 60)
    result, truth = learner.evaluate("test"), data["y"][data["test_idx"]]
    assert result.micro_f1 == pytest.approx(f1_score(truth, learner.logits(data["test_idx"]) > 0, average="micro"))
    assert result.micro_f1 > 0.85 > result.majority_micro_f1 > 0.5


def test_threads_do_not_change_training():
    one, two = (trained(learner_of(predictor={"input_dropout": 0.2}), 5, threads).model for threads in (1, 2))
    torch.testing.assert_close(one.state_dict(), two.state_dict(), rtol=0, atol=0)


@settings(max_examples=25)
@given(arrays(int, (2, 12), elements=st.integers(0, 4)), arrays(bool, (2, 6, 3)))
def test_f1_matches_scikit_learn(ids, flags):
    ids[1] -= 1  # the truth may hold a class that training lacks
    flags[1, 0] = True
    for predicted, truth in (ids, flags):
        expected = [f1_score(truth, predicted, average=average) for average in ("micro", "macro")]
        assert f1_scores(predicted, truth, 5) == pytest.approx(expected)


def test_a_profile_counts_each_layer_and_tells_samplers_apart():
    data = planted()
    learner = learner_of(data, {"method": "ns", "fanout": {"value": [2, "all"]}}, {"layers": 3}, batch_size=90)
    task, config, degree = learner.task, learner.config, np.bincount(data["edge_index"][0], minlength=NODES)
    metrics = task.profile(config).metrics
    assert (metrics["vertices_0"], metrics["edges_0"]) == (90, np.minimum(degree[data["train_idx"]], 2).sum())
    assert metrics["vertices"] == metrics["vertices_3"] and metrics["edges_2"] > 10 * metrics["vertices_2"]

    def fingerprint(**sampler):
        return task.profile(config.replace("sampler", **sampler)).fingerprint

    assert fingerprint(fanout=500) == fingerprint(method="ladies", layer_nodes="all") != fingerprint(fanout=50)
    assert fingerprint(fanout=[2, 2, 2, 3]) != fingerprint(fanout=2) == fingerprint(fanout=[2, 2])
