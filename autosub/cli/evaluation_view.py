"""An evaluation as lines of text, whatever its task."""

from collections.abc import Iterator
from typing import Any

from autosub.cli.figures import figure
from autosub.cli.output import Heading, paragraph, table, width

_HEADERS = {"mrr_interval": "95% interval", "popularity_mrr": "popularity"}
_REMARKS = {
    "coverage": "the share of answers inside their subgraph",
    "popularity_mrr": "the baseline: the most frequent answers, no model",
    "majority_micro_f1": "the baseline: the most frequent label, no model",
}


def evaluation_lines(evaluation: dict[str, Any]) -> Iterator[str]:
    """Its figures, each with its interval if it has one, and its protocol."""
    yield Heading(f"Results on the {evaluation['split']} split, {evaluation['queries']:,} queries")
    rows = [
        (key, figure(key, value), _remark(evaluation, key))
        for key, value in evaluation.items()
        if isinstance(value, float)
    ]
    yield from table((), rows, left=(0, 2))
    yield from paragraph(f"{evaluation['protocol']}.", "Protocol: ")
    if warning := evaluation.get("warning"):
        yield from paragraph(warning)


def relation_lines(results: list[dict[str, Any]]) -> Iterator[str]:
    """A row for each relation and end. Where names leave no room for the figures, they get lines of their own."""
    keys = [key for key in results[0] if key not in ("relation", "asks")]
    header = ["asks", *(_HEADERS.get(key, key.replace("_at_", "@")) for key in keys)]
    rows = [[result["asks"], *(_cell(key, result[key]) for key in keys)] for result in results]
    names = [result["relation"] for result in results]
    lines = table(["relation", *header], [[name, *row] for name, row in zip(names, rows, strict=True)], left=(0, 1))
    if max(map(len, lines)) <= width():
        yield from lines
        return
    first, *lines = table(["", *header], [["", *row] for row in rows], left=(1,))
    yield first
    for previous, name, line in zip([None, *names], names, lines, strict=False):
        yield from [line] if name == previous else [name, line]


def _cell(key: str, value: Any) -> str:
    if key.endswith("_interval"):
        return "{:.2f} to {:.2f}".format(*value)
    return figure(key, value)


def _remark(evaluation: dict[str, Any], key: str) -> str:
    if interval := evaluation.get(f"{key}_interval"):
        return f"95% interval {figure(key, interval[0])} to {figure(key, interval[1])}"
    return _REMARKS.get(key, "")
