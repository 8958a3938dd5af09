"""`autosub inspect`."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

import autosub
from autosub.cli import options
from autosub.cli.output import emit, paragraph, say, table

_SIZES = ("entities", "relations", "nodes", "edges", "features", "classes")


def inspect(
    data: Annotated[str, Argument(metavar="DATA", help="A file, a folder, a benchmark's name, or a space's YAML.")],
    assignments: options.Set = None,
    save_splits: Annotated[str | None, Option(metavar="DIR", help="Write the splits to this new folder.")] = None,
    as_json: options.Json = False,
) -> None:
    """Say what is read from data, and what looks suspicious.

    --set takes columns, split and target_relations, as in --set columns.head=drug.
    """
    report = autosub.inspect(data, overrides=options.overrides(assignments), save_splits=save_splits)
    if save_splits is not None:
        say(f"Wrote the splits to {save_splits}")
    emit(report.model_dump() | {"notes": report.notes() if callable(report.notes) else report.notes}, as_json, _lines)


def _lines(report: dict[str, Any]) -> Iterator[str]:
    splits = ("train", "valid", "test")
    total = sum(report[split] for split in splits)
    rows = [(key, f"{report[key]:,}", "") for key in _SIZES if key in report]
    unit = "nodes" if "nodes" in report else "triples"
    rows += [(split, f"{report[split]:,}", f"{unit}, {report[split] / total:.1%}") for split in splits]
    yield from (*table((), rows, left=(0, 2)), "")
    for note in report["notes"] or ["Nothing was dropped, and nothing looks suspicious."]:
        yield from paragraph(note, "- ")
