import numpy as np
import pytest
import torch

from autosub.tasks.facts.probability_model import ProbabilityModel
from autosub.tasks.saved import open_model
from tests.scorers.worlds import train, write_world


def test_probabilities_of_entities_with_no_edge_promise_as_many_test_facts_as_there_are(tmp_path):
    learner = open_model(
        train(write_world(tmp_path), tmp_path / "model", ["words"]).model_path, None, torch.device("cpu")
    )
    dataset, probability_model = learner.dataset, ProbabilityModel(learner, learner)
    things, makers = np.unique(dataset.test[:, 0]), np.unique(dataset.train[:, 2])
    assert not dataset.graph.degree[things].any()
    triples = np.array([(thing, 0, maker) for thing in things for maker in makers])
    is_true = (triples[:, None] == dataset.test).all(axis=2).any(axis=1)
    probability = probability_model.probabilities(triples)
    assert probability.sum() == pytest.approx(is_true.sum(), rel=0.25)
    assert np.median(probability[is_true]) > 0.5 and "no edge" in probability_model.meaning
