"""Files of any format become a draft."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autosub.config.source import Columns, Source, Split
from autosub.data.dataset import SPLITS
from autosub.data.drafting.described import Described
from autosub.data.drafting.draft import Draft
from autosub.data.drafting.withheld import read_withheld
from autosub.data.readers.column_names import SPLIT_ROLE, fold
from autosub.data.readers.dictionaries import with_names
from autosub.data.readers.encode import encode
from autosub.data.readers.graphml import read_graphml
from autosub.data.readers.json_lines import read_json_lines
from autosub.data.readers.layouts import GRAPHML, JSON_LINES, PARQUET, RDF, find_dictionaries, stem_and_extension
from autosub.data.readers.lines import unreadable
from autosub.data.readers.meaning import refuse_empty, true_triples
from autosub.data.readers.openke import read_openke
from autosub.data.readers.options import DEFAULT_OPTIONS, Options
from autosub.data.readers.rdf import read_rdf
from autosub.data.readers.rows import Rows
from autosub.data.readers.tables import read_parquet
from autosub.data.readers.text import read_text
from autosub.data.readers.values import follows_from
from autosub.data.spelling import canonical
from autosub.data.splitting.choose import complete_splits, split_anew
from autosub.data.splitting.split_files import saved_division
from autosub.errors import InputError, did_you_mean

_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".zip", ".tar", ".json", ".rdf", ".owl", ".xml", ".gexf"}


def read_files(name: str, path: Path, files: dict[str, Path], source: Source, is_other: bool = False) -> Draft:
    """The tidy splits of the `files` that `find_files` found at `path`.

    `is_other` says that `source` has the settings of a model that trained on other data: see `load_other`.
    """
    if is_other and not files.keys() & {"all", "test", "test2id"}:
        source = source.model_copy(update={"split": source.split.model_copy(update={"test": 0, "test_from": None})})
    split = source.split
    parts, dictionaries = _read_parts(path, files, source.columns, Options.of(source, can_be_set=not is_other))
    draft = _draft(name, path, parts, dictionaries)
    draft.division = saved_division(path, split)
    is_asked_for = split.by is not None or split.unseen is not None
    is_split_anew = "all" in files or (is_asked_for and not is_other and not draft.division)
    cells = _split_cells([rows for _, rows in parts], split, is_needed=not is_other) if is_split_anew else None
    del parts
    pa.default_memory_pool().release_unused()

    targets = _targets(draft, source, path)
    if is_split_anew:
        split_anew(draft, cells, targets, split, path)
        draft.tidy()
    else:
        complete_splits(draft, targets, split, path)
    return keep_targets_only(draft, source, path)


def read_triples(
    name: str, path: Path, files: dict[str, Path], columns: Columns, options: Options = DEFAULT_OPTIONS
) -> Draft:
    """The true triples of the `files` at `path`, as they stand. Those of a single file are the split `all`."""
    parts, dictionaries = _read_parts(path, files, columns, options)
    if not options.types_are_in_names:
        parts = [(split, _with_types_apart(rows)) for split, rows in parts]
    return _draft(name, path, parts, dictionaries)


def read_file(path: Path, columns: Columns, options: Options = DEFAULT_OPTIONS) -> Rows:
    """The rows of one file, in the format that its name shows. Raises `InputError` if they cannot be read."""
    extension = stem_and_extension(path)[1]
    if extension in _OTHER_FORMATS:
        raise InputError(
            f"{path}: {extension} files are not read. Give CSV, TSV, Parquet, JSON Lines (.jsonl), "
            "GraphML (.graphml), N-Triples (.nt) or Turtle (.ttl)."
        )
    with unreadable(path):
        if extension in RDF:
            return read_rdf(path)
        if extension in PARQUET:
            return read_parquet(path, columns, options)
        if extension in JSON_LINES:
            return read_json_lines(path, columns, options)
        if extension == GRAPHML:
            return read_graphml(path, columns, options)
        return read_text(path, columns, options)


def keep_targets_only(draft: Draft, source: Source, path: Path) -> Draft:
    """Apply `target_relations` to tidy splits. A split that ends up empty is refused, unless `source` wants that."""
    targets = _targets(draft, source, path)
    for split in SPLITS[1:]:
        draft.keep_targets(split, targets, "off_target")
    for split in SPLITS if source.split.test else SPLITS[:2]:
        if not len(draft.splits[split]):
            scope = " of target_relations" if source.target_relations and split != "train" else ""
            cause = " that are not in training" if draft.counts["held_out_in_train"] else ""
            is_cut = split == "valid" and draft.division and draft.division.method == "validation_cut"
            if is_cut or (path.is_file() and not draft.division):
                cause = ": too few can be held out, since every entity and relation keeps one for training"
            raise InputError(f"{path}: the {split} split has no triples{scope}{cause}.")
    return draft


def _read_parts(
    path: Path, files: dict[str, Path], columns: Columns, options: Options
) -> tuple[list[tuple[str, Rows]], list[str]]:
    """Each file's split and its true rows, and the dictionaries that named their ids."""
    if "train2id" in files:
        with unreadable(path):
            return read_openke(files), [files["relation2id"].name, files["entity2id"].name]
    parts = true_triples([read_file(file, columns, options) for file in files.values()])
    if "all" in files:
        refuse_empty(parts[0])
    parts, dictionaries = with_names(parts, find_dictionaries(path), path.is_dir())
    splits = ["train" if part == "facts" else part for part in files]
    return list(zip(splits, parts, strict=True)), dictionaries


