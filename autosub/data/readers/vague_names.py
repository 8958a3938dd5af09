"""Refuses a header whose `source`, `type` or `target` probably means something else than head, relation or tail."""

import pyarrow.compute as pc

from autosub.data.readers.choice import ColumnChoice, spare_key
from autosub.data.readers.column_names import ANY_NAME, ROLES, VAGUE, fold, is_named
from autosub.data.readers.rows import Rows
from autosub.data.readers.values import DATE, NUMBER, Texts, are_flags, are_like, are_measurements, follows_from, share
from autosub.errors import InputError

_YEAR = r"(1[89]|20)\d\d"
_FEW_SOURCES = 50
"""The most databases or papers that a column of provenance is taken to list."""
_SHARED = 0.2
"""A column holds entities if this share of its names stand at the other end too."""


def refuse_vague_names(rows: Rows, choice: ColumnChoice) -> None:
    """Raise if a column has its role only by a vague name, and a column without a role fits it as well."""
    for role in ROLES:
        position = choice.positions.get(role)
        if position is None or role in choice.given or fold(choice.name(position)) != VAGUE[role]:
            continue
        could_have_role = _could_be_relation if role == "relation" else _could_be_end
        for other in choice.spare:
            values = rows.table[spare_key(other)]
            names = values.filter(pc.not_equal(values, "")).unique()
            if len(names) and not are_measurements(names) and could_have_role(rows, choice, role, other, names):
                raise InputError(
                    f"{rows.origin}: the {role} could be {choice.label(other)!r} or {choice.label(position)!r}. "
                    f"Choose one in the setting `columns`: {choice.advice(rows.origin, **{role: other})} "
                    f"or {choice.advice(rows.origin, **{role: position})}."
                )


def _could_be_relation(rows: Rows, choice: ColumnChoice, role: str, other: int, names: Texts) -> bool:
    """Whether the column `other`, whose distinct values are `names`, may hold the relations in place of `type`.

    A `label` may be a caption, so it counts only where `type` is the same in every row.
    """
    name, relations = choice.name(other), rows.table[role]
    if not is_named(name, ANY_NAME[role]) or are_like(names, NUMBER) or are_flags(names):
        return False
    if is_named(name, "label|kind|.*id") and len(relations.unique()) > 1:
        return False
    return not follows_from(rows.table[spare_key(other)], relations)


def _could_be_end(rows: Rows, choice: ColumnChoice, role: str, other: int, names: Texts) -> bool:
    """Whether the column `other`, whose distinct values are `names`, may hold the heads or tails, as `role` says."""
    other_end = "tail" if role == "head" else "head"
    own, others = rows.table[role].unique(), rows.table[other_end].unique()
    if not are_flags(own) and share(pc.is_in(own, others)) >= _SHARED:
        return False
    name = choice.name(other)
    is_hinted = is_named(name, ANY_NAME[role]) and not are_like(names, f"{_YEAR}|{DATE}")
    describes_own = fold(name).startswith(VAGUE[role])  # as source_name does
    if is_hinted and not describes_own:
        return len(names) >= len(own)
    if len(own) > _FEW_SOURCES or len(names) <= len(own):
        return False
    if is_hinted or are_like(names, NUMBER):
        return is_hinted
    if share(pc.is_in(names, others)) >= _SHARED:
        return True
    # Where the two ends differ in kind, only its place tells a column of entities from any other.
    is_row_id = len(names) == len(rows.table)
    return not describes_own and not is_row_id and _stands_in_place(choice, role, other, own)


def _stands_in_place(choice: ColumnChoice, end: str, other: int, own: Texts) -> bool:
    """Whether `other` stands where `end` is expected, and the column that has that role stands aside."""
    head, tail = choice.positions["head"], choice.positions["tail"]
    if end == "tail":
        return head < other < tail and are_flags(own)
    return other < tail < head or head < other < min(tail, choice.positions.get("relation", -1))
