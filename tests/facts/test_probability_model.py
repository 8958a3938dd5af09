import shutil

import numpy as np
import pytest
import torch

import autosub
from autosub.sampling.subgraph.queries import make_queries
from autosub.tasks.facts.auditing import Auditor
from autosub.tasks.facts.calibration_sample import _popularities
from autosub.tasks.facts.classifier import Classifier
from autosub.tasks.facts.evidence import ALONE, QUICK
from autosub.tasks.facts.probability_model import ProbabilityModel
from autosub.tasks.facts.reliability import reliability
from autosub.tasks.facts.telling import ignore
from autosub.tasks.link.learner import LinkLearner
from autosub.tasks.saved import open_model
from tests.facts.clinic import DRUGS, KNOWN, MISSING, TEST, TRAIN, VALID, ids_of, write_clinic
from tests.graphs import write_folder

ABSURD = [("drug5", "treats", "gene9"), ("disease1", "targets", "drug9"), ("007", "treats", "disease17")]
CPU = torch.device("cpu")


def test_missing_facts_are_probable_and_absurd_ones_are_not(answerer):
    assert answerer.probability_model.probabilities(ids_of(answerer, MISSING)).min() > 0.4
    assert answerer.probability_model.probabilities(ids_of(answerer, ABSURD)).max() < 0.05


def test_a_probability_does_not_depend_on_the_other_triples(answerer):
    triples = ids_of(answerer, MISSING[:3] + ABSURD + TRAIN[:3])
    alone = [answerer.probability_model.probabilities(triple[None])[0] for triple in triples]
    assert answerer.probability_model.probabilities(triples[::-1])[::-1] == pytest.approx(alone, rel=1e-3)


@pytest.mark.parametrize("share_asking", [1, 0.6])
def test_probabilities_promise_about_as_many_test_facts_as_there_are(
    clinic, answerer, tmp_path, monkeypatch, share_asking
):
    monkeypatch.setenv("AUTOSUB_CACHE", str(tmp_path))
    most_asking = share_asking * answerer.learner.dataset.graph.entities
    monkeypatch.setattr("autosub.tasks.facts.calibration_sample.MOST_ASKING", most_asking)
    model = autosub.load(clinic, data=TRAIN + VALID)
    every = [(drug, "treats", f"disease{number}") for drug in DRUGS for number in range(24)]
    candidates = [triple for triple in every if triple not in {*TRAIN, *VALID}]
    assert model.probability_model.probabilities(ids_of(model, candidates)).sum() == pytest.approx(len(TEST), rel=0.25)


@pytest.mark.parametrize("view", [ALONE, QUICK])
def test_a_known_fact_looks_as_it_would_in_a_graph_without_it(clinic, answerer, view):
    other = autosub.load(clinic, data=sorted(KNOWN - {TEST[0]}))
    hidden, absent = (
        model.probability_model.evidence.features(ids_of(model, TEST[:1]), view) for model in (answerer, other)
    )
    assert hidden.values == pytest.approx(absent.values, abs=0.15)


def test_known_facts_never_meet_the_scorers(answerer, monkeypatch):
    probability_model, triples = answerer.probability_model, ids_of(answerer, TRAIN[:20])
    before = probability_model.probabilities(triples)
    monkeypatch.setattr(LinkLearner, "predict", lambda *given: pytest.fail("a scorer may have memorised the fact"))
    assert probability_model.probabilities(triples) == pytest.approx(before)
    assert np.median(Auditor(probability_model, ignore).credibility(triples, QUICK)) > 0.9


def test_a_copy_of_a_model_is_not_calibrated_again_but_other_weights_are(clinic, answerer, tmp_path, monkeypatch):
    triples = ids_of(answerer, MISSING)
    before = answerer.probability_model.probabilities(triples)
    monkeypatch.setattr(Classifier, "fit", lambda *given: 1 / 0)
    copy = autosub.load(shutil.copytree(clinic, tmp_path / "copy"))
    assert copy.probability_model.probabilities(triples) == pytest.approx(before)

    changed = open_model(clinic, None, CPU)
    next(changed.model.parameters()).data.add_(0.01)
    with pytest.raises(ZeroDivisionError):
        ProbabilityModel(changed, changed).probabilities(triples)


def test_the_popularity_of_all_entities_is_that_of_each(clinic):
    learner = open_model(clinic, None, CPU)
    graph = learner.dataset.graph
    relations, everyone = np.arange(graph.relations), np.arange(graph.entities)
    distribution = learner.predict(make_queries(graph, 0 * relations, relations))
    found = dict(_popularities(distribution, relations, graph.entities))
    for query in relations:
        assert found[query].tolist() == distribution.popularity(np.full(graph.entities, query), everyone).tolist()


def test_the_test_triples_change_no_probability(clinic, tmp_path):
    data, _ = write_clinic(tmp_path, test=[(head, "treats", "gene0") for head, _, _ in TEST])
    own, other = open_model(clinic, None, CPU), open_model(clinic, data, CPU)
    assert own.dataset.fingerprint != other.dataset.fingerprint
    triples = own.dataset.test[:10]
    assert ProbabilityModel(own, own).probabilities(triples) == pytest.approx(
        ProbabilityModel(other, other).probabilities(triples)
    )


def test_the_relation_of_a_missing_link_is_first(answerer):
    for head, relation, tail in ids_of(answerer, MISSING[:3]):
        relations, probabilities = answerer.probability_model.rank_relations(head, tail, 3)
        assert relations[0] == relation and probabilities.tolist() == sorted(probabilities, reverse=True)


def test_a_known_relation_is_ranked_only_if_asked_for(answerer):
    [(head, relation, tail)] = ids_of(answerer, TEST[:1])
    assert relation not in answerer.probability_model.rank_relations(head, tail, 10)[0]
    assert answerer.probability_model.rank_relations(head, tail, 10, include_known=True)[0][0] == relation


def test_without_usable_validation_facts_a_probability_is_called_a_guess(clinic, answerer, tmp_path):
    splits = {"train": TRAIN, "valid": [(f"new {head}", *rest) for head, *rest in VALID], "test": TEST}
    learner = open_model(clinic, write_folder(tmp_path / "data", splits), CPU)
    probability_model = ProbabilityModel(learner, learner)
    found = probability_model.probabilities(
        np.r_[learner.dataset.test[:3], learner.dataset.valid[:3], learner.dataset.train[:3]]
    )
    assert ((found > 0) & (found < 1)).all()
    assert "rough guess" in probability_model.meaning and "rough guess" not in answerer.probability_model.meaning
    assert reliability(learner).bins == []


def test_the_reliability_plot_ends_in_likely_facts(clinic):
    bins = reliability(open_model(clinic, None, CPU)).bins
    assert all(each.low <= each.observed <= each.high for each in bins)
    assert bins[-1].promised > 0.5 and bins[-1].low <= bins[-1].promised <= bins[-1].high
