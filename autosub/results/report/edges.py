"""Finds the settings in which a trial lies at the edge of the space, so that a wider one might hold a better."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError

from autosub.config.space import Choice, Dimension, Params, Space, is_number

MARGIN = 0.05
"""The share of a range, at each end, that counts as its edge."""


class Edge(NamedTuple):
    """The setting `key` has a `value` at or near `bound`, the last that was searched on that side."""

    key: str
    value: float
    side: str
    """`lower` or `upper`."""
    bound: float


def edges(space: Space, params: Params) -> Iterator[Edge]:
    """The `params` that lie at an edge of `space`, except where a setting can go no further, as a share of 1 cannot."""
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
    """The side and the bound of the edge at which `value` lies, if any."""
    if value is None or dimension.count < 3:  # each of two values is an edge
        return []
    if isinstance(dimension, Choice):
        numbers = [item for item in dimension.values if is_number(item)]
        if value not in numbers:
            return []
        if value == min(numbers):
            return [("lower", value)]
        has_word = len(numbers) < dimension.count  # a word among numbers, such as `all`, stands above them
        return [("upper", value)] if value == max(numbers) and not has_word else []
    low, here, high = (math.log(each) if dimension.log else each for each in (dimension.low, value, dimension.high))
    place = (here - low) / (high - low)
    if place <= MARGIN:
        return [("lower", dimension.low)]
    return [("upper", dimension.high)] if place >= 1 - MARGIN else []
