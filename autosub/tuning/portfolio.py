"""The configs that a search tries first: a short list, best first, which `benchmarks/build_portfolio.py` writes.

An entry gives settings by dotted key, and leaves the others at their defaults. It gives r_V and r_E as counts of
entities and edges, so that it suits a graph of any size.
"""

import json
from pathlib import Path

from autosub.config.settings import Config
from autosub.config.space import Params, Space
from autosub.tasks.costs import measure_costs
from autosub.tasks.task import Task
from autosub.tuning.limits import HEADROOM, load, shrink_to_fit
from autosub.tuning.resources import Resources

FILE = Path(__file__).with_name("portfolio.json")


def openings(space: Space, task: Task, resources: Resources) -> list[Params]:
    """The portfolio as points of `space`. The first is the best that lies in it and is within the limits.

    If none is, the first entry stands in, with subgraphs as small as the limits need.
    """
    entries = [_as_ratios(entry, task) for entry in json.loads(FILE.read_bytes()).get(space.base.task, [{}])]
    entries.sort(key=lambda entry: not _lies_in(space, entry))
    points: list[Params] = []
    for point in map(space.nearest, entries):
        if point not in points:
            points.append(point)
    limits = space.base.limits
    if not (limits.latency_ms or limits.memory_mb):
        return points

    def measure(config: Config) -> dict[str, float]:
        return measure_costs(task, config, resources.device, resources.threads).metrics

    for index, point in enumerate(points):
        config = space.config(point)
        if load(config, measure(config)) <= 1 - HEADROOM:
            return points[index:]
    smaller, _ = shrink_to_fit(task, space, space.config(points[0]), measure, 1 - HEADROOM)
    return [space.nearest(smaller.settings())]


def _as_ratios(entry: Params, task: Task) -> Params:
    return entry | {key: min(entry[key] / total, 1.0) for key, total in task.totals().items() if key in entry}


def _lies_in(space: Space, entry: Params) -> bool:
    """Whether the space allows all of an entry's settings. Sizes do not count, since they are fitted to the graph."""
    allowed = space.config(space.nearest(entry)).settings()
    return all(allowed[key] == value for key, value in entry.items() if key not in ("sampler.r_V", "sampler.r_E"))
