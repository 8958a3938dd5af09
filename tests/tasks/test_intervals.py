"""The intervals must hold the true mean in about 95% of simulated test sets, however the facts crowd."""

import numpy as np
import pytest
from scipy import stats

from autosub.tasks.intervals import Scores, estimate, paired_difference, too_small

DRAWS = 400


def reciprocal_ranks(generator, chance):
    """Rank 1 with the given chance, and otherwise rank 5."""
    return np.where(generator.random(len(chance)) < chance, 1.0, 0.2)


def few_drugs(generator, drugs):
    """Each drug has a difficulty of its own, and from one to hundreds of facts."""
    drug = np.repeat(np.arange(drugs), np.ceil(generator.lognormal(3, 1, drugs)).astype(int))
    chance = generator.beta(1, 1, drugs)[drug]
    return Scores(reciprocal_ranks(generator, chance), drug, np.arange(len(drug)))


def twin_queries(generator, triples):
    """No entity repeats, and a triple's two queries always agree."""
    values = reciprocal_ranks(generator, np.full(triples, 0.5))
    return Scores(np.tile(values, 2), np.arange(2 * triples), np.tile(np.arange(triples), 2))


@pytest.mark.parametrize(
    ("simulate", "size"), [(few_drugs, 8), (few_drugs, 28), (few_drugs, 150), (twin_queries, 15), (twin_queries, 500)]
)
def test_the_interval_holds_the_true_mean_as_often_as_it_says(simulate, size):
    generator = np.random.default_rng(0)
    estimates = [estimate(simulate(generator, size)) for _ in range(DRAWS)]
    coverage = np.mean([abs(mean - 0.6) <= margin for mean, margin in estimates])
    assert coverage >= 0.92
    assert coverage <= 0.985 or size < 20


def test_a_paired_difference_allows_for_entities_that_favour_one_model():
    generator, false_alarms = np.random.default_rng(1), 0
    for _ in range(DRAWS):
        first = few_drugs(generator, 28)
        chance = generator.beta(1, 1, 28)[first.entity]
        difference = paired_difference(first, first._replace(value=reciprocal_ranks(generator, chance)))
        false_alarms += abs(difference.mean) > difference.margin
    assert 0.01 <= false_alarms / DRAWS <= 0.08


def test_independent_queries_get_students_interval():
    values = np.random.default_rng(2).random(200)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate(Scores(values, np.arange(200), np.arange(200))).interval() == pytest.approx(tuple(expected))


@pytest.mark.parametrize("entities", [[0, 0, 0, 0], [0, 1, 2, 3]])
def test_a_few_perfect_queries_are_too_few_to_tell(entities):
    scores = Scores(np.ones(4), np.array(entities), np.arange(4))
    interval = estimate(scores).interval(0)
    assert interval[0] < 0.5 and interval[1] == 1
    assert "too small to tell" in too_small(scores, interval, "test")
