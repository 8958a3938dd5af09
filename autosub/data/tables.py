"""Parquet files, and tables handed over from Python."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from autosub.config.source import Columns
from autosub.data import limits
from autosub.data.header import ROLES, find_columns, no_header
from autosub.data.rows import Rows, clean
from autosub.errors import InputError


def read_parquet(path: Path, columns: Columns) -> Rows:
    """The triples of a Parquet file. Numbers become names."""
    with pq.ParquetFile(path) as file:
        limits.refuse_over(limits.ROWS, file.metadata.num_rows, "rows", path)
        names = file.schema_arrow.names
        chosen = {role: names[position] for role, position in _positions(names, columns, path).items()}
        table = file.read(list(set(chosen.values())))
    table = pa.table({role: table[name] for role, name in chosen.items()})
    return Rows(path, clean(table, lambda row: f"{path}, row {row + 1}"))


def read_python(data: Any, columns: Columns) -> Rows:
    """The triples of a DataFrame, a sequence or array of triples, or an object with `.triples`."""
    import pandas as pd

    where = f"The given {type(data).__name__}"
    try:
        frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(getattr(data, "triples", data))
    except (ValueError, TypeError) as error:
        raise InputError(f"{where} is not a DataFrame or a list of (head, relation, tail).") from error
    if frame.empty:
        return Rows(where, pa.table(dict.fromkeys(ROLES, pa.array([], pa.string()))))
    cells = {}
    for role, position in _positions([str(name) for name in frame.columns], columns, where).items():
        column = frame.iloc[:, position]
        cells[role] = pa.array(column if column.dtype.kind in "iuf" else column.astype("string"))
    return Rows(where, clean(pa.table(cells), lambda row: f"{where}, row {row + 1}"))


def _positions(names: list[str], columns: Columns, where: object) -> dict[str, int]:
    if names == ["0", "1", "2"] and not {name for _, name in columns} & set(names):
        names = list(ROLES)
    if positions := find_columns(names, columns, where):
        return positions
    raise no_header(names, columns, where)
