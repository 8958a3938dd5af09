"""Reads a user's own vectors: a column of ids, and either one column of lists or a column for each number."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autosub.config.entities import EntityColumns
from autosub.data.entities.rows import id_column, is_header, is_index, refuse_bad_ids
from autosub.data.entities.sheets import Sheet, Where, as_names, open_sheet
from autosub.data.readers.lines import unreadable
from autosub.data.readers.values import NUMBER, share_like
from autosub.errors import InputError

MOST_DIMENSIONS = 16_384
_LIST = rf"[\[(]?\s*{NUMBER}([\s,;]+{NUMBER})*[\s,]*[\])]?"
_BETWEEN_NUMBERS = r"[\s,;]+"


@dataclass(frozen=True)
class Vectors:
    """Vectors by id. They are never all in memory at once."""

    origin: object
    ids: pa.ChunkedArray
    blocks: Callable[[], Iterator[np.ndarray]]
    """Gives float32 `[rows, width]` blocks, in the order of `ids`."""
    is_given: bool = True
    """Whether they come from a user's file, and not from a stored table."""


def read_vectors(path: Path) -> Vectors:
    """The vectors in `path`. A row with an id and no numbers has no vector."""
    with unreadable(path):
        sheet = open_sheet(path, _is_header)
        id_position = id_column(sheet) or 0
        positions, is_list = _number_columns(sheet, id_position)
        filled_rows = partial(_filled_rows, sheet, id_position, positions)
        ids = pa.chunked_array([ids for ids, _, _ in filled_rows()], pa.large_string())
    if not len(ids):
        raise InputError(f"{path}: the file holds no vectors.")

    def blocks() -> Iterator[np.ndarray]:
        width = None
        for _, columns, where in filled_rows():
            with unreadable(path):
                block = _from_lists(columns[0], width, where) if is_list else _from_columns(columns, where)
            width = block.shape[1]
            if width > MOST_DIMENSIONS:
                raise InputError(f"{path}: more than {MOST_DIMENSIONS:,} numbers in a vector, which is the limit.")
            if len(bad := np.flatnonzero(~np.isfinite(block).all(axis=1))):
                raise InputError(f"{where(int(bad[0]))}: the vector has a number that is missing or not finite.")
            yield block

    return Vectors(path, ids, blocks)


def _is_header(row: Sequence[str]) -> bool:
    """A row with a usual name, with the numbers 0, 1, ... that pandas gives to columns, or with no vector."""
    cells = [cell.strip() for cell in row[1:] if cell.strip()]
    is_counting = cells == [str(number) for number in range(len(cells))]
    has_numbers = share_like(pa.array(cells, pa.string()), _LIST) > 0
    return is_header(EntityColumns(), row) or (bool(cells) and (is_counting or not has_numbers))


def _number_columns(sheet: Sheet, id_position: int) -> tuple[list[int], bool]:
    """The columns that hold the vectors, judged by the first rows, and whether that is one column of lists."""
    others = [at for at, name in enumerate(sheet.header) if at != id_position and not is_index(name)]
    first = next(sheet.batches([id_position, *others]), None)
    lists, numbers = [], []
    for position, column in zip(others, first[0][1:] if first else (), strict=False):
        if pa.types.is_nested(column.type):
            lists.append(position)
        elif pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            numbers.append(position)
        else:
            cells = as_names(column, str).drop_null()
            if share_like(cells, NUMBER) >= 0.5:
                numbers.append(position)
            elif share_like(cells, _LIST) >= 0.5:
                lists.append(position)
    if len(lists) > 1:
        raise InputError(f"{sheet.path}: both {' and '.join(repr(sheet.header[at]) for at in lists[:2])} hold lists.")
    if not lists and not numbers:
        raise InputError(f"{sheet.path}: no vectors. Beside the ids, give a column of lists, or columns of numbers.")
    return lists or numbers, bool(lists)


def _filled_rows(
    sheet: Sheet, id_position: int, positions: list[int]
) -> Iterator[tuple[pa.Array, list[pa.Array], Where]]:
    """By batch: the ids and the columns of numbers, of the rows that have any."""
    for (raw_ids, *columns), where in sheet.batches([id_position, *positions]):
        ids = as_names(raw_ids, where)
        columns = [as_names(column, where) if _is_text(column) else column for column in columns]
        is_filled = np.any([~column.is_null(nan_is_null=True).to_numpy(False) for column in columns], axis=0)
        refuse_bad_ids(ids, pa.array(is_filled), where)
        if len(kept := np.flatnonzero(is_filled)):
            kept_where = partial(_where_kept, where, kept)
            yield ids.take(kept), [column.take(kept) for column in columns], kept_where


def _where_kept(where: Where, kept: np.ndarray, row: int) -> str:
    return where(int(kept[row]))


def _is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _from_lists(column: pa.Array, width: int | None, where: Where) -> np.ndarray:
    if _is_text(column):
        column = pc.split_pattern_regex(pc.utf8_trim(column, "[](), \n"), _BETWEEN_NUMBERS)
    lengths = pc.list_value_length(column).to_numpy()
    width = int(lengths[0]) if width is None else width
    if len(uneven := np.flatnonzero(lengths != width)):
        row = int(uneven[0])
        raise InputError(f"{where(row)}: the vector has {lengths[row]} numbers, and the first has {width}.")
    if not width:
        raise InputError(f"{where(0)}: the vector is empty.")
    return _as_floats(pc.list_flatten(column), lambda at: where(at // width)).reshape(-1, width)


def _from_columns(columns: list[pa.Array], where: Where) -> np.ndarray:
    return np.column_stack([_as_floats(column, where) for column in columns])


def _as_floats(values: pa.Array, where: Where) -> np.ndarray:
    if _is_text(values):
        is_number = pc.match_substring_regex(values, f"^(?:{NUMBER.removesuffix('%?')})$")
        if (row := pc.index(is_number, False).as_py()) >= 0:
            raise InputError(f"{where(row)}: {values[row].as_py()[:40]!r} is not a number.")
        values = pc.replace_substring(pc.replace_substring(values, ",", "."), "−", "-")
    return values.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
