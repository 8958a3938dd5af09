"""An evaluation as lines of text, whatever its task."""

from collections.abc import Iterator
from typing import Any

from autosub.cli.formatting import metric_text
from autosub.cli.output import Heading, fitted, paragraph, table, width

_HEADERS = {"mrr_interval": "95% interval", "popularity_mrr": "popularity"}
_REMARKS = {
    "auroc": "the share of its rivals that an answer is ahead of",
    "average_precision": "of all the held-out answers of one query",
    "coverage": "the share of answers among the model's candidates",
    "popularity_mrr": "the baseline: the most frequent answers, no model",
    "majority_micro_f1": "the baseline: the most frequent label, no model",
}


def evaluation_lines(evaluation: dict[str, Any]) -> Iterator[str]:
    """Its figures, each with its interval if it has one, and its protocol."""
    yield Heading(f"Results on the {evaluation['split']} split, {evaluation['queries']:,} queries")
    rows = [
        (key, metric_text(key, value), _remark(evaluation, key))
        for key, value in evaluation.items()
        if isinstance(value, float)
    ]
    yield from table((), rows, left=(0, 2))
    if cold := evaluation.get("no_known_answer"):
        mrr, popularity = (metric_text(key, cold[key]) for key in ("mrr", "popularity_mrr"))
        yield from paragraph(
            f"Queries with no known answer: {cold['queries']:,}, with mrr {mrr} where popularity has {popularity}."
        )
    yield from paragraph(f"{evaluation['protocol']}.", "Protocol: ")
    if warning := evaluation.get("warning"):
        yield from paragraph(warning)


def relation_lines(results: list[dict[str, Any]]) -> Iterator[str]:
    """A row for each relation and end. Where names leave no room for the figures, they get lines of their own."""
    keys = [key for key in results[0] if key not in ("relation", "relation_label", "asks")]
    header = ["asks", *map(_header, keys)]
    rows = [[result["asks"], *(_cell(key, result[key]) for key in keys)] for result in results]
    names = [_relation_name(result) for result in results]
    lines = table(["relation", *header], [[name, *row] for name, row in zip(names, rows, strict=True)], left=(0, 1))
    if max(map(len, lines)) <= width():
        yield from lines
        return
    first, *lines = table(["", *header], [["", *row] for row in rows], left=(1,))
    yield first
    for previous, name, line in zip([None, *names], names, lines, strict=False):
        yield from [line] if name == previous else [name, line]


def degree_lines(evaluation: dict[str, Any]) -> Iterator[str]:
    """A table by the degree of the entity that is asked about, and one by that of the answer."""
    keys = ("queries", "mrr", "mrr_interval", "popularity_mrr", "hits_at_10", "coverage")
    for whose in ("entity", "answer"):
        bands = evaluation[f"by_{whose}_degree"]
        rows = [[_band_name(band), *(_cell(key, band[key]) for key in keys)] for band in bands]
        yield ""
        yield from fitted([f"{whose}'s degree", *map(_header, keys)], rows, least=3)


def _band_name(band: dict[str, Any]) -> str:
    least, most = band["least_degree"], band["most_degree"]
    if most is None:
        return f"{least} or more"
    return str(least) if least == most else f"{least} to {most}"


def _relation_name(result: dict[str, Any]) -> str:
    label = result.get("relation_label")
    return f"{label} ({result['relation']})" if label else result["relation"]


def _header(key: str) -> str:
    return _HEADERS.get(key, key.replace("_at_", "@"))


def _cell(key: str, value: Any) -> str:
    if key.endswith("_interval"):
        return "{:.2f} to {:.2f}".format(*value)
    return metric_text(key, value)


def _remark(evaluation: dict[str, Any], key: str) -> str:
    if interval := evaluation.get(f"{key}_interval"):
        return f"95% interval {metric_text(key, interval[0])} to {metric_text(key, interval[1])}"
    return _REMARKS.get(key, "")
