"""`autosub predict`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.node_view import label_lines
from autosub.cli.output import Heading, aside, emit, say, table

if TYPE_CHECKING:
    from autosub.tasks.link.answers import Prediction

_QUERIES = "Many queries: head<TAB>relation<TAB>? or ?<TAB>relation<TAB>tail on each line."
_NODE = "For node classification: a node's name or id. Repeat it for several."
_TAIL = "Ask for this tail's heads. With --head, ask for the rank of that triple."


def predict(
    model: options.Model,
    relation: Annotated[str | None, Option("--relation", metavar="R", help="The relation to ask about.")] = None,
    head: Annotated[str | None, Option("--head", metavar="H", help="Ask for this head's tails.")] = None,
    tail: Annotated[str | None, Option("--tail", metavar="T", help=_TAIL)] = None,
    nodes: Annotated[list[str] | None, Option("--node", metavar="ID", help=_NODE)] = None,
    queries: Annotated[str | None, Option("--queries", metavar="FILE", help=_QUERIES)] = None,
    data: options.Data = None,
    top: Annotated[int, Option("--top", metavar="N", help="How many answers a query gets.")] = 10,
    include_known: Annotated[bool, Option("--include-known", help="Also rank answers that the graph holds.")] = False,
    kind: Annotated[str | None, Option("--type", metavar="TYPE", help="Only answers of this entity type.")] = None,
    candidates: Annotated[
        str | None, Option("--candidates", metavar="FILE", help="Only the answers in this file, one on each line.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Show the paths that most support each answer.")] = False,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Rank the answers of queries by name."""
    with aside():
        results = autosub.predict(
            model,
            head=head,
            relation=relation,
            tail=tail,
            nodes=nodes or None,
            queries=queries,
            top=top,
            include_known=include_known,
            type=kind,
            candidates=candidates,
            explain=explain,
            data=data,
            device=device,
            trust_code=trust_code,
            warn=say,
        )
    emit(results, as_json, label_lines if results and hasattr(results[0], "node") else _lines)


def _lines(predictions: Sequence[Prediction]) -> Iterator[str]:
    for index, asked in enumerate(predictions):
        yield from [""] * (index > 0)
        tied = f", {asked.tied:,} tied with it" if asked.tied else ""
        yield Heading(f"({asked.head or '?'}, {asked.relation}, {asked.tail or '?'})")
        if not asked.answers:
            yield "Every candidate is a known answer. Pass --include-known to see them."
            continue
        notes = [["known"] * a.known + ["outside the subgraph"] * (not a.in_subgraph) for a in asked.answers]
        rows = [[a.rank, a.entity, f"{a.score:.3f}", ", ".join(n)] for a, n in zip(asked.answers, notes, strict=True)]
        header, *lines = table(["rank", "entity", "score", ""], rows, left=(1, 3))
        yield str(header)
        for line, answer in zip(lines, asked.answers, strict=True):
            yield line
            yield from (f"      {path.support:+.2f}  {path}" for path in answer.paths or ())
            if answer.paths == [] and answer.in_subgraph:
                yield "      no path raises this score"
        yield f"Ranked among {asked.candidates:,} candidates{tied}."
