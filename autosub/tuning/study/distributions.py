"""A space's dimensions, as Optuna's distributions."""

from collections.abc import Iterable
from typing import Any

from optuna import Trial
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from autosub.config.space import Choice, Dimension, Space


def distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution(dimension.labels)
    if dimension.whole:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def distributions(space: Space, keys: Iterable[str]) -> dict[str, BaseDistribution]:
    return {key: distribution(space.dimensions[key]) for key in keys}


def suggest(trial: Trial, key: str, dimension: Dimension) -> Any:
    """Have a running Optuna trial choose a value."""
    if isinstance(dimension, Choice):
        return trial.suggest_categorical(key, dimension.labels)
    if dimension.whole:
        return trial.suggest_int(key, int(dimension.low), int(dimension.high), log=dimension.log)
    return trial.suggest_float(key, dimension.low, dimension.high, log=dimension.log)
