"""Turns the public functions' arguments into a space or a config."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from autosub.config.reading import Document
from autosub.config.space import Space
from autosub.errors import InputError

Data = Any
"""A name or a path; or, held in memory, a DataFrame, a list of triples or PyKEEN's labelled triples."""


def check_split(split: str) -> None:
    """Refuse any name but those of the two held-out splits."""
    if split not in ("valid", "test"):
        raise InputError(f"The split is {split!r}: should be 'valid' or 'test'.")


def read[T](
    reader: Callable[[Document, dict[str, Any]], T],
    source: Document,
    data: Data,
    overrides: Mapping[str, Any] | None,
    **options: Any,
) -> T:
    """Read the space or config `source` with `reader`, changed by `overrides`, `options` and `data`.

    Options that are None were not given, and change nothing. A table in memory is first stored as a file in the cache.
    """
    changes = {**(overrides or {}), **{key: value for key, value in options.items() if value is not None}}
    if data is not None and not isinstance(data, str | os.PathLike):
        from autosub.tasks.registry import TASKS

        without_data: Any = reader(source, changes)  # its settings say how the table is read
        config = without_data.base if isinstance(without_data, Space) else without_data
        data = TASKS[config.task].stage(data, config)
    return reader(source, changes if data is None else {**changes, "data": data})
