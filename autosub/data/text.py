"""Delimited text, gzipped or not.

Python's csv module defines how a file reads, and knows the line of every fault. Arrow reads a regular
file without quotes to the same result, many times faster.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from autosub.config.source import Columns
from autosub.data.header import HEADER_ADVICE, ROLES, find_columns, no_header
from autosub.data.lines import open_bytes, read_lines, scan
from autosub.data.rows import Rows, clean
from autosub.errors import InputError

_DELIMITERS = "\t,;| "
_SAMPLE_LINES = 50


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    positions: dict[str, int]
    width: int
    skip: int
    """The lines before the first row."""
    header: list[str] | None = None
    titles: int = 0


def read_text(path: Path, columns: Columns) -> Rows:
    """The triples of a delimited file."""
    layout = _find_layout(path, columns)
    table = None
    if scan(path) and (layout.header or layout.width == len(ROLES)):
        with suppress(pa.ArrowInvalid, InputError):  # read again below, to get past it or to name the line
            table = _read_regular(path, layout)
    if table is None:
        try:
            table = _read_records(path, layout, quoted=True)
        except InputError:
            # Programs write tab-separated names such as "Weird_Al"_Yankovic without any quoting.
            if layout.delimiter != "\t" or not _quotes_are_text(path):
                raise
            table = _read_records(path, layout, quoted=False)
    if layout.header:  # exports that were joined end to end repeat it
        differs = [pc.field(role) != layout.header[layout.positions[role]].strip() for role in ROLES]
        table = table.filter(differs[0] | differs[1] | differs[2])
    return Rows(path, table, Counter(title_lines=layout.titles), None if layout.header else layout.skip + 1)


def _quotes_are_text(path: Path) -> bool:
    """Whether a cell opens a quote and does not end with one, and no row is quoted throughout."""
    rows = ([cell.strip() for cell in line.split("\t")] for line in read_lines(path) if '"' in line)
    stray = False
    for cells in rows:
        if all(cell.startswith('"') for cell in cells):
            return False
        stray = stray or any(re.fullmatch(r'"(.*[^"])?', cell) for cell in cells)
    return stray


def _records(lines: Iterable[str], delimiter: str, strict: bool = False, quoted: bool = True) -> Any:
    padded = re.compile(f'("[^"]*")(?: +(?=[{delimiter}\n]|$))?')  # csv allows no space after a closing quote
    return csv.reader(
        (padded.sub(r"\1", line) if quoted and '" ' in line else line for line in lines),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )


def _filled(cells: list[str]) -> list[int]:
    return [position for position, cell in enumerate(cells) if cell.strip()]


def _find_layout(path: Path, columns: Columns) -> _Layout:
    numbered = islice(enumerate(read_lines(path), 1), 100 * _SAMPLE_LINES)
    sample = dict(islice((item for item in numbered if item[1].strip(_DELIMITERS + '"\n')), _SAMPLE_LINES))
    if not sample:
        raise InputError(f"{path}: the file holds no triples.")
    cells = {d: {n: next(_records([line], d)) for n, line in sample.items()} for d in _DELIMITERS}

    def usual(delimiter: str, width: int) -> bool:
        return 2 * sum(len(row) >= width for row in cells[delimiter].values()) > len(sample)

    separators = [d for d in _DELIMITERS[:-1] if usual(d, 2)] or _DELIMITERS
    for above, number in enumerate(sample):
        for delimiter in _DELIMITERS[:-1] + " " * (" " in separators):
            rows, where = list(cells[delimiter].values()), f"{path}, line {number}"
            if positions := find_columns(rows[above], columns, where):
                if above > 1 and all(len(_filled(row)) == len(_filled(rows[above])) for row in rows[:above]):
                    raise InputError(f"{where}: this is a header, but the lines above it look like triples.")
                return _Layout(delimiter, positions, len(rows[above]), number, rows[above], above)

    fitting = [d for d in separators if usual(d, len(ROLES))]
    delimiter = (fitting or separators)[0]
    number, first = next(iter(cells[delimiter].items()))
    where = f"{path}, line {number}"
    if delimiter != "\t" and len(fitting) > 1:
        raise InputError(f"{where}: both {fitting[0]!r} and {fitting[1]!r} may separate names. Add a header.")
    line, widest = max(cells[delimiter].items(), key=lambda item: len(_filled(item[1])))
    is_titled = len(_filled(first)) == 1 and bool(fitting) and delimiter != " "
    if columns != Columns() or len(_filled(first)) > len(ROLES) or (is_titled and len(_filled(widest)) > len(ROLES)):
        raise no_header(widest, columns, f"{path}, line {line}")
    if len(_filled(first)) < len(ROLES):
        raise InputError(
            f"{where}: expected a known header, or a head, a relation and a tail separated by tabs, commas, "
            f"semicolons or spaces, but found {sample[number].strip()[:80]!r}.{f' {HEADER_ADVICE}' * is_titled}"
        )
    return _Layout(delimiter, dict(zip(ROLES, _filled(first), strict=True)), len(first), number - 1)


def _read_regular(path: Path, layout: _Layout) -> pa.Table:
    names = [str(position) for position in range(layout.width)]
    with open_bytes(path) as file:
        table = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=layout.skip),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, quote_char=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[position] for position in sorted(set(layout.positions.values()))],
            ),
        )
    return clean(pa.table({role: table[names[position]] for role, position in layout.positions.items()}), str)


def _read_records(path: Path, layout: _Layout, quoted: bool) -> pa.Table:
    rows, tables = _checked_rows(path, layout, quoted), []
    while True:
        batch = list(islice(rows, 2**12))  # larger batches keep the garbage collector busy
        cells = {role: [row[at] for _, row in batch] for role, at in layout.positions.items()}
        table = pa.table({role: pa.array(column, pa.string()) for role, column in cells.items()})
        lines = [line for line, _ in batch]
        for role in cells:
            if (row := pc.index(pc.match_substring(pc.utf8_trim_whitespace(table[role]), "\n"), True).as_py()) >= 0:
                raise InputError(f"{path}, line {lines[row]}: the {role} runs over lines. Is a quote open?")
        tables.append(clean(table, lambda row, lines=lines: f"{path}, line {lines[row]}"))  # type: ignore[misc]
        if not batch:
            return pa.concat_tables(tables)


def _checked_rows(path: Path, layout: _Layout, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line, at least as wide as the layout."""
    reader = _records(islice(read_lines(path), layout.skip, None), layout.delimiter, True, quoted)
    used, width = sorted(layout.positions.values()), layout.width
    line, usual_width = layout.skip + 1, 0
    try:
        for row in reader:
            if (len(row) != width or (not layout.header and width > len(ROLES))) and (filled := _filled(row)):
                # Where an unused column comes last, even an empty cell too many may mean shifted names.
                shifted = used[-1] < width - 1 and 0 < usual_width < len(row) and len(row) > width
                spare = (filled[-1] >= width or shifted) if layout.header else not set(filled) <= set(used)
                if spare or len(row) <= used[-1]:
                    advice = f" Put quotes around a name that holds {layout.delimiter!r}." if spare else ""
                    raise InputError(f"{path}, line {line}: expected {width} fields, found {len(row)}.{advice}")
            usual_width = usual_width or len(row)
            yield line, row if len(row) >= width else row + [""] * width
            line = layout.skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quote is misplaced or never closed ({error}).") from error
