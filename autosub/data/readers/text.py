"""Delimited text, gzipped or not.

Python's csv module defines how a file reads, and knows the line of every fault. Arrow reads a regular
file without quotes to the same result, many times faster.
"""

import csv
import operator
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from autosub.config.source import Columns
from autosub.data.readers.brackets import refuse_bracketed_rows
from autosub.data.readers.choice import ColumnChoice
from autosub.data.readers.column_names import ROLES, SPLIT_ROLE
from autosub.data.readers.exports import KGTK
from autosub.data.readers.header import ColumnChooser, filled, is_counting, is_header_over_index, may_be_header
from autosub.data.readers.layouts import is_split_file
from autosub.data.readers.lines import open_bytes, read_lines, scan
from autosub.data.readers.options import DEFAULT_OPTIONS, Options
from autosub.data.readers.rows import Rows, Start, chosen_rows, clean
from autosub.data.readers.values import SAMPLE_ROWS, FirstRows
from autosub.errors import InputError

_DELIMITERS = "\t,;| "
_COMMENT = re.compile("[#%]( |$)")
_TITLE_ADVICE = " Remove the title, or put the header head, relation, tail below it."


@dataclass(frozen=True)
class TextLayout:
    """How a text file is divided into rows and columns."""

    delimiter: str
    choice: ColumnChoice
    width: int
    skip: int
    """The lines before the first row."""
    titles: int = 0
    start: Start | None = None

    @property
    def has_margins(self) -> bool:
        """Whether the columns without a role must stay empty, since neither a header nor the settings excuse them."""
        is_explained = self.choice.header or self.choice.given >= {"head", "tail"}
        return not is_explained and self.width > len(self.choice.positions)


def read_text(path: Path, columns: Columns, options: Options = DEFAULT_OPTIONS) -> Rows:
    """The rows of a delimited file."""
    layout = find_layout(path, columns, options)
    table, quoted = None, not _is_plain_kgtk(path, layout)
    if scan(path) and not layout.has_margins:
        with suppress(pa.ArrowInvalid, InputError):  # read again below, to get past it or to name the line
            table = _read_regular(path, layout, options)
    if table is None:
        try:
            table = _read_records(path, layout, options, quoted)
        except InputError:
            # Programs write tab-separated names such as "Weird_Al"_Yankovic without any quoting.
            if layout.delimiter != "\t" or not quotes_are_text(path):
                raise
            table = _read_records(path, layout, options, quoted=False)
    choice = layout.choice
    if choice.header and not is_counting(choice.header):  # exports that were joined end to end repeat it
        differs = [pc.field(role) != choice.name(at) for role, at in choice.positions.items() if role in ROLES]
        table = table.filter(reduce(operator.or_, differs))
    rows = chosen_rows(path, table, choice)
    return replace(rows, counts=rows.counts + Counter(title_lines=layout.titles), start=layout.start)


def _is_plain_kgtk(path: Path, layout: TextLayout) -> bool:
    """Whether quotes mark KGTK's strings. They do not if some program has quoted the header too."""
    if layout.choice.export is not KGTK or layout.delimiter != "\t":
        return False
    return '"' not in next(islice(read_lines(path), layout.skip - 1, None))


def quotes_are_text(path: Path) -> bool:
    """Whether a cell opens a quote and does not end with one, and no row is quoted throughout."""
    rows = ([cell.strip() for cell in line.split("\t")] for line in read_lines(path) if '"' in line)
    stray = False
    for cells in rows:
        if all(cell.startswith('"') for cell in cells):
            return False
        stray = stray or any(re.fullmatch(r'"(.*[^"])?', cell) for cell in cells)
    return stray


def split_records(lines: Iterable[str], delimiter: str, strict: bool = False, quoted: bool = True) -> Any:
    """A `csv.reader` of `lines`, which allows spaces around quotes."""
    padded = re.compile(f'("[^"]*")(?: +(?=[{delimiter}\n]|$))?')  # csv allows no space after a closing quote
    return csv.reader(
        (padded.sub(r"\1", line) if quoted and '" ' in line else line for line in lines),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )


