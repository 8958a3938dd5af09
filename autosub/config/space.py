"""A search space: a config in which some settings are left open."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from autosub.config.fields import is_plugin
from autosub.config.settings import Config

Params = dict[str, Any]
"""Values of open settings, by dotted key such as `sampler.r_V`. Collections stand as their JSON text."""

OUTER = ("sampler",)
"""The sections that the outer Optuna study searches."""
INNER = ("predictor", "training")
"""The sections that the inner Optuna studies search."""


def in_words(params: Params) -> str:
    """Settings in a few words, such as `nbfnet sum layers=4 lr=0.003`."""
    shown = {key.split(".")[1]: value for key, value in params.items()}
    words = [value for value in shown.values() if isinstance(value, str) and value not in ("all", "auto", "none")]
    pairs = [
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in shown.items()
        if value not in words
    ]
    return " ".join(words + pairs)[:160]


def is_number(value: Any) -> bool:
    """Whether a setting's value is a number. To `isinstance`, true and false would be."""
    return type(value) in (int, float)


@dataclass(frozen=True)
class Choice:
    """One of several values."""

    values: tuple[Any, ...]

    @property
    def labels(self) -> tuple[Any, ...]:
        """The values as they stand in `Params`."""
        return tuple(json.dumps(item) if isinstance(item, list | dict) else item for item in self.values)

    @property
    def middle(self) -> Any:
        return self.labels[(len(self.values) - 1) // 2]

    @property
    def count(self) -> float:
        return len(self.values)

    def holds(self, value: Any) -> bool:
        return value in self.labels

    def nearest(self, value: Any) -> Any:
        """The label of `value`, or of the number closest to it, or else the middle one."""
        if value in self.values:
            return self.labels[self.values.index(value)]
        if self._numbers and is_number(value):
            return min(self._numbers, key=lambda number: abs(number - value))
        return self.middle

    def at_most(self, bound: float) -> float:
        """The largest number up to `bound`, or else the least. There must be a number among the values."""
        return max((number for number in self._numbers if number <= bound), default=min(self._numbers))

    @property
    def _numbers(self) -> list[float]:
        return list(filter(is_number, self.values))

    def document(self) -> Any:
        return [{"value": item} if isinstance(item, list | dict) else item for item in self.values]


@dataclass(frozen=True)
class Range:
    """Any number from `low` to `high`; a whole one if they are."""

    low: float
    high: float
    log: bool = False

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int)

    @property
    def middle(self) -> float:
        value = math.sqrt(self.low * self.high) if self.log else (self.low + self.high) / 2
        return round(value) if self.whole else value

    @property
    def count(self) -> float:
        return self.high - self.low + 1 if self.whole else math.inf

    @property
    def labels(self) -> range:
        """The values of a range of whole numbers."""
        return range(int(self.low), int(self.high) + 1)

    def holds(self, value: Any) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def nearest(self, value: Any) -> Any:
        """The number in the range that is closest to `value`; the middle if that is no number."""
        return min(max(value, self.low), self.high) if isinstance(value, int | float) else self.middle

    def at_most(self, bound: float) -> float:
        """The largest number in the range up to `bound`, or else the least."""
        return self.nearest(bound)

    def document(self) -> Any:
        return {"low": self.low, "high": self.high, "log": self.log}


Dimension = Choice | Range


@dataclass(frozen=True)
class Space:
    """`base` holds every fixed setting, and `dimensions` the open ones in the order of their fields."""

    base: Config
    dimensions: dict[str, Dimension]
    origin: str
    """What messages call this space: usually its file."""
    shipped: str | None = None
    """Its name, if it is one of the spaces that come with autosub."""

    def within(self, sections: tuple[str, ...]) -> dict[str, Dimension]:
        """The dimensions of some sections."""
        return {key: item for key, item in self.dimensions.items() if key.split(".")[0] in sections}

    def applies(self, key: str, params: Params) -> bool:
        """Whether `key` has any effect, given the `params` that come before it."""
        section, field = key.split(".")
        settings = getattr(self.base, section)
        return bool(settings.applies(field, {**dict(settings), **self._values(section, params)}))

    def config(self, params: Params) -> Config:
        """The config at one point."""
        config = self.base
        for section in OUTER + INNER:
            config = config.replace(section, **self._values(section, params))
        return config

    def nearest(self, settings: Params) -> Params:
        """The point closest to `settings`, which are by dotted key. One that they leave out counts as its default."""
        params: Params = {}
        for key, dimension in self.dimensions.items():
            section, name = key.split(".")
            default = type(getattr(self.base, section)).model_fields[name].default
            if self.applies(key, params):
                params[key] = dimension.nearest(settings.get(key, default))
        return params

    def points(self, chosen: Params | None = None, first: int = 0) -> Iterator[Params]:
        """Every distinct config of a space with no continuous range."""
        chosen, keys = chosen or {}, list(self.dimensions)
        if first == len(keys):
            yield chosen
        elif self.applies(keys[first], chosen):
            for label in self.dimensions[keys[first]].labels:
                yield from self.points({**chosen, keys[first]: label}, first + 1)
        else:
            yield from self.points(chosen, first + 1)

    def plugins(self) -> list[str]:
        """The `module:Class` names that searching this space could import."""
        choices = [each for each in self.dimensions.values() if isinstance(each, Choice)]
        open_ones = [value for choice in choices for value in choice.values if is_plugin(value)]
        return list(dict.fromkeys(self.base.plugins() + open_ones))

    def with_base(self, **values: Any) -> "Space":
        return replace(self, base=self.base.model_copy(update=values))

    def with_dimension(self, key: str, dimension: Dimension) -> "Space":
        return replace(self, dimensions={**self.dimensions, key: dimension})

    def document(self) -> dict[str, Any]:
        """The whole space, defaults included, in the shape of the YAML file."""
        document = self.base.model_dump(mode="json")
        for section in OUTER + INNER:
            values = document[section]
            document[section] = dict(zip(values, Choice(tuple(values.values())).document(), strict=True))
        for key, dimension in self.dimensions.items():
            section, field = key.split(".")
            document[section][field] = dimension.document()
        return document

    def _values(self, section: str, params: Params) -> dict[str, Any]:
        values = {}
        for key, dimension in self.within((section,)).items():
            if key in params:
                label = params[key]
                chosen = dimension.values[dimension.labels.index(label)] if isinstance(dimension, Choice) else label
                values[key.split(".")[1]] = chosen
        return values
