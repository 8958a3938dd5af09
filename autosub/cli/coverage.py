"""`autosub coverage`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.output import aside, emit, say, table

if TYPE_CHECKING:
    from autosub.tasks.link.coverage import Coverage

_HEURISTIC = "ppr, bfs, random_walk, pagerank, random or module:Class. May be repeated. Default: those five."
_RATIO = "The share of the entities to keep. May be repeated. Default: 0.1, 0.2 and 0.5."


def coverage(
    data: Annotated[str, Option("--data", metavar="D", help="A file, a folder, or a built-in or benchmark name.")],
    heuristic: Annotated[list[str] | None, Option("--heuristic", metavar="NAME", help=_HEURISTIC)] = None,
    r_v: Annotated[list[float] | None, Option("--r-v", metavar="X", help=_RATIO)] = None,
    split: Annotated[str, Option("--split", metavar="S", help="valid or test.")] = "test",
    by_relation: Annotated[bool, Option("--by-relation", help="Also by relation and direction.")] = False,
    plot: Annotated[str | None, Option("--plot", metavar="FILE", help="Draw the curves: PNG, SVG or PDF.")] = None,
    force: options.Force = False,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Measure how often samplers keep the answer, with no training."""
    with aside():
        rows = autosub.coverage(
            data,
            heuristics=heuristic,
            r_V=r_v or None,
            split=split,
            by_relation=by_relation,
            plot=plot,
            force=force,
            overrides=options.overrides(assignments),
            watch=lambda name: say(f"Ranking by {name}..."),
        )
    emit(rows, as_json, lambda rows: _lines(rows, split))


def _lines(rows: list[Coverage], split: str) -> Iterator[str]:
    by_heuristic = {row.heuristic: [each for each in rows if each.heuristic == row.heuristic] for row in rows}
    first = by_heuristic[rows[0].heuristic]
    ratios = [f"r_V {row.r_V:g}" for row in first]
    figures = [[name, *(f"{row.coverage:.3f}" for row in own)] for name, own in by_heuristic.items()]
    yield f"Coverage of {rows[0].queries:,} {split} queries, both directions"
    yield ""
    figures += [["(entities)", *(f"{row.entities:,}" for row in first)]]
    yield from table(["heuristic", *ratios], figures)
    for name, own in by_heuristic.items():
        lines = [
            [parts[0].relation, parts[0].asks, f"{parts[0].queries:,}", *(f"{p.coverage:.3f}" for p in parts)]
            for parts in zip(*(row.by_relation or () for row in own), strict=True)
        ]
        if lines:
            yield ""
            yield from table([f"{name}, by relation", "asks for", "queries", *ratios], lines, left=(0, 1))
