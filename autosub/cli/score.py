"""`autosub score`."""

from typing import Annotated

from typer import Argument, Option

import autosub
from autosub.cli import fact_view, options
from autosub.cli.output import aside, say

_CALIBRATE = "Triples with a column truth of 1 and 0, to learn probabilities of being true from."
_QUICK = "Judge from one end, on small subgraphs: several times as fast, and less sharp."


def score(
    model: options.Model,
    triples: Annotated[str, Argument(metavar="FILE", help="Triples in CSV, TSV or Parquet, with any other columns.")],
    calibrate: Annotated[str | None, Option("--calibrate", metavar="FILE", help=_CALIBRATE)] = None,
    quick: Annotated[bool, Option("--quick", help=_QUICK)] = False,
    assignments: options.Set = None,
    explain: fact_view.Explain = False,
    out: fact_view.Out = None,
    force: options.Force = False,
    data: options.Data = None,
    entities: options.Entities = None,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Give each row of a file a probability."""
    with aside():
        rows = autosub.score(
            model,
            triples,
            calibrate=calibrate,
            quick=quick,
            keep=None if as_json or out is None else fact_view.PREVIEW_ROWS,
            overrides=options.overrides(assignments),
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
