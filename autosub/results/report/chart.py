"""The geometry of a chart, which the page draws as SVG."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from autosub.results.report.labels import Box, Label, place

WIDTH, HEIGHT = 430, 270
LEFT, RIGHT, TOP, BOTTOM = 62, WIDTH - 16, 10, HEIGHT - 44
_MOST_TICKS = 7


class Mark(NamedTuple):
    x: float
    y: float
    label: str = ""
    tip: str = ""


@dataclass(frozen=True)
class Series:
    """`style` names a colour of the page. Series with the same label share an entry of the legend."""

    label: str
    style: str
    marks: list[Mark]
    line: bool = False
    dots: bool = True


class Axis:
    """Maps values to the pixels from `start` to `end`. It is logarithmic only where that helps."""

    def __init__(self, values: list[float], start: int, end: int, may_be_log: bool = False) -> None:
        low, high = min(values), max(values)
        self.start, self.end, self.is_log = start, end, may_be_log and 0 < 8 * low < high
        low, high = self._warp(low), self._warp(high)
        margin = 0.06 * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)
        self.low, self.high = low - margin, high + margin

    def __call__(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * (self._warp(value) - self.low) / (self.high - self.low), 1)

    def ticks(self) -> list[float]:
        """A few round values."""
        if self.is_log:
            powers = range(math.floor(self.low), math.ceil(self.high) + 1)
            for factors in ((1, 2, 5), (1, 3), (1,)):
                values = [factor * 10.0**power for power in powers for factor in factors]
                values = [value for value in values if self.low <= math.log10(value) <= self.high]
                if len(values) <= _MOST_TICKS:
                    break
            return values
        least = (self.high - self.low) / (_MOST_TICKS - 0.5)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
        return [step * index for index in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def _warp(self, value: float) -> float:
        return math.log10(value) if self.is_log else value


@dataclass(frozen=True)
class Chart:
    """Later series are drawn on top. Show it only if it has `marks`."""

    title: str
    caption: str
    x_label: str
    y_label: str
    series: list[Series]
    log_x: bool = False
    whole_x: bool = False
    """Whether x counts something, so that only whole numbers get a tick."""
    limit: float | None = None
    """A bound on x."""

    @cached_property
    def marks(self) -> list[Mark]:
        return [mark for series in self.series for mark in series.marks]

    @cached_property
    def x(self) -> Axis:
        return Axis([mark.x for mark in self.marks] + ([self.limit] if self.limit else []), LEFT, RIGHT, self.log_x)

    @cached_property
    def y(self) -> Axis:
        return Axis([mark.y for mark in self.marks], BOTTOM, TOP)

    def labels(self) -> list[Label]:
        """Where the dots' labels go. In a crowd, those of the later series get the room."""
        marks = [mark for series in reversed(self.series) for mark in series.marks if mark.label]
        dots = [Label(mark.label, self.x(mark.x), self.y(mark.y)) for mark in marks]
        return place(dots, Box(LEFT, 0, WIDTH, BOTTOM))

    @property
    def legend(self) -> dict[str, str]:
        return {series.label: series.style for series in self.series if series.marks}
