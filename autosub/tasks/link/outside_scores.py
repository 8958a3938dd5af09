"""Ranks a split by another tool's scores, under the protocol that autosub's own models get."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.stats import rankdata

from autosub.data.dataset import Dataset
from autosub.data.entities.sheets import Sheet, Where, as_names, open_sheet
from autosub.data.keys import spans
from autosub.data.readers.lines import reading
from autosub.errors import InputError
from autosub.sampling.subgraph.sizes import SIDES
from autosub.tasks.link.evaluation import rank_split
from autosub.tasks.link.heldout import query_keys
from autosub.tasks.link.metrics import Ranked
from autosub.tasks.link.ranking import Scored
from autosub.tasks.link.task import LinkTask

COLUMNS = ("head", "relation", "tail", "score")
ASKS = "asks"
"""An optional column: the end that the tool was asked for. A row without it serves the queries for both ends."""
_QUERIES_AT_ONCE = 64
_FEWEST_CANDIDATES = 10
"""Hits@10 means nothing for a query with fewer."""


def rank_by_file(task: LinkTask, split: str, path: Path, warn: Callable[[str], object]) -> Ranked:
    """The ranks that the scores in `path` give the queries of `split`. Entities without a score come last, tied.

    `warn` is told of rows with unknown names, and of queries that have too few scores to be ranked fairly.

    Raises:
        InputError: The file cannot be read, or scores no rival of any query.
    """
    held = task.held_out(split)
    with reading(path):
        rows, unknown = _read(task.dataset, path, np.unique(query_keys(held.head, held.relation)))
    if unknown:
        warn(f"{path}: left out {unknown:,} rows with an entity or relation that the data lacks.")
    entities = task.dataset.entity_count if split == "test" else task.dataset.valid_entities
    rows = rows[rows["entity"] < entities]
    # Of repeated rows, the highest score counts.
    rows = rows[np.lexsort((-rows["score"], rows["entity"], rows["query"]))]
    rows = rows[(np.diff(rows["query"], prepend=-1) != 0) | (np.diff(rows["entity"], prepend=-1) != 0)]
    query, entity, value = (rows[name].copy() for name in ("query", "entity", "score"))

    def score(head: np.ndarray, relation: np.ndarray) -> tuple[Scored, np.ndarray]:
        keys = query_keys(head, relation)
        start = np.searchsorted(query, keys)
        counts = np.searchsorted(query, keys, "right") - start
        chosen, own_query = spans(start, counts), np.repeat(np.arange(len(keys), dtype=np.int32), counts)
        # Places stand in for the scores, which single precision could tie.
        places = [rankdata(part, "dense") for part in np.split(value[chosen], counts.cumsum()[:-1])]
        return Scored(own_query, entity[chosen], np.concatenate(places).astype(np.float32)), np.zeros(len(keys))

    ranked = rank_split(task.dataset, split, held, score, False, _QUERIES_AT_ONCE, threads=1)
    rivals = ranked.entities - np.minimum(ranked.entities, ranked.held_answers)
    if not rivals.any():
        raise InputError(
            f"{path} scores no rival of any {split} triple. It needs the tool's best candidates for each query, "
            "true or not, under the names that the data uses."
        )
    if few := int((rivals < np.minimum(_FEWEST_CANDIDATES, ranked.rivals / 2)).sum()):
        warn(
            f"{path}: {few:,} of the {len(rivals):,} queries have scores for fewer than {_FEWEST_CANDIDATES} rivals. "
            "The others come last, which flatters the tool if it would have ranked them higher."
        )
    return ranked


def _read(dataset: Dataset, path: Path, asked: np.ndarray) -> tuple[np.ndarray, int]:
    """Records of (query, entity, score) for the sorted query keys `asked`; and how many rows had an unknown name."""
    sheet = open_sheet(path, lambda row: {*COLUMNS} <= {*_folded(row)})
    entities, relations = (pa.array(names, pa.large_string()) for names in (dataset.entities, dataset.relations))
    record = np.dtype([("query", np.int64), ("entity", np.uint32), ("score", np.float64)])
    kept, unknown = [np.empty(0, record)], 0
    for columns, where in sheet.batches(_positions(sheet)):
        names = [as_names(column, where) for column in columns[:3]]
        is_filled = pc.is_valid(pc.coalesce(*names)).to_numpy(zero_copy_only=False)
        head, relation, tail = (
            pc.index_in(column, known).fill_null(-1).to_numpy().astype(np.int64)
            for column, known in zip(names, (entities, relations, entities), strict=True)
        )
        is_known = np.minimum.reduce([head, relation, tail]) >= 0
        unknown += int((is_filled & ~is_known).sum())
        score = _numbers(columns[3], is_filled, where)
        side = _sides(columns[4], where) if len(columns) > len(COLUMNS) else np.full(len(head), -1)
        for back, (given, answer) in enumerate(((head, tail), (tail, head))):
            query = query_keys(given, 2 * relation + back)
            is_asked = asked[np.searchsorted(asked, query).clip(max=len(asked) - 1)] == query
            chosen = is_known & is_asked & (side != 1 - back)
            kept.append(np.rec.fromarrays([query[chosen], answer[chosen], score[chosen]], record))
    return np.concatenate(kept), unknown


def _folded(row: Sequence[str]) -> list[str]:
    return [cell.strip().lower() for cell in row]


def _positions(sheet: Sheet) -> list[int]:
    header = _folded(sheet.header)
    if missing := [name for name in COLUMNS if name not in header]:
        raise InputError(f"{sheet.path} has no column {missing[0]}. Its header needs {', '.join(COLUMNS)}.")
    wanted = [name for name in (*COLUMNS, ASKS) if name in header]
    if repeated := [name for name in wanted if header.count(name) > 1]:
        raise InputError(f"{sheet.path} has two columns named {repeated[0]}.")
    return [header.index(name) for name in wanted]


def _numbers(column: pa.Array, is_filled: np.ndarray, where: Where) -> np.ndarray:
    import pandas as pd

    numbers = pd.to_numeric(column.to_pandas(), errors="coerce").to_numpy(np.float64)
    for row in np.flatnonzero(np.isnan(numbers) & is_filled)[:1].tolist():
        raise InputError(f"{where(row)}: the score is {column[row].as_py()!r:.40}. Write a number such as -1234.5.")
    return numbers


def _sides(column: pa.Array, where: Where) -> np.ndarray:
    """By row, its position in `SIDES`; -1 where the cell is empty."""
    words = pc.utf8_lower(as_names(column, where))
    side = pc.index_in(words, pa.array(SIDES, pa.large_string()))
    if (row := pc.index(pc.and_(pc.is_valid(words), pc.is_null(side)), True).as_py()) >= 0:
        raise InputError(f"{where(row)}: {ASKS} is {words[row].as_py()!r:.40}: should be tail or head.")
    return side.fill_null(-1).to_numpy()
