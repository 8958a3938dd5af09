"""Reads the ids, labels, types and descriptions of a user's table."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from autosub.config.entities import EntityColumns
from autosub.data.entities.sheets import Sheet, Where, as_names, open_sheet
from autosub.data.entities.sources import NoSuchColumnError
from autosub.data.entities.wrong_ids import refuse_wrong_ids
from autosub.data.readers.column_names import PANDAS_INDEX, fold, is_named
from autosub.data.readers.values import among
from autosub.data.spelling import MISSING_MARKS
from autosub.errors import InputError, did_you_mean

FIELDS = ("label", "type", "description")
SCHEMA = pa.schema([(name, pa.large_string()) for name in ("id", *FIELDS)])

_OWNER = "#?(node|entity|relation)?"
_NAMES = {
    "id": (f"{_OWNER}id|.*:id(\\(.*\\))?", "identifier|qid|uri|iri|entity|node|relation", f"{_OWNER}name"),
    "label": (f"{_OWNER}label", f"{_OWNER}name(:string)?"),
    "type": (f"{_OWNER}type", f"{_OWNER}kind", "category|:label"),
    "description": (f"{_OWNER}description(:string)?", "definition|desc"),
}
"""By role, patterns for the names of its column, the surest first."""


def read_rows(path: Path, columns: EntityColumns, entities: pa.Array | None = None) -> pa.Table:
    """The rows of the table in `path`, under `SCHEMA`. A cell that is empty or has no column is null.

    `entities` are the names that its ids should match, if the column of ids is to be checked.
    """
    sheet = open_sheet(path, partial(is_header, columns))
    positions = _choose_columns(sheet, columns)
    tables = [SCHEMA.empty_table()]
    for batch, where in sheet.batches(list(positions.values())):
        cells = {role: _as_cells(column, where) for role, column in zip(positions, batch, strict=True)}
        if "type" in cells and fold(sheet.header[positions["type"]]) == ":label":  # Neo4j lists them as Person;Actor
            cells["type"] = pc.replace_substring_regex(cells["type"], ";.*", "")
        table = pa.table([cells.get(role, pa.nulls(len(batch[0]))) for role in SCHEMA.names], SCHEMA.names).cast(SCHEMA)
        is_filled = pc.is_valid(pc.coalesce(*table.columns))
        refuse_bad_ids(cells["id"], is_filled, where)
        tables.append(table.filter(is_filled))
    rows = pa.concat_tables(tables)
    if not len(rows):
        raise InputError(f"{path}: the table has no rows.")
    if entities is not None and columns.id is None:
        refuse_wrong_ids(sheet, positions, rows["id"], entities)
    return _without_missing_marks(rows)


def is_header(columns: EntityColumns, row: Sequence[str]) -> bool:
    """Whether a `row` at the top of a text file names the columns."""
    given = {fold(column) for _, column in columns if isinstance(column, str)}
    if given:
        return given <= set(map(fold, row)) or (len(given) > 1 and not given.isdisjoint(map(fold, row)))
    if isinstance(columns.id, int):
        row = row[columns.id - 1 : columns.id]  # a label in a row of data may well be "name"
    usual = "|".join(pattern for patterns in _NAMES.values() for pattern in patterns)
    return any(is_named(cell, usual) for cell in row)


def id_column(sheet: Sheet) -> int | None:
    """The position of the column that has a usual name for ids, or else of the index that pandas wrote."""
    return _find(sheet, (*_NAMES["id"][:2], PANDAS_INDEX, *_NAMES["id"][2:]), taken=())


def is_index(name: str) -> bool:
    """Whether a column of this `name` is an index that pandas wrote."""
    return is_named(name, PANDAS_INDEX)


def refuse_bad_ids(ids: pa.Array, is_filled: pa.Array, where: Where) -> None:
    """Refuse a row that `is_filled` but has no id, or whose id runs over lines."""
    faults = (
        (pc.and_(is_filled, pc.is_null(ids)), "the id is empty."),
        (pc.match_substring(ids, "\n"), "the id runs over lines. Is a quote open?"),
    )
    for is_bad, cause in faults:
        if (row := pc.index(is_bad, True).as_py()) >= 0:
            raise InputError(f"{where(row)}: {cause}")


def _without_missing_marks(rows: pa.Table) -> pa.Table:
    """`rows` with marks such as NA as nulls. A lone one among the labels stays: there is a gene called NA."""
    for field in FIELDS:
        is_mark = among(rows[field], MISSING_MARKS)
        marked_entities = len(rows["id"].filter(is_mark).unique())
        if marked_entities > (1 if field == "label" else 0):
            rows = rows.set_column(SCHEMA.get_field_index(field), field, pc.if_else(is_mark, None, rows[field]))
    return rows


def _as_cells(column: pa.Array, where: Where) -> pa.Array:
    if pa.types.is_nested(column.type):
        raise InputError(f"{where(0)}: a cell holds a list or a record, where it should hold one text.")
    return as_names(column, where)


def _choose_columns(sheet: Sheet, columns: EntityColumns) -> dict[str, int]:
    """By role, its column's position."""
    positions = {role: _given_position(sheet, role, column) for role, column in columns if column is not None}
    if "id" not in positions and (position := id_column(sheet)) is not None:
        positions["id"] = position
    for role in FIELDS:
        if role not in positions and (position := _find(sheet, _NAMES[role], list(positions.values()))) is not None:
            positions[role] = position
    if "id" in positions and (len(positions) > 1 or len(sheet.header) == 1):
        return positions
    lacking = "labels, types or descriptions" if "id" in positions else "ids"
    raise InputError(
        f"{sheet.path}: no column of {lacking} among {_listed(sheet.header)}. Give it a header with id and any of "
        "label, type and description, or set entities.columns by name or position, such as {id: 1, label: 2}."
    )


def _find(sheet: Sheet, patterns: Sequence[str], taken: Sequence[int]) -> int | None:
    for pattern in patterns if sheet.has_header else ():
        found = [at for at, name in enumerate(sheet.header) if at not in taken and is_named(name, pattern)]
        if pattern == PANDAS_INDEX:  # any other column without a name is a margin
            found = [at for at in found if at == 0 or sheet.header[at]]
        if len(found) > 1:
            names = _listed([sheet.header[at] for at in found])
            raise InputError(
                f"{sheet.path}: the columns {names} mean the same. Rename one, or choose in entities.columns."
            )
        if found:
            return found[0]
    return None


def _given_position(sheet: Sheet, role: str, column: str | int) -> int:
    names = [fold(name) for name in sheet.header]
    if isinstance(column, str) and column in sheet.header:
        return sheet.header.index(column)
    if isinstance(column, str) and fold(column) in names:
        return names.index(fold(column))
    if isinstance(column, int) and 1 <= column <= len(names):
        return column - 1
    hint = did_you_mean(column, sheet.header) if isinstance(column, str) else " Positions count from 1."
    raise NoSuchColumnError(
        f"{sheet.path}: entities.columns.{role} is {column!r}, but the columns are {_listed(sheet.header)}.{hint}"
    )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:12]) + ", ..." * (len(names) > 12)
