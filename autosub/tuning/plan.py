"""Divides a budget: how long to explore, and how much work each rung gets.

Rungs follow from the budget, the workers and nominal costs, never from a measured time or the test split, so
the same command on the same machine gives a config the same training on every run.
"""

import math
from itertools import islice
from typing import Any

from autosub.config.settings import Config
from autosub.config.space import INNER, OUTER, Space
from autosub.errors import InputError
from autosub.tasks.task import Cost, Task
from autosub.tuning.records import Rung
from autosub.tuning.reserves import REFINE_PASSES, REFINE_SHARE, VALID_SHARE
from autosub.tuning.study import Study
from autosub.tuning.surrogate import nearest_defaults

ETA = 3
"""Each rung has ETA times the work of the last, for a third of its trials."""
DECAY = 0.15
"""A rung is scored on a copy whose learning rate falls to zero over this last share of its queries."""
MOST_GRID = 10_000
START_SECONDS = 12
_LEAST_SAMPLE = 768
_LEAST_STEPS = 4
_LEAST_QUERIES = 1024
"""A typical config that trains on fewer says too little to be worth its scoring."""
_CLOSING_SECONDS, _SAFETY = 6, 1.2
_SPEEDUP = 1.6
"""Of a winner with several trials' cores. Two give 1.8, or 1.3 on the smallest subgraphs, which _SAFETY covers."""


def reference(space: Space) -> Config:
    """A typical config of the space."""
    return space.config(nearest_defaults(space, OUTER + INNER))


def grid_configs(space: Space) -> list[Config]:
    """Those that a grid is to run."""
    return [space.config(params) for params in islice(space.points(), space.base.search.trials)]


def check(space: Space) -> None:
    """Refuse a space that its strategy cannot search."""
    if space.base.search.strategy == "grid":
        if ranges := [key for key, dimension in space.dimensions.items() if dimension.count == math.inf]:
            raise InputError(f"{space.origin}: a grid needs a list of values, not a range, for {', '.join(ranges)}.")
        if len(list(islice(space.points(), MOST_GRID + 1))) > MOST_GRID:
            raise InputError(f"{space.origin}: the grid has more than {MOST_GRID:,} configs, which is the limit.")
    elif keys := [
        key for key in ("training.queries", "training.hold", "training.full_size") if key in space.dimensions
    ]:
        raise InputError(
            f"{space.origin}: {keys[0]} has no effect on a trial, whose length the search sets. "
            "Fix it, or compare its values with `strategy: grid`."
        )


def check_budget(space: Space, task: Task, cores: int, workers: int) -> None:
    """Refuse a budget that cannot cover the start, a trial and the test."""
    budget, cost = space.base.budget, task.cost(reference(space))
    sample = min(space.base.search.sample or _LEAST_SAMPLE, max(task.size("valid"), _LEAST_SAMPLE))
    needed = START_SECONDS + 2 * cost.scoring * (task.size("test") / cores + sample)
    if budget is not None and space.base.search.strategy == "grid" and space.base.training.queries:
        configs = grid_configs(space)
        work = [(each.training.queries or 0) * task.cost(each).mixed(each.training.full_size) for each in configs]
        needed += max(sum(work) / workers, *work)
    if budget is not None and budget < needed:
        raise InputError(
            f"A budget of {budget:g}s cannot cover the start, the trials and the test on this data. "
            f"Give at least --budget {math.ceil(needed / 5) * 5}s."
        )


