"""Which entities may answer the queries of one call, and what to tell a user about their types."""

from functools import lru_cache

import numpy as np

from autosub.errors import InputError
from autosub.tasks.link.answer_order import Allowed
from autosub.tasks.link.questions import Question
from autosub.tasks.link.type_filter import ANY, TypeFilter
from autosub.tasks.link.vocabulary import Vocabulary
from autosub.tasks.names import NameList, listed, read_known_names


class Restrictions:
    """Answers must be among `candidates`, if given, and of the type `kind`: by default, of a usual one.

    Raises:
        InputError: No entity is left.
    """

    def __init__(
        self, vocabulary: Vocabulary, types: TypeFilter, kind: str | None, candidates: NameList | None
    ) -> None:
        self._vocabulary, self._types, self._kind = vocabulary, types, kind
        self._chosen: np.ndarray | None = None
        """By entity, whether the user's own restrictions allow it; None if there are none."""
        self.unknown_candidates: list[str] = []
        if candidates is not None:
            found, self.unknown_candidates = read_known_names(candidates, vocabulary.entities)
            self._chosen = np.zeros(len(vocabulary.entities.names), bool)
            self._chosen[found] = True
            if not found:
                first = "".join(f" {vocabulary.entities.refusal(name)}" for name in self.unknown_candidates[:1])
                raise InputError(f"The candidates hold no entity.{first}")
        if kind not in (None, ANY):
            self._chosen = _both(self._chosen, types.of_type(str(kind)))
            if not np.any(self._chosen):
                raise InputError(f"The candidates hold no entity of type {kind!r}.")
        self._allowed = lru_cache(16)(self._allowed_for)

    def allowed(self, relation: int) -> Allowed:
        """The entities that may answer a directed `relation`."""
        is_by_relation = self._kind is None and self._types.usual_types(relation)
        return self._allowed(relation if is_by_relation else None)

    def answer_types(self, relation: int) -> list[str] | None:
        """The types that the answers of a directed `relation` are restricted to, if any."""
        if self._kind is None:
            return list(self._types.usual_types(relation)) or None
        return None if self._kind == ANY else [self._kind]

    def notes(self, asked: Question) -> list[str]:
        """Remarks on the types in a query."""
        ends = ((asked.entity, asked.relation ^ 1), (asked.target, asked.relation))
        notes = [self._wrong_end(*end) for end in ends if end[0] is not None and self._types.is_unusual(*end)]  # type: ignore[arg-type]
        if self._kind is None and self._chosen is not None:
            unusual = int(np.count_nonzero(self._chosen)) - self.allowed(asked.relation).total
            if unusual:
                usual = self._usual(asked.relation)
                notes.append(f"Left out {unusual:,} of the candidates, since {usual}. --type {ANY} keeps them.")
        return notes

    def warnings(self) -> list[str]:
        """What was left out of the candidates."""
        if not (unknown := self.unknown_candidates):
            return []
        names = listed([repr(name[:200]) for name in unknown])
        return [f"Left out {len(unknown):,} of the candidates as unknown or ambiguous: {names}."]

    def _allowed_for(self, relation: int | None) -> Allowed:
        mask = _both(self._chosen, None if relation is None else self._types.usual(relation))
        if mask is None:
            count = len(self._vocabulary.entities.names)
            return Allowed(np.broadcast_to(True, count), count)
        return Allowed(mask, int(np.count_nonzero(mask)))

    def _wrong_end(self, entity: int, relation: int) -> str:
        """For an entity that stands where answers of a directed `relation` do."""
        entities = self._vocabulary.entities
        note = f"{entities.shown(entity)!r} has the type {entities.type(entity)}, but {self._usual(relation)}."
        namesakes = entities.labelled_like(entities.shown(entity))
        if fitting := [other for other in namesakes if not self._types.is_unusual(other, relation)]:
            return f"{note} Did you mean {entities.names[fitting[0]]!r}, labelled {entities.shown(fitting[0])!r}?"
        if self._types.is_unusual(entity, relation ^ 1):
            return note
        return f"{note} Did you mean it as the {'tail' if relation & 1 else 'head'}?"

    def _usual(self, relation: int) -> str:
        end, name = "head" if relation & 1 else "tail", self._vocabulary.relations.shown(relation >> 1)
        types = self._types.usual_types(relation)
        return f"every known {end} of {name!r} is of type {' or '.join(types) if len(types) < 4 else listed(types)}"


def _both(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """What two masks both allow, where None allows everything."""
    if first is None or second is None:
        return second if first is None else first
    return first & second
