"""`update`: what joins the data, what the new model starts from, and what it learns."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

import autosub
from autosub.config.entities import Entities
from autosub.config.link import LinkPredictor, LinkSampler
from autosub.config.source import Source
from autosub.data.entities.table import load_entity_table
from autosub.data.loading.additions import add_triples
from autosub.data.loading.load import load_dataset, stage
from autosub.models import messages
from autosub.models.backends import backend_for
from autosub.models.predictor import Predictor
from autosub.sampling.subgraph.queries import make_queries
from autosub.sampling.subgraph.sampler import SubgraphSampler
from autosub.sampling.subgraph.sizes import Sizes
from autosub.scorers import encoding
from autosub.tasks.link.growing import inherit_weights, with_same_rank
from autosub.tasks.saved import open_model
from tests.graphs import family_triples, graph_of, random_triples, write_folder

CPU = torch.device("cpu")
CONFIG = {"sampler": {"r_V": 0.05}, "predictor": {"layers": 3, "dim": 16}, "training": {"queries": 2400, "lr": 0.01}}
LATER = family_triples(66)[len(family_triples(60)) :]


@pytest.fixture(scope="module")
def model(tmp_path_factory, family):
    return autosub.train(CONFIG, tmp_path_factory.mktemp("update") / "model", data=family).model_path


def named(dataset, split):
    entities, relations = dataset.entities, dataset.relations
    return {(entities[h], relations[r], entities[t]) for h, r, t in getattr(dataset, split).tolist()}


def data_of(model):
    return open_model(model, None, CPU).dataset


def write(path, triples):
    pd.DataFrame(triples, columns=["head", "relation", "tail"]).to_csv(path, index=False)
    return path


def test_new_triples_are_trained_on_and_held_out_ones_never_are(model, tmp_path):
    before, notes = data_of(model), []
    whole_export = [*family_triples(60), *LATER]
    updated = autosub.update(model, whole_export, tmp_path / "new", watch=lambda progress: notes.append(progress.note))
    after = data_of(updated.model_path)
    assert named(after, "train") == named(before, "train") | set(LATER)
    assert all(named(after, split) == named(before, split) for split in ("valid", "test"))
    assert f"Added {len(LATER)} triples, with 42 new entities and 0 new relations." in notes
    assert "80 of the given triples state a held-out fact, and stay out of training." in notes
    # So few queries could not learn this from nothing.
    assert updated.metrics["queries"] <= 300 and autosub.evaluate(updated.model_path).mrr > 0.95
    assert autosub.evaluate(updated.model_path, split="valid").mrr == updated.metrics["valid_mrr"]
    assert open_model(updated.model_path, None, CPU).config.settings() == open_model(model, None, CPU).config.settings()


def test_a_new_relation_is_learnt_and_the_old_ones_are_kept(model, tmp_path):
    aunts = [(f"child{f}.{p}.{c}", "aunt", f"parent{f}.{1 - p}") for f in range(60) for p in (0, 1) for c in (0, 1)]
    updated = autosub.update(model, write(tmp_path / "aunts.csv", aunts[8:]), tmp_path / "new")
    questions = [(child, "aunt", None) for child, _, _ in aunts[:8]]
    answers = [each.answers[0].entity for each in autosub.predict(updated.model_path, queries=questions, top=1)]
    assert answers == [aunt for _, _, aunt in aunts[:8]] and autosub.evaluate(updated.model_path).mrr > 0.95


@pytest.mark.parametrize("rank", ["auto", "all", 2])
@pytest.mark.parametrize("message", ["drum", "nbfnet", "redgnn", "oneshot", "tests.plugins:Gated"])
def test_a_predictor_with_more_relations_scores_the_old_graph_as_before(message, rank, monkeypatch):
    monkeypatch.setattr(messages, "AUTO_WEIGHTS", {"drum": 36, "nbfnet": 6 * 16 * 8})  # `auto` would now fall
    settings = LinkPredictor(message=message, rank=rank, layers=2, dim=16, rules=True, degree_scaling=True)
    trained = Predictor(settings, 6, backend_for(CPU))
    for weight in trained.parameters():
        weight.data.normal_(std=0.3)
    grown = Predictor(with_same_rank(settings, 6), 10, backend_for(CPU))
    inherit_weights(grown, trained)

    def scores(predictor):
        graph = graph_of(random_triples(0), relations=predictor.relations // 2)
        sizes = Sizes(np.full(graph.relations, 20), np.full(graph.relations, 1000))
        queries = make_queries(graph, np.array([3, 9]), np.array([0, 5]))
        return predictor(SubgraphSampler(graph, LinkSampler()).sample(queries, sizes, rules=True, degrees=True))

    assert scores(grown).tolist() == pytest.approx(scores(trained).tolist(), abs=1e-4)


@pytest.mark.parametrize("targets", [None, ("parent",)])
def test_restatements_of_held_out_facts_stay_out_of_training(tmp_path, targets):
    parents = [triple for triple in family_triples() if triple[1] != "grandparent"]
    dataset = load_dataset(Source(data=str(write(tmp_path / "old.csv", parents)), target_relations=targets))
    inverses = [(tail, "has_child", head) for head, relation, tail in parents if relation == "parent"]
    grown = add_triples(dataset, Source(data=str(write(tmp_path / "new.csv", inverses)), target_relations=targets))
    for split in ("train", "valid", "test"):
        own = named(dataset, split)
        restated = {(tail, "has_child", head) for head, relation, tail in own if relation == "parent"}
        assert restated and named(grown.dataset, split) == own | (
            restated if split == "train" or not targets else set()
        )
    assert set(grown.dataset.train[grown.added, 1]) == {grown.dataset.relations.index("has_child")}


def test_an_entity_or_relation_that_only_held_out_triples_had_can_join_training(tmp_path):
    splits = {"train": [("a", "r", "b")], "valid": [("a", "s", "y"), ("b", "r", "z")], "test": [("x", "t", "a")]}
    dataset = load_dataset(Source(data=str(write_folder(tmp_path / "old", splits))))
    new = [("x", "t", "z"), ("c", "u", "a")]
    grown = add_triples(dataset, Source(data=str(write(tmp_path / "new.csv", new)))).dataset
    assert {split: named(grown, split) for split in splits} == {
        split: {*rows, *new * (split == "train")} for split, rows in splits.items()
    }
    assert grown.entities[:2] == ["a", "b"] and grown.relations == ["r", "t", "u", "s"]


def test_types_must_match(tmp_path):
    columns = ["head", "relation", "tail", "head_type", "tail_type"]
    for name, drug in {"train": "a", "valid": "b", "test": "c", "later": "d"}.items():
        folder = tmp_path / ("new" if name == "later" else "old")
        folder.mkdir(exist_ok=True)
        pd.DataFrame([(drug, "binds", "g", "drug", "gene")], columns=columns).to_csv(
            folder / f"{name}.csv", index=False
        )
    dataset = load_dataset(Source(data=str(tmp_path / "old")))
    grown = add_triples(dataset, Source(data=str(tmp_path / "new" / "later.csv"))).dataset
    assert "drug:d" in grown.entities and grown.entity_types == [name.split(":")[0] for name in grown.entities]
    with pytest.raises(autosub.InputError, match="needs the columns head_type"):
        add_triples(dataset, Source(data=str(write(tmp_path / "bare.csv", [("d", "binds", "g")]))))


def test_rows_as_discover_writes_them_bring_no_new_name(tmp_path):
    splits = {"train": [("@a", "+r", "b"), ("c", "+r", "d")], "valid": [("c", "+r", "b")], "test": [("b", "+r", "d")]}
    dataset = load_dataset(Source(data=str(write_folder(tmp_path / "old", splits))))
    file = tmp_path / "found.csv"
    header = "head,head_label,head_type,relation,tail,tail_label,tail_type,probability\n"
    file.write_text(header + "'@a,Ann,Person,'+r,d,Di,,0.5\n")
    grown = add_triples(dataset, Source(data=str(file))).dataset
    assert named(grown, "train") == {*splits["train"], ("@a", "+r", "d")}
    assert load_entity_table(Entities(), grown).names().to_pylist() == dataset.entities

    frame = pd.DataFrame([{"head": "@a", "head_type": "Person", "relation": "+r", "tail": "d", "tail_type": "Pet"}])
    assert add_triples(dataset, Source(data=stage(frame, Source()))).dataset.fingerprint == grown.fingerprint

    file.write_text(header + "7,Aspirin,Drug,'+r,7,TP53,Gene,0.5\n")
    with pytest.raises(autosub.InputError, match="several types"):
        add_triples(dataset, Source(data=str(file)))


def test_a_whole_name_beside_its_type_is_not_typed_twice(tmp_path):
    header = "head,relation,tail,head_type,tail_type\n"
    (tmp_path / "old").mkdir()
    for split, drug in {"train": "a", "valid": "b", "test": "c"}.items():
        (tmp_path / "old" / f"{split}.csv").write_text(f"{header}{drug},binds,g{drug},drug,gene\n")
    (tmp_path / "found.csv").write_text(f"{header}drug:a,binds,gene:gb,drug,gene\nz,binds,gb,drug,gene\n")
    dataset = load_dataset(Source(data=str(tmp_path / "old")))
    grown = add_triples(dataset, Source(data=str(tmp_path / "found.csv"))).dataset
    added = named(grown, "train") - named(dataset, "train")
    assert added == {("drug:a", "binds", "gene:gb"), ("drug:z", "binds", "gene:gb")}


def test_scorers_know_the_new_entities(family, tmp_path):
    options = {"scorers": ["words"], "entities": {"names_as_text": True}, "training": {"queries": 32}}
    autosub.compare([CONFIG | options], data=family, seeds=[0], models=tmp_path / "first")
    updated = autosub.update(tmp_path / "first/config-1/seed-0", LATER, tmp_path / "new")
    learner = open_model(updated.model_path, None, CPU)
    assert learner.scorers == ("words",) and not learner.remarks
    assert learner.evaluate("valid").mrr == updated.metrics["valid_mrr"]
    assert autosub.predict(updated.model_path, head="child61.0.0", relation="grandparent")[0].answers


def test_the_embedding_goes_on_from_its_weights_and_learns_the_new_entities(family, tmp_path):
    first = autosub.train(CONFIG | {"scorers": ["embedding"], "training": {"queries": 32}}, tmp_path / "a", data=family)
    updated = autosub.update(first.model_path, [*LATER, ("elder1", "likes", "elder2")], tmp_path / "b")
    before, after = (open_model(each.model_path, None, CPU).ensemble.scorers["embedding"] for each in (first, updated))
    kept = after.vectors[[after.names.index(name) for name in before.names]]
    assert np.corrcoef(before.vectors.ravel(), kept.ravel())[0, 1] > 0.8
    # A vector starts with a deviation of 0.01.
    assert after.vectors[after.names.index("child61.0.0")].std() > 0.03


class TestWithAnEncoder:
    """The library that loads encoders is replaced by one that has a model only where it may download."""

    @pytest.fixture
    def loads(self, monkeypatch):
        record = SimpleNamespace(downloads=0, texts=[], is_on_disk=False)

        class Encoder:
            max_seq_length = 8

            def __init__(self, name, local_files_only, **options):
                record.downloads += not local_files_only
                record.is_on_disk |= not local_files_only
                if not record.is_on_disk:
                    raise OSError("not found")

            def tokenizer(self, texts, **options):
                return {"input_ids": texts}

            def encode(self, texts, **options):
                record.texts += texts
                return np.array([np.random.default_rng(list(text.encode())).normal(size=8) for text in texts])

        monkeypatch.setitem(sys.modules, "sentence_transformers", SimpleNamespace(SentenceTransformer=Encoder))
        return record

    @pytest.fixture
    def encoded(self, loads, family, tmp_path):
        entities = {"names_as_text": True, "encoder": f"someone/{tmp_path.name}"}
        config = CONFIG | {"scorers": ["encoder"], "entities": entities, "training": {"queries": 32}}
        model = autosub.train(config, tmp_path / "first", data=family).model_path
        loads.downloads, loads.texts = 0, []
        return model

    def test_the_hub_is_asked_only_for_a_model_that_the_machine_lacks(self, loads):
        for _ in range(2):
            encoding._load("someone/model", may_download=True)
        assert loads.downloads == 1

    def test_only_new_texts_are_encoded(self, encoded, loads, tmp_path):
        updated = autosub.update(encoded, [*LATER, ("elder1", "likes", "elder2")], tmp_path / "new")
        given = {name for head, _, tail in LATER for name in (head, tail)}
        assert sorted(loads.texts) == sorted(given - set(data_of(encoded).entities))
        assert open_model(updated.model_path, None, CPU).scorers == ("encoder",) and not loads.downloads

    def test_it_is_never_downloaded_and_only_new_texts_need_it(self, encoded, loads, tmp_path):
        loads.is_on_disk = False
        with pytest.raises(autosub.InputError, match="fetch it with"):
            autosub.update(encoded, LATER, tmp_path / "new")
        assert not (tmp_path / "new").exists()
        autosub.update(encoded, [("elder1", "parent", "elder2")], tmp_path / "new")
        assert not loads.downloads


def test_a_budget_sets_the_length_and_labels_are_kept(model, tmp_path):
    labels = pd.DataFrame({"id": ["elder1", "elder61"], "label": ["Ada", "Bo"]})
    first = autosub.update(model, LATER[:20], tmp_path / "first", entities=labels, budget="4s")
    second = autosub.update(first.model_path, LATER, tmp_path / "second", overrides={"training.queries": 32})
    table = open_model(second.model_path, None, CPU).task.table
    assert dict(zip(table.labels.to_pylist(), table.names().to_pylist(), strict=True))["Bo"] == "elder61"
    assert second.metrics["queries"] == 32 and first.metrics["train_seconds"] >= 0.2


@pytest.mark.parametrize(
    ("add", "options", "cause"),
    [
        (family_triples()[:30], {}, "nothing to add"),
        ("absent.csv", {}, "no such file"),
        (LATER, {"overrides": {"predictor.dim": 64}}, "keeps the model's predictor.dim"),
        (LATER, {"overrides": {"training.queries": 64}, "budget": "1m"}, "Give one of them"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(model, tmp_path, add, options, cause):
    with pytest.raises(autosub.InputError, match=cause):
        autosub.update(model, add, tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(("below", "cause"), [(".", "never overwritten"), ("inner", "lies inside")])
def test_the_first_model_is_never_changed(model, below, cause):
    with pytest.raises(autosub.InputError, match=cause):
        autosub.update(model, LATER, model / below)


def test_a_model_updated_with_private_triples_is_private(model, tmp_path):
    write(tmp_path / "new.csv", LATER).chmod(0o600)
    autosub.update(model, tmp_path / "new.csv", tmp_path / "new", overrides={"training.queries": 16})
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "new").rglob("*"))
