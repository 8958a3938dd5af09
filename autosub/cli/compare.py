"""`autosub compare`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import autosub
from autosub.cli import options
from autosub.cli.formatting import counted, signed
from autosub.cli.output import Heading, emit, fitted, paragraph, say, table
from autosub.cli.train import seed_numbers
from autosub.cli.watching import watching
from autosub.results.comparison_table import HEADERS, mean_and_deviation, shown_metrics

if TYPE_CHECKING:
    from autosub.results.comparison import Comparison


def compare(
    configs: Annotated[list[str], Argument(metavar="CONFIG...", help="YAML configs, such as a study's best.yaml.")],
    data: options.Data = None,
    seeds: Annotated[str, Option(metavar="0,1,2", help="Each config is trained once for each.")] = "0,1,2",
    scores: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Another tool's head, relation, tail and score. May be repeated."),
    ] = None,
    split: Annotated[str, Option(metavar="valid|test", help="The split to score. Choose configs on valid.")] = "test",
    budget: Annotated[str | None, Option(metavar="T", help="Time for each training: 90s, 30m, 2h.")] = None,
    out: Annotated[
        str | None, Option("--out", "-o", metavar="FILE", help="Write the table: .tex, .md, .csv, .tsv or .parquet.")
    ] = None,
    force: options.Force = False,
    models: Annotated[str | None, Option(metavar="DIR", help="Keep the trained models in this new folder.")] = None,
    entities: options.Entities = None,
    assignments: options.Set = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Compare configs over seeds, in pairs.

    Another tool's scores can join them, and the table can be written for a paper.
    """
    given: dict[str, Any] = {"data": data, "seeds": seed_numbers(seeds), "scores": scores or (), "split": split}
    given |= {"entities": entities, "budget": budget, "out": out, "force": force, "models": models, "device": device}
    with watching() as watch:
        comparison = autosub.compare(configs, **given, overrides=options.overrides(assignments), watch=watch)
    if out is not None:
        say(f"Wrote the table to {out}")
    emit(comparison, as_json, _lines)


def _lines(comparison: Comparison) -> Iterator[str]:
    seeds, keys = counted(len(comparison.seeds), "seed"), shown_metrics(comparison)
    yield Heading(f"Results on the {comparison.split} split, {comparison.queries:,} queries, {seeds}")
    rows = [[each.name, *(mean_and_deviation(each, key, decimals=4) for key in keys)] for each in comparison.configs]
    yield from fitted(["", *(HEADERS[key] for key in keys)], rows, least=2, left=range(len(keys) + 1))
    if comparison.pairs:
        header = ["", "against", f"lead in {HEADERS[comparison.metric]}", "95% interval", "clear"]
        leads = [
            [
                pair.first,
                pair.second,
                signed(pair.difference),
                " to ".join(map(signed, pair.interval)),
                "yes" if pair.is_clear else "no",
            ]
            for pair in comparison.pairs
        ]
        yield ""
        yield from table(header, leads, left=(0, 1, 4))
    yield ""
    yield from paragraph(f"{comparison.protocol}.", "Protocol: ")
    if len(comparison.seeds) == 1:
        yield from paragraph("With one seed, the intervals leave out how much training varies.")
