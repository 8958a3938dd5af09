"""Brings a config within the user's limits, by smaller subgraphs."""

from collections.abc import Callable

from autosub.config.settings import Config
from autosub.config.space import Space
from autosub.tasks.task import Task

HEADROOM = 0.05
"""A config is chosen this share inside a limit, so that it still meets it when it is measured again."""
_MOST_TRIES = 6

type Measure = Callable[[Config], dict[str, float]]
"""Gives a config's costs."""


def load(config: Config, costs: dict[str, float]) -> float:
    """The largest share of a limit that `costs` take up. Above 1, they break it."""
    return 1 + max(config.limits.excess(costs).values(), default=-1)


def shrink_to_fit(
    task: Task, space: Space, config: Config, measure: Measure, most_load: float
) -> tuple[Config, dict[str, float]]:
    """`config` with subgraphs small enough for `most_load`, or else as small as `space` allows; and its costs."""
    costs = measure(config)
    for _ in range(_MOST_TRIES):
        if (taken := load(config, costs)) <= most_load:
            break
        smaller = task.shrunk(config, space, factor=(1 - HEADROOM) * most_load / taken)
        if smaller == config:
            break
        config, costs = smaller, measure(smaller)
    return config, costs
