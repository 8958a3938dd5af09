"""Writes rows to CSV, TSV or Parquet as they come. The file gets its name only when it is complete."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from autosub.errors import InputError
from autosub.results.saving import check_free

if TYPE_CHECKING:
    import pandas as pd

Write = Callable[["pd.DataFrame"], None]

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_PARQUET = ".parquet"
_FORMULA = r"[\t\r]|\s*[=+\-@]"
_NUMBER = r"[+\-]?(\d+\.?\d*|\.\d+)([eE][+\-]?\d+)?"
LIST_SEPARATOR = " | "


def check_row_file(path: Path, force: bool) -> None:
    """Refuse, before any work, a name of another format, and without `force` a file that has content."""
    if path.suffix.lower() not in (*_DELIMITERS, _PARQUET):
        raise InputError(f"{path}: the name should end in .csv, .tsv or .parquet.")
    check_free(path, force)


@contextmanager
def row_file(path: Path, force: bool, note: str = "") -> Iterator[Write]:
    """A function that appends a DataFrame's rows to `path`. Every call must bring the same columns.

    Until this closes without an error, the rows lie in a hidden file that ends in `.partial`, and an earlier file
    stays as it is. Parquet keeps `note` in its metadata. In CSV and TSV, text that a spreadsheet would take for a
    formula gets a leading apostrophe, and a list's items are joined by `LIST_SEPARATOR`.
    """
    check_row_file(path, force)
    suffix, path = path.suffix.lower(), path.resolve()
    partial = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = partial.open("xb")
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror}.") from None
    try:
        with file:
            with ExitStack() as closing:
                yield _parquet(file, note, closing) if suffix == _PARQUET else _delimited(file, _DELIMITERS[suffix])
            file.flush()
            os.fsync(file.fileno())  # or a power cut could keep the name, and lose the rows
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _delimited(file: IO[bytes], delimiter: str) -> Write:
    import pandas as pd

    def write(rows: pd.DataFrame) -> None:
        header = _as_cells(rows.columns.to_series()).tolist() if not file.tell() else False
        cells = pd.concat([_as_cells(column) for _, column in rows.items()], axis=1)
        # With this line ending, a carriage return inside a cell is quoted too.
        cells.to_csv(file, sep=delimiter, header=header, index=False, lineterminator="\r\n")

    return write


def _as_cells(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biufmM":
        return column
    text = column.astype(object).map(_as_text, na_action="ignore").astype("string")
    is_formula = text.str.match(_FORMULA, na=False) & ~text.str.fullmatch(_NUMBER, na=False)
    return text.mask(is_formula, "'" + text)


def _as_text(value: Any) -> str:
    is_list = isinstance(value, list) or getattr(value, "ndim", 0) > 0
    return LIST_SEPARATOR.join(map(str, value)) if is_list else str(value)


def _parquet(file: IO[bytes], note: str, closing: ExitStack) -> Write:
    import pyarrow as pa
    import pyarrow.parquet as pq

    writer: Any = None

    def write(rows: pd.DataFrame) -> None:
        nonlocal writer
        try:
            table = pa.Table.from_pandas(rows, writer and writer.schema, preserve_index=False)
        except (pa.ArrowException, ValueError) as error:
            raise InputError(f"Parquet cannot hold these columns: {error}. Write CSV instead.") from None
        writer = writer or closing.enter_context(pq.ParquetWriter(file, table.schema.with_metadata({"note": note})))
        writer.write_table(table)

    return write