def find_layout(path: Path, columns: Columns, options: Options) -> TextLayout:
    """The layout that the first lines show. Raises `InputError`, with advice, if it is not clear."""
    numbered = islice(enumerate(read_lines(path), 1), 100 * SAMPLE_ROWS)
    lines = dict(islice((item for item in numbered if item[1].strip(_DELIMITERS + '"\n')), SAMPLE_ROWS))
    if not lines:
        raise InputError(f"{path}: the file holds no triples.")
    samples = {d: [next(split_records([line], d)) for line in lines.values()] for d in _DELIMITERS}

    def usual(delimiter: str, width: int) -> bool:
        """Whether `delimiter` cuts most lines into at least `width` cells."""
        return 2 * sum(len(row) >= width for row in samples[delimiter]) > len(lines)

    chooser = ColumnChooser(path, columns, is_split_file(path), options)
    separators = [d for d in _DELIMITERS[:-1] if usual(d, 2)] or _DELIMITERS
    for above, number in enumerate(lines):
        for delimiter in _DELIMITERS[:-1] + " " * (" " in separators):
            if layout := _below_header(samples[delimiter], above, number, delimiter, chooser, path):
                return layout

    # There is no known header, so the order of the columns must give them their roles.
    comments = _leading_comments(list(lines.values()), [samples[d] for d in separators if usual(d, len(ROLES))])
    lines = dict(list(lines.items())[comments:])
    samples = {delimiter: rows[comments:] for delimiter, rows in samples.items()}
    separators = [d for d in _DELIMITERS[:-1] if usual(d, 2)] or _DELIMITERS
    fitting = [d for d in separators if usual(d, len(ROLES))]
    delimiter = (fitting or [d for d in separators if usual(d, 2)] or separators)[0]
    sample, number = samples[delimiter], min(lines)
    first, where = sample[0], f"{path}, line {number}"
    refuse_bracketed_rows(sample, where)
    if columns == Columns() and is_header_over_index(first, sample[1:]):
        raise chooser.refusal(first, sample[1:], where, is_header=True)
    if delimiter != "\t" and len(fitting) > 1:
        raise InputError(f"{where}: both {fitting[0]!r} and {fitting[1]!r} may separate names. Add a header.")
    whole = first
    if options.skips_incomplete:  # the first row may be one of those to skip
        usual_count = median_high(len(filled(row)) for row in sample)
        whole = next(row for row in sample if len(filled(row)) >= usual_count)
    if choice := chooser.by_order(whole, sample, where):
        start = Start(number, sample) if whole is first else None
        return TextLayout(delimiter, choice, len(whole), number - 1, comments, start)

    # Nothing fits. What is left is to find the most helpful refusal.
    widest = max(range(len(sample)), key=lambda at: len(filled(sample[at])))
    is_titled = len(filled(first)) == 1 and bool(fitting) and delimiter != " "
    is_header = may_be_header(sample[widest], sample[widest + 1 :])
    if columns != Columns() and not is_header and chooser.by_order(sample[widest], sample, where):
        cause = f"expected {len(sample[widest])} fields, found {len(filled(first))}"
        raise InputError(f"{where}: {cause}.{options.advice_on_incomplete()}")
    if columns != Columns() or is_header or len(filled(sample[widest] if is_titled else first)) > len(ROLES):
        where = f"{path}, line {list(lines)[widest]}"
        raise chooser.refusal(sample[widest], sample[widest + is_header :], where, is_header)
    advice = (
        _TITLE_ADVICE if is_titled else options.advice_on_incomplete() * (bool(fitting) and len(filled(first)) == 2)
    )
    raise InputError(
        f"{where}: expected a known header, or a head, a relation and a tail separated by tabs, commas, "
        f"semicolons or spaces, but found {lines[number].strip()[:80]!r}.{advice}"
    )


def _leading_comments(lines: list[str], samples: list[FirstRows]) -> int:
    """How many of the first `lines` are comments, as above SNAP's edge lists.

    `samples` are the same lines as rows of triples, if they can be. A line that is as wide as those is one of them.
    """
    for at, line in enumerate(lines[:-1]):
        if not _COMMENT.match(line) or any(len(filled(rows[at])) == len(filled(rows[-1])) for rows in samples):
            return at
    return len(lines) - 1


