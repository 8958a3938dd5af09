"""What `discover`, `score` and `audit` share: their model, their rows and their file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autosub.api.inputs import Data
from autosub.api.load import load
from autosub.errors import InputError
from autosub.paths import PathLike, as_path
from autosub.privacy import no_more_open_than, private_files
from autosub.results.row_files import Write, row_file
from autosub.tasks.facts.meanings import Meaning
from autosub.tasks.facts.telling import Tell

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from autosub.tasks.link.predicting import LinkAnswerer

MOST_ROWS = 1_000_000
"""The longest list that `discover` or `audit` makes."""
_EXPLAINED_A_ROUND = 16


def check_count(name: str, value: object) -> None:
    """Refuse anything but a whole number from 1 to `MOST_ROWS`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= MOST_ROWS:
        raise InputError(f"{name} is {value!r}: should be a whole number from 1 to {MOST_ROWS:,}.")


def load_link_model(model: PathLike, **options: Any) -> LinkAnswerer:
    """As `autosub.load`, but refuses a model of another task."""
    from autosub.tasks.link.predicting import LinkAnswerer

    answerer = load(model, **options)
    if not isinstance(answerer, LinkAnswerer):
        raise InputError(f"{model} classifies nodes, and this command needs a link predictor.")
    return answerer


def relation_ids(answerer: LinkAnswerer, relations: str | Iterable[str] | None) -> np.ndarray:
    """The distinct ids of some relations; of all, if none is given."""
    import numpy as np

    trained = answerer.learner.dataset.graph.relations // 2
    if relations is None:
        return np.arange(trained)
    names = [relations] if isinstance(relations, str) else list(relations)
    if not names:
        raise InputError("The list of relations is empty. Leave it out to take all of them.")
    ids = np.unique([answerer.relations.find(name) for name in names])
    if ids[-1] >= trained:
        raise InputError(f"The model never trained on the relation {answerer.relations.names[ids[-1]]!r}.")
    return ids


@contextmanager
def rows_to(out: PathLike | None, force: bool, meaning: Meaning, *inputs: Data) -> Iterator[Write]:
    """Writes rows to the file `out`, if that is given. The file is private unless all `inputs` are public files."""
    if out is None:
        yield lambda rows: None
        return
    given = [each for each in inputs if each is not None]
    are_files = all(isinstance(each, str | os.PathLike) for each in given)
    with ExitStack() as closing:
        with no_more_open_than(*(path for each in given for path in _paths(each))) if are_files else private_files:
            write = closing.enter_context(row_file(as_path(out), force, meaning.sentence))
        yield write


def _paths(given: PathLike) -> list[Path]:
    from autosub.data.loading.locate import source_paths

    return source_paths(os.fspath(given))


def named_rows(answerer: LinkAnswerer, triples: np.ndarray) -> pd.DataFrame:
    """The names of `triples`, each with its label and type if the graph has any."""
    import pandas as pd

    vocabulary = answerer.vocabulary
    columns = vocabulary.entity_columns("head", triples[:, 0]) | vocabulary.relation_columns(triples[:, 1])
    return pd.DataFrame(columns | vocabulary.entity_columns("tail", triples[:, 2]), dtype="str")


def reasons(answerer: LinkAnswerer, triples: np.ndarray, watch: Tell) -> pd.Series:
    """For each triple, a list of its reasons, the strongest first."""
    import pandas as pd
    import pyarrow as pa

    from autosub.tasks.threads import available_cores, thread_pool

    found: list[list[str]] = []
    with thread_pool(available_cores()) as pool:
        for first in range(0, len(triples), _EXPLAINED_A_ROUND):
            found += pool.map(answerer.reasons, *triples[first : first + _EXPLAINED_A_ROUND].T)
            watch(f"Explained {len(found):,} of {len(triples):,} rows")
    return pd.Series(found, dtype=pd.ArrowDtype(pa.list_(pa.string())))


def ranked_rows(
    answerer: LinkAnswerer, triples: np.ndarray, probability: np.ndarray, meaning: Meaning, explain: bool, watch: Tell
) -> pd.DataFrame:
    """The result of `discover` or `audit`."""
    rows = named_rows(answerer, triples).assign(probability=probability, meaning=meaning.phrase)
    if explain:
        rows["reasons"] = reasons(answerer, triples, watch)
    rows.attrs["meaning"] = meaning.sentence
    return rows
