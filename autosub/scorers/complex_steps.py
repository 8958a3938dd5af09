"""The arithmetic of the scorer `embedding`, fused: under autograd a step takes three times as long.

All weights are rows of one table. A row holds complex numbers: the real parts, and then the imaginary ones. With `*`
for their product, number by number, a query's vector is

    head * turn + context * context_turn + offset

where `context` is the mean of the head's neighbours, and the other three belong to the relation. A query may lack
the neighbours and the offset.
"""

import numpy as np

from autosub.jit import kernel, leaf
from autosub.scorers.scorer import NOBODY

HEAD, TURN, CONTEXT_TURN, OFFSET, NEIGHBOURS = range(5)
"""The columns of a query's `rows`. Its neighbours fill the last ones, with `NOBODY` for a gap."""


@leaf
def _add_product(one: np.ndarray, other: np.ndarray, sign: float, out: np.ndarray) -> None:
    """Add `one * other` to `out`; with a `sign` of -1, `one` times the conjugate of `other`."""
    half = np.uint64(len(one) // 2)
    for real in range(half):
        a, b, c, d = one[real], one[real + half], other[real], np.float32(sign) * other[real + half]
        out[real] += a * c - b * d
        out[real + half] += a * d + b * c


@leaf
def _add_scaled(vector: np.ndarray, scale: float, out: np.ndarray) -> None:
    for j in range(len(vector)):
        out[j] += np.float32(scale) * vector[j]


@leaf
def _add_penalty(vector: np.ndarray, penalty: float, out: np.ndarray) -> None:
    """Add the gradient of `penalty` times the sum of the cubed moduli."""
    half = np.uint64(len(vector) // 2)
    for real in range(half):
        a, b = vector[real], vector[real + half]
        slope = np.float32(3 * penalty) * np.sqrt(a * a + b * b)
        out[real] += slope * a
        out[real + half] += slope * b


@leaf
def _share_of_each(neighbours: np.ndarray) -> float:
    count = 0
    for row in neighbours:
        count += row != NOBODY
    return 1 / max(count, 1)


@kernel
def query_vectors(table: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each query's vector, and its context."""
    queries, contexts = np.zeros((2, len(rows), table.shape[1]), np.float32)
    for i, own in enumerate(rows):
        share = _share_of_each(own[NEIGHBOURS:])
        for row in own[NEIGHBOURS:]:
            if row != NOBODY:
                _add_scaled(table[row], share, contexts[i])
        _add_product(table[own[HEAD]], table[own[TURN]], 1, queries[i])
        _add_product(contexts[i], table[own[CONTEXT_TURN]], 1, queries[i])
        if own[OFFSET] != NOBODY:
            _add_scaled(table[own[OFFSET]], 1, queries[i])
    return queries, contexts


@kernel
def add_query_gradients(
    table: np.ndarray, rows: np.ndarray, contexts: np.ndarray, slopes: np.ndarray, penalty: float, out: tuple
) -> None:
    """Pass the loss's `slopes` by each query's vector back to its rows, and add the penalty on the four factors.

    `out` has the gradients, and for each row of the table its place among them.
    """
    (gradients, place), by_context = out, np.empty(table.shape[1], np.float32)
    for i, own in enumerate(rows):
        head, turn, context_turn, slope = table[own[HEAD]], table[own[TURN]], table[own[CONTEXT_TURN]], slopes[i]
        by_context[:] = 0
        for factor, partner, gradient in (
            (head, turn, gradients[place[own[HEAD]]]),
            (turn, head, gradients[place[own[TURN]]]),
            (contexts[i], context_turn, by_context),
            (context_turn, contexts[i], gradients[place[own[CONTEXT_TURN]]]),
        ):
            _add_product(slope, partner, -1, gradient)
            _add_penalty(factor, penalty, gradient)
        if own[OFFSET] != NOBODY:
            _add_scaled(slope, 1, gradients[place[own[OFFSET]]])
        share = _share_of_each(own[NEIGHBOURS:])
        for row in own[NEIGHBOURS:]:
            if row != NOBODY:
                _add_scaled(by_context, share, gradients[place[row]])


@kernel
def add_entity_gradients(
    table: np.ndarray, rows: np.ndarray, slopes: np.ndarray, penalty: float, answers: int, out: tuple
) -> None:
    """Likewise for the rows of the `answers` and then of the negatives. Only answers are penalised."""
    gradients, place = out
    for i, row in enumerate(rows):
        _add_scaled(slopes[i], 1, gradients[place[row]])
        if i < answers:
            _add_penalty(table[row], penalty, gradients[place[row]])