def rungs(space: Space, task: Task, workers: int) -> list[Rung]:
    """The rungs of successive halving. A grid has one, on which every config gets the same queries."""
    config, valid = reference(space), task.size("valid")
    cost, search, budget = task.cost(config), config.search, config.budget
    if search.strategy == "grid":
        return [Rung(work=_grid_queries(space, task, workers) * cost.small, sample=min(valid, search.sample or valid))]
    longest = config.training.queries or (task.most_epochs * task.examples if budget else task.default_queries)
    top = longest * cost.small / ETA
    first = top / ETA**2
    if budget:
        # A longer search takes both more trials and longer ones. Five minutes on two cores start at 1.7 s.
        exploring = max(search.explore * budget, budget - 1.5 * longest * cost.mixed(config.training.full_size))
        first = max(1.7 * (exploring * workers / 270) ** 0.6, _LEAST_QUERIES * cost.small)
        if top <= exploring / 5:  # a third of a full training ranks far better than less, so end on exactly that
            first = top / ETA ** max(1, round(math.log(top / first, ETA)))
        top = min(top, exploring / 5)
        first = min(first, top / ETA)
    count = 1 + int(math.log(top / first, ETA) + 1e-9)
    sample = search.sample or max(_LEAST_SAMPLE, int(first / 3 / cost.scoring))
    return [Rung(work=first * ETA**rung, sample=min(valid, sample)) for rung in range(count)]


def schedule(config: Config, cost: Cost, levels: list[Rung], rung: int) -> dict[str, Any]:
    """The training settings with which `config` spends the work of a rung, on small subgraphs."""
    size = config.training.batch_size
    # No trial trains for longer than the winner will.
    most = [(config.training.queries or math.inf) / ETA**below for below in reversed(range(len(levels)))]
    queries = [min(level.work / cost.small, bound) for level, bound in zip(levels, most, strict=True)]
    steps = [max(_LEAST_STEPS * (level + 1), round(count / size)) for level, count in enumerate(queries)]
    held = [count - max(1, round(DECAY * count)) for count in steps]
    warmup = min(round(config.training.warmup * steps[-1]), held[0] // 2)
    return {
        "queries": steps[rung] * size,
        "warmup": warmup / steps[rung],
        "hold": held[rung] / steps[rung],
        "full_size": 0.0,
    }


def deadline(study: Study, task: Task, shares: int, pace: float, closing: float = _CLOSING_SECONDS) -> float:
    """When exploring ends: after its share of the time that the test leaves, or later if the winner needs less.

    `pace` is a trial's measured seconds for each nominal one, and the winner has the cores of `shares` trials.
    """
    space, start = study.space, study.record.explore_from
    if not space.base.budget:
        return math.inf
    config = next((space.config(study.params(trial)) for trial in study.contenders()), None) or reference(space)
    cost, training, search = task.cost(config), config.training, config.search
    is_trained = search.strategy == "grid" and training.queries
    queries = 0 if is_trained else training.queries or task.most_epochs * task.examples
    work = queries * cost.mixed(training.full_size) + task.size("test") * cost.scoring
    # The winner validates on a sample where all of validation would take long.
    share = VALID_SHARE + REFINE_SHARE
    sampled = max(study.record.rungs[-1].sample * cost.scoring, share / (1 - share) * work)
    passes = 1 + REFINE_PASSES * task.can_refine(space, task.size("valid"))
    work += min(task.size("valid") * passes * cost.scoring, sampled)
    slowness = _SAFETY * pace / (_SPEEDUP if shares > 1 else 1)
    testing = slowness * task.size("test") * cost.scoring
    least = search.explore * max(space.base.budget - start - testing, 0)
    return max(start + least, space.base.budget - closing - slowness * work)


def _grid_queries(space: Space, task: Task, workers: int) -> float:
    budget = space.base.budget
    if not budget:
        return task.default_queries
    configs = grid_configs(space)
    costs = [task.cost(config) for config in configs]
    training = sum(cost.mixed(config.training.full_size) for cost, config in zip(costs, configs, strict=True))
    seconds = 0.7 * space.base.search.explore * budget * min(workers, len(configs))
    scoring = sum(cost.scoring for cost in costs) * min(task.size("valid"), space.base.search.sample or math.inf)
    return min(max(seconds - scoring, seconds / 10) / training, task.most_epochs * task.examples)
