"""`autosub.evaluate`."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from autosub.api.entities import add_entities
from autosub.api.inputs import Data, check_split
from autosub.errors import InputError
from autosub.paths import PathLike, as_path
from autosub.privacy import no_more_open_than

if TYPE_CHECKING:
    from autosub.tasks.task import Evaluation, Learner


def evaluate(
    model: PathLike,
    *,
    split: str = "test",
    data: Data = None,
    entities: Data = None,
    out: PathLike | None = None,
    force: bool = False,
    device: str | None = None,
    trust_code: bool = False,
    warn: Callable[[str], object] = warnings.warn,
) -> "Evaluation":
    """Score a saved model on held-out triples, of its own data or of other data.

    Other data may have other entities. Its relations are matched by name, and triples that the model trained on are
    never scored.

    Args:
        model: A model's folder, or the study that holds it.
        split: "test" or "valid".
        data: Other data to score the model on: a file, a folder, a benchmark's name, or a table in memory.
        out: Also write each query's rank to this CSV, TSV or Parquet file.
        force: Overwrite `out`.
        entities, device, trust_code: As for `autosub.load`.
        warn: Is told how many triples of other data are left out, and why.

    Returns:
        The `mrr` with its `mrr_interval`, Hits@k, `coverage` and the baseline's `popularity_mrr`, in all and
        `by_relation`. For node classification, `micro_f1` and `macro_f1` instead.

    Raises:
        InputError: The model, the data or `out` cannot be used, or the split is empty.

    Example:
        >>> result = autosub.evaluate("studies/kg", out="ranks.csv")
        >>> result.split, result.mrr > result.popularity_mrr
        ('test', True)
    """
    check_split(split)

    from autosub.models.backends import find_device
    from autosub.results.row_files import check_row_file
    from autosub.tasks.saved import open_model
    from autosub.tasks.threads import available_cores

    if out is not None:
        check_row_file(as_path(out), force)
    learner = add_entities(open_model(as_path(model), data, find_device(device), trust_code), entities, warn)
    for note in learner.task.mismatches() + learner.remarks:
        warn(note)
    if not learner.task.size(split):
        if data is None:
            raise InputError(f"{model}: its data has no {split} split. Pass --split valid, or other --data.")
        where = data if isinstance(data, str | os.PathLike) else "The given data"
        raise InputError(f"{where}: the {split} split is empty, or the model trained on every triple or node of it.")
    if out is None:
        return learner.evaluate(split, threads=available_cores())
    with no_more_open_than(as_path(model), *given_paths(data, entities, learner.config.task)):
        return _write_ranks(learner, split, as_path(out), force, available_cores())


def given_paths(data: Data, entities: Data, task: str) -> list[Path]:
    """The files behind the arguments `data` and `entities`. Tables in memory lie in the cache, which is private."""
    from autosub.data.cache import cache_root
    from autosub.data.entities.sources import table_path
    from autosub.data.loading.locate import source_paths

    paths = [] if entities is None else [as_path(table_path(entities))]
    if isinstance(data, str | os.PathLike):
        return paths + source_paths(os.fspath(data), task)
    return paths if data is None else [*paths, cache_root() / "tables"]


def _write_ranks(learner: Learner, split: str, out: Path, force: bool, threads: int) -> Evaluation:
    from autosub.results.row_files import row_file
    from autosub.tasks.link.learner import LinkLearner
    from autosub.tasks.link.rank_rows import rank_rows

    if not isinstance(learner, LinkLearner):
        raise InputError("Ranks are for link prediction, and this model classifies nodes. Leave out -o.")
    with row_file(out, force) as write:
        ranked = learner.rank(split, slice(None), threads)
        write(rank_rows(ranked, learner.task.table))
    return learner.task.summarise(ranked, split)
