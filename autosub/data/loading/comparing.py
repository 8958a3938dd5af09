"""Whether a file still holds the data of a stored dataset."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autosub.config.source import Source
from autosub.data.dataset import Dataset
from autosub.data.drafting.withheld import read_withheld
from autosub.data.keys import occur_in, pair_keys
from autosub.data.loading.load import load_dataset
from autosub.data.loading.locate import locate
from autosub.data.loading.whole import load_whole


def same_facts(source: Source, stored: Dataset) -> bool:
    """Whether the file of `source` holds, by name, exactly the triples of `stored`, however they would be split now.

    Restatements that `stored` dropped under `target_relations` are known only by their number, and by joining the
    entities of a held-out triple. A folder, or a column `split.by`, brings its own split, which must be the same too.
    Raises `InputError` if the data cannot be read.
    """
    if source.split.by is not None or not locate(source.data)[1].is_file():
        return load_dataset(source).fingerprint == stored.fingerprint
    whole = load_whole(source)
    if sorted(whole.entities) != sorted(stored.entities) or sorted(whole.relations) != sorted(stored.relations):
        return False
    entity, relation = _ids(whole.entities, stored.entities), _ids(whole.relations, stored.relations)
    triples = np.column_stack([entity[whole.train[:, 0]], relation[whole.train[:, 1]], entity[whole.train[:, 2]]])

    held_out = np.concatenate([stored.valid, stored.test])
    kept = np.concatenate([stored.train, held_out])
    dropped = triples[~occur_in(triples, kept)]
    restated = stored.report.restated_off_target or len(read_withheld(stored.folder))  # saved splits have no counts
    if len(triples) - len(dropped) != len(kept) or len(dropped) != restated:
        return False
    is_target = np.isin(dropped[:, 1], held_out[:, 1])
    return bool(not is_target.any() and np.isin(_pairs(dropped), _pairs(held_out)).all())


def _ids(names: list[str], numbered: list[str]) -> np.ndarray:
    return pc.index_in(pa.array(names), pa.array(numbered)).to_numpy()


def _pairs(triples: np.ndarray) -> np.ndarray:
    return pair_keys(*np.sort(triples[:, [0, 2]], axis=1).T)
