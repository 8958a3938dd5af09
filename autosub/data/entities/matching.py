"""Finds the entities that a table's ids stand for."""

import pyarrow as pa
import pyarrow.compute as pc

from autosub.data.readers.values import Texts

_COLON = pa.scalar(":", pa.large_string())


def typed_names(ids: Texts, kinds: Texts | None, names: Texts, types: Texts) -> Texts:
    """`ids` as a graph with type columns names its entities, which is `type:name`.

    Args:
        ids: Whole names, or names without their types.
        kinds: The type that goes with each id, where that is known.
        names: The whole names of the entities.
        types: Their types.
    """
    choices = [_if_among(ids, names)]
    if kinds is not None:
        joined = pc.binary_join_element_wise(kinds, ids, _COLON)
        choices.append(_if_among(joined, names))
    choices.append(_by_bare_name(ids, names, types, kinds))
    if kinds is not None:  # a row with no edge is named as it would be if it had one
        is_whole = pc.equal(pc.list_element(pc.split_pattern(ids, ":", max_splits=1), 0), kinds)
        choices.append(pc.if_else(is_whole, ids, joined))
    return pc.coalesce(*choices, ids)


def _if_among(values: Texts, names: Texts) -> Texts:
    return pc.if_else(pc.is_in(values, names), values, None)


def _by_bare_name(ids: Texts, names: Texts, types: Texts, kinds: Texts | None) -> Texts:
    """The one entity that has each id as its name without its type; null if there is none, or several."""
    pairs = zip(names.to_pylist(), types.to_pylist(), strict=True)
    bare = pa.array((name.removeprefix(f"{kind}:") for name, kind in pairs), pa.large_string(), size=len(names))
    counted = pc.value_counts(bare)
    shared = counted.field("values").filter(pc.greater(counted.field("counts"), 1))
    is_unsure = pc.is_in(ids, shared)
    if kinds is not None:  # gene 7 is not drug 7, though the graph has only the drug
        is_unsure = pc.or_(is_unsure, pc.is_in(kinds, types.unique().drop_null()))
    return pc.if_else(is_unsure, None, names.take(pc.index_in(ids, bare)))
