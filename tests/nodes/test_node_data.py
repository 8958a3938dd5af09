import json
import pickle
import sys
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_matrix, csr_array, csr_matrix, issparse, save_npz

from autosub.config.reading import read_config
from autosub.data import limits
from autosub.data.loading.load import load_dataset
from autosub.data.nodes.dataset import open_nodes
from autosub.data.nodes.load import holds_nodes, load_nodes, stage_nodes
from autosub.errors import InputError
from tests.nodes.planted import NODES, planted, saved

SPLITS = ("train", "valid", "test")
GRAPH = planted()


def load(data, like=None, **overrides):
    data = stage_nodes(data) if isinstance(data, dict) else str(data)
    return load_nodes(read_config({"task": "node", "data": data, **overrides}), like)


def fingerprint(data):
    return load(data).manifest.fingerprint


def mask(ids):
    return np.isin(np.arange(NODES), ids)


def changed(key, at, value, dtype=None):
    array = GRAPH[key].astype(dtype or GRAPH[key].dtype)
    array[at] = value
    return {key: array}


def adjacency(arrays):
    return coo_matrix((np.ones(arrays["edge_index"].shape[1]), tuple(arrays["edge_index"])), (NODES, NODES))


def test_the_built_in_set_is_sparse_named_and_needs_no_repair():
    dataset = load("WordNet-Nodes")
    assert issparse(dataset.x) and dataset.report.notes == []
    assert dataset.manifest.labels[dataset.y[dataset.names.tolist().index("dog.n.01")]] == "noun.animal"
    assert pickle.loads(pickle.dumps(dataset)).manifest == dataset.manifest


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=30))
def test_edges_become_the_undirected_simple_graph(edges):
    splits = {"train_idx": [0, 1], "valid_idx": [2], "test_idx": [3]}
    dataset = load({"edge_index": np.array(edges).reshape(-1, 2).T, "x": np.eye(8), "y": np.arange(8) % 2, **splits})
    rows = [row.tolist() for row in np.split(dataset.neighbour, dataset.neighbour_ptr[1:-1])]
    assert rows == [[t for t in range(8) if t != s and {(s, t), (t, s)} & {*edges}] for s in range(8)]


@pytest.mark.parametrize(
    "change",
    [
        {"y": GRAPH["y"][:, None].astype(np.float32)},
        {"y": np.eye(3)[GRAPH["y"]]},
        {"y": GRAPH["y"].astype("S")},
        {"x": np.asfortranarray(GRAPH["x"], np.float64)},
        {"edge_index": np.tile(GRAPH["edge_index"][:, np.less(*GRAPH["edge_index"])], 2).astype(np.uint8)},
        {"valid_idx": None, "val_mask": np.column_stack([mask(GRAPH["valid_idx"]), mask([0])])},
        {"train_idx": np.tile(GRAPH["train_idx"], 2), "test_idx": mask(GRAPH["test_idx"])},
        {"unused": np.array([{}])},
    ],
)
def test_other_spellings_give_the_same_dataset(tmp_path, change):
    assert fingerprint(saved(tmp_path / "g.npz", GRAPH | change)) == fingerprint(GRAPH)


def test_sparse_features_are_the_same_however_they_come():
    arrays = planted(sparse=True)
    x = arrays["x"] * np.arange(arrays["x"].shape[1], dtype=np.float32)
    assert len({fingerprint(arrays | {"x": form}) for form in (x, csr_matrix(x), torch.tensor(x).to_sparse())}) == 1
    assert np.array_equal(load(arrays | {"x": x}).x.toarray(), x != 0)


