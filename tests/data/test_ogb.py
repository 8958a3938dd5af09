import datetime
import subprocess
import sys

import numpy as np
import pytest
import torch

from autosub.data.dataset import open_dataset
from autosub.data.loading.load import align
from autosub.errors import DivergedError, InputError
from autosub.offline import silence_ogb
from autosub.tasks.link.ogb_metrics import ogb_metrics
from tests.data.ogb_folders import KINDS, save_as_in_2020, write_biokg, write_wikikg2
from tests.data.triples import from_triples, load, named


@pytest.mark.filterwarnings("ignore:numpy.core:DeprecationWarning")
@pytest.mark.parametrize("save", [torch.save, save_as_in_2020])
@pytest.mark.parametrize(("name", "write"), [("ogbl-biokg", write_biokg), ("ogbl-wikikg2", write_wikikg2)])
def test_same_as_ogbs_own_loader(tmp_path, monkeypatch, capsys, name, write, save):
    folder = write(tmp_path, save=save)
    files, allowed = set(folder.rglob("*")), set(torch.serialization.get_safe_globals())
    monkeypatch.setenv("AUTOSUB_DATA", str(tmp_path))
    dataset = load(name)
    assert load(folder).fingerprint == dataset.fingerprint
    assert (set(folder.rglob("*")), set(torch.serialization.get_safe_globals())) == (files, allowed)
    assert capsys.readouterr().out == ""

    silence_ogb()
    monkeypatch.setitem(sys.modules, "torch_geometric", None)  # ogb would import it, which fails on torch 2.16
    from ogb.linkproppred import LinkPropPredDataset

    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    theirs = LinkPropPredDataset(name, root=str(tmp_path))
    with pytest.warns(UserWarning, match="TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"):
        splits = theirs.get_edge_split()
    count = theirs.graph["num_nodes"] if name == "ogbl-wikikg2" else sum(theirs.graph["num_nodes_dict"].values())
    assert (dataset.evaluator, dataset.entity_count, dataset.graph.entities) == (name, count, count)

    def names(split, key):
        prefixes = [f"{kind}:" for kind in split.get(f"{key[:4]}_type", [])] or [""] * len(split[key])
        return [[f"{p}{n}" for n in np.atleast_1d(ids)] for p, ids in zip(prefixes, split[key], strict=True)]

    entities = np.array(dataset.entities)
    for split in ("valid", "test"):
        rows, negatives = getattr(dataset, split), dataset.negatives[split]
        ours = {"head": rows[:, :1], "tail": rows[:, 2:], "tail_neg": negatives[:, 0], "head_neg": negatives[:, 1]}
        assert all(entities[ids].tolist() == names(splits[split], key) for key, ids in ours.items())
        assert rows[:, 1].tolist() == splits[split]["relation"].tolist()
        assert rows.dtype == negatives.dtype == np.int32
    train = splits["train"]
    expected = zip(names(train, "head"), train["relation"], names(train, "tail"), strict=True)
    assert named(dataset, "train") == {(h, dataset.relations[r], t) for [h], r, [t] in expected}


def test_negatives_stay_with_their_rows(tmp_path):
    whole = load(write_biokg(tmp_path))
    assert whole.relations == [relation for _, relation, _ in KINDS]
    assert whole.entity_types == [name.partition(":")[0] for name in whole.entities]
    load(tmp_path / "ogbl_biokg", target_relations=["drug-disease"]).save(tmp_path / "copy")
    negatives = open_dataset(tmp_path / "copy").negatives["test"]
    assert np.array_equal(negatives, whole.negatives["test"][whole.test[:, 1] == 1])

    head, relation, tail = whole.test[0]
    learnt = from_triples([(whole.entities[head], whole.relations[relation], whole.entities[tail])], [], [])
    aligned = align(whole, learnt)
    assert aligned.entities == whole.entities
    assert np.array_equal(aligned.negatives["test"], whole.negatives["test"][1:])


@pytest.mark.parametrize("save", [torch.save, save_as_in_2020])
def test_faults(tmp_path, save):
    folder = write_wikikg2(tmp_path)
    path = folder / "split/time/test.pt"
    split = torch.load(path, weights_only=False)
    save(split | {"tail_neg": split["tail_neg"] + 120}, path)
    with pytest.raises(InputError, match=r"test\.pt.*tail_neg is out of range"):
        load(folder)
    save(split | {"made": datetime.date(2020, 1, 1)}, path)
    with pytest.raises(InputError, match=r"test\.pt.*not unpickled"):
        load(folder)
    (folder / "RELEASE_v1.txt").unlink()
    with pytest.raises(InputError, match=r"RELEASE_v1\.txt"):
        load(folder)


def test_metrics_are_ranks_with_ties_halved():
    scores = np.random.default_rng(0).integers(6, size=(50, 21)).astype(np.float32)
    positive, negative = scores[:, 0], scores[:, 1:]
    rank = 1 + (negative > scores[:, :1]).sum(1) + (negative == scores[:, :1]).sum(1) / 2
    metrics = ogb_metrics("ogbl-biokg", positive, negative)
    assert metrics["mrr"] == pytest.approx(1 / rank)
    assert all(np.array_equal(metrics[f"hits_at_{k}"], rank <= k) for k in (1, 3, 10))
    with pytest.raises(DivergedError):
        ogb_metrics("ogbl-biokg", positive * np.nan, negative)


def test_scoring_works_beside_a_pytorch_geometric_that_does_not_import(tmp_path):
    (tmp_path / "torch_geometric.py").write_text("raise AttributeError('torch.jit has no script')")
    code = "from autosub.tasks.link.ogb_metrics import *; print(ogb_metrics('ogbl-biokg', [1.0], [[2.0, 0.0]])['mrr'])"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "[0.5]\n"
