"""`autosub.discover`."""

import os
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from autosub.api.fact_rows import check_count, load_link_model, ranked_rows, relation_ids, rows_to
from autosub.api.inputs import Data
from autosub.errors import InputError
from autosub.paths import PathLike
from autosub.tasks.facts.telling import ignore

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from autosub.tasks.names import NameList, Names


def discover(
    model: PathLike,
    *,
    relations: str | Iterable[str] | None = None,
    top: int = 100,
    per_entity: int | None = None,
    heads: PathLike | Iterable[str] | None = None,
    tails: PathLike | Iterable[str] | None = None,
    exhaustive: bool = False,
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
    """The most probable links that the graph lacks. A fact and its restatements count once.

    Args:
        model: A model's folder, or the study that holds it.
        relations: Only these. By default the model's `target_relations`, or else all.
        top: The most rows.
        per_entity: The most rows that any entity is in, at either end.
        heads, tails: Only these entities: names, or a file with one on each line. Unknown ones are left out.
            By default, those that have an edge and a type that the relation has at that end.
        exhaustive: Ask every entity about every relation, and not only where an answer is likely to be missing.
        explain: Add each row's `reasons`.
        out: Also write the rows to this CSV, TSV or Parquet file.
        force: Overwrite `out`.
        data, entities, device, trust_code, warn: As for `autosub.load`.
        watch: Is told of progress, in sentences.

    Returns:
        Rows of `head`, `relation`, `tail`, `probability` and its `meaning`, best first, with any labels and types.

    Raises:
        InputError: A relation is unknown, a list has no known entity, or `out` cannot be written.

    Example:
        >>> links = autosub.discover("studies/kg", relations=["treats"], top=5, out="new_links.csv")
        >>> links["relation"].unique().tolist()
        ['treats']
    """
    check_count("top", top)
    if per_entity is not None:
        check_count("per_entity", per_entity)
    lists = [given for given in (heads, tails) if isinstance(given, str | os.PathLike)]
    answerer = load_link_model(model, data=data, entities=entities, device=device, trust_code=trust_code, warn=warn)
    meaning = answerer.probability_model.wording
    with rows_to(out, force, meaning, model, data, entities, *lists) as write:
        from autosub.tasks.facts.discovering import Wanted, most_probable

        if relations is None:
            relations = answerer.learner.config.target_relations or None
        head_ids = _entity_ids(heads, "heads", answerer.entities, warn)
        tail_ids = _entity_ids(tails, "tails", answerer.entities, warn)
        asked = relation_ids(answerer, relations)
        wanted = Wanted(top, asked, answerer.types, head_ids, tail_ids, per_entity, exhaustive)
        triples, probability = most_probable(answerer.probability_model, wanted, watch)
        rows = ranked_rows(answerer, triples, probability, meaning, explain, watch)
        write(rows)
    return rows


def _entity_ids(given: NameList | None, role: str, names: Names, warn: Callable[[str], object]) -> np.ndarray | None:
    import numpy as np

    from autosub.tasks.names import listed, read_known_names

    if given is None:
        return None
    ids, unknown = read_known_names(given, names)
    if not ids:
        raise InputError(f"The {role} hold no known entity." + (f" {names.refusal(unknown[0])}" if unknown else ""))
    if unknown:
        warn(f"Left out {len(unknown):,} unknown or ambiguous {role}: {listed([repr(name[:80]) for name in unknown])}.")
    return np.unique(ids)
