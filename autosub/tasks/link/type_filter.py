"""Which entities may answer a relation, judged by their types."""

from functools import lru_cache

import numpy as np

from autosub.data.entities.table import EntityTable
from autosub.errors import InputError
from autosub.tasks.names import Names

ANY = "any"
"""The type that lifts the filter."""


class TypeFilter:
    """A type is *usual* for a directed relation if some answer of that relation has it.

    Args:
        table: The entities to filter. The training triples of its dataset show what is usual.
        trained_on: The model's own table, if that is of other data. Its training triples count too.
    """

    def __init__(self, table: EntityTable, trained_on: EntityTable | None = None) -> None:
        self._name = table.dataset.name
        self._typed = _Typed(table) if table.types is not None else None
        self._witnesses = [self._typed] if self._typed else []
        if self._typed and trained_on is not None and trained_on.types is not None:
            self._witnesses.append(_Typed(trained_on))
        self.usual_types = lru_cache(None)(self._usual_types)
        self._of_types = lru_cache(16)(self._mask)

    def usual(self, relation: int) -> np.ndarray | None:
        """By entity, whether it has a usual type for a directed `relation`, or no type. None if all may answer."""
        types = self.usual_types(relation)
        return self._of_types((*types, None)) if types else None

    def of_type(self, kind: str) -> np.ndarray:
        """By entity, whether it has the type `kind`. Raises `InputError` if no entity has."""
        if self._typed is None:
            raise InputError(
                f"{self._name} has no entity types, which come from an entity table (--entities) or from the columns "
                "head_type and tail_type. Restrict the answers with candidates instead."
            )
        names = Names(self._typed.names, f"entity type of {self._name}")
        return self._of_types((names.names[names.find(kind)],))

    def is_unusual(self, entity: int, relation: int) -> bool:
        """Whether `entity` has a type, and answers of the directed `relation` have only others."""
        usual = self.usual(relation)
        return usual is not None and not usual[entity]

    def _usual_types(self, relation: int) -> tuple[str, ...]:
        """The usual types of a directed `relation`, sorted."""
        return tuple(sorted({name for witness in self._witnesses for name in witness.answering(relation)}))

    def _mask(self, types: tuple[str | None, ...]) -> np.ndarray:
        assert self._typed is not None
        wanted = set(types)
        mask = np.array([name in wanted for name in (*self._typed.names, None)])[self._typed.code]
        mask.flags.writeable = False
        return mask


class _Typed:
    """A table's types as numbers. An entity with no type has the number after the last."""

    def __init__(self, table: EntityTable) -> None:
        assert table.types is not None
        coded = table.types.dictionary_encode()
        self.names: list[str] = coded.dictionary.to_pylist()
        self.code = coded.indices.fill_null(len(self.names)).to_numpy()
        self._graph = table.dataset.graph

    def answering(self, relation: int) -> list[str]:
        start, stop = self._graph.answer_ptr[relation : relation + 2]
        codes = np.unique(self.code[self._graph.answer[start:stop]])
        return [self.names[code] for code in codes[codes < len(self.names)]]
