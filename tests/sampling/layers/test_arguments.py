import numpy as np
import pytest
import torch

from autosub.errors import InputError
from autosub.sampling.layers import Adjacency, LaborSampler, NeighbourSampler

GRAPH = Adjacency([0, 2, 3, 3], [1, 2, 0])
SAMPLER = LaborSampler([2])


def rows_of(graph):
    return [row.tolist() for row in np.split(graph.source, graph.row_ptr[1:-1])]


def test_from_edges_groups_by_target_and_drops_repeats():
    source, target = [2, 1, 2, 1], [0, 0, 0, 1]
    assert rows_of(Adjacency.from_edges(source, target)) == [[1, 2], [1], []]
    assert rows_of(Adjacency.from_edges(source, target, 4, undirected=True)) == [[1, 2], [0, 1], [0], []]
    assert rows_of(Adjacency.from_edges([], [], 2)) == [[], []]
    assert Adjacency.from_edges([], []).nodes == 0


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", ">i4", "u4", "i8", "u8"])
def test_any_integer_type_and_stride_will_do(dtype):
    graph = Adjacency(np.array([0, 2, 3, 3], dtype), np.array([1, 9, 2, 9, 0], dtype)[::2])
    assert rows_of(graph) == [[1, 2], [0], []]
    assert SAMPLER.sample(graph, np.array([1], dtype), np.int32(0))[0].nodes.tolist() == [1, 0]


def test_a_memory_mapped_graph_is_not_copied(tmp_path):
    np.save(tmp_path / "source.npy", np.array([1, 2, 0], np.int32))
    source = np.load(tmp_path / "source.npy", mmap_mode="r")
    assert np.shares_memory(Adjacency([0, 2, 3, 3], source).source, source)


def test_blocks_aggregate_in_torch():
    graph = Adjacency.from_edges(*torch.tensor([[1, 2, 0], [0, 0, 1]]))
    (block,) = SAMPLER.sample(graph, torch.tensor([1, 0]), key=0)
    h = torch.tensor([1.0, 10.0, 100.0])[block.nodes]
    messages = h[block.source] * torch.from_numpy(block.weight)
    assert torch.zeros(block.targets).index_add(0, torch.from_numpy(block.target), messages).tolist() == [
        1,
        55,
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Adjacency([], []), "start at 0"),
        (lambda: Adjacency([1, 2], [0, 0]), "start at 0"),
        (lambda: Adjacency([0, 2, 1], [0]), "never decrease"),
        (lambda: Adjacency([0, 2], [0]), "ends at 2, but source has 1"),
        (lambda: Adjacency([0, 2], [0, 1]), r"source\[1\] is 1"),
        (lambda: Adjacency([0, 1], [0.0]), "source must be a vector of integers, not float64"),
        (lambda: Adjacency.from_edges([0, 1], [0]), "source has 2 entries, but target has 1"),
        (lambda: Adjacency.from_edges([0], [-1]), r"target\[0\] is -1"),
        (lambda: Adjacency.from_edges([2**32], [0]), r"source\[0\] is 4294967296"),
        (lambda: Adjacency.from_edges([3], [0], nodes=3), "below 3"),
        (lambda: Adjacency.from_edges([0], [0], nodes=2**31), "nodes must be an integer"),
        (lambda: NeighbourSampler(10), "one entry for each layer"),
        (lambda: NeighbourSampler([]), "one entry for each layer"),
        (lambda: NeighbourSampler([10, -1]), r"None \(every edge\), sizes\[1\]"),
        (lambda: NeighbourSampler([0]), r"sizes\[0\]"),
        (lambda: NeighbourSampler([2.5]), r"sizes\[0\]"),
        (lambda: NeighbourSampler([2], weights="ht"), "'horvitz_thompson', not 'ht'"),
        (lambda: NeighbourSampler([2], layer_dependency="no"), "True or False"),
        (lambda: LaborSampler([2], rounds=-1), "CONVERGED"),
        (lambda: SAMPLER.sample(np.eye(3), [0], 0), "must be an Adjacency"),
        (lambda: SAMPLER.sample(GRAPH, [0, 3], 0), r"seeds\[1\] is 3"),
        (lambda: SAMPLER.sample(GRAPH, [1, 0, 1], 0), "node 1 is there more than once"),
        (lambda: SAMPLER.sample(GRAPH, [True, False, True], 0), "not bool"),
        (lambda: SAMPLER.sample(GRAPH, [[0], [1, 2]], 0), "seeds must be a vector"),
        (lambda: SAMPLER.sample(GRAPH, 1, 0), r"shape \(\)"),
        (lambda: SAMPLER.sample(GRAPH, [0], None), "key must be an integer"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
