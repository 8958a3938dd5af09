"""KGTK's values. Its `node2` may be a literal, and its labels and descriptions are edges or extra columns."""

import pyarrow as pa
import pyarrow.compute as pc

from autosub.data.drafting.described import ENTITY_FIELDS, RELATION_FIELDS, Described, with_fields
from autosub.data.readers.describing import DESCRIBING_KEYS
from autosub.data.readers.values import Texts

_STRING = r"""^(?:"((?:[^"\\]|\\.)*)"|'((?:[^\\]|\\.)*?)'@[\w-]+)(?:\|.*)?$"""
_LITERAL = rf"{_STRING}|^\^[+\-]?\d|^@[+\-]?[\d.]+/|^[+\-]\d"
"""Strings, dates, places and signed quantities. A plain number is as likely to be an id, so it stays an entity."""
_TEXT_RELATIONS = ("label", "description")


def without_literals(table: pa.Table) -> tuple[pa.Table, Described]:
    """The rows of `table` that link two entities, and what the other rows say of entities and relations."""
    for key in set(DESCRIBING_KEYS) & set(table.column_names):
        table = table.set_column(table.column_names.index(key), key, _first_text(table[key]))
    is_literal = pc.match_substring_regex(table["tail"], _LITERAL)
    links, literals = table.filter(pc.invert(is_literal)), table.filter(is_literal)

    is_foreign = pc.invert(pc.match_substring_regex(literals["tail"], r"""("|'@en(-\w+)?)$"""))
    literals = literals.take(pc.sort_indices(is_foreign))
    parts = []
    for field in _TEXT_RELATIONS:
        rows = literals.filter(pc.equal(literals["relation"], field))
        columns = {"id": rows["head"], field: _first_text(rows["tail"])}
        parts.append(Described(with_fields(ENTITY_FIELDS, columns), with_fields(RELATION_FIELDS, columns)))
    return links, Described.merge(parts).sorted_by_use(links)


def _first_text(values: Texts) -> Texts:
    """The first item of each list `a|b`, without its quotes, its language and its escapes."""
    is_string = pc.match_substring_regex(values, _STRING)
    quoted = pc.replace_substring_regex(values, _STRING, r"\1\2")
    bare = pc.replace_substring_regex(values, r"^((?:[^|\\]|\\.)*)\|.*$", r"\1")
    return pc.replace_substring_regex(pc.if_else(is_string, quoted, bare), r"""\\(['"|\\])""", r"\1")
