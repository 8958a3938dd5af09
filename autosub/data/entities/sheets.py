"""A table of any columns, in delimited text or Parquet, read a batch at a time."""

import csv
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from autosub.data import limits
from autosub.data.readers.layouts import GRAPHML, JSON_LINES, PARQUET, RDF, stem_and_extension
from autosub.data.readers.lines import read_lines, scan
from autosub.data.readers.rows import as_text
from autosub.data.readers.text import advice_on_spare_fields, split_records
from autosub.data.readers.values import SAMPLE_ROWS
from autosub.data.spelling import PADDING, canonical
from autosub.errors import InputError

_DELIMITERS = "\t,;|"
_BATCH_CELLS = 2**16
_MOST_TITLES = 5

Where = Callable[[int], str]
"""Says where a row of a batch came from."""
IsHeader = Callable[[Sequence[str]], bool]


class Sheet(ABC):
    """A file's columns, by their positions from 0."""

    path: Path
    header: list[str]
    """The columns' names or, if the file has no header, its first row."""
    has_header: bool

    @abstractmethod
    def batches(self, positions: Sequence[int]) -> Iterator[tuple[list[pa.Array], Where]]:
        """Some columns of all rows, in the file's order."""


def open_sheet(path: Path, is_header: IsHeader) -> Sheet:
    """The table in `path`. In a text file, the header is the first of the top rows that `is_header` accepts."""
    extension = stem_and_extension(path)[1]
    if extension in (*JSON_LINES, ".json", *RDF, GRAPHML):
        raise InputError(f"{path}: this table cannot be a {extension} file. Save it as CSV, TSV or Parquet.")
    return _ParquetSheet(path) if extension in PARQUET else _TextSheet(path, is_header)


def as_names(column: pa.Array, where: Where) -> pa.Array:
    """Any column as text that is spelt as a dataset spells names. An empty cell is null."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    text = pc.utf8_trim(as_text(column, "head", where), PADDING)
    unusual = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    respelt = pa.array(map(canonical, text.filter(unusual).to_pylist()), pa.string())
    text = pc.replace_with_mask(text, unusual, respelt)
    return pc.if_else(pc.equal(text, ""), None, text).cast(pa.large_string())


def _is_remark(row: Sequence[str]) -> bool:
    """Whether a line is a comment in prose, such as `# Columns: id, name`. A header may begin with `#id` too."""
    return row[0].startswith("#") and (len(row) == 1 or len(row[0].lstrip("#").split()) > 1)


class _ParquetSheet(Sheet):
    def __init__(self, path: Path) -> None:
        self.path, self.header, self.has_header = path, pq.read_schema(path).names, True
        limits.refuse_over(limits.ENTITIES, pq.read_metadata(path).num_rows, "rows", path)

    def batches(self, positions: Sequence[int]) -> Iterator[tuple[list[pa.Array], Where]]:
        names, done = [self.header[position] for position in positions], 0
        with pq.ParquetFile(self.path, buffer_size=2**20, pre_buffer=False) as file:
            for batch in file.iter_batches(2**13, columns=list(dict.fromkeys(names))):
                yield [batch[name] for name in names], lambda row, done=done: f"{self.path}, row {done + row + 1}"  # type: ignore[misc]
                done += len(batch)


class _TextSheet(Sheet):
    def __init__(self, path: Path, is_header: IsHeader) -> None:
        self.path = path
        is_plain = scan(path)
        filled = ((n, line) for n, line in enumerate(read_lines(path), 1) if line.strip(_DELIMITERS + ' "\n'))
        top = dict(islice(filled, SAMPLE_ROWS))
        if not top:
            raise InputError(f"{path}: the file is empty.")
        self._delimiter = _delimiter(list(top.values()))
        comments = len(list(takewhile(lambda line: line.startswith("#"), top.values())))
        first_lines = islice(top.items(), comments + _MOST_TITLES)
        rows = {number: next(split_records([line], self._delimiter)) for number, line in first_lines}
        header_line = next((number for number, row in rows.items() if not _is_remark(row) and is_header(row)), None)
        self.has_header = header_line is not None
        self.header = [cell.strip(PADDING) for cell in rows[header_line or min(rows)]]
        self._skip = header_line or 0
        self._is_quoted = not is_plain and (self._delimiter != "\t" or self._tabs_are_quoted())

    def batches(self, positions: Sequence[int]) -> Iterator[tuple[list[pa.Array], Where]]:
        rows, count = self._rows(), 0
        while batch := list(islice(rows, max(1, _BATCH_CELLS // 4 // len(self.header)))):
            count += len(batch)
            limits.refuse_over(limits.ENTITIES, count, "rows", self.path)
            columns = [pa.array([row[position] for _, row in batch], pa.string()) for position in positions]
            yield columns, lambda row, batch=batch: f"{self.path}, line {batch[row][0]}"  # type: ignore[misc]

    def _tabs_are_quoted(self) -> bool:
        """Programs write tab-separated text with no quoting, in which a stray quote would swallow the rows below."""
        records = split_records(islice(read_lines(self.path), self._skip, None), "\t", strict=True)
        try:
            return not any("\n" in cell and "\t" in cell for row in records for cell in row)
        except csv.Error:
            return False

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line, at least as wide as the header."""
        lines = islice(read_lines(self.path), self._skip, None)
        records = split_records(lines, self._delimiter, strict=True, quoted=self._is_quoted)
        line, width = self._skip + 1, len(self.header)
        try:
            for row in records:
                if len(row) > width and "".join(row[width:]).strip():
                    is_below_header = self.has_header and line == self._skip + 1
                    advice = advice_on_spare_fields(self._delimiter, len(row) - width, is_below_header)
                    raise InputError(f"{self.path}, line {line}: expected {width} fields, found {len(row)}.{advice}")
                is_header = self.has_header and row == self.header  # exports that were joined end to end repeat it
                is_fence = len(row) == 1 and row[0].startswith("```")  # around a table that was copied from a page
                if not (is_header or is_fence):
                    yield line, row + [""] * (width - len(row))
                line = self._skip + records.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.path}, line {line}: a quote is misplaced or never closed ({error}).") from error


def _delimiter(lines: list[str]) -> str:
    """The delimiter that splits most `lines` into one number of fields. Of equals, the first in `_DELIMITERS`."""

    def agreeing(delimiter: str) -> int:
        widths = Counter(len(next(split_records([line], delimiter))) for line in lines)
        if delimiter == "\t" and widths[1] < len(lines) / 2:  # text holds commas, but hardly ever tabs
            return len(lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    return max(_DELIMITERS, key=agreeing)
