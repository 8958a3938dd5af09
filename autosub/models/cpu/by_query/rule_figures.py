"""`Evidence` for one query: the figures that its rules give each node."""

from typing import NamedTuple

import numpy as np

from autosub.jit import leaf
from autosub.models.evidence import PLAIN_GAIN, SQUARED_GAIN
from autosub.sampling.subgraph.rules import KINDS, Rules


class TrustWeights(NamedTuple):
    """As in `Evidence`."""

    trust: np.ndarray
    trust_by_query: np.ndarray


@leaf
def _trust(weights: TrustWeights, query: np.ndarray, rule: int) -> np.float32:
    exponent = weights.trust[rule]
    for j in range(len(query)):
        exponent += query[j] * weights.trust_by_query[j, rule]
    return np.exp(exponent)


@leaf
def _run_end(rules: Rules, first: int) -> int:
    """A rule's figures stand together."""
    end = first + 1
    while end < len(rules.slot) and rules.slot[end] == rules.slot[first]:
        end += 1
    return end


@leaf
def count_figures(
    figures: np.ndarray, column: int, weights: TrustWeights, query: np.ndarray, rules: Rules, number: np.ndarray
) -> None:
    """Sum the weighted confidences, and their squares, into 2 · KINDS columns of `figures` from `column` on.

    Those must hold zeros. `rules` are the query's own, and `number` gives each of the batch's nodes its row.
    """
    first = 0
    while first < len(rules.slot):
        end, trust = _run_end(rules, first), _trust(weights, query, rules.slot[first] % len(weights.trust))
        for j in range(first, end):
            target, confidence = np.uint32(rules.target[j]), rules.confidence[j]
            row, place = number[target // KINDS], column + target % KINDS
            figures[row, place] += trust * confidence
            figures[row, place + KINDS] += trust * confidence * confidence
        first = end


@leaf
def take_logarithms(figures: np.ndarray, column: int) -> None:
    """Turn the sums that `count_figures` left into the figures."""
    for row in range(len(figures)):
        for place in range(column, column + KINDS):
            if figures[row, place] != 0:
                figures[row, place] = np.log1p(np.float32(PLAIN_GAIN) * figures[row, place])
                figures[row, place + KINDS] = np.log1p(np.float32(SQUARED_GAIN) * figures[row, place + KINDS])


@leaf
def through_logarithm(grad_figures: np.ndarray, figures: np.ndarray, column: int) -> None:
    """Turn the gradients of the figures into those of the sums whose logarithms they are."""
    for row in range(len(figures)):
        for place in range(column, column + KINDS):
            if figures[row, place] != 0:
                grad_figures[row, place] *= np.float32(PLAIN_GAIN) * np.exp(-figures[row, place])
                grad_figures[row, place + KINDS] *= np.float32(SQUARED_GAIN) * np.exp(-figures[row, place + KINDS])


@leaf
def count_figures_back(
    grad_query: np.ndarray,
    grads: TrustWeights,
    grad_sums: np.ndarray,
    column: int,
    weights: TrustWeights,
    query: np.ndarray,
    rules: Rules,
    number: np.ndarray,
) -> None:
    """Add the gradients of `count_figures`, given what `through_logarithm` left."""
    first = 0
    while first < len(rules.slot):
        end, rule, grad_trust = _run_end(rules, first), rules.slot[first] % len(weights.trust), np.float32(0)
        for j in range(first, end):
            target, confidence = np.uint32(rules.target[j]), rules.confidence[j]
            row, place = number[target // KINDS], column + target % KINDS
            grad_trust += confidence * (grad_sums[row, place] + confidence * grad_sums[row, place + KINDS])
        grad_exponent = grad_trust * _trust(weights, query, rule)
        grads.trust[rule] += grad_exponent
        for j in range(len(query)):
            grads.trust_by_query[j, rule] += grad_exponent * query[j]
            grad_query[j] += grad_exponent * weights.trust_by_query[j, rule]
        first = end
