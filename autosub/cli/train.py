"""`autosub train`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import autosub
from autosub.cli import options
from autosub.cli.evaluation_view import evaluation_lines
from autosub.cli.formatting import label, metric_columns, metric_text
from autosub.cli.output import commands, emit, fitted, say
from autosub.cli.watching import watching
from autosub.errors import InputError

if TYPE_CHECKING:
    from autosub.tuning.single import Trained


def train(
    config: Annotated[str, Option(metavar="FILE", help="A YAML config, such as a study's best.yaml.")],
    out: Annotated[str, Option("--out", "-o", metavar="MODEL", help="A new folder for the model.")],
    data: options.Data = None,
    entities: options.Entities = None,
    budget: options.Budget = None,
    seed: options.Seed = None,
    seeds: Annotated[str | None, Option(metavar="0,1,2", help="A model for each, in MODEL/seed-N.")] = None,
    assignments: options.Set = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Train one config and save the model.

    With --budget, the schedule is fitted to that time.
    """
    given: dict[str, Any] = {
        "data": data,
        "budget": budget,
        "seed": seed,
        "seeds": seed_numbers(seeds),
        "device": device,
    }
    given |= {"entities": entities}
    try:
        with watching() as watch:
            trained = autosub.train(config, out, **given, overrides=options.overrides(assignments), watch=watch)
    except KeyboardInterrupt:
        say("Interrupted. Only a model that finished training is saved.")
        raise
    emit(trained, as_json, trained_lines)


def seed_numbers(seeds: str | None) -> list[int] | None:
    """What `--seeds` says."""
    try:
        return None if seeds is None else [int(seed) for seed in seeds.split(",")]
    except ValueError:
        raise InputError(f"--seeds is {seeds!r}: give whole numbers with commas between, such as 0,1,2.") from None


def trained_lines(trained: Trained) -> Iterator[str]:
    """The figures of each model, and where it is saved."""
    first, keys = trained.runs[0], metric_columns(trained.objective, trained.metrics)
    named = {str(run.seed): run.metrics for run in trained.runs}
    if trained.deviation:
        named |= {"mean": trained.metrics, "deviation": trained.deviation}
    rows = [[name, *(metric_text(key, metrics[key]) for key in keys)] for name, metrics in named.items()]
    yield from fitted(["seed", *map(label, keys)], rows, least=4)
    if not trained.deviation:
        yield ""
        yield from evaluation_lines(first.valid.model_dump())
        for scorer in first.scorers:
            yield f"Scorer {scorer.name}: " + (f"left out ({scorer.dropped})" if scorer.dropped else "kept")
    yield from ("", f"Saved in {trained.model_path}")
    yield from commands((["evaluate", first.model_path], "its results on the test split, if the data has one"))
