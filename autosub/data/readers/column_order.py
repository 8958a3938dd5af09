"""Refuses unnamed columns whose values show that they are not head, relation and tail, in that order.

The signs: heads and tails share names with each other and not with relations; relations are few; weights and dates
are no names. Small whole numbers are shared by chance, so they need stronger signs.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autosub.data.readers.column_names import ROLES
from autosub.data.readers.rows import Rows
from autosub.data.readers.values import DATE, INTEGER, are_like, are_measurements, share
from autosub.errors import InputError

_SAMPLE_ROWS = 200_000
_SEVERAL, _MANY = 8, 50
"""Numbers of distinct names."""


@dataclass(frozen=True)
class _Column:
    names: pa.Array
    """The distinct values."""
    are_integers: bool
    are_measurements: bool

    def __len__(self) -> int:
        return len(self.names)

    def are_small_integers(self) -> bool:
        """Whether these are whole numbers as low as relations' ids and counts are, which other ids meet by chance."""
        numbers = self.names.filter(pc.match_substring_regex(self.names, r"^\d+(\.0+)?$")).cast(pa.float64())
        return self.are_integers and share(pc.less(numbers, 2 * len(self) + _MANY)) >= 0.5

    def overlap(self, other: "_Column") -> float:
        """Of the names in either column, the share that is in both."""
        both = share(pc.is_in(self.names, other.names)) * len(self)
        return both / (len(self) + len(other) - both)


def refuse_wrong_order(parts: list[Rows]) -> None:
    """Judge those files of one dataset in which only the order of the columns gave them their roles."""
    unnamed = [part for part in parts if part.choice and part.choice.is_by_order and len(part.table)]
    if not unnamed:
        return
    samples = [_even_sample(part.table.select(ROLES)) for part in unnamed]
    for part, sample in zip(unnamed[1:], samples[1:], strict=True):
        _refuse_other_order_than(samples[0], unnamed[0].origin, sample, part.origin)

    table = pa.concat_tables(samples)
    distinct = {role: table[role].unique() for role in ROLES}
    columns = {role: _Column(v, are_like(v, INTEGER), are_measurements(v)) for role, v in distinct.items()}
    odd = [
        end
        for end, other in (("tail", "head"), ("head", "tail"))
        if _holds_no_entities(columns[end], columns["relation"], columns[other], len(table))
    ]
    odd += ["relation"] * columns["relation"].are_measurements
    if odd:
        role = min(odd, key=lambda role: (not columns[role].are_measurements, len(columns[role])))
        raise _refusal(unnamed[0], role, columns)


def _even_sample(table: pa.Table) -> pa.Table:
    if len(table) <= _SAMPLE_ROWS:
        return table
    return table.filter(np.random.RandomState(0).random_sample(len(table)) < _SAMPLE_ROWS / len(table))


def _holds_no_entities(end: _Column, middle: _Column, other_end: _Column, rows: int) -> bool:
    """Whether the middle column looks more like entities than the column `end` does, so that the two are swapped.

    `other_end` is taken to hold entities, and `rows` is the length of the table. The rules go from the strongest sign,
    the names that each column has in common with `other_end`, to the weakest, how many distinct names each has.
    """
    end_overlap, middle_overlap = end.overlap(other_end), middle.overlap(other_end)
    if end.are_small_integers() and other_end.are_integers:
        is_smaller = len(middle) >= max(_SEVERAL, 2 * len(end))
        if end_overlap >= 0.3 and (len(end) >= _MANY or end_overlap >= middle_overlap or not is_smaller):
            return False
        if middle_overlap >= 0.5 and is_smaller:
            return True
    else:
        is_closer = end_overlap >= middle_overlap / 2 or middle.are_small_integers()
        if is_closer and share(pc.is_in(end.names, other_end.names)) >= 0.1:
            return False
        if middle_overlap >= 0.2 and len(middle) >= _SEVERAL / 2 and not middle.are_small_integers():
            return True
    if middle_overlap >= 0.5 and end_overlap < 0.05 and len(middle) >= _MANY:
        return True
    if len(middle) < _SEVERAL:
        return False
    if end.are_measurements:
        return not other_end.are_measurements
    are_counts = end.are_integers and not middle.are_integers and not other_end.are_integers
    if are_counts and 2 * len(middle) >= max(_MANY, len(other_end)):
        return True
    # One entity's few facts may each have a relation of their own.
    return len(middle) >= 3 * len(end) and (rows >= 2 * len(middle) or len(middle) >= _MANY)


def _refuse_other_order_than(first: pa.Table, first_origin: object, table: pa.Table, origin: object) -> None:
    """Raise if `table` has, at one end, the names that the `first` file has as its relations."""

    def share_of_relations(rows: pa.Table, role: str) -> float:
        return share(pc.is_in(rows[role], first["relation"].unique()))

    if len(table) < _SEVERAL / 2 or share_of_relations(table, "relation") >= 0.5:
        return
    for end in ("head", "tail"):
        if share_of_relations(table, end) == 1 and share_of_relations(first, end) < 0.5:
            raise InputError(
                f"{origin}: its columns seem to be in another order than those of {first_origin}. Give each file a "
                "header that names its columns head, relation and tail."
            )


def _refusal(part: Rows, odd: str, columns: dict[str, _Column]) -> InputError:
    """The error for the column that was read as `odd`, and holds relations or measurements."""
    assert part.choice
    choice, column = part.choice, columns[odd]
    position = choice.positions[odd]
    head, tail = (choice.positions[role] for role in ROLES if role != odd)
    kind = "date" if are_like(column.names, DATE) else "weight"
    is_relation = not column.are_measurements and not (column.are_integers and len(column) > len(columns["relation"]))
    meanings = {head: "head", tail: "tail", position: "relation" if is_relation else kind}
    order = ", ".join(meanings[at] for at in sorted(meanings))
    shown = ", ".join(repr(name[:40]) for name in column.names[:3].to_pylist())

    def settings(head: int, relation: int | None, tail: int) -> str:
        return choice.advice(part.origin, head=head, relation=relation, tail=tail)

    message = (
        f"{part.origin}: the columns seem to be {order}, since column {choice.label(position)!r} holds "
        f"{len(column):,} distinct values such as {shown}. Say so in the setting `columns`: "
        f"{settings(head, position if is_relation else None, tail)}"
    )
    if not is_relation:
        message += ", which reads all rows as one relation"
    elif column.are_integers:
        message += f". If those numbers are weights, give {settings(head, None, tail)}"
    as_they_are = settings(*(choice.positions[role] for role in ROLES))
    return InputError(f"{message}. If they are head, relation, tail after all, add that header or give {as_they_are}.")
