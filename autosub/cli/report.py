"""`autosub report`."""

from typing import Annotated

from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.output import emit, say

Out = Annotated[str | None, Option("-o", "--out", metavar="FILE", help="Default: report.html in the study's folder.")]


def report(study: options.Study, out: Out = None, force: options.Force = False, as_json: options.Json = False) -> None:
    """Write one HTML page of plots that works offline."""
    emit({"path": str(autosub.report(study, out, force=force, warn=say))}, as_json, dict.values)
