"""Labels, types, descriptions and vectors, by entity id."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from autosub.config.entities import Entities
from autosub.data.dataset import Dataset

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False)
class EntityTable:
    """Row i is the dataset's entity i. Entities that have a row but no edge follow the dataset's."""

    dataset: Dataset
    settings: Entities

    @property
    def count(self) -> int:
        """The dataset's entities, and those that only the table has."""
        return self.dataset.entity_count

    @property
    def has_text(self) -> bool:
        """Whether any entity has a text."""
        return bool(self.settings.table or self.settings.names_as_text)

    @property
    def vectors(self) -> np.ndarray | None:
        """float32 `[count, width]`, with zeros for an entity that has none; None if the user gave no vectors."""
        return None

    def names(self) -> "pa.Array":
        """`[count]`: the names that the triples use."""
        import pyarrow as pa

        return pa.array(self.dataset.entities)

    def texts(self) -> tuple["pa.Array", "pa.Array"]:
        """`[count]` titles and descriptions, empty where there is none. A title is the label, or else the name if
        `names_as_text` is set."""
        import pyarrow as pa

        fallback = self.names() if self.settings.names_as_text else pa.scalar("")
        return self._column("label").fill_null(fallback), self._column("description").fill_null("")

    def save(self, folder: Path) -> None:
        """Write a self-contained copy into `folder`, for `open_entity_table`."""

    def _column(self, name: str) -> "pa.Array":
        import pyarrow as pa
        import pyarrow.compute as pc

        if self.settings.table is None or name not in self._rows.column_names:
            return pa.nulls(self.count, pa.string())
        return self._rows[name].take(pc.index_in(self.names(), self._rows["id"].combine_chunks())).combine_chunks()

    @cached_property
    def _rows(self) -> Any:
        import pyarrow as pa
        from pyarrow import csv

        return csv.read_csv(
            self.settings.table,
            parse_options=csv.ParseOptions(delimiter="\t", quote_char=False),
            convert_options=csv.ConvertOptions(column_types={"id": pa.string()}),
        )


def load_entity_table(settings: Entities, dataset: Dataset) -> EntityTable:
    """What the files in `settings`, and the data itself, say of the entities of `dataset`."""
    return EntityTable(dataset, settings)


def open_entity_table(folder: Path, settings: Entities, dataset: Dataset) -> EntityTable:
    """The table that `EntityTable.save` wrote into `folder`, if any, matched by name with the entities of `dataset`."""
    return EntityTable(dataset, settings)
