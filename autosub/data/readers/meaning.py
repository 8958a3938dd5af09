"""Checks that tables mean what they were read as, and leaves only their true triples."""

from dataclasses import replace

from autosub.data.readers.column_names import ROLES, TYPE_ROLES
from autosub.data.readers.column_order import refuse_wrong_order
from autosub.data.readers.first_row import without_unknown_headers
from autosub.data.readers.rivals import refuse_rival_columns
from autosub.data.readers.rows import Rows
from autosub.data.readers.truth import without_false_rows
from autosub.errors import InputError


def true_triples(parts: list[Rows]) -> list[Rows]:
    """The files of one dataset, without false rows and with only the columns that hold names."""
    parts = without_unknown_headers(parts)
    refuse_wrong_order(parts)
    return [_true_triples(part) for part in parts]


def refuse_empty(rows: Rows) -> None:
    """Raise if no true triple is left."""
    if not len(rows.table):
        cause = ", since every row is marked false" if rows.counts["false_rows"] else ""
        raise InputError(f"{rows.origin} holds no triples{cause}.")


def _true_triples(rows: Rows) -> Rows:
    if rows.choice:
        refuse_rival_columns(rows, rows.choice)
        rows = without_false_rows(rows, rows.choice)
    names = [role for role in ROLES + TYPE_ROLES if role in rows.table.column_names]
    return replace(rows, table=rows.table.select(names), choice=None, start=None)
