"""JSON Lines: an object or an array on each line.

Python's parser reads it, because Arrow's refuses a key that holds both numbers and text, and rewrites names that
look like dates.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autosub.config.source import Columns
from autosub.data.readers.lines import read_lines, scan
from autosub.data.readers.options import Options
from autosub.data.readers.records import Record, read_records
from autosub.data.readers.rows import Rows
from autosub.errors import InputError

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
"""Numbers stay as they are written. NaN, which Python writes for a missing value, is one."""


def read_json_lines(path: Path, columns: Columns, options: Options) -> Rows:
    """The rows of a JSON Lines file. Its keys are the columns, and those of a nested object are `key.inner`."""
    scan(path)
    return read_records(path, "line", _records(path), columns, options)


def _records(path: Path) -> Iterator[tuple[int, Record]]:
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            value = _DECODER.decode(line.strip())
            if not isinstance(value, dict | list):
                raise ValueError("it holds a single value")
            fields = dict(enumerate(value)) if isinstance(value, list) else _as_apoc_row(value) or value
            record = dict(_cells(fields))
            if "\\u" in line:  # only an escape can give half a character, which Arrow cannot hold
                "".join([*record, *record.values()]).encode()
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", None) or getattr(error, "reason", error)
            raise InputError(f"{path}, line {number}: expected one whole JSON object a line ({cause}).") from None
        yield number, record


def _cells(fields: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        elif isinstance(value, list):  # no name, so it must not be found under a role's
            yield f"{prefix}{key} (a list)", ""
        else:
            yield f"{prefix}{key}", "" if value is None else str(value)


def _as_apoc_row(line: dict[str, Any]) -> dict[str, Any] | None:
    """A line of Neo4j's apoc.export.json, under the names that its CSV export uses; None for any other line."""
    properties = line["properties"] if isinstance(line.get("properties"), dict) else {}
    match line:
        case {"type": "node", "id": node}:
            labels = line["labels"] if isinstance(line.get("labels"), list) else []
            return {"_id": node, "_labels": "".join(f":{label}" for label in labels), **properties}
        case {"type": "relationship", "label": relation, "start": {"id": head}, "end": {"id": tail}}:
            return {"_start": head, "_end": tail, "_type": relation, **properties}
    return None
