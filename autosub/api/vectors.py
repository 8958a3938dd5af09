"""`autosub.vectors`."""

from typing import TYPE_CHECKING

from autosub.errors import InputError
from autosub.paths import PathLike, as_path
from autosub.privacy import no_more_open_than

if TYPE_CHECKING:
    import pandas as pd


def vectors(
    model: PathLike, out: PathLike | None = None, *, force: bool = False, trust_code: bool = False
) -> "pd.DataFrame":
    """The vectors that a model's scorer `embedding` has learnt, by entity.

    Args:
        model: A model's folder, or the study that holds it.
        out: Also write them to this CSV, TSV or Parquet file, which `entities.vectors` can read.
        force: Overwrite `out`.
        trust_code: As for `autosub.load`.

    Returns:
        A row for each entity of the training triples: its `id`, and a column for each number.

    Raises:
        InputError: The model has no such scorer, or `out` cannot be written.

    Example:
        >>> rows = autosub.vectors("studies/kg", "vectors.parquet")
        >>> rows.columns[:3].tolist()
        ['id', 'v0', 'v1']
    """
    import pandas as pd
    import torch

    from autosub.results.row_files import row_file
    from autosub.scorers.embedding import EmbeddingScorer
    from autosub.tasks.saved import open_model

    ensemble = getattr(open_model(as_path(model), None, torch.device("cpu"), trust_code), "ensemble", None)
    if not (ensemble and isinstance(embedding := ensemble.scorers.get("embedding"), EmbeddingScorer)):
        raise InputError(f"{model} has no embedding. Train or search with `scorers: [embedding]` to get one.")
    rows = pd.DataFrame(embedding.vectors).add_prefix("v")
    rows.insert(0, "id", embedding.names)
    if out is not None:
        with no_more_open_than(as_path(model)), row_file(as_path(out), force) as write:
            write(rows)
    return rows
