"""Checks that tables mean what they were read as, and leaves only their true triples."""

from dataclasses import replace

from autosub.data.readers.column_names import ROLES, SPLIT_ROLE, TYPE_ROLES
from autosub.data.readers.column_order import refuse_wrong_order
from autosub.data.readers.describing import DESCRIBING_KEYS
from autosub.data.readers.first_row import without_unknown_headers
from autosub.data.readers.rows import Rows
from autosub.data.readers.truth import without_false_rows
from autosub.data.readers.vague_names import refuse_vague_names
from autosub.errors import InputError


def true_triples(parts: list[Rows]) -> list[Rows]:
    """The files of one dataset, without false rows and without the columns that were read only to be checked."""
    parts = without_unknown_headers(parts)
    refuse_wrong_order(parts)
    _refuse_lost_relations(parts)
    return [_true_triples(part) for part in parts]


def refuse_empty(rows: Rows) -> None:
    """Raise if no true triple is left."""
    if not len(rows.table):
        cause = ", since every row is marked false" if rows.counts["false_rows"] else ""
        raise InputError(f"{rows.origin} holds no triples{cause}.")


def _refuse_lost_relations(parts: list[Rows]) -> None:
    """A file of two columns is an edge list only if the other files are too."""
    with_relations = [part for part in parts if "relation" in part.columns]
    for part in parts:
        if with_relations and part.choice and "relation" not in {*part.choice.positions, *part.choice.given}:
            raise InputError(f"{part.origin} has no column of relations, but {with_relations[0].origin} has one.")


def _true_triples(rows: Rows) -> Rows:
    if rows.choice:
        refuse_vague_names(rows, rows.choice)
        rows = without_false_rows(rows, rows.choice)
    names = [role for role in (*ROLES, *TYPE_ROLES, SPLIT_ROLE, *DESCRIBING_KEYS) if role in rows.table.column_names]
    return replace(rows, table=rows.table.select(names), choice=None, start=None)