def test_dense_features_are_standardised_unless_binary_or_constant():
    x = np.column_stack([1e6 * GRAPH["x"][:, 0] + 5e6, GRAPH["y"] == 0, np.full(NODES, 7)])
    scaled = load(GRAPH | {"x": x}).x
    assert (scaled[:, 0].mean(), scaled[:, 0].std()) == pytest.approx((0, 1), abs=1e-5)
    assert np.array_equal(scaled[:, 1:], np.column_stack([x[:, 1], np.zeros(NODES)]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": None}, "x, the .* is missing"),
        ({"y": None}, "y, the labels, is missing"),
        ({"edge_index": None}, "edge_index, the .* is missing"),
        ({"x": GRAPH["x"][:, 0]}, r"x must be .* shape \[240\]"),
        ({"x": np.array([{}])}, "cannot be read: Object arrays"),
        (changed("x", (3, 4), np.nan), r"x\[3, 4\] is nan"),
        (changed("x", (3, 4), 1e300, float), r"x\[3, 4\] is inf"),
        ({"x": None, "x_data": [1], "x_indices": [5], "x_indptr": [0, 1], "x_shape": [1, 2]}, "no CSR matrix"),
        ({"edge_index": GRAPH["edge_index"].T}, "Transpose it"),
        ({"edge_index": GRAPH["edge_index"] / 1}, "edge_index must hold node ids"),
        (changed("edge_index", (1, 9), NODES), r"edge_index\[1, 9\] is 240.*0 to 239"),
        (changed("edge_index", (0, 2), -1), r"edge_index\[0, 2\] is -1"),
        ({"y": GRAPH["y"][1:]}, r"y must have shape \[240\]"),
        (changed("y", 5, 0.5, float), r"y\[5\] is 0.5"),
        ({"y": np.full((NODES, 2), 2)}, "only 0 and 1"),
        ({"y": np.zeros(NODES)}, "nothing to learn"),
        (changed("test_idx", 0, 2**40), r"test_idx\[0\] is 1099511627776"),
        (changed("test_idx", 0, GRAPH["train_idx"][0]), "in both train_idx and test_idx"),
        ({"valid_idx": None}, "no valid_idx or valid_mask"),
        ({"valid_idx": []}, "the valid split has no labelled node"),
        ({"valid_idx": None, "valid_mask": [True]}, "valid_mask must be a mask of 240"),
        ({"names": ["a"] * NODES}, "'a' more than once"),
    ],
)
def test_bad_arrays_are_named(tmp_path, change, message):
    with pytest.raises(InputError, match=f"g.npz: .*{message}"):
        load(saved(tmp_path / "g.npz", GRAPH | change))


def test_bad_files_and_settings_are_named(tmp_path, monkeypatch):
    whole = tmp_path / "whole.npz"
    np.savez_compressed(whole, x=np.zeros((1000, 1000)))
    (tmp_path / "cut.npz").write_bytes(whole.read_bytes()[:500])
    (tmp_path / "triples.txt").write_text("a\tr\tb\n")
    monkeypatch.setattr(limits, "FILE_BYTES", 10**6)
    cases = {"cut.npz": "no whole .npz", "whole.npz": "bytes when unpacked", "triples.txt": "reads an .npz file"}
    for name, message in cases.items():
        with pytest.raises(InputError, match=f"{name}: .*{message}"):
            load(tmp_path / name)
    with pytest.raises(InputError, match=r"x\[1, 0\] is inf"):
        load(GRAPH | {"x": csr_array([[0], [np.inf]])})
    with pytest.raises(InputError, match="needs `task: link`"):
        load("WN18RR")
    for data in ("wordnet-nodes", str(whole)):
        with pytest.raises(InputError, match="needs `task: node`"):
            load_dataset(read_config({"data": data}))
    with pytest.raises(InputError, match=r"target_relations.*only `task: link`"):
        load("wordnet-nodes", target_relations=["r"])


def test_a_missing_split_follows_its_own_seed_and_leaves_out_unlabelled_nodes():
    arrays = planted(split=False) | changed("y", slice(40), np.nan, float)
    splits = load(arrays).splits
    assert [len(splits[split]) for split in SPLITS] == [120, 40, 40]
    assert sorted(np.concatenate([*splits.values()])) == list(range(40, NODES))
    assert np.array_equal(load(arrays, seed=3, split={"valid": 0.1}).splits["test"], splits["test"])
    other = load(arrays, split={"seed": 1}).splits["test"]
    assert len(other) == 40 and not np.array_equal(other, splits["test"])


