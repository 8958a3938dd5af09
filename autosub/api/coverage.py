"""`autosub.coverage`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from autosub.api.inputs import Data, check_split, read
from autosub.config.link import Heuristic, LinkConfig, LinkSampler
from autosub.config.reading import read_config
from autosub.config.source import Source
from autosub.config.validation import validated
from autosub.errors import InputError, did_you_mean
from autosub.paths import PathLike, as_path
from autosub.results.saving import check_free, save_files

if TYPE_CHECKING:
    from autosub.tasks.link.coverage import Coverage

RATIOS = (0.1, 0.2, 0.5)
_SETTINGS = [f"sampler.{key}" for key in ("restart", "prior", "mass", "fill")]
_SETTINGS += [key for key in Source.model_fields if key != "data"]


def coverage(
    data: Data,
    *,
    heuristics: Sequence[str] | None = None,
    r_V: Sequence[float] | None = None,
    split: str = "test",
    by_relation: bool = False,
    plot: PathLike | None = None,
    force: bool = False,
    overrides: Mapping[str, Any] | None = None,
    watch: Callable[[str], object] | None = None,
) -> "list[Coverage]":
    """Measure *coverage*, the share of held-out queries whose answer is in their subgraph. It needs no training.

    Args:
        data: The graph: a file, a folder, a built-in or benchmark name, or a table in memory.
        heuristics: The ways to rank entities, as in the setting `sampler.heuristic`. By default all five built-in ones.
        r_V: The shares of the graph's entities that a subgraph keeps. By default 0.1, 0.2 and 0.5.
        split: "test" or "valid".
        by_relation: Also give the coverage for each relation and direction.
        plot: Draw coverage against r_V into this PNG, SVG or PDF file.
        force: Overwrite `plot`.
        overrides: By dotted key, how the data is read, and the sampler's `restart`, `prior`, `mass` and `fill`. Here
            `fill` is on by default, as in the one-shot paper.
        watch: Is called with each heuristic's name as it starts.

    Returns:
        One row for each heuristic and r_V, with its `coverage` and the `mean_entities` that were kept.

    Raises:
        InputError: The data cannot be read, a setting is wrong or has no bearing on coverage, or `plot` is taken.

    Example:
        >>> near, chance = autosub.coverage("edges.csv", heuristics=["ppr", "random"], r_V=[0.05], split="valid")
        >>> near.coverage > chance.coverage
        True
    """
    check_split(split)
    config = read(
        read_config,
        {"sampler": {"fill": True}},
        data,
        {_setting(key): value for key, value in (overrides or {}).items()},
    )
    assert isinstance(config, LinkConfig)

    def checked(key: str, values: Any) -> list[LinkSampler]:
        each = [values] if isinstance(values, str | float | int) else dict.fromkeys(values)
        return [validated(LinkSampler, {**dict(config.sampler), key: value}, "the options") for value in each]

    samplers = checked("heuristic", heuristics or get_args(Heuristic))
    ratios = sorted(float(sampler.r_V) for sampler in checked("r_V", RATIOS if r_V is None else r_V)) or RATIOS

    from autosub.data.loading.load import load_dataset
    from autosub.sampling.subgraph.heuristics import ranker_class
    from autosub.tasks.link.coverage import entities_at, find_places, tabulate
    from autosub.tasks.link.coverage_plot import FORMATS, draw

    picture = None if plot is None else _vacant(as_path(plot), FORMATS, force)
    for sampler in samplers:
        ranker_class(sampler.heuristic)  # a plugin that cannot be loaded is refused before any work
    dataset, places = load_dataset(config), {}
    for sampler in samplers:
        if watch:
            watch(sampler.heuristic)
        places[sampler.heuristic] = find_places(
            dataset, split, sampler, entities_at(dataset, ratios[-1]), config.target_direction
        )
    if picture:
        save_files({picture: draw(dataset, split, places, ratios, picture.suffix[1:].lower())}, force)
    return [row for name, place in places.items() for row in tabulate(dataset, name, place, ratios, by_relation)]


def _setting(key: str) -> str:
    """The full name of a setting, which must be one that changes coverage."""
    full = f"sampler.{key}" if key in LinkSampler.model_fields else key
    if full not in _SETTINGS and full.partition(".")[0] not in _SETTINGS:
        raise InputError(
            f"coverage does not take the setting {key}. It takes {', '.join(_SETTINGS)}, and has options of its own "
            f"for heuristics and r_V.{did_you_mean(full, _SETTINGS)}"
        )
    return full


def _vacant(path: Path, formats: Sequence[str], force: bool) -> Path:
    if path.suffix[1:].lower() not in formats:
        raise InputError(f"{path}: a plot's name should end in .{' or .'.join(formats)}.")
    check_free(path, force)
    return path
