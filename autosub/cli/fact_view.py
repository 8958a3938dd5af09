"""The options, progress and output that `discover`, `score` and `audit` share."""

import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from autosub.cli.formatting import duration
from autosub.cli.output import emit, paragraph, say, table
from autosub.cli.watching import QUIET_SECONDS

if TYPE_CHECKING:
    import pandas as pd

Relations = Annotated[list[str] | None, Option("--relation", metavar="R", help="Only this relation. May be repeated.")]
Top = Annotated[int, Option("--top", metavar="N", help="The most rows.")]
Explain = Annotated[bool, Option("--explain", help="Give each row its reasons.")]
Out = Annotated[str | None, Option("-o", "--out", metavar="FILE", help="Write the rows as CSV, TSV or Parquet.")]

PREVIEW_ROWS = 10
"""How many rows are printed beside a file that holds them all."""
_TERMINAL_SECONDS = 3


class ProgressLog:
    """The `watch` argument: says how a job stands, every few seconds."""

    def __init__(self) -> None:
        self._pause = _TERMINAL_SECONDS if sys.stderr.isatty() else QUIET_SECONDS
        self._start = self._due = time.monotonic()

    def __call__(self, message: str) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + self._pause
            say(f"[{duration(now - self._start)}] {message}")


def emit_rows(rows: pd.DataFrame, out: str | None, as_json: bool) -> None:
    """Print `rows`: all as a JSON list, or as a table, which is cut short if the file `out` holds them."""
    shown = rows if as_json or out is None else rows.head(PREVIEW_ROWS)
    cells = shown.astype(object).where(shown.notna(), None).to_dict("records")
    records = [{str(name): _plain_value(value) for name, value in record.items()} for record in cells]
    emit(records, as_json, lambda records: _lines(records, rows.attrs["meaning"]))
    if as_json:
        say(rows.attrs["meaning"])
    if out is not None:
        say(f"Wrote {rows.attrs.get('rows', len(rows)):,} rows to {out}")


def _plain_value(value: Any) -> Any:
    """pandas gives a list as an array."""
    return [*map(_plain_value, value.tolist())] if getattr(value, "ndim", 0) else value


def _lines(records: list[dict[str, Any]], meaning: str) -> Iterator[str]:
    if not records:
        yield "There are no rows."
        return
    # A scored file may bring a column `reasons` of its own, which is a column like any other unless it holds lists.
    has_reasons = any(isinstance(record.get("reasons"), list) for record in records)
    shown_apart = ["probability", "known", "meaning", *["reasons"] * has_reasons]
    columns = [name for name in records[0] if name not in shown_apart]
    cells = [
        [
            "" if record["probability"] is None else f"{record['probability']:.3g}",
            *("" if record[name] is None else record[name] for name in columns),
            "unknown name" if record["probability"] is None else "known" * record.get("known", False),
        ]
        for record in records
    ]
    header, *lines = table(["probability", *columns, ""], cells, left=range(1, len(columns) + 2))
    yield header
    for line, record in zip(lines, records, strict=True):
        yield line
        if has_reasons:
            yield from (f"{'':13}{reason}" for reason in record["reasons"] or ())
    yield ""
    yield from paragraph(meaning)
