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
DETAILED = 10
"""So many unknown queries get their line and the nearest names. Each takes a pass over the file and all names."""


class Question(NamedTuple):
    """(entity, directed relation, ?), for its best answers or for the rank of one `target`."""

    entity: int
    relation: int
    target: int | None = None


class Pair(NamedTuple):
    """(head, ?, tail), for the best relations."""

    head: int
    tail: int


class Unknown(NamedTuple):
    """A query in a batch, as it was written, with a name that is unknown or ambiguous."""

    head: str | None
    relation: str | None
    tail: str | None
    error: str


def question(head: object, relation: object, tail: object, entities: Names, relations: Names) -> Question | Pair:
    """Ask for the part that is None or, given all three, for the rank of the tail."""
    _check_shape(head, relation, tail)
    if relation is None:
        return Pair(entities.find(head), entities.find(tail))
    forwards = 2 * relations.find(relation)
    if head is None:
        return Question(entities.find(tail), forwards + 1)
    return Question(entities.find(head), forwards, None if tail is None else entities.find(tail))


def read_questions(queries: Any, entities: Names, relations: Names) -> list[Question | Pair | Unknown]:
    """From a file, a DataFrame or rows of (head, relation, tail), where "?" or None stands for the part asked for.

    Raises:
        InputError: A row is no query, or the only query has an unknown name.
    """
    is_file = isinstance(queries, str | os.PathLike)
    rows, where = _file_rows(as_path(queries), entities) if is_file else _rows(queries, entities)
    questions: list[Question | Pair | Unknown] = []
    unknown = 0
    for index, row in enumerate(rows):
        try:
            cells = _cells(row)
        except InputError as error:
            raise InputError(f"{where(index)}: {error}") from None
        named = zip(cells, (entities, relations, entities), strict=True)
        faults = [(cell, names) for cell, names in named if cell is not None and names.get(cell) is None]
        if not faults:
            questions.append(question(cells[0], cells[1], cells[2], entities, relations))
            continue
        is_detailed = unknown < DETAILED
        refusal = " ".join(names.refusal(cell, with_nearest=is_detailed) for cell, names in faults)
        message = f"{where(index) if is_detailed else f'Query {index}'}: {refusal}"
        if len(rows) == 1:
            raise InputError(message)
        questions.append(Unknown(cells[0], cells[1], cells[2], message))
        unknown += 1
    return questions


def _check_shape(*parts: object) -> None:
    if sum(part is None for part in parts) > 1:
        raise InputError("A query needs a relation, and a head, a tail or both. A head and a tail rank the relations.")


def _cells(row: Any) -> list[str | None]:
    """The head, relation and tail of a row, with None for the part asked for."""
    if isinstance(row, str) or not isinstance(row, Iterable) or len(given := list(row)) != len(ROLES):
        raise InputError(f"{row!r:.80} should be (head, relation, tail).")
    cells = [None if cell is None or str(cell).strip() == ASKED else str(cell) for cell in given]
    _check_shape(*cells)
    return cells


def _rows(queries: Any, entities: Names) -> tuple[Sequence[Any], Callable[[int], str]]:
    if hasattr(queries, "columns"):
        if sum(role in queries.columns for role in ROLES) < 2:
            raise InputError("The queries need two or all of the columns head, relation and tail.")
        roles = ROLES + TYPE_ROLES
        cells = queries.reindex(columns=roles).convert_dtypes().to_numpy(object, na_value=None)
        queries = _typed(dict(zip(roles, cells.T, strict=True)), entities)
    return list(queries), "Query {}".format


def _file_rows(path: Path, entities: Names) -> tuple[Sequence[Any], Callable[[int], str]]:
    from autosub.data.limits import refuse_over
    from autosub.data.readers.text import read_text

    with reading(path):
        if path.is_fifo() or path.is_char_device():  # the reader passes over a file more than once
            raise InputError(f"{path}: not a regular file. Save the queries to a file first.")
        rows = read_text(path, Columns())
    table = rows.table
    refuse_over(MOST_QUERIES, len(table), "queries", path)
    if not len(table):
        raise InputError(f"{path}: the file holds no queries.")
    columns = {role: table[role].to_pylist() for role in ROLES + TYPE_ROLES if role in table.column_names}
    written = list(zip(*(columns[role] for role in ROLES if role in rows.columns), strict=True))
    if "relation" not in rows.columns:
        if not isinstance(rows.columns["head"], str):  # with no header, the second column may well be the relation
            raise InputError(f"{path}: a query has three fields: head, relation and tail, with ? for the open one.")
        columns["relation"] = [ASKED] * len(table)

    def where(index: int) -> str:
        """The reader keeps no line numbers, so walk the file and the rows together."""
        lines, number = enumerate(read_lines(path), 1), 0
        for row in written[: index + 1]:
            cells = [cell.replace('"', "") for cell in row]
            number = next((n for n, line in lines if all(cell in line.replace('"', "") for cell in cells)), number)
        return f"{path}, line {number}"

    return _typed(columns, entities), where


def _typed(columns: dict[str, Any], entities: Names) -> list[tuple[Any, ...]]:
    """Rows of (head, relation, tail). An entity that comes with a type is `type:name`, if the graph names it so."""

    def whole_name(kind: Any, name: Any) -> Any:
        if kind is None or name in (None, ASKED):
            return name
        joined = f"{kind}:{name}"
        return joined if entities.get(joined) is not None or entities.get(name) is None else name

    named = dict(columns)
    for end in ("head", "tail") if "head_type" in columns else ():
        named[end] = list(map(whole_name, columns[f"{end}_type"], columns[end]))
    return list(zip(*(named[role] for role in ROLES), strict=True))
