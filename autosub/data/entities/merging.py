"""Merges all that is said of a dataset's entities into the folder that an `EntityTable` reads."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from autosub.config.entities import EntityColumns
from autosub.data import limits
from autosub.data.dataset import Dataset
from autosub.data.entities import stored
from autosub.data.entities.matching import typed_names
from autosub.data.entities.rows import FIELDS, SCHEMA, read_rows
from autosub.data.entities.sources import DESCRIBED
from autosub.data.entities.vectors import Vectors, read_vectors
from autosub.data.readers.lines import unreadable
from autosub.data.readers.values import Texts
from autosub.data.spelling import unguarded
from autosub.errors import InputError

_BLOCK_BYTES = 2**24
_TOTALS = re.compile(r"((grand|sub) ?)?(totals?|sum|average|mean):?", re.IGNORECASE)


class Layer(NamedTuple):
    """Rows under `rows.SCHEMA`, from one source."""

    origin: object
    rows: pa.Table
    is_given: bool = True
    """Whether a user gave these rows. If not, they came with some data, and add no entity to other data."""


def merge_sources(
    folder: Path, dataset: Dataset, files: dict[str, Path], columns: EntityColumns, earlier: Path | None
) -> None:
    """Write into `folder` the user's `files` by setting, over an `earlier` table, over what `dataset` itself says."""
    layers: list[Layer] = []
    relations: list[Layer] = []
    vectors = None
    if path := files.get("table"):
        # Names that hold their types match ids in several ways, so the column of ids is then not checked.
        names = None if dataset.entity_types else pa.array(dataset.entities, pa.large_string())
        with unreadable(path):
            layers.append(Layer(path, read_rows(path, columns, names)))
    if path := files.get("relations"):
        with unreadable(path):
            relations.append(Layer(path, read_rows(path, EntityColumns())))
    if earlier:
        rows, labels, vectors = _stored_layers(earlier, dataset)
        layers += rows
        relations.append(labels)
    layers += _described(dataset.folder / DESCRIBED[0])
    relations += _described(dataset.folder / DESCRIBED[1])
    if "vectors" in files:
        vectors = read_vectors(files["vectors"])
        listed = [chunk for layer in layers for chunk in layer.rows["id"].chunks]
        known = pa.chunked_array([pa.array(dataset.entities, pa.large_string()), *listed])
        vectors = replace(vectors, ids=unguarded(vectors.ids, known))
    _merge(folder, dataset, layers, relations, vectors)
    pa.default_memory_pool().release_unused()


def _merge(
    folder: Path, dataset: Dataset, layers: Sequence[Layer], relations: Sequence[Layer], vectors: Vectors | None
) -> None:
    """Write the table of `dataset` into `folder`. Each cell comes from the first of `layers` that fills it.

    `relations` holds the relations' labels. So does any row of `layers` whose id names a relation and no entity.
    """
    linked = pa.array(dataset.entities, pa.large_string())
    types = pa.array(dataset.entity_types, pa.large_string()) if dataset.entity_types else None
    relation_names = pa.array(dataset.relations, pa.large_string())
    only_relations = relation_names.filter(pc.invert(pc.is_in(relation_names, linked)))
    tables, relation_tables = [], []
    for origin, rows, _ in layers:
        is_relation = pc.is_in(rows["id"], only_relations)
        if pc.any(is_relation).as_py():
            relation_tables.append(rows.filter(is_relation))
            rows = rows.filter(pc.invert(is_relation))
        if types is not None:
            rows = rows.set_column(0, "id", typed_names(rows["id"], rows["type"], linked, types))
        tables.append(_one_row_an_id(rows, origin))
    relation_tables += [_one_row_an_id(rows, origin) for origin, rows, _ in relations]

    listed = [table["id"] for table in tables]
    if vectors is not None:
        vector_ids = vectors.ids
        if types is not None:
            known = _overlaid(_with_unlinked(linked, listed), tables)
            known_types = pa.chunked_array([types, *known["type"][len(linked) :].chunks])
            vector_ids = typed_names(vector_ids, None, known["id"], known_types)
        if vectors.is_given:
            _refuse_totals(vectors.origin, vector_ids, [linked, *listed])
        listed.append(vector_ids)
    names = _with_unlinked(linked, listed)
    limits.refuse_over(limits.ENTITIES, len(names), "entities, those with no edge included", dataset.name)
    given = [table["id"] for table, layer in zip(tables, layers, strict=True) if layer.is_given]
    is_given = pc.is_in(names, pa.chunked_array(given, pa.large_string()))
    table = _overlaid(names, tables).append_column("is_given", is_given)

    has_vector, vector_hash = np.zeros(len(names), bool), None
    if vectors is not None:
        entity = pc.index_in(vector_ids, names).to_numpy()
        has_vector[entity] = True
        vector_hash = _write_vectors(folder / stored.VECTORS, vectors, entity, len(names))
    table = table.append_column("has_vector", pa.array(has_vector))
    labelled = [row for each in reversed(relation_tables) for row in each.to_pylist() if row["label"]]
    stored.write(folder, dataset, table, {row["id"]: row["label"] for row in labelled}, vector_hash)


