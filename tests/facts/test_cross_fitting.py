import numpy as np
import pytest

import autosub
from autosub.config.source import Source
from autosub.data.loading.load import load_dataset
from autosub.tasks.facts.cross_fitting import CrossFitted
from autosub.tasks.facts.pairs import forwards
from autosub.tasks.facts.telling import ignore
from tests.graphs import write_folder


def separation(tmp_path, pairs, others):
    """The chance that the fact of one of `pairs` outscores one of `others`, which the graph lacks."""
    facts = [(f"e{head}", "likes", f"e{tail}") for head, tail in pairs]
    mirrors = [(tail, "is liked by", head) for head, _, tail in facts]
    splits = {"train": facts + mirrors, "valid": [("e0", "likes", "x")], "test": [("e0", "likes", "y")]}
    dataset = load_dataset(Source(data=str(write_folder(tmp_path / "data", splits))))
    ids, likes = {name: number for number, name in enumerate(dataset.entities)}, dataset.relations.index("likes")
    embeddings = CrossFitted(dataset, ignore)
    known, absent = (
        embeddings.scores(forwards(np.array([(ids[f"e{head}"], likes, ids[f"e{tail}"]) for head, tail in some])))
        for some in (pairs, others)
    )
    return np.mean(known.sum(axis=1)[:, None] > absent.sum(axis=1))


EVERY = np.random.default_rng(0).permutation([(head, tail) for head in range(100) for tail in range(100, 200)])


def test_neither_a_random_fact_nor_its_restatement_is_memorised(tmp_path):
    assert separation(tmp_path, EVERY[:1000], EVERY[1000:2000]) == pytest.approx(0.5, abs=0.07)


def test_a_fact_that_follows_the_pattern_of_the_others_scores_higher(tmp_path):
    is_alike = EVERY[:, 0] % 5 == EVERY[:, 1] % 5
    assert separation(tmp_path, EVERY[is_alike][:1000], EVERY[~is_alike][:1000]) > 0.9


def test_a_graph_of_one_fact_can_be_audited(clinic):
    rows = autosub.audit(clinic, data=[("007", "treats", "disease1")], warn=ignore)
    assert len(rows) == 1 and 0 < rows["probability"][0] < 1
