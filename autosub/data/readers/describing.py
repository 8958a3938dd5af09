"""Finds the columns and the node attributes that describe entities and relations."""

import re
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from autosub.data.drafting.described import ENTITY_FIELDS, RELATION_FIELDS, Described, with_fields
from autosub.data.readers.column_names import fold
from autosub.data.readers.exports import matching
from autosub.data.readers.values import Texts

_ENDS = ("head", "tail")
_SUFFIXES = {"label": ("label", "name"), "kind": ("type", "kind", "category"), "description": ("description",)}
"""By field, how the name of its column ends. A `kind` is a type that, unlike a `head_type`, is no part of a name."""
DESCRIBING_KEYS = (*(f"{end}_{field}" for end in _ENDS for field in _SUFFIXES), "relation_label")
"""The keys, in the table of `Rows`, of the columns that describe a row's head, tail or relation."""

NODE_ID = "node id"
"""The key of the ids in rows that describe a node. Their attributes have the keys `node <folded name>`."""
_ATTRIBUTES = {
    "label": ("name", "title", "label", "displayname"),
    "type": ("labels", "labelv", "type", "kind", "category", "nodetype", "entitytype"),
    "description": ("description", "definition", "comment", "summary", "desc"),
}
"""By field, the folded names of the node attributes that fill it, best first."""
NODE_ATTRIBUTES = frozenset(name for names in _ATTRIBUTES.values() for name in names)


def describing_columns(header: Sequence[str], positions: Mapping[str, int]) -> dict[str, int]:
    """By key, the columns that are named after a role's, as `x_name` is after `x_id` and `node1;label` after `node1`.

    A field counts only if both ends have it: a lone `source_name` may well name a database.
    """
    names = [re.sub("[;.]", "", fold(name)) for name in header]
    free = {name: at for at, name in enumerate(names) if at not in positions.values()}

    def beside(role: str, field: str) -> int | None:
        stem = re.sub("(?<=.)(id|index|name)$", "", names[positions[role]])
        return next((free[stem + suffix] for suffix in _SUFFIXES[field] if stem and stem + suffix in free), None)

    found: dict[str, int] = {}
    for field in _SUFFIXES:
        head, tail = (beside(end, field) for end in _ENDS)
        if head is not None and tail is not None:
            found |= {f"head_{field}": head, f"tail_{field}": tail}
    if "relation" in positions and (label := beside("relation", "label")) is not None:
        found["relation_label"] = label
    return found


def node_columns(header: Sequence[str], node_id: str, positions: Mapping[str, int]) -> dict[str, int]:
    """By key, the columns of a table's node rows, whose ids stand under the pattern `node_id`."""
    ids = matching(node_id, header)
    if not ids:
        return {}
    free = [at for at in reversed(range(len(header))) if at not in positions.values()]  # the first of a name wins
    return {NODE_ID: ids[0]} | {f"node {fold(header[at])}": at for at in free if fold(header[at]) in NODE_ATTRIBUTES}


def described_nodes(ids: Texts, attributes: Mapping[str, Texts]) -> Described:
    """The nodes `ids`, as their `attributes` describe them. The attributes go by their folded names."""
    values = {name: pc.if_else(pc.equal(cells, ""), None, cells) for name, cells in attributes.items()}
    if "labels" in values:  # Neo4j writes a node's types as :Person:Actor
        values["labels"] = pc.replace_substring_regex(values["labels"], "^:([^:]*).*", r"\1")
    columns = {"id": ids}
    for field, names in _ATTRIBUTES.items():
        if present := [values[name] for name in names if name in values]:
            columns[field] = pc.coalesce(*present)
    return Described(with_fields(ENTITY_FIELDS, columns))


def described_in_rows(table: pa.Table) -> list[Described]:
    """What the columns of `DESCRIBING_KEYS` in `table` say."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    parts = []
    for end in _ENDS:
        fields = {field: columns[key] for field in _SUFFIXES if (key := f"{end}_{field}") in columns}
        if not fields:
            continue
        fields["id"] = columns[end]
        if f"{end}_type" in columns:
            fields["kind"] = columns[f"{end}_type"]
            fields["id"] = pc.binary_join_element_wise(fields["kind"], columns[end], ":")
        if "kind" in fields:
            fields["type"] = fields["kind"]
        parts.append(Described(with_fields(ENTITY_FIELDS, fields)))
    if "relation_label" in columns:
        labels = {"id": columns["relation"], "label": columns["relation_label"]}
        parts.append(Described(relations=with_fields(RELATION_FIELDS, labels)))
    return parts
