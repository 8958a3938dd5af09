"""`autosub export`."""

from typing import Annotated

import typer
from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.output import emit, say


def export(
    study: options.Study,
    out: Annotated[str | None, Option("-o", "--out", metavar="FILE", help="Default: standard output.")] = None,
    trial: Annotated[int | None, Option(metavar="N", help="The config of trial N.")] = None,
    top: Annotated[int | None, Option(metavar="N", help="The N best configs.")] = None,
    pareto: Annotated[bool, Option("--pareto", help="The Pareto front, and the winner.")] = False,
    max_latency_ms: Annotated[float | None, Option(metavar="X", help="Only configs this quick.")] = None,
    csv: Annotated[bool, Option("--csv", help="All trials, as CSV.")] = False,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write the best configs as YAML, or all trials as CSV.

    Several configs make one YAML stream. With -o top.yaml, each is also written to a file of its own
    that `train` reads: top-1.yaml, top-2.yaml and so on.
    """
    made = autosub.export(
        study, out, trial=trial, top=top, pareto=pareto, max_latency_ms=max_latency_ms, csv=csv, force=force
    )
    for file in made.files:
        say(f"Wrote {file}")
    if as_json:
        emit(made, as_json, lambda made: ())
    elif not made.files:
        typer.echo(made.text.encode(), nl=False)  # as bytes, so that a redirect gives UTF-8 in any locale
