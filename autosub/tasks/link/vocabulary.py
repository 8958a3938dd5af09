"""Turns the ids of a graph's entities and relations into names, labels and types, and back."""

from typing import Any

import numpy as np
import pyarrow as pa

from autosub.data.entities.table import EntityTable
from autosub.tasks.names import Names


class Vocabulary:
    """The `entities` of a table, those with no edge included, and the `relations` of its dataset."""

    def __init__(self, table: EntityTable) -> None:
        dataset, labels = table.dataset, table.relation_labels
        # Arrow would import pandas to read a list, which takes a tenth of a command's time.
        names = table.names().to_pylist() if table.folder else dataset.entities
        self.entities = Names(names, f"entity of {dataset.name}", table.labels, table.types)
        relation_labels = None if labels is None else pa.array(labels, pa.large_string())
        self.relations = Names(dataset.relations, "relation that the model knows", relation_labels)

    def entity_fields(self, role: str, entity: int | None) -> dict[str, Any]:
        """For the role `head`: the values of `head`, `head_label` and `head_type`. Nothing if `entity` is None."""
        if entity is None:
            return {}
        names = self.entities
        return {role: names.names[entity], f"{role}_label": names.label(entity), f"{role}_type": names.type(entity)}

    def relation_fields(self, relation: int | None) -> dict[str, Any]:
        """The values of `relation` and `relation_label`, for a relation that is not directed. Nothing for None."""
        if relation is None:
            return {}
        return {"relation": self.relations.names[relation], "relation_label": self.relations.label(relation)}

    def entity_columns(self, role: str, entities: np.ndarray) -> dict[str, list[str | None]]:
        """As `entity_fields`, for many. A column is left out if no entity of the graph has a value for it."""
        return _columns(role, entities, self.entities)

    def relation_columns(self, relations: np.ndarray) -> dict[str, list[str | None]]:
        """As `relation_fields`, for many. The labels are left out if no relation has one."""
        return _columns("relation", relations, self.relations)


def _columns(role: str, ids: np.ndarray, names: Names) -> dict[str, list[str | None]]:
    ids = np.asarray(ids, np.int64)
    beside = {f"{role}_label": names.labels, f"{role}_type": names.types}
    columns: dict[str, list[str | None]] = {role: [names.names[index] for index in ids.tolist()]}
    return columns | {key: values.take(ids).to_pylist() for key, values in beside.items() if values is not None}