def test_classes_come_from_training_alone():
    dataset = load(GRAPH | changed("y", GRAPH["test_idx"][:2], 99))
    assert dataset.manifest.labels == ["0", "1", "2"]
    assert "2 test nodes have a class that training lacks, and count as wrong." in dataset.report.notes


def test_other_data_is_read_as_the_model_needs_it():
    own = load(GRAPH)
    doubled = load(planted(seed=1) | {"x": 2 * GRAPH["x"]}, like=own)
    assert np.allclose(doubled.x * own.scaling[1] + own.scaling[0], 2 * GRAPH["x"], atol=1e-5)
    resplit = load(planted(split=False), like=own)
    assert resplit.report.test and not np.isin(resplit.splits["test"], GRAPH["train_idx"]).any()
    with pytest.raises(InputError, match="x has 120 features, but the model takes 20"):
        load(planted(sparse=True), like=own)


def test_a_damaged_copy_is_refused(tmp_path):
    load(planted(sparse=True)).save(tmp_path / "copy")
    np.save(tmp_path / "copy/x_indices.npy", np.load(tmp_path / "copy/x_indices.npy") + 1000)
    with pytest.raises(InputError, match="cannot open this stored dataset"):
        open_nodes(tmp_path / "copy")


@pytest.mark.parametrize("multi_label", [False, True])
def test_graphsaints_layout(tmp_path, monkeypatch, multi_label):
    arrays, folder = planted(multi_label=multi_label), tmp_path / "yelp"
    folder.mkdir()
    save_npz(folder / "adj_full.npz", adjacency(arrays).tocsr())
    np.save(folder / "feats.npy", arrays["x"].astype(float))
    (folder / "class_map.json").write_text(json.dumps(dict(reversed([*enumerate(arrays["y"].tolist())]))))
    monkeypatch.setenv("AUTOSUB_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"role\.json: No such file"):
        load("yelp")
    (folder / "role.json").write_text(json.dumps({s[:2]: arrays[f"{s}_idx"].tolist() for s in SPLITS}))
    assert fingerprint("Yelp") == fingerprint(arrays)
    assert load("yelp").report.multi_label == multi_label
    assert holds_nodes(folder) and holds_nodes("yelp") and not holds_nodes(tmp_path)


def test_the_layout_in_which_dgl_serves_reddit(tmp_path):
    save_npz(tmp_path / "reddit_graph.npz", adjacency(GRAPH))
    kinds = sum(code * mask(GRAPH[f"{split}_idx"]) for code, split in enumerate(SPLITS, 1))
    np.savez(tmp_path / "reddit_data.npz", feature=GRAPH["x"], label=GRAPH["y"], node_types=kinds)
    assert fingerprint(tmp_path) == fingerprint(GRAPH)


@pytest.mark.parametrize(("name", "split"), [("ogbn-arxiv", "time"), ("ogbn-products", "sales_ranking")])
def test_ogbs_layout_reads_as_ogbs_own_loader_does(tmp_path, monkeypatch, name, split):
    monkeypatch.setitem(sys.modules, "torch_geometric", None)  # ogb would import it, which fails on torch 2.16
    from ogb.nodeproppred import NodePropPredDataset

    folder, edges = tmp_path / name.replace("-", "_"), GRAPH["edge_index"][:, np.less(*GRAPH["edge_index"])]
    raw = {"edge": edges.T, "num-edge-list": [edges.shape[1]], "num-node-list": [NODES], "node_year": [2020] * NODES}
    tables = {f"raw/{key}": rows for key, rows in (raw | {"node-feat": GRAPH["x"], "node-label": GRAPH["y"]}).items()}
    for stem, rows in (tables | {f"split/{split}/{key}": GRAPH[f"{key}_idx"] for key in SPLITS}).items():
        (folder / stem).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(rows).to_csv(folder / f"{stem}.csv.gz", header=False, index=False)
    (folder / "processed").mkdir()
    (folder / "RELEASE_v1.txt").touch()
    monkeypatch.setenv("AUTOSUB_DATA", str(tmp_path))
    ours = fingerprint(name)
    assert not any((folder / "processed").iterdir())
    with chdir(tmp_path):
        theirs = NodePropPredDataset(name, root=".")
        (graph, y), ids = theirs[0], theirs.get_idx_split()
    arrays = {"edge_index": graph["edge_index"], "x": graph["node_feat"], "y": y}
    assert ours == fingerprint(arrays | {f"{key}_idx": ids[key] for key in SPLITS}) == fingerprint(GRAPH)


class Data:
    """Behaves as PyTorch Geometric's class of that name, which does not import on torch 2.16.

    It is no Mapping. Its fields are kept in a store and read as attributes: a missing one raises AttributeError,
    except the standard ones, which are None.
    """

    def __init__(self, **fields):
        self._store = fields

    def __getattr__(self, key):
        if key in self._store or key in ("x", "y", "edge_index", "edge_attr", "edge_weight", "pos", "time", "batch"):
            return self._store.get(key)
        raise AttributeError(f"'GlobalStorage' object has no attribute '{key}'")


def test_a_pytorch_geometric_object():
    masks = {
        f"{word}_mask": mask(GRAPH[f"{key}_idx"]) for word, key in zip(("train", "val", "test"), SPLITS, strict=True)
    }
    data = Data(**{key: torch.tensor(array) for key, array in (planted(split=False) | masks).items()})
    assert holds_nodes(data) and fingerprint(stage_nodes(data)) == fingerprint(GRAPH)
    with pytest.raises(InputError, match="The Data given as data: x, the"):
        stage_nodes(Data(edge_index=data.edge_index))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("named", [False, True])
def test_a_grown_graph_never_scores_the_model_s_training_nodes(sparse, named):
    whole = planted(sparse=sparse, split=False) | ({"names": [f"n{i}" for i in range(NODES)]} if named else {})
    edges = whole["edge_index"][:, (whole["edge_index"] < 200).all(0)]
    own = load({key: array[:200] for key, array in whole.items()} | {"edge_index": edges})
    before, after = load(whole), load(whole | ({"x": whole["x"][::-1]} if named else {}), like=own)
    for split in SPLITS[1:]:
        assert after.splits[split].tolist() == sorted({*before.splits[split]} - {*own.splits["train"]})
    moved = sum(len(before.splits[split]) - len(after.splits[split]) for split in SPLITS[1:])
    assert after.report.trained_on == moved > 0
    assert not load(planted(seed=1, sparse=sparse), like=own).report.mismatches()


def test_renamed_nodes_on_the_same_edges_are_still_the_model_s_own():
    own = load(GRAPH | {"names": [f"a{i}" for i in range(NODES)]})
    renamed = load(planted(split=False) | {"names": [f"b{i}" for i in range(NODES)]}, like=own)
    assert renamed.report.test and not np.isin(renamed.splits["test"], GRAPH["train_idx"]).any()


def test_features_that_tell_no_nodes_apart_make_no_graph_the_model_s_own():
    plain = {"x": np.ones((NODES, 2))}
    assert not load(planted(seed=1) | plain, like=load(GRAPH | plain)).report.trained_on


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
@pytest.mark.parametrize("holder", [list, pd.Series])
def test_a_missing_text_label_is_no_class(holder, missing):
    dataset = load(planted(split=False) | {"y": holder(["a", "b", missing] * (NODES // 3))})
    assert dataset.manifest.labels == ["a", "b"] and sum(map(len, dataset.splits.values())) == 2 * NODES // 3
