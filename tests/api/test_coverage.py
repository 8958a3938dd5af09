import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autosub
from autosub.cli.main import main
from autosub.config.link import LinkSampler
from autosub.config.source import Source
from autosub.data.loading.load import load_dataset
from autosub.sampling.subgraph.queries import make_queries
from autosub.sampling.subgraph.sampler import SubgraphSampler
from autosub.sampling.subgraph.sizes import sizes_of
from tests.graphs import directed, random_triples, write_folder

RATIOS = [0.05, 0.2, 0.5]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    triples = np.random.default_rng(0).permutation(random_triples(1, entities=200, count=600)).tolist()
    splits = {"train": triples[160:], "valid": triples[:60], "test": [*triples[60:160], ["new", 0, 1], [1, "new", 2]]}
    return write_folder(tmp_path_factory.mktemp("coverage"), splits)


@pytest.fixture(scope="module")
def dataset(folder):
    return load_dataset(Source(data=str(folder)))


def kept_by_sampler(dataset, **settings):
    """For each test query, its answer and the entities of a subgraph cut out for it alone."""
    chosen, graph = LinkSampler(**settings), dataset.graph
    sampler, sizes = SubgraphSampler(graph, chosen), sizes_of(chosen, graph, dataset.relations)
    for head, relation, answer in directed(dataset.test):
        seen = relation < graph.relations
        yield answer, sampler.nodes(make_queries(graph, [head], [relation]), sizes).entity.tolist() if seen else []


def simple_graph(dataset):
    graph = nx.empty_graph(dataset.entity_count)
    graph.add_edges_from((head, tail) for head, _, tail in dataset.train.tolist() if head != tail)
    return graph


@pytest.mark.parametrize("heuristic", ["bfs", "random_walk", "pagerank"])
def test_one_ranking_gives_what_each_ratio_would_sample(folder, dataset, heuristic):
    for row in autosub.coverage(folder, heuristics=[heuristic], r_V=RATIOS):
        kept = list(kept_by_sampler(dataset, heuristic=heuristic, r_V=row.r_V))
        assert row.coverage == pytest.approx(np.mean([answer in entities for answer, entities in kept]))
        assert row.mean_entities == pytest.approx(np.mean([len(entities) for _, entities in kept]))


@settings(max_examples=6)
@given(st.sampled_from(["ppr", "random"]), st.floats(0.02, 1), st.sampled_from([0, 0.7]), st.sampled_from([0.6, 1]))
def test_settings_reach_the_sampler(folder, dataset, heuristic, r_V, prior, mass):
    changes = {"prior": prior, "mass": mass, "restart": 0.4}
    (row,) = autosub.coverage(folder, heuristics=[heuristic], r_V=[r_V], overrides=changes)
    kept = kept_by_sampler(dataset, heuristic=heuristic, r_V=r_V, **changes)
    assert row.coverage == pytest.approx(np.mean([answer in entities for answer, entities in kept]))


def test_ppr_agrees_with_the_exact_solution(folder, dataset):
    adjacency = nx.to_numpy_array(simple_graph(dataset))
    walk = adjacency / np.maximum(adjacency.sum(1, keepdims=True), 1)
    exact = np.linalg.inv(np.eye(len(walk)) - 0.85 * walk)
    head, relation, answer = directed(dataset.test).T
    own, seen = exact[head, answer], relation < dataset.graph.relations
    place = (exact[head] > own[:, None]).sum(1)
    for row in autosub.coverage(folder, heuristics=["ppr"], r_V=RATIOS):
        assert row.coverage == pytest.approx(np.mean((place < row.entities) & (own > 1e-12) & seen), abs=0.02)


def test_bfs_keeps_whole_levels_and_draws_the_last_evenly(dataset):
    graph, simple, chosen = dataset.graph, simple_graph(dataset), LinkSampler(heuristic="bfs", r_V=0.2)
    sizes, head = sizes_of(chosen, graph, dataset.relations), int(graph.degree.argmax())
    sampler, counts = SubgraphSampler(graph, chosen), np.zeros(dataset.entity_count)
    for key in range(400):
        counts[sampler.nodes(make_queries(graph, [head], [0]), sizes, key).entity] += 1 / 400
    room = sizes.entities[0]
    for level in nx.bfs_layers(simple, head):
        share = np.clip(room / len(level), 0, 1)
        assert counts[level] == pytest.approx(share, abs=0.1 if 0 < share < 1 else 1e-9)
        room -= len(level)


def test_filling_up_to_every_entity_covers_everything(tmp_path):
    splits = {"train": [("a", "r", "b"), ("c", "r", "d")], "valid": [("b", "r", "a")], "test": [("a", "r", "d")]}
    rows = autosub.coverage(write_folder(tmp_path, splits), heuristics=["ppr"], r_V=[0.5, 0.75, 1])
    assert [row.coverage for row in rows] == [0, 0.5, 1]
    assert autosub.coverage(tmp_path, heuristics=["ppr"], r_V=[1], overrides={"fill": False})[0].coverage == 0


def test_the_command_prints_every_heuristic_and_adds_up_by_relation(folder, capsys, tmp_path):
    plot = tmp_path / "curves.svg"
    with pytest.raises(SystemExit, match="0"):
        main(["coverage", "--data", str(folder), "--by-relation", "--json", "--split", "valid", "--plot", str(plot)])
    rows = json.loads(capsys.readouterr().out)
    names = ["ppr", "bfs", "random_walk", "pagerank", "random"]
    assert [(row["heuristic"], row["r_V"]) for row in rows] == [(n, r) for n in names for r in (0.1, 0.2, 0.5)]
    for row in rows:
        assert row["queries"] == sum(part["queries"] for part in row["by_relation"]) == 120
        assert sum(part["queries"] * part["coverage"] for part in row["by_relation"]) / 120 == pytest.approx(
            row["coverage"]
        )
    assert all(name in plot.read_text() for name in names)
    with pytest.raises(autosub.InputError, match="--force"):
        autosub.coverage(folder, plot=plot)


def test_a_plugin_runs_and_torch_is_not_imported(folder, tmp_path):
    (tmp_path / "everyone.py").write_text(
        "import autosub, numpy\n"
        "class All(autosub.Ranker):\n"
        "    def rank(self, query):\n"
        "        return numpy.arange(self.graph.entities), numpy.ones(self.graph.entities)\n"
    )
    arguments = ["coverage", "--data", folder, "--heuristic", "everyone:All", "--r-v", "1", "--by-relation"]
    command = [sys.executable, "-X", "importtime", "-m", "autosub", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ["1", "head", "1.000"] in [[*line.split()[:2], *line.split()[3:]] for line in done.stdout.splitlines()]
    assert " torch\n" not in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"heuristics": ["pagerang"]}, "Did you mean 'pagerank'"),
        ({"heuristics": ["nowhere:Ranker"]}, "Cannot load"),
        ({"r_V": [0]}, "r_V is 0"),
        ({"r_V": [float("nan")]}, "r_V is nan"),
        ({"split": "train"}, "'valid' or 'test'"),
        ({"overrides": {"sampler.fanout": 5}}, "does not take"),
        ({"overrides": {"sampler.prior": 2}}, "sampler.prior is 2"),
        ({"plot": "curves.docx"}, "should end in"),
        ({"plot": f"{__file__}/curves.png"}, "is no folder"),
    ],
)
def test_bad_options_are_refused(folder, options, message):
    with pytest.raises(autosub.InputError, match=message):
        autosub.coverage(folder, **options)
