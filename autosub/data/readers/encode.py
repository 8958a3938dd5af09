"""Names become ids."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autosub.data import limits
from autosub.data.drafting.described import Described
from autosub.data.drafting.draft import Draft
from autosub.data.readers.column_names import ROLES, TYPE_ROLES
from autosub.data.readers.describing import described_in_rows
from autosub.data.readers.rows import Rows
from autosub.data.report import EXAMPLES
from autosub.data.spelling import canonical_array
from autosub.errors import InputError


def encode(name: str, files: Sequence[tuple[str, Rows]]) -> Draft:
    """A draft of the (split, rows) in `files`, with its names sorted. A typed entity is named `type:name`."""
    parts = [rows for _, rows in files]
    tables = [
        part.table.select([role for role in ROLES + TYPE_ROLES if role in part.table.column_names]) for part in parts
    ]
    for part, names in zip(parts, tables, strict=True):
        if names.num_columns != tables[0].num_columns:
            raise InputError(f"Only one of {parts[0].origin} and {part.origin} has type columns.")
    table = pa.concat_tables(tables)
    ends = pa.chunked_array(table["head"].chunks + table["tail"].chunks, pa.string())
    types = None
    if "head_type" in table.column_names:
        types = pa.chunked_array(table["head_type"].chunks + table["tail_type"].chunks, pa.string())
        ends = pc.binary_join_element_wise(types, ends, ":")
    entities, entity = _number(ends)
    relations, relation = _number(table["relation"])
    limits.refuse_over(limits.ENTITIES, len(entities), "entities", parts[0].origin)
    limits.refuse_over(limits.RELATIONS, len(relations), "relations (the second column)", parts[0].origin)

    triples = np.column_stack([entity[: len(table)], relation, entity[len(table) :]])
    pieces = np.split(triples, np.cumsum([len(part.table) for part in parts])[:-1])
    splits: dict[str, np.ndarray] = {}
    for (split, _), piece in zip(files, pieces, strict=True):
        splits[split] = np.concatenate([splits[split], piece]) if split in splits else piece
    draft = Draft(name, entities, relations, splits, counts=sum((part.counts for part in parts), Counter()))
    for part in parts:  # the first file speaks for all, but only the held-out ones may have a truth column
        draft.columns |= {role: column for role, column in part.columns.items() if role not in draft.columns}
    draft.examples = draft.by_name(triples[:EXAMPLES])
    draft.described = Described.merge(
        each for part in parts for each in (part.described, *described_in_rows(part.table))
    )
    if types is not None:
        draft.types = _types_by_entity(types, entity, entities, parts[0].origin)
    return draft


def _number(names: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct names, sorted, and the position of each of `names` among them."""
    coded = names.dictionary_encode().combine_chunks()
    spellings = canonical_array(coded.dictionary)
    ordered = spellings.unique().sort()
    return ordered, pc.index_in(spellings, ordered).to_numpy()[coded.indices.to_numpy()]


def _types_by_entity(types: pa.ChunkedArray, entity: np.ndarray, entities: pa.Array, where: object) -> pa.Array:
    names, kind = _number(types)
    by_entity = np.empty(len(entities), np.int32)
    by_entity[entity] = kind
    if len(clashes := entity[by_entity[entity] != kind]):
        raise InputError(f"{where}: two pairs of type and name both read {entities[clashes[0]].as_py()!r}.")
    return names.take(by_entity)
