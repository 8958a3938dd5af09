"""Answers for an entity with no known answer lean towards popularity, unless validation shows better."""

from itertools import chain

import numpy as np
import pytest
import torch

import autosub
from autosub.sampling.subgraph.queries import make_queries
from autosub.tasks.fit import Fit
from autosub.tasks.intervals import Estimate, Scores
from autosub.tasks.link import leaning
from autosub.tasks.link.scorer_selection import wanted_scorers
from autosub.tasks.registry import load_task
from autosub.tasks.saved import open_model
from autosub.tasks.scorer_budget import ScorerBudget
from tests.graphs import write_folder
from tests.tasks.test_training import small

GENES = 30


@pytest.fixture(scope="module")
def drugs(tmp_path_factory):
    """Drug d binds the first genes, so the lower a gene's number, the more popular it is. Twelve drugs are new."""
    kinds = [(f"drug{drug}", "is", f"kind{drug % 4}") for drug in range(72)]
    binds = [[(f"drug{drug}", "binds", f"gene{gene}") for gene in range(1 + drug % GENES)] for drug in range(72)]
    valid, test, known = (list(chain(*part)) for part in (binds[:6], binds[6:12], binds[12:]))
    return write_folder(tmp_path_factory.mktemp("drugs"), {"train": kinds + known, "valid": valid, "test": test})


def test_a_whole_lean_gives_popularity_and_spares_other_queries(drugs):
    config = small(drugs, **{"sampler.r_V": 1})
    learner = load_task(config).learner(config, torch.device("cpu"))
    dataset, binds = learner.dataset, 2 * learner.dataset.relations.index("binds")
    heads = np.array([dataset.entities.index(name) for name in ("drug3", "drug20")])
    before = learner.predict_alone(make_queries(dataset.graph, heads, np.full(2, binds)))
    after = leaning.leaned(before, np.ones(dataset.graph.relations))

    genes = np.array([dataset.entities.index(f"gene{gene}") for gene in range(GENES)])
    counts = np.array([np.sum(dataset.train[:, 2] == gene) for gene in genes])
    chances = np.exp(after.log_probability(np.zeros(GENES, np.int64), genes))
    assert chances == pytest.approx(counts / counts.sum(), abs=0.002)
    is_known_drug = before.scored.query == 1
    assert np.array_equal(after.scored.score[is_known_drug], before.scored.score[is_known_drug])


@pytest.mark.parametrize(("entities", "expected"), [(4, leaning.USUAL_LEAN), (200, 0.0)])
def test_only_many_entities_can_overrule_the_usual_lean(entities, expected):
    facts = np.arange(400)
    scores = {lean: Scores(np.full(400, 0.5 - 0.1 * lean), facts % entities, facts) for lean in leaning.LEANS}
    assert leaning.best_lean(scores) == expected


def test_auto_leans_only_where_validation_asks_about_new_entities(drugs, family, tmp_path):
    usual = small(family, scorers="auto")
    assert leaning.SCORER not in wanted_scorers(usual, load_task(usual))

    config = {"data": str(drugs), "scorers": "auto", "predictor": {"layers": 2, "dim": 16}, "training": {"queries": 32}}
    model = autosub.train(config, tmp_path / "model", device="cpu").model_path
    learner = open_model(model, None, torch.device("cpu"))
    for combiner in learner.ensemble.combiners:
        assert np.flatnonzero(combiner.lean).tolist() == [2 * learner.dataset.relations.index("binds")]
    assert autosub.evaluate(model, device="cpu").no_known_answer.mrr > 0.8  # the predictor has hardly trained


def test_popularity_does_not_keep_other_scorers_that_gain_nothing(drugs, monkeypatch):
    config = small(drugs, 32, scorers=["popularity", "embedding"])
    fit = Fit(load_task(config), config, torch.device("cpu"), threads=1)
    fit.learner.train_scorers(ScorerBudget(200, training_seconds=0.1), threads=1)
    assert fit.learner.scorers == ("popularity", "embedding")
    fit.learner.config = config.model_copy(update={"scorers": "auto"})
    monkeypatch.setattr("autosub.tasks.fit.paired_difference", lambda *scores: Estimate(-0.01, 0.001))
    fit.combine_scorers(200)
    assert fit.learner.scorers == ("popularity",)
