"""Decides whether a command continues a stored study, and what an earlier study can offer a new one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autosub.config.reading import parse_space
from autosub.config.space import INNER, OUTER, Params, Space
from autosub.errors import InputError
from autosub.tuning.study.migrations import FORMER_DEFAULTS
from autosub.tuning.study.study import Study

WARM_TRIALS = 4
_MAY_CHANGE = (
    "name",
    "data",
    "columns",
    "entities",
    "budget",
    "search.trials",
    "search.warm_start",
    "search.tolerance",
    "tracking",
)
"""The data, however its columns are named, is compared by its content instead. So is the entity table."""


def check_same(study: Study, space: Space, fingerprint: str, table_fingerprint: str | None, path: Path) -> None:
    """Refuse to continue `study` with another space, seed, data or entity table. It may gain its first table."""
    stored = dict(_flat(parse_space(study.record.space, str(path)).document()))
    if study.record.is_migrated:  # it cannot tell a user's own choice from these defaults
        stored |= {key: value for key, value in _flat(space.document()) if FORMER_DEFAULTS.get(key, ()) == value}
    changes = [
        f"{key} was {stored.get(key)} and is now {value}"
        for key, value in _flat(space.document())
        if stored.get(key) != value
    ]
    if fingerprint != study.record.fingerprint:
        changes.insert(0, f"the data differs from {study.record.space['data']} as it was then")
        if (path / "splits").is_dir():
            changes[0] += f" (the study's own copy is --data {path / 'splits'})"
    elif study.record.table_fingerprint not in (None, table_fingerprint):
        table = study.record.space["entities"]["table"]
        changes.insert(0, "the entities' texts or vectors differ" + (f" (it had --entities {table})" if table else ""))
    if changes:
        raise InputError(
            f"{path} holds another search, and is never overwritten: {'; '.join(changes[:6])}. "
            "Start a new study with --name NAME, or undo the change to continue this one."
        )


def carry_on(study: Study, space: Space, fitted: Space, now: float, path: Path) -> tuple[dict[str, Any], str]:
    """The changes to the record with which `study` continues under `space` at the time `now`, and what to say."""
    record, before, budget = study.record, study.space.base.budget, space.base.budget
    has_ended = record.status in ("finished", "failed")
    if has_ended and not _is_extended(study, space):
        given = space.base.tracking.model_dump(exclude_unset=True)
        tracking = {"tracking": study.space.base.tracking.model_dump() | given}
        changes = {"space": record.space | tracking, "fitted": record.fitted | tracking}
        return changes, f"{path} has ended. A larger --budget extends it."
    note = f"Resuming {path} after {record.used:.0f}s." if record.used else ""
    extension: dict[str, Any] = {}
    if has_ended:
        extension = {"status": "exploring", "message": None, "explore_from": now}
        note = f"Extending {path}, which has used {record.used:.0f}s."
    if record.auditions == [] and _is_extended(study, space) and not any(each.result for each in record.finalists):
        extension["auditions"] = None  # there was no time for scorers, and now there may be
    if before and budget and budget < before:  # most likely --budget was forgotten, and would cut hours short
        space, fitted = space.with_base(budget=before), fitted.with_base(budget=before)
        note = f"{note} The study keeps its budget of {before:g}s, which can only grow.".lstrip()
    return {**extension, "space": space.document(), "fitted": fitted.document()}, note


def _is_extended(study: Study, space: Space) -> bool:
    """Whether `space` asks for more time or more trials than the study has had."""
    before, now, unlimited = study.space.base, space.base, float("inf")
    more_time = now.budget is not None and now.budget > (before.budget or study.record.used)
    return more_time or (now.search.trials or 0) > (before.search.trials or unlimited)


def best_params(earlier: Study, space: Space) -> list[Params]:
    """The best configs of an `earlier` study, moved to the nearest points of `space`."""
    return [space.nearest(earlier.config(trial).settings()) for trial in earlier.contenders()[:WARM_TRIALS]]


def stored_sections(study: Study, space: Space) -> dict[str, Any] | None:
    """The study's own copy of what a shipped space says about the search, if it was made with that `space`.

    A shipped space may change with a release, and a study must then still carry on.
    """
    if space.shipped is None or space.shipped != study.record.shipped:
        return None
    sections = {name: study.record.space[name] for name in (*OUTER, *INNER, "search")}
    sections["scorers"] = study.record.space.get("scorers", [])
    return sections | {"search": sections["search"] | {"trials": None, "warm_start": None}}


def _flat(document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in document.items():
        pairs = [(f"{name}.{key}", item) for key, item in value.items()] if isinstance(value, dict) else [(name, value)]
        yield from (pair for pair in pairs if name not in _MAY_CHANGE and pair[0] not in _MAY_CHANGE)
