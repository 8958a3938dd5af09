"""The user's files that an entity table is made from."""

import io
import os
from pathlib import Path
from typing import Any

from autosub.config.entities import FILE_KEYS, Entities
from autosub.config.settings import Config
from autosub.data import limits
from autosub.data.cache import cached, digest
from autosub.errors import InputError, did_you_mean
from autosub.paths import as_path

DESCRIBED = ("described.parquet", "described_relations.parquet")
"""The files in a dataset's folder that hold what the data itself says of its entities and of its relations."""


class NoSuchColumnError(InputError):
    """A table lacks a column that `entities.columns` names."""


def entity_files(settings: Entities) -> dict[str, Path]:
    """By setting, the files that `settings` names. Refuses one that is missing or too large."""
    files = {key: as_path(name) for key in FILE_KEYS if (name := getattr(settings, key)) is not None}
    for key, path in files.items():
        if not os.path.isfile(path):  # noqa: PTH113 (never raises)
            if os.path.exists(path):  # noqa: PTH110
                raise InputError(f"{path}: not a regular file. entities.{key} takes one CSV, TSV or Parquet file.")
            hint = did_you_mean(path.name, (other.name for other in path.parent.glob("*")))
            raise InputError(f"{path}: no such file, which entities.{key} names.{hint}")
        limits.refuse_over(limits.FILE_BYTES, path.stat().st_size, "bytes", path)
    return files


def entity_paths(config: Config) -> list[Path]:
    """The files of `config.entities`, which must be as open as whatever is made from them."""
    return list(entity_files(getattr(config, "entities", Entities())).values())


def table_path(table: Any) -> str:
    """The path of an entity table. A DataFrame is first stored as a file in the cache."""
    if isinstance(table, str | os.PathLike):
        return os.fspath(table)
    import pandas as pd

    if not isinstance(table, pd.DataFrame):
        raise InputError(f"entities is a {type(table).__name__}: give a file's path, or a DataFrame.")
    frame = table.rename(columns=str)
    if frame.columns.has_duplicates:
        raise InputError(f"The given entities have two columns named {frame.columns[frame.columns.duplicated()][0]!r}.")
    # Arrow refuses a column that mixes numbers with text.
    frame = frame.astype({name: "string" for name in frame.columns if frame[name].dtype == object})
    has_own_index = frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index)
    frame.to_parquet(stream := io.BytesIO(), index=has_own_index)
    content, name = stream.getvalue(), "entities.parquet"
    return str(cached("tables", digest(content), lambda folder: (folder / name).write_bytes(content)) / name)
