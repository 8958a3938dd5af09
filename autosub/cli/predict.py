"""`autosub predict`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.node_view import label_lines
from autosub.cli.output import Heading, aside, emit, paragraph, say, table

if TYPE_CHECKING:
    from autosub.tasks.link.answers import Prediction

_QUERIES = "Many queries: head<TAB>relation<TAB>? or ?<TAB>relation<TAB>tail on each line."
_NODE = "For node classification: a node's name or id. Repeat it for several."
_RELATION = "The relation to ask about. Without it, --head and --tail rank the relations."
_TAIL = "Ask for this tail's heads. With --head, ask for the rank of that triple."
_TYPE = "Only answers of this entity type, or `any`. Default: the types seen at that end."
_FAST = "Leave out probabilities, which take about one more query for each answer."


def predict(
    model: options.Model,
    relation: Annotated[str | None, Option("--relation", metavar="R", help=_RELATION)] = None,
    head: Annotated[str | None, Option("--head", metavar="H", help="Ask for this head's tails.")] = None,
    tail: Annotated[str | None, Option("--tail", metavar="T", help=_TAIL)] = None,
    nodes: Annotated[list[str] | None, Option("--node", metavar="ID", help=_NODE)] = None,
    queries: Annotated[str | None, Option("--queries", metavar="FILE", help=_QUERIES)] = None,
    data: options.Data = None,
    entities: options.Entities = None,
    top: Annotated[int, Option("--top", metavar="N", help="How many answers a query gets.")] = 10,
    include_known: Annotated[bool, Option("--include-known", help="Also rank answers that the graph holds.")] = False,
    kind: Annotated[str | None, Option("--type", metavar="TYPE", help=_TYPE)] = None,
    candidates: Annotated[
        str | None, Option("--candidates", metavar="FILE", help="Only the answers in this file, one on each line.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Show the reasons for each answer.")] = False,
    no_probabilities: Annotated[bool, Option("--no-probabilities", help=_FAST)] = False,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Rank the answers of queries, by name or label."""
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
            probabilities=not no_probabilities,
            data=data,
            entities=entities,
            device=device,
            trust_code=trust_code,
            warn=say,
        )
    emit(results, as_json, label_lines if results and hasattr(results[0], "node") else _lines)


def _lines(predictions: Sequence[Prediction]) -> Iterator[str]:
    for index, asked in enumerate(predictions):
        yield from [""] * (index > 0)
        parts = (asked.head, asked.head_label), (asked.relation, asked.relation_label), (asked.tail, asked.tail_label)
        yield Heading(f"({', '.join(f'{label} [{name}]' if label else name or '?' for name, label in parts)})")
        yield from _answer_lines(asked) if asked.answers else [_why_none(asked)]
    if predictions and (meaning := predictions[0].probability_meaning):
        yield from ("", *paragraph(meaning))


def _why_none(asked: Prediction) -> str:
    if asked.error:
        return f"No answers. {asked.error}"
    lift = ", or --type any for other types" if asked.answer_types else ""
    return f"No candidate is left that is not a known answer. Pass --include-known to see those{lift}."


def _answer_lines(asked: Prediction) -> Iterator[str]:
    answers, role = asked.answers, "entity" if asked.relation else "relation"
    texts = {
        role: [getattr(answer, role) for answer in answers],
        "label": [getattr(answer, f"{role}_label") or "" for answer in answers],
        "type": [(asked.relation and answer.entity_type) or "" for answer in answers],
    }
    if asked.answer_types and set(texts["type"]) == set(asked.answer_types[:1]) == set(asked.answer_types):
        del texts["type"]  # the last line says it
    figures = {
        "score": [f"{answer.score:.3f}" for answer in answers],
        "probability": ["" if answer.probability is None else f"{answer.probability:.3g}" for answer in answers],
    }
    notes = [", ".join(["known"] * a.known + ["outside the subgraph"] * (not a.in_subgraph)) for a in answers]
    every_column = {"rank": [str(answer.rank) for answer in answers], **texts, **figures, "": notes}
    columns = {name: cells for name, cells in every_column.items() if any(cells)}
    left = [position for position, name in enumerate(columns) if name in (*texts, "")]
    header, *lines = table(list(columns), zip(*columns.values(), strict=True), left)
    yield str(header)
    for line, answer in zip(lines, answers, strict=True):
        yield line
        for reason in answer.reasons or ():
            support = "" if reason.support is None else f"{reason.support:+.2f}"
            yield f"      {support:>5}  {reason.kind:<10}  {reason.text}"
    kinds = f" of type {' or '.join(asked.answer_types)}" if asked.answer_types else ""
    tied = f", {asked.tied:,} tied with it" if asked.tied else ""
    yield f"Ranked among {asked.candidates:,} {'candidates' if asked.relation else 'relations'}{kinds}{tied}."
