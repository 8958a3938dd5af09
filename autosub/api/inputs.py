"""Turns the public functions' arguments into a space or a config."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from autosub.config.reading import Document
from autosub.config.space import Space

Data = Any
"""A name or a path; or, held in memory, a DataFrame, a list of triples or PyKEEN's labelled triples."""


def read[T](
    reader: Callable[[Document, dict[str, Any]], T],
    source: Document,
    data: Data,
    overrides: Mapping[str, Any] | None,
    **options: Any,
) -> T:
    """Read `source` with `overrides`, and with those `options` and `data` that are given."""
    changes = {**(overrides or {}), **{key: value for key, value in options.items() if value is not None}}
    if data is not None and not isinstance(data, str | os.PathLike):
        from autosub.tasks.registry import TASKS

        plain: Any = reader(source, changes)
        config = plain.base if isinstance(plain, Space) else plain
        data = TASKS[config.task].stage(data, config)
    return reader(source, changes if data is None else {**changes, "data": data})
