"""Decides whether a command continues a stored study, and what an earlier study can offer a new one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autosub.config.reading import parse_space
from autosub.config.space import Params, Space
from autosub.errors import InputError
from autosub.tuning.records import Study

WARM_TRIALS = 4
_MAY_CHANGE = ("name", "data", "budget", "search.trials", "search.warm_start", "tracking")
"""The data is compared by its content instead."""


def check_same(study: Study, space: Space, fingerprint: str, path: Path) -> None:
    """Refuse to continue `study` with another space, seed or data."""
    stored = dict(_flat(parse_space(study.record.space, str(path)).document()))
    changes = [
        f"{key} was {stored.get(key)} and is now {value}"
        for key, value in _flat(space.document())
        if stored.get(key) != value
    ]
    if fingerprint != study.record.fingerprint:
        changes.insert(0, f"the data differs from {study.record.space['data']} as it was then")
    if changes:
        raise InputError(
            f"{path} holds another search, and is never overwritten: {'; '.join(changes[:6])}. "
            "Start a new study with --name NAME, or undo the change to continue this one."
        )


def is_extended(study: Study, space: Space) -> bool:
    """Whether `space` asks for more time or more trials than the study has had."""
    before, now, unlimited = study.space.base, space.base, float("inf")
    more_time = now.budget is not None and now.budget > (before.budget or study.record.used)
    return more_time or (now.search.trials or 0) > (before.search.trials or unlimited)


def best_params(earlier: Study, space: Space) -> list[Params]:
    """The best configs of an `earlier` study, moved to the nearest points of `space`."""
    seeds = []
    for trial in earlier.contenders()[:WARM_TRIALS]:
        values = earlier.config(trial).model_dump(mode="json")
        params: Params = {}
        for key, dimension in space.dimensions.items():
            section, name = key.split(".")
            if space.applies(key, params):
                params[key] = dimension.nearest(values[section].get(name))
        seeds.append(params)
    return seeds


def _flat(document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in document.items():
        pairs = [(f"{name}.{key}", item) for key, item in value.items()] if isinstance(value, dict) else [(name, value)]
        yield from (pair for pair in pairs if name not in _MAY_CHANGE and pair[0] not in _MAY_CHANGE)
