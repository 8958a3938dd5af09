"""What every scorer must do, a user's own too."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import autosub
from autosub.sampling.subgraph.queries import make_queries
from autosub.scorers import encoding
from autosub.scorers.registry import SCORERS
from autosub.scorers.scorer import NOBODY
from autosub.tasks.saved import open_model
from tests.scorers.worlds import ANIMALS, train, write_world


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return write_world(tmp_path_factory.mktemp("world"))


@pytest.fixture(scope="module", params=[*SCORERS, "tests.plugins:SameInitial"])
def trained(request, world, tmp_path_factory):
    """A scorer's name, and what `train` made with it."""
    entities = {"encoder": request.getfixturevalue("encoder")} if request.param == "encoder" else {}
    return request.param, train(world, tmp_path_factory.mktemp("model") / "model", [request.param], **entities)


@pytest.fixture(scope="module")
def learner(trained):
    return open_model(trained[1].model_path, None, torch.device("cpu"), trust_code=True)


def describe(learner, rows=slice(12)):
    head, relation, _ = learner.task.probe(12)[:, rows]
    distribution = learner.predict_alone(make_queries(learner.dataset.graph, head, relation))
    return learner.ensemble.describe(distribution, learner.dataset.valid_entities, learner.ask_predictor)


def test_candidates_are_distinct_new_and_allowed(learner):
    known = {tuple(triple) for triple in learner.dataset.train[:, ::2].tolist()}
    for head, row in zip(learner.task.probe(12)[0], describe(learner).candidates, strict=True):
        row = row[row != NOBODY].tolist()
        assert len(set(row)) == len(row) and max(row) < learner.dataset.valid_entities
        assert not any((head, other) in known or (other, head) in known for other in row)


def test_a_query_gets_the_same_figures_in_any_batch_and_thread(learner):
    together = describe(learner)
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda i: describe(learner, slice(i, i + 1)), range(12)))
    for i, one in enumerate(alone):
        assert set(one.candidates[0]) | {NOBODY} == set(together.candidates[i]) | {NOBODY}
        assert one.figures[0].sum(axis=0) == pytest.approx(together.figures[i].sum(axis=0), rel=1e-3, abs=1e-2)


def test_probabilities_add_up_to_one(learner):
    head, relation, _ = learner.task.probe(4)
    distribution = learner.predict(make_queries(learner.dataset.graph, head, relation))
    probabilities = (
        np.exp(distribution.scored.score - distribution.normaliser[distribution.scored.query]) * ~distribution.known
    )
    totals = np.bincount(distribution.scored.query, probabilities) + np.exp(distribution.rest - distribution.normaliser)
    assert totals == pytest.approx(np.ones(4), abs=1e-4)


def test_a_hidden_edge_is_judged_by_the_predictor_alone(learner):
    head, relation, tail = learner.dataset.train[:5].T
    queries = make_queries(learner.dataset.graph, head, 2 * relation, tail)
    assert np.array_equal(learner.predict(queries).scored.score, learner.predict_alone(queries).scored.score)


def test_the_saved_model_scores_as_the_trained_one_did(trained):
    made = trained[1]
    again = autosub.evaluate(made.model_path, split="valid", device="cpu", trust_code=True)
    assert again.mrr == pytest.approx(made.metrics["valid_mrr"], abs=1e-6)


def test_an_explanation_says_what_the_scorer_gave(trained):
    name, made = trained
    [result] = autosub.predict(made.model_path, head="thing599", relation="made_by", explain=True, trust_code=True)
    assert any(reason.kind == "scorer" and reason.text == name for reason in result.answers[0].reasons)


def test_it_works_on_another_graph_or_says_why_not(trained, tmp_path):
    (name, made), other, said = trained, write_world(tmp_path, prefix="other ", seed=1), []
    given = {"data": other / "graph", "entities": other / "table.csv", "trust_code": True, "warn": said.append}
    result = autosub.evaluate(made.model_path, device="cpu", **given)
    assert any(f"without the scorer {name}" in note for note in said) == (name in ("embedding", "vectors"))
    assert result.mrr > (0.5 if name in ("words", "encoder") else 0)


def test_texts_and_vectors_find_what_the_graph_cannot(trained):
    name, made = trained
    mrr = autosub.evaluate(made.model_path, device="cpu", trust_code=True).mrr
    assert mrr > 0.5 if name in ("words", "vectors", "encoder") else mrr < 0.2


def test_an_entity_with_no_edge_can_be_asked_about_and_be_an_answer(trained):
    name, made = trained
    [result] = autosub.predict(made.model_path, head="stray thing", relation="made_by", top=3, trust_code=True)
    is_found = "stray maker" in [answer.entity for answer in result.answers]
    assert result.answers and (is_found or name not in ("words", "vectors", "encoder"))


@pytest.mark.parametrize("kind", ["static", "words"])
def test_a_text_model_need_not_be_a_transformer(kind, tmp_path):
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers.sentence_transformer import modules
    from sentence_transformers.sentence_transformer.modules.tokenizer import WhitespaceTokenizer
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = ["unknown", "otter", "heron", "newt"]
    weights = np.eye(4, dtype=np.float32)
    if kind == "static":
        tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "unknown"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        parts = [modules.StaticEmbedding(tokenizer, weights)]
    else:
        parts = [modules.WordEmbeddings(WhitespaceTokenizer(words), weights), modules.Pooling(4)]
    library.SentenceTransformer(modules=parts, device="cpu").save(str(tmp_path), create_model_card=False)
    texts = np.array(["otter newt", "", "heron"], object)
    vectors = encoding._through_cache(str(tmp_path), texts, np.arange(3))
    assert vectors == pytest.approx(np.array([[0, 0.5**0.5, 0, 0.5**0.5], [0, 0, 0, 0], [0, 0, 1, 0]]), abs=1e-3)


def test_batching_by_length_leaves_each_text_its_own_vector(encoder, monkeypatch):
    monkeypatch.setattr(encoding, "_BATCH_TOKENS", 24)
    texts = np.array([" ".join(ANIMALS[: 1 + i * 5 % 12]) for i in range(12)] + ["otter " * 200, "heron"], object)
    vectors = encoding._through_cache(encoder, texts, np.arange(len(texts))[::-1])
    model = encoding._load(encoder, may_download=False)
    assert vectors == pytest.approx(np.array([model.encode(text) for text in texts]), abs=1e-3)
