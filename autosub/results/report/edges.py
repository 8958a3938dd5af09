"""Finds the settings in which a trial lies at the edge of the space, so that a wider one might hold a better."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError

from autosub.config.space import Choice, Dimension, Params, Space

MARGIN = 0.05
"""The share of a range, at each end, that counts as its edge."""


class Edge(NamedTuple):
    key: str
    value: float
    side: str
    """`lower` or `upper`."""
    bound: float


def edges(space: Space, params: Params) -> Iterator[Edge]:
    """Not those where the setting can go no further, such as a share of 1."""
    for key, value in params.items():
        for side, bound in _near(space.dimensions[key], value):
            sign = 1 if side == "upper" else -1
            beyond = bound + sign if isinstance(bound, int) else math.nextafter(bound, sign * math.inf)
            section, name = key.split(".")
            try:
                space.base.replace(section, **{name: beyond})
            except ValidationError:
                continue
            yield Edge(key, value, side, bound)


def _near(dimension: Dimension, value: Any) -> list[tuple[str, float]]:
    if value is None or dimension.count < 3:  # each of two values is an edge
        return []
    if isinstance(dimension, Choice):
        numbers = [item for item in dimension.values if type(item) in (int, float)]
        if value not in numbers:
            return []
        is_capped = len(numbers) == dimension.count  # a word among numbers, such as `all`, stands above them
        return [("lower", value)] * (value == min(numbers)) + [("upper", value)] * (is_capped and value == max(numbers))
    low, here, high = (math.log(each) if dimension.log else each for each in (dimension.low, value, dimension.high))
    place = (here - low) / (high - low)
    return [("lower", dimension.low)] * (place <= MARGIN) + [("upper", dimension.high)] * (place >= 1 - MARGIN)
