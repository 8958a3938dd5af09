"""Pareto fronts of trials. A trial's losses are its negated score and then its costs."""

import math
from collections.abc import Iterator

import numpy as np

COSTS = ("latency_ms", "peak_memory_mb")

Losses = dict[int, tuple[float, ...]]
"""By trial."""


def log_costs(metrics: dict[str, float]) -> tuple[float, ...]:
    """Logarithms, so that twice the cost counts alike at any size."""
    return tuple(math.log(max(metrics[key], 1e-3)) for key in COSTS)


def front(losses: Losses) -> list[int]:
    """The trials that no other beats on all losses at once, the best score first."""
    kept: list[int] = []
    for trial in sorted(losses, key=losses.__getitem__):  # in this order, only an earlier trial can dominate
        if not any(_dominates(losses[other], losses[trial]) for other in kept):
            kept.append(trial)
    return kept


def front_by_front(losses: Losses) -> Iterator[int]:
    """All trials, the first front before the second. Any start of a front is spread over the whole of it."""
    if all(len(each) == 1 for each in losses.values()):
        yield from sorted(losses, key=losses.__getitem__)
        return
    losses = dict(losses)
    while members := front(losses):
        points = np.array([losses.pop(trial) for trial in members])
        points /= np.ptp(points, axis=0).clip(1e-12)
        distance = np.full(len(members), np.inf)
        for _ in members:
            farthest = int(distance.argmax())
            distance = np.minimum(distance, np.linalg.norm(points - points[farthest], axis=1))
            distance[farthest] = -1
            yield members[farthest]


def _dominates(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    return one != other and all(mine <= theirs for mine, theirs in zip(one, other, strict=True))
