"""One file's triples, still by name."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from autosub.data.limits import NAME_CHARACTERS
from autosub.data.readers.choice import Choice
from autosub.data.readers.column_names import ROLES, TYPE_ROLES
from autosub.data.readers.values import Sample
from autosub.data.spelling import PADDING
from autosub.errors import InputError

ONLY_RELATION = "related_to"
"""The relation of a table that has no column of them."""


class Start(NamedTuple):
    """How a text file without a known header starts."""

    line: int
    sample: Sample


@dataclass(frozen=True)
class Rows:
    """String columns head, relation and tail, perhaps head_type and tail_type, and the others of `choice`."""

    origin: object
    table: pa.Table
    counts: Counter[str] = field(default_factory=Counter)
    """What was dropped, by `DataReport`'s field."""
    columns: dict[str, str | int] = field(default_factory=dict)
    """By role, the name or position of the column that it came from."""
    choice: Choice | None = None
    """How the columns were chosen, while that remains to be checked."""
    start: Start | None = None


def chosen_rows(origin: object, table: pa.Table, choice: Choice) -> Rows:
    """The rows of a clean `table` that has the columns of `choice`."""
    if "relation" not in choice.positions:
        table = table.append_column("relation", pa.repeat(ONLY_RELATION, len(table)))
    columns = {role: choice.label(position) for role, position in choice.positions.items()}
    return Rows(origin, table, columns=columns, choice=choice)


def clean(table: pa.Table, where: Callable[[int], str]) -> pa.Table:
    """Trim the names and drop blank rows. `where` says where a row that must be refused came from."""
    cells = {
        role: pc.utf8_trim(_as_text(column, role, where).fill_null(""), PADDING)
        for role, column in zip(table.column_names, table.columns, strict=True)
    }
    lengths = {role: pc.utf8_length(column) for role, column in cells.items() if role in ROLES + TYPE_ROLES}
    filled = pc.greater(pc.max_element_wise(*lengths.values()), 0)
    faults = [
        (row, f"the {role} {cause}")
        for role, length in lengths.items()
        for bad, cause in (
            (pc.and_(filled, pc.equal(length, 0)), "is empty"),
            (pc.greater(length, NAME_CHARACTERS), f"is over the limit of {NAME_CHARACTERS:,} characters"),
        )
        if (row := pc.index(bad, True).as_py()) >= 0
    ]
    if faults:
        row, cause = min(faults)
        raise InputError(f"{where(row)}: {cause}.")
    return pa.table(cells) if pc.all(filled).as_py() else pa.table(cells).filter(filled)


def _as_text(column: pa.ChunkedArray, role: str, where: Callable[[int], str]) -> pa.ChunkedArray:
    """Ids that pandas made floats for the sake of a blank row keep their digits, where Arrow would write 1e+10."""
    if not pa.types.is_floating(column.type) or role not in ROLES + TYPE_ROLES:
        return column.cast(pa.string())
    if (row := pc.index(pc.greater_equal(pc.abs(column), 2.0**53), True).as_py()) >= 0:
        raise InputError(f"{where(row)}: the {role} is a float too large to hold an id exactly. Store ids as text.")
    digits = column.cast(pa.int64(), safe=False).cast(pa.string())
    return pc.if_else(pc.equal(pc.floor(column), column), digits, column.cast(pa.string()))