def _refuse_totals(origin: object, ids: Texts, known: Sequence[Texts]) -> None:
    """A spreadsheet's last row of sums would become an entity, unless its name is among the `known` ids."""
    last = ids[-1].as_py()
    if _TOTALS.fullmatch(last) and all(pc.index(each, last).as_py() < 0 for each in known):
        raise InputError(
            f"{origin}: the last row, {last!r}, looks like a row of totals, and no entity has that name. "
            "Delete the row or, if it is an entity, list it in the entity table."
        )


def _described(path: Path) -> list[Layer]:
    """What the data itself says, if it stored the file `path`."""
    if not path.is_file():
        return []
    rows = pq.read_table(path)
    cells = [rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in SCHEMA.names]
    texts = [column.cast(pa.large_string()) for column in cells]
    filled = [pc.if_else(pc.equal(text, ""), None, text) for text in texts]
    return [Layer(path, pa.table(filled, schema=SCHEMA), is_given=False)]


def _stored_layers(folder: Path, dataset: Dataset) -> tuple[list[Layer], Layer, Vectors | None]:
    """The rows, the relations' labels and the vectors of the table in `folder`, to be matched with `dataset`."""
    table, labels = stored.read_rows(folder), stored.read_manifest(folder).relation_labels
    is_linked = pc.is_in(table["id"], pa.array(dataset.entities, pa.large_string()))
    is_described = pc.and_not(pc.and_(table["has_row"], is_linked), table["is_given"])
    cells = table.select(SCHEMA.names)
    rows = [Layer(folder, cells.filter(table["is_given"])), Layer(folder, cells.filter(is_described), is_given=False)]
    relations = pa.Table.from_pylist([{"id": name, "label": label} for name, label in labels.items()], SCHEMA)
    if (values := stored.read_vectors(folder)) is None:
        return rows, Layer(folder, relations), None
    entity = np.flatnonzero(table["has_vector"].to_numpy())
    pieces = np.array_split(entity, min(len(entity), 1 + values.nbytes // _BLOCK_BYTES))
    vectors = Vectors(folder, table["id"].take(entity), lambda: (values[piece] for piece in pieces), is_given=False)
    return rows, Layer(folder, relations), vectors


def _with_unlinked(linked: pa.Array, listed: Sequence[Texts]) -> pa.Array:
    """The names of the entities that have edges, and then, sorted, the others among those `listed`."""
    others = [ids.filter(pc.invert(pc.is_in(ids, linked))) for ids in listed]
    return pa.concat_arrays([linked, pa.chunked_array(others, pa.large_string()).unique().sort()])


def _overlaid(names: pa.Array, tables: Sequence[pa.Table]) -> pa.Table:
    """A row for each of `names`, with each cell from the first of `tables` that fills it."""
    cells = dict.fromkeys(FIELDS, pa.nulls(len(names), pa.large_string()))
    has_row = pa.repeat(False, len(names))
    for table in tables:
        row = pc.index_in(names, table["id"])
        has_row = pc.or_(has_row, row.is_valid())
        cells = {field: pc.coalesce(cells[field], table[field].take(row)) for field in FIELDS}
    return pa.table({"id": names, **cells, "has_row": has_row})


def _one_row_an_id(rows: pa.Table, origin: object) -> pa.Table:
    """Rows that repeat an id become one. They must not contradict each other."""
    counted = pc.value_counts(rows["id"])
    if len(counted) == len(rows):
        return rows
    is_repeated = pc.is_in(rows["id"], counted.field("values").filter(pc.greater(counted.field("counts"), 1)))
    ends = rows.filter(is_repeated).group_by("id", use_threads=False).aggregate([(f, "min_max") for f in FIELDS])
    ends = ends.flatten()
    for field in FIELDS:
        lowest, highest = ends[f"{field}_min_max.min"], ends[f"{field}_min_max.max"]
        if (row := pc.index(pc.not_equal(lowest, highest), True).as_py()) >= 0:
            raise InputError(
                f"{origin}: the id {ends['id'][row].as_py()[:80]!r} has two rows, with the {field}s "
                f"{lowest[row].as_py()[:80]!r} and {highest[row].as_py()[:80]!r}. Keep one row for each id."
            )
    merged = pa.table([ends["id"], *(ends[f"{field}_min_max.min"] for field in FIELDS)], schema=SCHEMA)
    return pa.concat_tables([rows.filter(pc.invert(is_repeated)), merged])


def _write_vectors(path: Path, vectors: Vectors, entity: np.ndarray, count: int) -> str:
    """Put each vector in the row of its `entity`. Returns a hash of all rows."""
    repeated = np.bincount(entity)[entity] > 1
    values, done = None, 0
    for block in vectors.blocks():
        if values is None:
            values = np.lib.format.open_memmap(path, "w+", np.float32, (count, block.shape[1]))
        values[entity[done : done + len(block)]] = block
        done += len(block)
    assert values is not None
    done = 0
    for block in vectors.blocks() if repeated.any() else ():
        differs = (values[entity[done : done + len(block)]] != block).any(axis=1)
        if differs.any():
            name = vectors.ids[done + int(differs.argmax())].as_py()
            raise InputError(f"{vectors.origin}: the id {name[:80]!r} has two different vectors. Keep one.")
        done += len(block)
    values.flush()
    del values
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