def _below_header(
    sample: FirstRows, above: int, line: int, delimiter: str, chooser: ColumnChooser, path: Path
) -> TextLayout | None:
    """The layout if the row of `sample` that has `above` rows above it, on `line`, is a header."""
    cells, below, where = sample[above], sample[above + 1 :], f"{path}, line {line}"
    follows_triples = above > 0 and all(len(filled(row)) == len(filled(cells)) for row in sample[:above])
    if follows_triples and is_counting(cells):
        return None
    if not (choice := chooser.if_header(cells, below, where)):
        return None
    if follows_triples and above > 1:
        raise InputError(f"{where}: this is a header, but the lines above it look like triples.")
    refuse_bracketed_rows(below, where)
    return TextLayout(delimiter, choice, len(cells), line, titles=above)


def _read_regular(path: Path, layout: TextLayout, options: Options) -> pa.Table:
    names, chosen = [str(position) for position in range(layout.width)], layout.choice.columns()
    with open_bytes(path) as file:
        table = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=layout.skip),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, quote_char=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[position] for position in sorted(set(chosen.values()))],
            ),
        )
    return clean(pa.table({key: table[names[position]] for key, position in chosen.items()}), str, options)


def _read_records(path: Path, layout: TextLayout, options: Options, quoted: bool) -> pa.Table:
    rows, tables = checked_rows(path, layout, options, quoted), []
    while True:
        batch = list(islice(rows, 2**12))  # larger batches keep the garbage collector busy
        cells = {key: [row[at] for _, row in batch] for key, at in layout.choice.columns().items()}
        table = pa.table({key: pa.array(column, pa.string()) for key, column in cells.items()})
        lines = [line for line, _ in batch]
        for role in layout.choice.positions:
            if (row := pc.index(pc.match_substring(pc.utf8_trim_whitespace(table[role]), "\n"), True).as_py()) >= 0:
                raise InputError(f"{path}, line {lines[row]}: the {role} runs over lines. Is a quote open?")
        tables.append(clean(table, lambda row, lines=lines: f"{path}, line {lines[row]}", options))  # type: ignore[misc]
        if not batch:
            return pa.concat_tables(tables)


def advice_on_spare_fields(delimiter: str, spare: int, is_below_header: bool) -> str:
    """Sentences, with a leading space, for a row that has `spare` fields too many."""
    advice = f" Put quotes around a name or text that holds {delimiter!r}."
    if is_below_header and spare == 1:
        advice += " If each row starts with a row name, as R writes them, start the header with a name for that column."
    return advice


def checked_rows(path: Path, layout: TextLayout, options: Options, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line, at least as wide as the layout."""
    reader = split_records(islice(read_lines(path), layout.skip, None), layout.delimiter, True, quoted)
    used, width = sorted(layout.choice.positions.values()), layout.width
    has_margins = layout.has_margins
    last_needed = max(at for role, at in layout.choice.positions.items() if role != SPLIT_ROLE)
    line, usual_width = layout.skip + 1, 0
    try:
        for row in reader:
            if (len(row) != width or has_margins) and (present := filled(row)):
                if has_margins and len(row) == width and (stray := set(present) - set(used)):
                    cause = f"field {min(stray) + 1} is filled here, but empty in the first row"
                    raise InputError(f"{path}, line {line}: {cause}. Name the columns head, relation and tail.")
                # Where an unused column comes last, even an empty cell too many may mean shifted names.
                shifted = used[-1] < width - 1 and 0 < usual_width < len(row) and len(row) > width
                spare = present[-1] >= width or (not set(present) <= set(used) if has_margins else shifted)
                if spare or (len(row) <= last_needed and not options.skips_incomplete):
                    is_below_header = bool(layout.choice.header) and not usual_width
                    advice = advice_on_spare_fields(layout.delimiter, len(row) - width, is_below_header)
                    advice = advice if spare else options.advice_on_incomplete()
                    raise InputError(f"{path}, line {line}: expected {width} fields, found {len(row)}.{advice}")
            usual_width = usual_width or len(row)
            yield line, row if len(row) >= width else row + [""] * width
            line = layout.skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quote is misplaced or never closed ({error}).") from error
