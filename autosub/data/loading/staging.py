"""Tables from Python become files in the cache, so that workers and later runs can read them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from autosub.config.source import Source
from autosub.data.cache import cached, digest
from autosub.data.dataset import SPLITS
from autosub.data.readers.layouts import SPLIT_WORDS
from autosub.data.readers.meaning import refuse_empty, true_triples
from autosub.data.readers.options import Options
from autosub.data.readers.tables import as_parquet, read_python
from autosub.errors import InputError


def stage_tables(data: Any, source: Source) -> Path:
    """Store one table from Python as a Parquet file in the cache, or three as a split folder. Gives its path."""
    options = Options.of(source)
    splits = _as_splits(data)
    if splits is None:
        [rows] = true_triples([read_python(data, source.columns, options)])
        refuse_empty(rows)
        return _store({"table.parquet": as_parquet(rows)}) / "table.parquet"

    parts = [read_python(table, source.columns, options, f"{split} split") for split, table in splits.items()]
    parts = true_triples(parts)
    refuse_empty(parts[0])
    # An empty table counts as a split that was not given.
    files = {
        f"tables/{split}.parquet": as_parquet(rows)
        for split, rows in zip(splits, parts, strict=True)
        if len(rows.table)
    }
    return _store(files) / "tables"


def _as_splits(data: Any) -> dict[str, Any] | None:
    """The tables by split, in the order of SPLITS; None if `data` is one table."""
    if isinstance(data, Mapping) and "train" in data:
        unknown = [key for key in data if key not in SPLIT_WORDS]
        tables = {SPLIT_WORDS[key]: table for key, table in data.items() if key in SPLIT_WORDS}
        if unknown or len(tables) < len(data):
            raise InputError(f"The given splits are {', '.join(map(repr, data))}: should be train, valid and test.")
        return {split: tables[split] for split in SPLITS if tables.get(split) is not None}
    if not isinstance(data, list | tuple) or not data or not _is_table(data[0]):
        return None
    if len(data) != len(SPLITS):
        raise InputError(
            f"The data is {len(data)} tables. Give one, or three as (train, valid, test), or name them, as in "
            '{"train": ..., "test": ...}.'
        )
    return _as_splits(dict(zip(SPLITS, data, strict=True)))


def _is_table(value: Any) -> bool:
    """Whether `value` is a table, and not one row."""
    value = getattr(value, "triples", value)
    if hasattr(value, "ndim"):
        return value.ndim == 2
    return isinstance(value, Sequence) and len(value) > 0 and isinstance(value[0], list | tuple | Mapping)


def _store(files: dict[str, bytes]) -> Path:
    def fill(folder: Path) -> None:
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)

    # A single table goes by its content alone, as in the paths that stored studies hold.
    names = [list(files)] if "table.parquet" not in files else []
    return cached("tables", digest(*files.values(), *names), fill)
