"""`autosub ui`."""

from typing import Annotated

from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.output import emit, say

Port = Annotated[int | None, Option("--port", metavar="P", help="Default: 5000, or any that is free.")]


def ui(study: options.Study, port: Port = None, as_json: options.Json = False) -> None:
    """Open MLflow's dashboard for a study, on loopback."""

    def ready(address: str) -> None:
        emit({"url": address}, as_json, dict.values)
        print(end="", flush=True)  # a pipe's reader needs the address now

    say("Opening the dashboard. Ctrl-C stops it.")
    autosub.ui(study, port=port, ready=ready, warn=say)
