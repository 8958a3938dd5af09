"""Gives names to triples of ids, from the dictionaries beside them, such as `entities.dict` and `relation2id.txt`."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from autosub.data.readers.layouts import is_surely_dictionary, stem_and_extension
from autosub.data.readers.lines import open_bytes, read_lines, reading, scan
from autosub.data.readers.rows import Rows
from autosub.data.readers.values import is_like, share, share_like
from autosub.data.spelling import canonical
from autosub.errors import InputError

_ID = r"\d+"
_ROLES = {"relations": ("relation",), "entities": ("head", "tail")}


def with_names(parts: list[Rows], dictionaries: dict[str, list[Path]], is_folder: bool) -> tuple[list[Rows], list[str]]:
    """`parts` with names in place of ids, and the names of the dictionaries that were used.

    In a folder, a file that is surely a dictionary must fit. A single file may lie among other graphs' files, so it
    takes names only if both of the dictionaries fit.
    """
    named = parts
    used: list[str] = []
    for kind, roles in _ROLES.items():
        if not dictionaries[kind]:
            continue
        chunks = [chunk for part in parts for role in roles for chunk in part.table[role].chunks]
        written = pa.chunked_array(chunks, pa.string()).unique()
        if share_like(written, _ID) < 1:
            continue
        for path in dictionaries[kind]:
            try:
                names = _names_by_id(path, written, are_ids_likely=bool(used))
            except InputError as error:
                if is_folder and is_surely_dictionary(path):
                    raise InputError(f"{error} Mend it, or move it out of the folder to keep the ids.") from None
                continue
            if names:
                named = [_renamed(part, roles, names) for part in named]
                used.append(path.name)
            break
    return (named, used) if is_folder or len(used) == len(_ROLES) else (parts, [])


def _names_by_id(path: Path, written: pa.Array, are_ids_likely: bool) -> dict[str, str] | None:
    """The dictionary at `path`, for the numbers `written` in the triples; None if they are its names already."""
    with reading(path):
        scan(path)
        entries = _json_entries(path) if stem_and_extension(path)[1] == ".json" else list(_text_entries(path))
    if entries and not any(is_like(cell, _ID) for cell in entries[0]):
        del entries[0]  # a header
    if not entries:
        raise InputError(f"{path}: the dictionary is empty.")
    columns = [pa.array(column, pa.string()) for column in zip(*entries, strict=True)]
    if re.search("(2|to)_?i", path.name.lower()):  # as in entity2id; it decides only if both columns could be the ids
        columns.reverse()
    ids, names = sorted(columns, key=lambda column: (share_like(column, _ID) < 1, not _counts_up(column)))
    if share_like(ids, _ID) < 1:
        raise InputError(f"{path}: expected a name and a whole number, its id, on each line.")
    missing = written.filter(pc.invert(pc.is_in(written, ids)))
    if share(pc.is_in(written, names)) == 1 and (len(missing) or not are_ids_likely):
        return None
    if len(missing):
        raise InputError(f"{path}: no name is listed for the id {missing[0].as_py()}.")
    for what, column in (("id", ids), ("name", names)):
        counts = column.value_counts()
        if len(repeated := counts.field("values").filter(pc.greater(counts.field("counts"), 1))):
            raise InputError(f"{path}: the {what} {repeated[0].as_py()!r} is listed twice.")
    return dict(zip(ids.to_pylist(), names.to_pylist(), strict=True))


def _counts_up(column: pa.Array) -> bool:
    """Whether `column` holds the numbers from 0 or from 1, in any order."""
    values = set(column.to_pylist())
    return any(values == set(map(str, range(start, start + len(column)))) for start in (0, 1))


def _json_entries(path: Path) -> list[list[str]]:
    try:
        with open_bytes(path) as file:
            return [[canonical(str(cell)) for cell in entry] for entry in json.load(file).items()]
    except (ValueError, AttributeError, RecursionError):
        raise InputError(f"{path}: expected one JSON object of names and their ids.") from None


def _text_entries(path: Path) -> Iterator[list[str]]:
    """The two cells of each entry. A first line with only their number is skipped."""
    lines = [(number, line.strip()) for number, line in enumerate(read_lines(path), 1) if line.strip(" \t,;\n")]
    if lines and is_like(lines[0][1], _ID):
        del lines[0]
    delimiter = next((d for d in "\t,;|" if all(d in line for _, line in lines)), None)
    is_id_first = all(is_like(line.split()[0], _ID) for _, line in lines[1:])
    for number, line in lines:
        if delimiter is None:
            cells = line.split(maxsplit=1) if is_id_first else line.rsplit(maxsplit=1)
        else:
            cells = line.split(delimiter) if delimiter == "\t" else next(csv.reader([line], delimiter=delimiter))
        cells = [canonical(cell) for cell in cells]
        if len(cells) != 2 or not all(cells):
            raise InputError(f"{path}, line {number}: expected a name and its id, and nothing else.")
        yield cells


def _renamed(rows: Rows, roles: tuple[str, ...], names: dict[str, str]) -> Rows:
    ids, values, table = pa.array(list(names)), pa.array(list(names.values())), rows.table
    for role in roles:
        table = table.set_column(table.column_names.index(role), role, values.take(pc.index_in(table[role], ids)))
    return replace(rows, table=table)
