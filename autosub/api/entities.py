"""The argument `entities` of the public functions: an entity table, as a file's path or a DataFrame."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from autosub.errors import InputError

if TYPE_CHECKING:
    from autosub.tasks.task import Learner


def with_entities(overrides: Mapping[str, Any] | None, entities: Any) -> Mapping[str, Any] | None:
    """`overrides`, with `entities` as the setting `entities.table` if it is given."""
    if entities is None:
        return overrides
    from autosub.data.entities.sources import table_path

    return {**(overrides or {}), "entities.table": table_path(entities)}


def add_entities(learner: Learner, entities: Any, warn: Callable[[str], object]) -> Learner:
    """A trained `learner`, with `entities` laid over its own table if it is given. `warn` is told how well it fits."""
    if entities is None:
        return learner
    from autosub.tasks.link.learner import LinkLearner

    if not isinstance(learner, LinkLearner):
        raise InputError("An entity table is for link prediction, and this model classifies nodes.")
    table = learner.task.table.with_rows(entities)
    for note in table.notes():
        warn(note)
    return learner.on(learner.task.with_table(table))
