"""`autosub discover`."""

from typing import Annotated

from typer import Option

import autosub
from autosub.cli import fact_view, options
from autosub.cli.output import aside, say

_PER_ENTITY = "The most rows that any entity is in, so that hubs do not fill the list."
_EXHAUSTIVE = "Ask every entity about every relation. Much slower."


def discover(
    model: options.Model,
    relations: fact_view.Relations = None,
    top: fact_view.Top = 100,
    per_entity: Annotated[int | None, Option("--per-entity", metavar="N", help=_PER_ENTITY)] = None,
    heads: Annotated[str | None, Option("--heads", metavar="FILE", help="Only these heads, one on each line.")] = None,
    tails: Annotated[str | None, Option("--tails", metavar="FILE", help="Only these tails, one on each line.")] = None,
    exhaustive: Annotated[bool, Option("--exhaustive", help=_EXHAUSTIVE)] = False,
    explain: fact_view.Explain = False,
    out: fact_view.Out = None,
    force: options.Force = False,
    data: options.Data = None,
    entities: options.Entities = None,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """List the most probable missing links."""
    with aside():
        rows = autosub.discover(
            model,
            relations=relations or None,
            top=top,
            per_entity=per_entity,
            heads=heads,
            tails=tails,
            exhaustive=exhaustive,
            explain=explain,
            out=out,
            force=force,
            data=data,
            entities=entities,
            device=device,
            trust_code=trust_code,
            warn=say,
            watch=fact_view.ProgressLog(),
        )
    fact_view.emit_rows(rows, out, as_json)
