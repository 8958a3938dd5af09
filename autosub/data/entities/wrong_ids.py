"""Refuses an entity table in which the triples' names stand in another column than that of the ids.

PrimeKG's edges.csv is such a case. It goes by `node_index`, whose numbers a `node_id` can match by chance.
"""

import json
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from autosub.data.entities.sheets import Sheet, as_names
from autosub.data.readers.choice import as_options
from autosub.data.readers.column_names import PANDAS_INDEX, is_named
from autosub.data.readers.tables import has_text
from autosub.data.readers.values import Texts
from autosub.errors import InputError


def refuse_wrong_ids(sheet: Sheet, positions: Mapping[str, int], ids: Texts, entities: pa.Array) -> None:
    """Raise if another column holds at least half of the `entities`, and more of them than `ids` does.

    `positions` are the columns that were read, by role.
    """
    held = _count_among(entities, ids)
    if held == len(entities):
        return
    for position in _columns_with_entities(sheet, positions["id"], entities):
        cells = [as_names(column, str) for [column], _ in sheet.batches([position])]
        count = _count_among(entities, pa.chunked_array(cells))
        if count > held and 2 * count >= len(entities):
            found = f"{count:,} of the {len(entities):,} entities, and the column of ids only {held:,}"
            raise InputError(
                f"{sheet.path}: the column {sheet.header[position]!r} holds {found}. "
                f"{_advice(sheet, positions, position)}"
            )


def _count_among(entities: pa.Array, cells: Texts) -> int:
    return pc.sum(pc.is_in(entities, cells)).as_py() or 0


def _columns_with_entities(sheet: Sheet, id_position: int, entities: pa.Array) -> list[int]:
    """The other named columns whose first rows hold any of the `entities`. Only these are worth reading in full."""
    others = [at for at, name in enumerate(sheet.header) if at != id_position and not is_named(name, PANDAS_INDEX)]
    first_rows, _ = next(sheet.batches(others)) if others else ([], None)
    return [
        at
        for at, column in zip(others, first_rows, strict=True)
        if has_text(column.type) and not pa.types.is_floating(column.type)
        if _count_among(entities, as_names(column, str))
    ]


def _advice(sheet: Sheet, positions: Mapping[str, int], better: int) -> str:
    """How to take the ids from the column `better`, or to keep them."""

    def options(**chosen: int) -> str:
        names = {role: sheet.header[at] for role, at in chosen.items()}
        values = {role: name if name.isidentifier() else json.dumps(name) for role, name in names.items()}
        return as_options(sheet.path, {f"entities.columns.{role}": value for role, value in values.items()})

    current = positions["id"]
    is_last_field = {*positions.values()} == {current, better}
    change = options(id=better, label=current) if is_last_field and sheet.header[current] else options(id=better)
    advice = f"Name that column id, and no other, or give {change}."
    if sheet.header[current]:
        advice += f" If {sheet.header[current]!r} does hold the ids, give {options(id=current)}."
    return advice
