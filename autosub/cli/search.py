"""`autosub search`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.output import emit, say
from autosub.cli.study_view import next_steps, study_lines
from autosub.cli.watching import watching
from autosub.errors import AutosubError, InputError
from autosub.paths import as_path

if TYPE_CHECKING:
    from autosub.results.summary import Summary


def search(
    space: Annotated[str, Option(metavar="FILE", help="A YAML file, or the name of a shipped space.")] = "kg",
    data: options.Data = None,
    entities: options.Entities = None,
    budget: options.Budget = None,
    workers: Annotated[int | None, Option(metavar="N", help="Trials at once. Default: one a GPU or core.")] = None,
    seed: options.Seed = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="The study's. Default: the space's.")] = None,
    studies: Annotated[str, Option(metavar="DIR", help="The folder that holds studies.")] = "studies",
    assignments: options.Set = None,
    device: options.Device = None,
    address: Annotated[str | None, Option(metavar="HOST:PORT", help="Run trials on this Ray cluster.")] = None,
    gpus_per_trial: Annotated[float | None, Option(metavar="X", help="0.5 puts two trials on each GPU.")] = None,
    trust_code: options.TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Search, train the winner and test it once.

    Run again, it resumes; with a larger --budget, it extends the study.
    """
    changes = options.overrides(assignments)
    given: dict[str, Any] = {"data": data, "budget": budget, "workers": workers, "seed": seed, "name": name}
    given |= {"entities": entities, "address": address, "gpus_per_trial": gpus_per_trial, "trust_code": trust_code}
    try:
        with watching() as watch:
            summary = autosub.search(space, **given, studies=studies, overrides=changes, device=device, watch=watch)
    except KeyboardInterrupt:
        say("Interrupted. The same command carries on where it stopped.")
        raise
    except InputError:
        raise
    except AutosubError:
        from autosub.config.reading import read_space

        folder = as_path(studies) / (name or read_space(space, changes).base.name)
        with suppress(InputError):  # the error may have come before there was a study
            if (ended := autosub.show(folder)).status == "failed":
                emit(ended, as_json, _lines)
        raise
    emit(summary, as_json, _lines)


def _lines(summary: Summary) -> Iterator[str]:
    yield from study_lines(summary)
    yield from next_steps(summary)
