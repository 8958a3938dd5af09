"""Parquet files, and tables handed over from Python."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from autosub.config.source import Columns
from autosub.data import limits
from autosub.data.drafting.described import ENTITY_FIELDS, Described
from autosub.data.readers.brackets import refuse_bracketed_rows
from autosub.data.readers.choice import ColumnChoice
from autosub.data.readers.column_names import ROLES
from autosub.data.readers.header import ColumnChooser, is_counting
from autosub.data.readers.layouts import is_split_file
from autosub.data.readers.options import DEFAULT_OPTIONS, Options
from autosub.data.readers.rows import Rows, chosen_rows, clean
from autosub.data.readers.values import SAMPLE_ROWS, FirstRows
from autosub.errors import InputError

_READ_AS = b"autosub"
"""The key of the metadata that `as_parquet` writes."""
_PANDAS_LABELS = ["0", "1", "2"]


def read_parquet(path: Path, columns: Columns, options: Options = DEFAULT_OPTIONS) -> Rows:
    """The rows of a Parquet file. Numbers become names."""
    with pq.ParquetFile(path) as file:
        limits.refuse_over(limits.ROWS, file.metadata.num_rows, "rows", path)
        schema = file.schema_arrow
        if _READ_AS in (schema.metadata or {}):
            return _from_parquet(path, file.read(), json.loads(schema.metadata[_READ_AS]))
        names = schema.names
        plain = [field.name for field in schema if has_text(field.type) and names.count(field.name) == 1]
        first = next(file.iter_batches(SAMPLE_ROWS, columns=plain), pa.table({}))
        texts = pa.table({name: first[name].cast(pa.string()) for name in first.column_names}).to_pylist()
        sample = [[row.get(name) or "" for name in names] for row in texts]
        choice = choose_by_labels(path, columns, options, names, sample, is_split_file(path))
        describing = {key: at for key, at in choice.describing.items() if names[at] in plain}
        choice = replace(choice, spare=[at for at in choice.spare if names[at] in plain], describing=describing)
        chosen = {key: names[position] for key, position in choice.columns().items()}
        table = file.read(list(set(chosen.values())))
    table = pa.table({key: table[name] for key, name in chosen.items()})
    return chosen_rows(path, clean(table, lambda row: f"{path}, row {row + 1}", options), choice)


def read_python(data: Any, columns: Columns, options: Options = DEFAULT_OPTIONS, title: str = "") -> Rows:
    """The rows of a DataFrame, a sequence or array of triples, or an object with `.triples`.

    Messages call it `title`, or else by its type.
    """
    import pandas as pd

    where = f"The given {title or type(data).__name__}"
    try:
        frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(getattr(data, "triples", data))
    except (ValueError, TypeError) as error:
        raise InputError(f"{where} is not a DataFrame or a list of (head, relation, tail).") from error
    if frame.empty:
        return Rows(where, pa.table(dict.fromkeys(ROLES, pa.array([], pa.string()))))
    choice, skipped = choose_in_frame(frame, columns, options, where, is_labelled=frame is data)
    cells = {}
    for key, position in choice.columns().items():
        column = frame.iloc[skipped:, position]
        if key not in choice.positions and column.dtype == object:  # it may hold anything
            column = column.map(str, na_action="ignore")
        cells[key] = pa.array(column if column.dtype.kind in "iuf" else column.astype("string"))
    return chosen_rows(where, clean(pa.table(cells), lambda row: f"{where}, row {skipped + row + 1}", options), choice)


def as_parquet(rows: Rows) -> bytes:
    """A file from which `read_parquet` gives back the checked `rows`, whatever the settings."""
    read_as = json.dumps({"counts": rows.counts, "columns": rows.columns, "header": list(rows.header)})
    table = rows.table
    if len(rows.described.entities):  # they follow as rows without a head
        table = pa.concat_tables([table, rows.described.entities], promote_options="default")
    stream = pa.BufferOutputStream()
    pq.write_table(table.replace_schema_metadata({_READ_AS: read_as}), stream)
    return stream.getvalue().to_pybytes()


def _from_parquet(path: Path, table: pa.Table, read_as: dict[str, Any]) -> Rows:
    described = Described()
    if "id" in table.column_names:
        is_triple = pc.field("head").is_valid()
        described = Described(table.filter(~is_triple).select(ENTITY_FIELDS).replace_schema_metadata())
        table = table.filter(is_triple).drop_columns(ENTITY_FIELDS)
    counts, header = Counter(read_as["counts"]), read_as.get("header", ())
    return Rows(path, table, counts, read_as["columns"], header=header, described=described)


def has_text(kind: pa.DataType) -> bool:
    """Whether values of this type can always be cast to text."""
    if pa.types.is_dictionary(kind):
        return has_text(kind.value_type)
    return pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or kind in (pa.string(), pa.large_string())


def choose_in_frame(
    frame: Any, columns: Columns, options: Options, where: str, is_labelled: bool
) -> tuple[ColumnChoice, int]:
    """The choice, and how many rows its header takes. A frame that was made from a list is not `is_labelled`."""
    labels = [str(name) for name in frame.columns]
    first = frame.head(SAMPLE_ROWS).astype(object)
    sample = [list(map(str, row)) for row in first.where(first.notna(), "").to_numpy()]
    if labels != list(map(str, range(len(labels)))):
        return choose_by_labels(where, columns, options, labels, sample), 0
    chooser = ColumnChooser(where, columns, options=options)
    if not is_counting(sample[0]) and (choice := chooser.if_header(sample[0], sample[1:], where)):
        return choice, 1
    if is_labelled or "0" in (str(column) for _, column in columns):
        return choose_by_labels(where, columns, options, labels, sample), 0
    refuse_bracketed_rows(sample, where)
    if choice := chooser.by_order(labels, sample, where) or _plain_triples(where, columns, labels, sample):
        return choice, 0
    raise chooser.refusal(sample[0], sample, where, is_header=False)


def _plain_triples(origin: object, columns: Columns, labels: Sequence[str], sample: FirstRows) -> ColumnChoice | None:
    """Three unnamed columns are read in order under settings that name the columns of some file."""
    if labels != _PANDAS_LABELS or any(str(column).isdecimal() for _, column in columns):
        return None
    return ColumnChooser(origin, Columns()).by_header(labels, sample, origin)


def choose_by_labels(
    origin: object, columns: Columns, options: Options, labels: Sequence[str], sample: FirstRows, is_split: bool = False
) -> ColumnChoice:
    """The roles of columns that have `labels`. Raises `InputError`, with advice, if they are not clear."""
    refuse_bracketed_rows(sample, origin)
    chooser = ColumnChooser(origin, columns, is_split, options)
    if choice := chooser.by_header(labels, sample, origin) or _plain_triples(origin, columns, labels, sample):
        return choice
    raise chooser.refusal(labels, sample, origin, is_header=True)
