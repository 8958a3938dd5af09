"""The loss of one training query, and its gradient."""

from typing import NamedTuple

import numpy as np

from autosub.jit import leaf
from autosub.models.cpu.by_query.subgraph import Subgraph


class Softmax(NamedTuple):
    table: np.ndarray
    target: np.ndarray
    """As in a `Sample`."""
    position: np.ndarray
    """As in a `Batch`."""
    share: float
    """The weight of one query's loss in the gradient."""


@leaf
def cross_entropy(
    grad: np.ndarray, scores: np.ndarray, outside: float, softmax: Softmax, query: int, own: Subgraph
) -> tuple[float, float]:
    """Fill `grad`, the gradient of `scores`. Gives the loss, and the gradient of the logit `outside`."""
    highest, answer = outside, -1
    for row in range(len(scores)):
        node = own.node[row]
        is_rival = softmax.table[query, softmax.position[node]] == node
        grad[row] = scores[row] if is_rival else -np.inf
        highest = max(highest, grad[row])
        answer = row if softmax.position[node] == softmax.target[query] else answer

    total = rest = np.exp(outside - highest)
    for row in range(len(scores)):
        grad[row] = np.exp(grad[row] - highest)
        total += grad[row]
    for row in range(len(scores)):
        grad[row] = softmax.share * (grad[row] / total - (row == answer))
    loss = np.log(total) + highest - (scores[answer] if answer >= 0 else outside)
    return loss, softmax.share * (rest / total - (answer < 0))
