"""`autosub vectors`."""

from typing import Annotated

from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.output import emit


def vectors(
    model: options.Model,
    out: Annotated[str, Option("-o", "--out", metavar="FILE", help="CSV, TSV or Parquet.")],
    force: options.Force = False,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Write the vectors that a model's embedding has learnt, by entity."""
    entities, columns = autosub.vectors(model, out, force=force, trust_code=trust_code).shape
    written = {"file": out, "entities": entities, "width": columns - 1}
    emit(written, as_json, lambda written: [f"Wrote {entities:,} vectors of {columns - 1} numbers to {out}"])
