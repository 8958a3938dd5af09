"""A user's table of triples, read a batch at a time with every row and every column kept."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from autosub.config.source import Columns
from autosub.data.readers.choice import ColumnChoice
from autosub.data.readers.column_names import NEGATED, PERHAPS_TRUTH, ROLES, TRUTH, TYPE_ROLES, is_named
from autosub.data.readers.layouts import PARQUET, stem_and_extension
from autosub.data.readers.lines import scan, unreadable
from autosub.data.readers.options import Options
from autosub.data.readers.rows import ONLY_RELATION, as_text
from autosub.data.readers.tables import choose_in_frame
from autosub.data.readers.text import checked_rows, find_layout, quotes_are_text
from autosub.data.readers.truth import DROP, KEEP
from autosub.data.readers.values import SAMPLE_ROWS, among, as_flags
from autosub.errors import InputError
from autosub.paths import as_path
from autosub.tasks.link.vocabulary import Vocabulary
from autosub.tasks.names import Names

BATCH_ROWS = 2**17
"""Rows of one batch that share a query share its cost."""
_OPTIONS = Options(skips_incomplete=True)
"""A row with an empty name is kept, and its name is unknown."""


@dataclass(frozen=True)
class TripleTable:
    origin: object
    """What messages call it."""
    positions: dict[str, int]
    """By role, its column's position."""
    rows: int
    batches: Callable[[], Iterator[pd.DataFrame]]
    """All rows in order, in at least one batch."""

    def triples(self, batch: pd.DataFrame, vocabulary: Vocabulary) -> tuple[np.ndarray, list[str]]:
        """The ids of a batch's triples, `[rows, 3]`, with -1 for an unknown name; and those names."""
        ids, unknown = [], []
        for role in ROLES:
            names = self._text(batch, role).to_pylist() if role in self.positions else [ONLY_RELATION] * len(batch)
            known = vocabulary.relations if role == "relation" else vocabulary.entities
            found = _find(names, known)
            if f"{role}_type" in self.positions:
                types = self._text(batch, f"{role}_type").to_pylist()
                typed = known.find_all(
                    f"{kind.strip()}:{name.strip()}" for kind, name in zip(types, names, strict=True)
                )
                found = np.where(typed >= 0, typed, found)
            ids.append(found)
            unknown += [names[row] for row in np.flatnonzero(found < 0)]
        return np.column_stack(ids), unknown

    def truth(self, batch: pd.DataFrame) -> np.ndarray:
        """Whether each row is marked true. Raises `InputError` if no column says so, or if it is unclear in a row."""
        role, position = self._truth_column(list(map(str, batch.columns)))
        flags = as_flags(self._column(batch.iloc[:, position], role))
        is_true, is_false = (np.asarray(among(flags, words[role])) for words in (KEEP, DROP))
        if len(unclear := np.flatnonzero(~is_true & ~is_false)):
            row = ", ".join(repr(self._text(batch, end)[unclear[0]].as_py()[:40]) for end in ("head", "tail"))
            raise InputError(
                f"{self.origin}: column {batch.columns[position]!r} holds {flags[unclear[0]].as_py()[:40]!r} in the "
                f"row of {row}. Write 1 for a true triple and 0 for a false one."
            )
        return is_true

    def _truth_column(self, labels: list[str]) -> tuple[str, int]:
        for role in ("truth", "negated"):
            if role in self.positions:
                return role, self.positions[role]
        for role, pattern in (("truth", TRUTH), ("negated", NEGATED), ("truth", PERHAPS_TRUTH)):
            for position, label in enumerate(labels):
                if position not in self.positions.values() and is_named(label, pattern):
                    return role, position
        raise InputError(f"{self.origin} needs a column named truth, with 1 for a true triple and 0 for a false one.")

    def _text(self, batch: pd.DataFrame, role: str) -> pa.Array:
        return self._column(batch.iloc[:, self.positions[role]], role)

    def _column(self, column: pd.Series, role: str) -> pa.Array:
        cells = pa.array(column if column.dtype.kind in "iuf" else column.astype("string"), from_pandas=True)
        return as_text(cells, role, lambda row: str(self.origin)).fill_null("")


def open_triples(given: Any, columns: Columns, usual: Columns) -> TripleTable:
    """A file, a DataFrame or a list of triples. A file is checked throughout, so that no long job ends in its error.

    `columns` are the user's settings for this table. Without any, a header decides, or else the `usual` columns,
    which are those of the model's own data.
    """
    if columns != Columns():
        choices = [columns]
    else:
        choices = [columns, Columns(**usual.model_dump(include={*ROLES, *TYPE_ROLES})), Columns(truth=len(ROLES) + 1)]
    if not isinstance(given, str | os.PathLike):
        return _from_python(given, choices)
    path = as_path(given)
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: not a regular file. Give one CSV, TSV or Parquet file.")
    with unreadable(path):
        return _from_parquet(path, choices) if stem_and_extension(path)[1] in PARQUET else _from_text(path, choices)


