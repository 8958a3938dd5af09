"""The arguments and options that several commands take."""

from typing import Annotated, Any

from typer import Argument, Option

Study = Annotated[str, Argument(metavar="STUDY", help="A study's folder, such as studies/kg.")]
Model = Annotated[str, Argument(metavar="MODEL", help="A model's folder, or the study that holds it.")]
Data = Annotated[str | None, Option("--data", metavar="D", help="A file, a folder, or a built-in or benchmark name.")]
Entities = Annotated[
    str | None, Option("--entities", metavar="FILE", help="A table of entities: id, and label, type or description.")
]
Budget = Annotated[str | None, Option("--budget", metavar="T", help="Time for the whole command: 90s, 30m, 2h.")]
Seed = Annotated[int | None, Option("--seed", metavar="S", help="Seeds search and training, never the data's split.")]
Device = Annotated[str | None, Option("--device", metavar="NAME", help="cpu, cuda or cuda:N. Default: a GPU, if any.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON document.")]
TrustCode = Annotated[bool, Option("--trust-code", help="Import the plugins that a stored model or study names.")]
Force = Annotated[bool, Option("--force", help="Overwrite a file that has other content.")]


def overrides(assignments: list[str] | None) -> dict[str, Any]:
    """What the `--set` options say, as the public functions take it."""
    from autosub.config.reading import parse_assignments

    return parse_assignments(assignments or [])
