"""What a user asks of a model: names in arguments, tables or files become ids."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from autosub.config.source import Columns
from autosub.data.readers.column_names import ROLES, TYPE_ROLES
from autosub.data.readers.lines import read_lines, reading
from autosub.errors import InputError
from autosub.paths import as_path
from autosub.tasks.names import Names

ASKED = "?"
MOST_QUERIES = 1_000_000


class Question(NamedTuple):
    """(entity, directed relation, ?), for its best answers or for the rank of one `target`."""

    entity: int
    relation: int
    target: int | None = None


def question(head: object, relation: object, tail: object, entities: Names, relations: Names) -> Question:
    """Ask for the end that is None or, given both ends, for the rank of the tail."""
    if relation is None or (head is None and tail is None):
        raise InputError("A query needs a relation, and a head, a tail or both.")
    forwards = 2 * relations.find(relation)
    if head is None:
        return Question(entities.find(tail), forwards + 1)
    return Question(entities.find(head), forwards, None if tail is None else entities.find(tail))


def read_questions(queries: Any, entities: Names, relations: Names) -> list[Question]:
    """From a file, a DataFrame or rows of (head, relation, tail), where "?" or None stands for the end asked for."""
    rows, where = _file_rows(as_path(queries)) if isinstance(queries, str | os.PathLike) else _rows(queries)
    questions = []
    for index, row in enumerate(rows):
        try:
            if isinstance(row, str) or not isinstance(row, Iterable) or len(cells := list(row)) != len(ROLES):
                raise InputError(f"{row!r:.80} should be (head, relation, tail).")
            head, relation, tail = (None if str(cell).strip() == ASKED else cell for cell in cells)
            questions.append(question(head, relation, tail, entities, relations))
        except InputError as error:
            raise InputError(f"{where(index)}: {error}") from None
    return questions


def _rows(queries: Any) -> tuple[Sequence[Any], Callable[[int], str]]:
    if hasattr(queries, "columns"):
        if "relation" not in queries.columns:
            raise InputError("The queries need a column named relation, and one named head, tail or each.")
        roles = ROLES + TYPE_ROLES
        cells = queries.reindex(columns=roles).convert_dtypes().to_numpy(object, na_value=None)
        queries = _typed(dict(zip(roles, cells.T, strict=True)))
    return list(queries), "Query {}".format


def _file_rows(path: Path) -> tuple[Sequence[Any], Callable[[int], str]]:
    from autosub.data.limits import refuse_over
    from autosub.data.readers.text import read_text

    with reading(path):
        if path.is_fifo() or path.is_char_device():  # the reader passes over a file more than once
            raise InputError(f"{path}: not a regular file. Save the queries to a file first.")
        table = read_text(path, Columns()).table
    refuse_over(MOST_QUERIES, len(table), "queries", path)
    if not len(table):
        raise InputError(f"{path}: the file holds no queries.")
    columns = {role: table[role].to_pylist() for role in ROLES + TYPE_ROLES if role in table.column_names}
    written = list(zip(*(columns[role] for role in ROLES), strict=True))

    def where(index: int) -> str:
        """The reader keeps no line numbers, so walk the file and the rows together."""
        lines, number = enumerate(read_lines(path), 1), 0
        for row in written[: index + 1]:
            cells = [cell.replace('"', "") for cell in row]
            number = next((n for n, line in lines if all(cell in line.replace('"', "") for cell in cells)), number)
        return f"{path}, line {number}"

    return _typed(columns), where


def _typed(columns: dict[str, Any]) -> list[tuple[Any, ...]]:
    """Rows of (head, relation, tail), in which an entity that has a type is `type:name`."""
    named = dict(columns)
    for end in ("head", "tail") if "head_type" in columns else ():
        named[end] = [
            name if kind is None or name in (None, ASKED) else f"{kind}:{name}"
            for kind, name in zip(columns[f"{end}_type"], columns[end], strict=True)
        ]
    return list(zip(*(named[role] for role in ROLES), strict=True))
