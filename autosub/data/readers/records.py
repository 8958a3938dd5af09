"""Formats whose rows are records of named cells, in which not every record need have every name."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from autosub.config.source import Columns
from autosub.data import limits
from autosub.data.readers.layouts import is_split_file
from autosub.data.readers.options import Options
from autosub.data.readers.rows import Rows, chosen_rows, clean
from autosub.data.readers.tables import choose_by_labels
from autosub.data.readers.values import SAMPLE_ROWS
from autosub.errors import InputError

Record = dict[str, str]


def read_records(
    path: Path, unit: str, records: Iterator[tuple[int, Record]], columns: Columns, options: Options
) -> Rows:
    """The rows of `records`. Each comes with its number, which messages give after the word `unit`."""
    tables, numbers, labels = [], [], dict[str, None]()
    while batch := list(islice(records, 2**12)):
        names = dict.fromkeys(name for _, record in batch for name in record)
        labels |= names
        limits.refuse_over(limits.KEYS, len(labels), "different keys", path)
        cells = {name: pa.array([record.get(name) for _, record in batch], pa.string()) for name in names}
        if cells:
            tables.append(pa.table(cells))
            numbers.append(np.array([number for number, _ in batch]))
    if not tables:
        raise InputError(f"{path}: the file holds no triples.")
    table, number = pa.concat_tables(tables, promote_options="default"), np.concatenate(numbers)
    sample = [[cell or "" for cell in row.values()] for row in table.slice(0, SAMPLE_ROWS).to_pylist()]
    choice = choose_by_labels(path, columns, options, table.column_names, sample, is_split_file(path))
    chosen = pa.table({key: table.column(position) for key, position in choice.columns().items()})
    return chosen_rows(path, clean(chosen, lambda row: f"{path}, {unit} {number[row]}", options), choice)
