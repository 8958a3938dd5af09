"""Finds a header with unknown names, which a text file's reader has taken for its first triple."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from autosub.data.readers.choice import likely_columns
from autosub.data.readers.header import is_counting
from autosub.data.readers.rows import Rows
from autosub.data.readers.values import NUMBER, is_like
from autosub.errors import InputError

_ENOUGH_ROWS = 10


def without_unknown_headers(parts: list[Rows]) -> list[Rows]:
    """The files of one dataset, without first rows that share no name with many other rows.

    Such a row is likelier a header than a triple. It is dropped where the settings give the relation's position, and
    refused where they do not.
    """
    below = [part.table.slice(1 if part.start else 0) for part in parts]
    headers = [part.start.sample[0] for part in parts if part.start and _stands_alone(part, below)]
    return [_without_header(part) if part.start and part.start.sample[0] in headers else part for part in parts]


def _stands_alone(part: Rows, below: list[pa.Table]) -> bool:
    """Whether no name of the first row of `part` occurs in the same role in the rows `below` it, of any file."""
    assert part.start and part.choice
    cells = part.start.sample[0]
    has_number = any(is_like(cell, NUMBER) for cell in cells) and not is_counting(cells)
    if len(part.table) < _ENOUGH_ROWS or (has_number and part.choice.given):
        return False
    [first] = part.table.slice(0, 1).to_pylist()
    ends = [first["head"], first["tail"]]
    names = {"relation": [first["relation"]]} if "relation" in part.choice.positions else {}
    names |= {"head": ends, "tail": ends}
    return not any(
        pc.any(pc.is_in(table[role], pa.array(own))).as_py() for role, own in names.items() for table in below
    )


def _without_header(part: Rows) -> Rows:
    assert part.start and part.choice
    header, *sample = part.start.sample
    if "relation" not in part.choice.given & part.choice.positions.keys():
        shown = ", ".join(repr(cell.strip()[:40]) for cell in header if cell.strip())
        raise InputError(
            f"{part.origin}, line {part.start.line}: {shown} looks like a header, since no other row has these names. "
            f"{likely_columns(part.origin, header, sample)} If it is a triple, put a header above it."
        )
    choice = replace(part.choice, header=header)
    columns = {role: choice.label(choice.positions[role]) for role in part.columns}
    return replace(part, table=part.table.slice(1), choice=choice, columns=columns, start=None)
