"""Proposes parameters from past observations, with Optuna's TPE or Gaussian process."""

import random
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import optuna

from autosub.config.space import Choice, Params, Space
from autosub.tuning.distributions import distributions
from autosub.tuning.fronts import front_by_front
from autosub.tuning.records import Origin

MODEL_TRIES = 6
RANDOM_TRIES = 12
MOST_OBSERVATIONS = 256
LEADERS = 25
"""The most observations that Optuna's TPE counts as good."""


class Observation(NamedTuple):
    params: Params
    losses: tuple[float, ...] | None
    """What is to be minimised. None for a failure, which counts as worse than anything seen."""
    excess: float = 0.0
    """How far it lies beyond the limits."""


class Suggestion(NamedTuple):
    params: Params
    origin: Origin


def suggestions(
    space: Space, sections: tuple[str, ...], seen: list[Observation], startup: int | None, seed: int
) -> Iterator[Suggestion]:
    """Candidates for `sections` of the space, for the caller to take the first that is new.

    They come from the surrogate once it has `startup` observations, and otherwise at random.
    """
    keys = list(space.within(sections))
    losses = [observation.losses for observation in seen if observation.losses]
    if startup is not None and len(seen) >= startup and losses and keys:
        worst = tuple(max(column) + 0.01 for column in zip(*losses, strict=True))
        study = _modelled(space, keys, abridged(seen, seed), worst, seed)
        for _ in range(MODEL_TRIES):
            yield Suggestion(_ask(study, space, keys), "surrogate")
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    for _ in range(RANDOM_TRIES if keys else 1):
        yield Suggestion(_ask(study, space, keys), "random")


def nearest_defaults(space: Space, sections: tuple[str, ...]) -> Params:
    """Each setting's default where the space holds it, and else the middle of its dimension."""
    params: Params = {}
    for key, dimension in space.within(sections).items():
        section, name = key.split(".")
        default = type(getattr(space.base, section)).model_fields[name].default
        if space.applies(key, params):
            params[key] = default if dimension.holds(default) else dimension.middle
    return params


def abridged(seen: list[Observation], seed: int) -> list[Observation]:
    """A history whose cost to model is bounded: the leaders and a sample of the others, in their order."""
    if len(seen) <= MOST_OBSERVATIONS:
        return seen
    sound = {index: each.losses for index, each in enumerate(seen) if each.losses and not each.excess}
    leaders = set(islice(front_by_front(sound), LEADERS))
    others = [index for index in range(len(seen)) if index not in leaders]
    kept = leaders.union(random.Random(seed).sample(others, MOST_OBSERVATIONS - len(leaders)))
    return [seen[index] for index in sorted(kept)]


def _modelled(
    space: Space, keys: list[str], seen: list[Observation], worst: tuple[float, ...], seed: int
) -> optuna.Study:
    """A throwaway study that holds copies of the observations, so that they never count as trials."""
    is_gp = space.base.search.surrogate == "gp"
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        sampler = (
            optuna.samplers.GPSampler(seed=seed, n_startup_trials=1)
            if is_gp
            else optuna.samplers.TPESampler(seed=seed, n_startup_trials=1, multivariate=True, group=True)
        )
        study = optuna.create_study(sampler=sampler, directions=["minimize"] * len(worst))
        is_limited = any(observation.excess > 0 for observation in seen)
        for params, losses, excess in seen:
            # The GP leaves out settings that some trials lack, so give those a value that had no effect.
            params = {key: space.dimensions[key].middle for key in keys if is_gp} | params
            study.add_trial(
                optuna.create_trial(
                    params=params,
                    distributions=distributions(space, params),
                    values=losses or worst,
                    constraints={"limits": excess} if is_limited else None,
                )
            )
    return study


def _ask(study: optuna.Study, space: Space, keys: list[str]) -> Params:
    trial = study.ask()
    params: Params = {}
    for key in keys:
        dimension = space.dimensions[key]
        if not space.applies(key, params):
            continue
        if isinstance(dimension, Choice):
            params[key] = trial.suggest_categorical(key, dimension.labels)
        elif dimension.whole:
            params[key] = trial.suggest_int(key, int(dimension.low), int(dimension.high), log=dimension.log)
        else:
            drawn = trial.suggest_float(key, dimension.low, dimension.high, log=dimension.log)
            params[key] = min(max(float(f"{drawn:.4g}"), dimension.low), dimension.high)  # readable when exported
    return params
