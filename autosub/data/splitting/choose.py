"""Makes the splits that the setting `split` asks for."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autosub.config.source import Split
from autosub.data.dataset import SPLITS
from autosub.data.drafting.draft import Draft
from autosub.data.keys import distinct
from autosub.data.readers.layouts import SPLIT_WORDS
from autosub.data.readers.values import BLANK, among
from autosub.data.report import Division
from autosub.data.splitting.by_date import split_by_date
from autosub.data.splitting.by_entity import split_by_entity
from autosub.data.splitting.by_hash import split_by_hash
from autosub.data.splitting.facts import Facts
from autosub.errors import InputError

_WORDS = SPLIT_WORDS | {"training": "train", "testing": "test"}


def split_anew(draft: Draft, cells: pa.ChunkedArray | None, targets: np.ndarray, split: Split, path: Path) -> None:
    """Divide all rows of `draft`, whatever splits they are in. `cells` are those of the column `split.by`, if any.

    `targets` marks the relations that may be held out. Raises `InputError`, naming `path`, if the rows cannot be
    divided as `split` asks.
    """
    parts = list(draft.splits.values())
    rows = parts[0] if len(parts) == 1 else np.concatenate(parts)

    def row_name(row: int) -> str:
        return ", ".join(repr(name[:40]) for name in draft.by_name(rows[[row]])[0])

    if cells is not None and pc.any(among(pc.utf8_lower(cells.unique()), list(_WORDS))).as_py():
        _split_by_words(draft, rows, cells, split, path, row_name)
        complete_splits(draft, targets, split, path)
        return
    triples = distinct(rows)
    draft.counts["duplicates"] += len(rows) - len(triples)
    facts = Facts(triples, targets)
    if cells is not None:
        from autosub.data.splitting.timeline import Timeline  # pandas is slow to import

        split_by_date(draft, facts, rows, Timeline(cells, split.day_first, path, row_name), split, path)
    elif split.unseen:
        split_by_entity(draft, facts, split, path)
    else:
        split_by_hash(draft, facts, split)


def complete_splits(draft: Draft, targets: np.ndarray, split: Split, path: Path) -> None:
    """Keep the splits that `draft` came with, but cut a missing validation split from training.

    If `split` asks for no test, its triples join training. Otherwise a missing test split raises `InputError`.
    """
    splits, none = draft.splits, np.empty((0, 3), np.int32)
    if not split.test:
        splits["train"], splits["test"] = np.concatenate([splits.get("train", none), splits.get("test", none)]), none
    elif "test" not in splits:
        missing = "no row is marked test" if draft.division else "no test file, such as test.txt or test.csv.gz"
        raise InputError(f"{path}: {missing}. To do without a test, give --set split.test=0.")
    has_validation = "valid" in splits
    draft.splits = {name: splits.get(name, none) for name in SPLITS}
    draft.tidy()  # before the cut, which would hide that a test triple stands in training
    train, test = draft.splits["train"], draft.splits["test"]
    if has_validation or not targets[train[:, 1]].any():
        return
    split_by_hash(draft, Facts(train, targets), Split(seed=split.seed, valid=split.valid, test=0))
    draft.splits["test"] = test
    summary = "There is no validation split, so one was cut from training."
    if draft.division:
        draft.division = draft.division.model_copy(update={"summary": f"{draft.division.summary} {summary}"})
    else:
        draft.division = Division(method="validation_cut", settings=split.model_dump(), summary=summary)


def _split_by_words(
    draft: Draft, rows: np.ndarray, cells: pa.ChunkedArray, split: Split, path: Path, row_name: Callable[[int], str]
) -> None:
    """Each row goes where its cell says. Splits that no cell names are left out of `draft`."""
    if split.valid_from is not None or split.test_from is not None:
        raise InputError(f"{path}: split.valid_from and split.test_from need dates, but {split.by!r} names splits.")
    words = pc.utf8_lower(cells)
    is_blank = among(words, BLANK)
    names = pa.array(list(_WORDS.values())).take(
        pc.index_in(pc.if_else(is_blank, "train", words), pa.array(list(_WORDS)))
    )
    if (row := pc.index(pc.is_null(names), True).as_py()) >= 0:
        raise InputError(
            f"{path}: the column of split.by should say train, valid or test, but the row of {row_name(row)} has "
            f"{cells[row].as_py()[:40]!r}."
        )
    draft.splits = {name: rows[np.asarray(pc.equal(names, name))] for name in names.unique().to_pylist()}
    draft.counts["unassigned_rows"] += pc.sum(is_blank).as_py()
    summary = "Each row is in the split that it names."
    draft.division = Division(method="column", settings=split.model_dump(), summary=summary)
