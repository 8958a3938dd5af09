"""`autosub update`."""

from typing import Annotated, Any

from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.output import emit, say
from autosub.cli.train import trained_lines
from autosub.cli.watching import watching


def update(
    model: options.Model,
    add: Annotated[str, Option("--add", metavar="FILE", help="The triples to add, in any layout that --data takes.")],
    out: Annotated[str, Option("--out", "-o", metavar="MODEL2", help="A new folder for the updated model.")],
    entities: options.Entities = None,
    budget: options.Budget = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Add triples to a model and train on.

    They may bring new entities and relations. MODEL stays as it is.
    """
    given: dict[str, Any] = {"entities": entities, "budget": budget, "seed": seed, "device": device}
    overrides = options.overrides(assignments)
    try:
        with watching() as watch:
            trained = autosub.update(model, add, out, **given, overrides=overrides, trust_code=trust_code, watch=watch)
    except KeyboardInterrupt:
        say("Interrupted. Only a model that finished training is saved.")
        raise
    emit(trained, as_json, trained_lines)
