"""`autosub.score`."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from autosub.api.fact_rows import load_link_model, named_rows, reasons, rows_to
from autosub.api.inputs import Data
from autosub.errors import InputError
from autosub.paths import PathLike
from autosub.tasks.facts.meanings import LABELLED, Meaning
from autosub.tasks.facts.telling import Tell, ignore

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from autosub.config.source import Columns
    from autosub.tasks.facts.labelled import LabelledProbabilityModel
    from autosub.tasks.facts.probability_model import ProbabilityModel
    from autosub.tasks.facts.triple_tables import TripleTable
    from autosub.tasks.link.predicting import LinkAnswerer

_NAMES_SHOWN = 10


def score(
    model: PathLike,
    triples: Data,
    *,
    calibrate: Data = None,
    quick: bool = False,
    explain: bool = False,
    out: PathLike | None = None,
    force: bool = False,
    keep: int | None = None,
    data: Data = None,
    entities: Data = None,
    overrides: Mapping[str, Any] | None = None,
    device: str | None = None,
    trust_code: bool = False,
    warn: Callable[[str], object] = warnings.warn,
    watch: Callable[[str], object] = ignore,
) -> "pd.DataFrame":
    """A probability for each row of a table. A triple that the graph holds is judged without its own edge.

    Args:
        model: A model's folder, or the study that holds it.
        triples: A CSV, TSV or Parquet file, a DataFrame, or a list of (head, relation, tail).
        calibrate: Such a table with a column `truth` of 1 and 0, to learn probabilities of being true from.
        quick: Judge every row from one end, on a small subgraph and without scorers. Several times as fast, and still
            calibrated, but it tells true from false less well.
        explain: Add each row's `reasons`.
        out: Also write the rows to this CSV, TSV or Parquet file, as they come.
        force: Overwrite `out`.
        keep: Return only the first so many rows. With `out`, that bounds memory however long the table is.
        overrides: Settings such as `columns.head`, for tables whose columns have unusual names.
        data, entities, device, trust_code, warn: As for `autosub.load`. `warn` is also told of unknown names.
        watch: Is told of progress, in sentences.

    Returns:
        Every row in order, with its columns as given, any labels and types, `probability`, `known` and `meaning`.
        `probability` is NaN where a name is unknown. `attrs["rows"]` counts the rows, kept or not.

    Raises:
        InputError: A table is malformed, `calibrate` has too few true or false triples, or `out` cannot be written.

    Example:
        >>> rows = autosub.score("studies/kg", [("aspirin", "treats", "disease 0"), ("aspirin", "treats", "typo")])
        >>> rows["probability"].isna().tolist()
        [False, True]
    """
    if keep is not None and not (isinstance(keep, int) and keep >= 0):
        raise InputError(f"keep is {keep!r}: should be a whole number, 0 or more.")
    columns = _columns(overrides or {})
    answerer = load_link_model(model, data=data, entities=entities, device=device, trust_code=trust_code, warn=warn)
    meaning = answerer.probability_model.wording if calibrate is None else LABELLED
    with rows_to(out, force, meaning, model, triples, calibrate, data, entities) as write:
        import pandas as pd

        from autosub.tasks.facts.triple_tables import open_triples

        usual = answerer.learner.config.columns
        table = open_triples(triples, columns, usual)
        probability_model: ProbabilityModel | LabelledProbabilityModel = answerer.probability_model
        if calibrate is not None:
            probability_model = _labelled(answerer, open_triples(calibrate, columns, usual), warn)

        kept, done, unknown = [], 0, _Unknown(answerer, table)
        watch(f"Calibrating, and scoring {table.rows:,} rows")
        for batch in table.batches():
            tell = partial(_tell_of_rows, watch, f"Rows {done + 1:,} to {done + len(batch):,} of {table.rows:,}")
            found, is_found = unknown.find(batch)
            probability = probability_model.probabilities(found, tell, quick)
            rows = _scored(answerer, batch, found, is_found, probability, meaning, explain, tell)
            write(rows)
            if keep is None or done <= keep:
                kept.append(rows if keep is None else rows.iloc[: keep - done])
            done += len(rows)
            watch(f"Scored {done:,} of {table.rows:,} rows")
    unknown.tell(warn, "have no probability")
    result = pd.concat(kept, ignore_index=not isinstance(triples, pd.DataFrame))
    result.attrs |= {"meaning": meaning.sentence, "rows": done}
    return result


def _tell_of_rows(watch: Tell, rows: str, message: str) -> None:
    watch(f"{rows}. {message}")


class _Unknown:
    """Finds a table's triples, and counts the rows that have an unknown name."""

    def __init__(self, answerer: LinkAnswerer, table: TripleTable) -> None:
        self._answerer, self._table, self._rows = answerer, table, 0
        self._names: list[str] = []

    def find(self, batch: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The triples that the model can judge, and for each row whether it is one of them."""
        ids, names = self._table.triples(batch, self._answerer.vocabulary)
        is_untrained = ids[:, 1] >= self._answerer.learner.dataset.graph.relations // 2
        names += [self._answerer.relations.names[relation] for relation in ids[is_untrained, 1]]
        is_found = (ids >= 0).all(axis=1) & ~is_untrained
        self._rows += int((~is_found).sum())
        self._names = list(dict.fromkeys(self._names + names))[: _NAMES_SHOWN + 1]
        return ids[is_found], is_found

    def tell(self, warn: Tell, outcome: str) -> None:
        """Say how many rows there were, if any, and what became of them."""
        if self._rows:
            names = ", ".join(repr(name[:80]) for name in self._names[:_NAMES_SHOWN])
            warn(
                f"{self._table.origin}: {self._rows:,} of {self._table.rows:,} rows {outcome}, since a name is unknown "
                f"or ambiguous: {names}{' and more' * (len(self._names) > _NAMES_SHOWN)}."
            )


def _columns(overrides: Mapping[str, Any]) -> Columns:
    from autosub.config.reading import read_config

    if foreign := [key for key in overrides if key.partition(".")[0] != "columns"]:
        raise InputError(f"score cannot change {foreign[0]}. It takes only `columns` settings, such as columns.head.")
    return read_config({}, dict(overrides)).columns


def _labelled(answerer: LinkAnswerer, table: TripleTable, warn: Tell) -> LabelledProbabilityModel:
    import numpy as np

    from autosub.tasks.facts.labelled import LabelledProbabilityModel

    triples, truth, unknown = [], [], _Unknown(answerer, table)
    for batch in table.batches():
        found, is_found = unknown.find(batch)
        triples.append(found)
        truth.append(table.truth(batch)[is_found])
    unknown.tell(warn, "are left out of the calibration")
    return LabelledProbabilityModel(
        answerer.probability_model, np.concatenate(triples), np.concatenate(truth), table.origin
    )


def _scored(
    answerer: LinkAnswerer,
    batch: pd.DataFrame,
    triples: np.ndarray,
    is_found: np.ndarray,
    probability: np.ndarray,
    meaning: Meaning,
    explain: bool,
    watch: Tell,
) -> pd.DataFrame:
    """`batch` with the new columns. A given column that has the name of a result is renamed `given_<name>`."""
    import pandas as pd

    added = named_rows(answerer, triples).drop(columns=["head", "relation", "tail"])
    added = added.drop(columns=added.columns.intersection(batch.columns))
    added["probability"] = probability
    added["known"] = pd.array(answerer.probability_model.known(triples), "boolean")
    if explain:
        added["reasons"] = reasons(answerer, triples, watch)
    added = added.set_axis(is_found.nonzero()[0]).reindex(range(len(batch))).set_axis(batch.index)
    added.insert(added.columns.get_loc("known") + 1, "meaning", pd.array([meaning.phrase] * len(batch), "str"))
    for name in added.columns.intersection(batch.columns):
        free = name
        while free in batch.columns:
            free = f"given_{free}"
        batch = batch.rename(columns={name: free})
    return pd.concat([batch, added], axis=1)
