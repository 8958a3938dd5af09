"""`autosub audit`."""

import autosub
from autosub.cli import fact_view, options
from autosub.cli.output import aside, say


def audit(
    model: options.Model,
    relations: fact_view.Relations = None,
    top: fact_view.Top = 100,
    explain: fact_view.Explain = False,
    out: fact_view.Out = None,
    force: options.Force = False,
    data: options.Data = None,
    entities: options.Entities = None,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """List the graph's least credible facts."""
    with aside():
        rows = autosub.audit(
            model,
            relations=relations or None,
            top=top,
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
