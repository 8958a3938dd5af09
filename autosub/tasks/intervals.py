"""95% intervals for a mean over held-out queries.

Queries are not independent. Those about one entity tend to succeed or fail together, so a test with a thousand facts
about twenty drugs says little more than twenty numbers would. The two queries of one triple go together as well.
The variance therefore comes from a jackknife that leaves out one entity at a time, plus what one that leaves out
triples adds (two-way clustering, after Cameron, Gelbach and Miller, 2011).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

TOO_WIDE = 0.2
"""An interval wider than this cannot tell a good model from a mediocre one."""


class Scores(NamedTuple):
    """A score for each query, such as its reciprocal rank, or a difference of two. All arrays are `[queries]`."""

    value: np.ndarray
    entity: np.ndarray
    """The entity or node that the query asks about."""
    fact: np.ndarray
    """The held-out fact that it comes from."""

    def where(self, chosen: np.ndarray | slice) -> "Scores":
        """The scores of the `chosen` queries."""
        return Scores(self.value[chosen], self.entity[chosen], self.fact[chosen])


class Estimate(NamedTuple):
    """A mean, and half the width of its 95% interval."""

    mean: float
    margin: float

    def interval(self, lowest: float = -1.0) -> tuple[float, float]:
        """The interval, within `lowest` and 1."""
        return max(self.mean - self.margin, lowest), min(self.mean + self.margin, 1.0)


def estimate(scores: Scores) -> Estimate:
    """The mean of `scores`. If all ask about one entity, the margin is 1: nothing is known of other entities."""
    mean = float(scores.value.mean())
    queries_by_entity = np.unique(scores.entity, return_counts=True)[1]
    entities = len(queries_by_entity)
    if entities < 2:
        return Estimate(mean, 1.0)

    by_entity = _jackknife_variance(scores.value, scores.entity)
    by_fact = _jackknife_variance(scores.value, scores.fact)
    by_query = _jackknife_variance(scores.value, np.arange(len(scores.value)))
    variance = by_entity + max(by_fact - by_query, 0.0)
    # A few entities that happen to agree prove no certainty: the next might score the opposite.
    deviation = max(variance**0.5, 1 / entities)

    # Where a few entities have most of the queries, the variance rests on those few (Kish's effective number).
    effective_entities = queries_by_entity.sum() ** 2 / np.sum(queries_by_entity**2)
    quantile = stdtrit(max(effective_entities - 1, 1), 0.975)
    return Estimate(mean, min(float(quantile * deviation), 1.0))


def paired_difference(scores: Scores, others: Scores) -> Estimate:
    """By how much `scores` exceed `others`, which are another model's on the same queries."""
    return estimate(scores._replace(value=scores.value - others.value))


def too_small(scores: Scores, interval: tuple[float, float], split: str) -> str | None:
    """A sentence for the user if the split that gave `scores` and `interval` cannot tell much."""
    low, high = interval
    if high - low <= TOO_WIDE:
        return None
    entities = len(np.unique(scores.entity))
    return (
        f"The {split} split is too small to tell how good the model is: its {len(scores.value):,} queries ask about "
        f"{entities:,} entities, and the score could be anywhere from {low:.2f} to {high:.2f}. Hold out more."
    )


def _jackknife_variance(values: np.ndarray, groups: np.ndarray) -> float:
    """The variance of the mean, from how it moves when each group is left out in turn."""
    group = np.unique(groups, return_inverse=True)[1]
    sums, counts = np.bincount(group, values), np.bincount(group)
    if len(counts) < 2:
        return 0.0
    means_without = (sums.sum() - sums) / (counts.sum() - counts)
    return float((len(counts) - 1) * means_without.var())
