"""F1 scores, for one label a node or several."""

import numpy as np

from autosub.tasks.task import Evaluation


class NodeEvaluation(Evaluation):
    """`queries` counts the nodes."""

    micro_f1: float
    """With one label a node, this is the accuracy."""
    micro_f1_interval: tuple[float, float]
    """A 95% interval, over the nodes."""
    macro_f1: float
    """The mean over the classes that occur or are predicted."""
    majority_micro_f1: float
    """What training's most frequent label would get."""


def decide(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    """Predictions in the form of a dataset's `y`."""
    return logits > 0 if multi_label else logits.argmax(1)


def f1_scores(predicted: np.ndarray, truth: np.ndarray, classes: int) -> tuple[float, float]:
    """Micro- and macro-F1 of class ids `[nodes]`, or of booleans `[nodes, classes]`."""
    if truth.ndim == 2:
        hits, sizes = (predicted & truth).sum(0), predicted.sum(0) + truth.sum(0)
    else:  # shifted by one, so that the classes which training lacks count as one more
        hits = np.bincount(truth[predicted == truth] + 1, minlength=classes + 1)
        sizes = np.bincount(np.concatenate([predicted, truth]) + 1, minlength=classes + 1)
    if not sizes.any():
        return 0.0, 0.0
    return float(2 * hits.sum() / sizes.sum()), float(np.mean(2 * hits[sizes > 0] / sizes[sizes > 0]))


def f1_by_node(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """`[nodes]` figures whose mean is the micro-F1, and whose spread is that of its estimate."""
    if truth.ndim == 1:
        return (predicted == truth).astype(np.float64)
    hits, sizes = 2 * (predicted & truth).sum(1), predicted.sum(1) + truth.sum(1)
    if not sizes.any():
        return np.zeros(len(truth))
    micro = hits.sum() / sizes.sum()
    return micro + (hits - micro * sizes) / sizes.mean()  # the ratio of two sums, linearised


def majority(trained: np.ndarray, nodes: int) -> np.ndarray:
    """Predictions that ignore the node: the most frequent of the `trained` labels, and any that most nodes have."""
    if trained.ndim == 1:
        return np.full(nodes, np.bincount(trained).argmax())
    share = trained.mean(0)
    return np.broadcast_to((share > 0.5) | (share == share.max()), (nodes, len(share)))
