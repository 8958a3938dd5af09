"""`autosub.audit`."""

import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from autosub.api.fact_rows import check_count, load_link_model, ranked_rows, relation_ids, rows_to
from autosub.api.inputs import Data
from autosub.paths import PathLike
from autosub.tasks.facts.meanings import CREDIBLE
from autosub.tasks.facts.telling import ignore

if TYPE_CHECKING:
    import pandas as pd


def audit(
    model: PathLike,
    *,
    relations: str | Iterable[str] | None = None,
    top: int = 100,
    explain: bool = False,
    out: PathLike | None = None,
    force: bool = False,
    data: Data = None,
    entities: Data = None,
    device: str | None = None,
    trust_code: bool = False,
    warn: Callable[[str], object] = warnings.warn,
    watch: Callable[[str], object] = ignore,
) -> "pd.DataFrame":
    """The graph's least credible facts. Each is judged without its own edge, and by nothing that memorised it.

    Args:
        model: A model's folder, or the study that holds it.
        relations: Only the facts of these. By default all.
        top: The most rows.
        explain: Add each row's `reasons`: what evidence the rest of the graph has for it.
        out: Also write the rows to this CSV, TSV or Parquet file.
        force: Overwrite `out`.
        data, entities, device, trust_code, warn: As for `autosub.load`.
        watch: Is told of progress, in sentences.

    Returns:
        Rows of `head`, `relation`, `tail`, `probability` and its `meaning`, worst first, with any labels and types.

    Raises:
        InputError: A relation is unknown, or `out` cannot be written.

    Example:
        >>> doubtful = autosub.audit("studies/kg", top=5, out="to_check.csv")
        >>> len(doubtful), doubtful["probability"].is_monotonic_increasing
        (5, True)
    """
    check_count("top", top)
    with rows_to(out, force, CREDIBLE, model, data, entities) as write:
        from autosub.tasks.facts.auditing import least_credible

        answerer = load_link_model(model, data=data, entities=entities, device=device, trust_code=trust_code, warn=warn)
        triples, probability = least_credible(answerer.probability_model, relation_ids(answerer, relations), top, watch)
        rows = ranked_rows(answerer, triples, probability, CREDIBLE, explain, watch)
        write(rows)
    return rows