def _draft(name: str, path: Path, parts: list[tuple[str, Rows]], dictionaries: list[str]) -> Draft:
    draft = replace(encode(name, parts), dictionaries=dictionaries)
    if path.is_dir():
        draft.described = Described.merge([draft.described, Described.read(path)])
        draft.withheld = read_withheld(path)
    return draft


def _with_types_apart(rows: Rows) -> Rows:
    """`rows` with their types as descriptions of the entities, and no longer as parts of their names.

    Raises `InputError` if that would make gene 7 and drug 7 one entity.
    """
    table, type_column = rows.table, fold(f"{rows.columns.get('head')}type")
    if "head_type" in table.column_names:  # a staged table, a tool's export or the settings gave it that role
        kept = [key for key in table.column_names if not key.endswith("_kind")]
        table = table.select(kept).rename_columns([key.replace("_type", "_kind") for key in kept])
    elif "head_kind" not in table.column_names or type_column not in map(fold, rows.header):
        return rows
    names = pa.chunked_array(table["head"].chunks + table["tail"].chunks, pa.string())
    types = pa.chunked_array(table["head_kind"].chunks + table["tail_kind"].chunks, pa.string())
    is_typed = pc.not_equal(types, "")
    if not follows_from(types.filter(is_typed), names.filter(is_typed)):
        raise InputError(
            f"{rows.origin}: its type columns give one name several types, and the model's data has no type columns. "
            "Give each entity a name of its own, or leave the types out."
        )
    return replace(rows, table=table)


def _split_cells(parts: list[Rows], split: Split, is_needed: bool) -> pa.ChunkedArray | None:
    """The cells of the column `split.by` in all `parts`; None if it is not set, or is missing and not needed."""
    if split.by is None:
        if split.valid_from is not None or split.test_from is not None:
            raise InputError("split.valid_from and split.test_from need split.by, the column of dates.")
        return None
    lacking = [part for part in parts if SPLIT_ROLE not in part.table.column_names]
    if not lacking:
        return pa.concat_tables(part.table.select([SPLIT_ROLE]) for part in parts)[SPLIT_ROLE]
    if not is_needed:
        return None
    header = lacking[0].header
    found = (
        f"the columns are {', '.join(repr(name[:40]) for name in header[:12])}" if header else "there is no such column"
    )
    raise InputError(
        f"{lacking[0].origin}: split.by is {split.by!r}, but {found}.{did_you_mean(str(split.by), header)}"
    )


def _targets(draft: Draft, source: Source, path: Path) -> np.ndarray:
    """By relation of `draft`, whether it may be held out. Raises `InputError` for a target that the data lacks."""
    names, targets = draft.relations.to_pylist(), set(map(canonical, source.target_relations or ()))
    for name in sorted(targets):
        if name not in names:
            raise InputError(f"{path}: target_relations: no relation {name!r}.{did_you_mean(name, names)}")
    return np.array([not targets or name in targets for name in names], bool)