def _find(names: list[str], known: Names) -> np.ndarray:
    """A name may have the apostrophe with which autosub's own files keep it from being a formula."""
    found = known.find_all(names)
    rows = np.flatnonzero(found < 0)
    found[rows] = known.find_all(names[row].removeprefix("'") for row in rows)
    return found


def _choose[T](
    attempt: Callable[[Columns], T], choice_of: Callable[[T], ColumnChoice], choices: Sequence[Columns]
) -> T:
    """The first reading that finds a header; or else the first that fits, the model's own columns before none."""
    readings = {}
    for number, columns in enumerate(choices):
        with suppress(InputError):
            readings[number] = attempt(columns)
            if choice_of(readings[number]).header:
                return readings[number]
    return readings.get(1) or next(iter(readings.values()), None) or attempt(choices[0])


def _labels(choice: ColumnChoice, width: int) -> list[str]:
    """A distinct name for each column: the header's, or else its role or its position."""
    roles, labels = {position: role for role, position in choice.positions.items()}, []
    for position in range(width):
        label = choice.name(position) or roles.get(position, "")
        labels.append(label if label and label not in labels else f"column {position + 1}")
    return labels


def _from_text(path: Path, choices: Sequence[Columns]) -> TripleTable:
    scan(path)
    layout = _choose(lambda columns: find_layout(path, columns, _OPTIONS), lambda found: found.choice, choices)
    labels, header = _labels(layout.choice, layout.width), list(layout.choice.header or ())

    def rows(quoted: bool) -> Iterator[list[str]]:
        cells = (row[: layout.width] for _, row in checked_rows(path, layout, _OPTIONS, quoted))
        return (row for row in cells if "".join(row).strip() and row != header)  # joined exports repeat the header

    try:
        count, is_quoted = sum(1 for _ in rows(quoted=True)), True
    except InputError:
        if layout.delimiter != "\t" or not quotes_are_text(path):
            raise
        count, is_quoted = sum(1 for _ in rows(quoted=False)), False

    def batches() -> Iterator[pd.DataFrame]:
        remaining = rows(is_quoted)
        for _ in range(0, max(count, 1), BATCH_ROWS):
            yield pd.DataFrame(list(islice(remaining, BATCH_ROWS)), columns=labels, dtype="string")

    return TripleTable(path, layout.choice.positions, count, batches)


def _from_parquet(path: Path, choices: Sequence[Columns]) -> TripleTable:
    def batches(size: int = BATCH_ROWS) -> Iterator[pd.DataFrame]:
        with unreadable(path), pq.ParquetFile(path) as file:
            for batch in file.iter_batches(size) if file.metadata.num_rows else [file.schema_arrow.empty_table()]:
                yield batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)

    choice, _ = _choose_in(next(batches(SAMPLE_ROWS)), path, choices, is_labelled=True)
    return TripleTable(path, choice.positions, pq.read_metadata(path).num_rows, batches)


def _from_python(given: Any, choices: Sequence[Columns]) -> TripleTable:
    origin = f"The given {type(given).__name__}"
    try:
        frame = given if isinstance(given, pd.DataFrame) else pd.DataFrame(getattr(given, "triples", given))
    except (ValueError, TypeError) as error:
        raise InputError(f"{origin} is not a DataFrame or a list of (head, relation, tail).") from error
    if not len(frame.columns):
        frame = pd.DataFrame(columns=list(ROLES))
    choice, skipped = _choose_in(frame, origin, choices, is_labelled=frame is given)
    if frame is not given or skipped:
        frame = frame.iloc[skipped:].set_axis(_labels(choice, len(frame.columns)), axis=1)

    def batches() -> Iterator[pd.DataFrame]:
        return (frame.iloc[first : first + BATCH_ROWS] for first in range(0, max(len(frame), 1), BATCH_ROWS))

    return TripleTable(origin, choice.positions, len(frame), batches)


def _choose_in(
    frame: pd.DataFrame, origin: Any, choices: Sequence[Columns], is_labelled: bool
) -> tuple[ColumnChoice, int]:
    """The roles of a frame's columns, and how many rows its header takes."""
    return _choose(
        lambda columns: choose_in_frame(frame, columns, _OPTIONS, origin, is_labelled), lambda found: found[0], choices
    )
