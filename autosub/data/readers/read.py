"""Files of any format become a draft."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from autosub.config.source import Columns, Source
from autosub.data.dataset import SPLITS
from autosub.data.draft import Draft
from autosub.data.hash_split import hash_split
from autosub.data.keys import distinct
from autosub.data.readers.dictionaries import with_names
from autosub.data.readers.encode import encode
from autosub.data.readers.layouts import PARQUET, find_dictionaries, stem_and_extension
from autosub.data.readers.meaning import refuse_empty, true_triples
from autosub.data.readers.ntriples import read_ntriples
from autosub.data.readers.openke import read_openke
from autosub.data.readers.rows import Rows
from autosub.data.readers.tables import read_parquet
from autosub.data.readers.text import read_text
from autosub.data.spelling import canonical
from autosub.errors import InputError, did_you_mean

_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".zip", ".tar", ".json", ".jsonl", ".ttl", ".rdf", ".owl", ".xml"}
_OTHER_FORMATS |= {".graphml", ".gexf"}


def read_files(name: str, path: Path, files: dict[str, Path], source: Source) -> Draft:
    """The tidy splits of the `files` that `find_files` found at `path`."""
    draft = read_triples(name, path, files, source.columns)
    pa.default_memory_pool().release_unused()
    if "all" in files:
        rows = draft.splits["all"]
        triples = distinct(rows)
        draft.counts["duplicates"] += len(rows) - len(triples)
        hash_split(draft, triples, _targets(draft, source, path), source.split)
    return settle(draft, source, path)


def read_triples(name: str, path: Path, files: dict[str, Path], columns: Columns) -> Draft:
    """The true triples of the `files` at `path`, as they stand. Those of a single file are the split `all`."""
    if "train2id" in files:
        with _unreadable(path):
            draft = encode(name, read_openke(files))
        draft.dictionaries = [files["relation2id"].name, files["entity2id"].name]
        return draft
    parts = true_triples([_read_file(file, columns) for file in files.values()])
    if "all" in files:
        refuse_empty(parts[0])
    parts, dictionaries = with_names(parts, find_dictionaries(path), path.is_dir())
    splits = ["train" if part == "facts" else part for part in files]
    draft = encode(name, list(zip(splits, parts, strict=True)))
    draft.dictionaries = dictionaries
    return draft


def settle(draft: Draft, source: Source, path: Path) -> Draft:
    """Tidy the splits and apply `target_relations`. A split that ends up empty is refused."""
    draft.tidy()
    targets = _targets(draft, source, path)
    for split in SPLITS[1:]:
        draft.drop(split, ~targets[draft.splits[split][:, 1]], "off_target")
    for split in SPLITS:
        if not len(draft.splits[split]):
            scope = " of target_relations" if source.target_relations and split != "train" else ""
            cause = " that are not in training" if draft.counts["held_out_in_train"] else ""
            if path.is_file():
                cause = ": too few can be held out, since every entity and relation keeps one for training"
            raise InputError(f"{path}: the {split} split has no triples{scope}{cause}.")
    return draft


def _targets(draft: Draft, source: Source, path: Path) -> np.ndarray:
    names, targets = draft.relations.to_pylist(), set(map(canonical, source.target_relations or ()))
    for name in sorted(targets):
        if name not in names:
            raise InputError(f"{path}: target_relations: no relation {name!r}.{did_you_mean(name, names)}")
    return np.array([not targets or name in targets for name in names], bool)


def _read_file(path: Path, columns: Columns) -> Rows:
    extension = stem_and_extension(path)[1]
    if extension in _OTHER_FORMATS:
        raise InputError(f"{path}: {extension} files are not read. Give CSV, TSV, Parquet or N-Triples.")
    with _unreadable(path):
        if extension in PARQUET:
            return read_parquet(path, columns)
        return read_ntriples(path) if extension == ".nt" else read_text(path, columns)


@contextmanager
def _unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
