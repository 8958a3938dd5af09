"""`autosub inspect`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import autosub
from autosub.cli import options
from autosub.cli.output import emit, paragraph, say, table

if TYPE_CHECKING:
    from autosub.data.report import DataReport

_SIZES = ("entities", "relations", "nodes", "edges", "features", "classes")


def inspect(
    data: Annotated[str, Argument(metavar="DATA", help="A file, a folder, a benchmark's name, or a space's YAML.")],
    entities: options.Entities = None,
    assignments: options.Set = None,
    save_splits: Annotated[str | None, Option(metavar="DIR", help="Write the splits to this new folder.")] = None,
    as_json: options.Json = False,
) -> None:
    """Say what is read from data, and what looks suspicious.

    --set takes the settings for reading, as in --set columns.head=drug or --set split.by=date.
    """
    from autosub.data.report import DataReport

    report = autosub.inspect(data, entities=entities, overrides=options.overrides(assignments), save_splits=save_splits)
    if save_splits is not None:
        say(f"Wrote the splits to {save_splits}")
    if isinstance(report, DataReport):
        findings, reading = report.findings(), list(_reading(report))
        fields = report.model_dump() | {"notes": report.notes()}
    else:
        findings, reading, fields = report.notes, [], report.model_dump()
    emit(fields, as_json, lambda fields: [*_sizes(fields), *reading, *_findings(findings)])


def _reading(report: DataReport) -> Iterator[str]:
    for sentence in report.sources():
        yield from paragraph(sentence)
    yield from (*(f"  {example}" for example in report.as_read()), "")


def _sizes(report: dict[str, Any]) -> Iterator[str]:
    splits = ("train", "valid", "test")
    total = sum(report[split] for split in splits)
    rows = [(key, f"{report[key]:,}", "") for key in _SIZES if key in report]
    unit = "nodes" if "nodes" in report else "triples"
    rows += [(split, f"{report[split]:,}", f"{unit}, {report[split] / total:.1%}") for split in splits]
    yield from (*table((), rows, left=(0, 2)), "")


def _findings(findings: list[str]) -> Iterator[str]:
    for note in findings or ["Nothing was dropped, and nothing looks suspicious."]:
        yield from paragraph(note, "- ")
