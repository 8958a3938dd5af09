"""Which column of a table has which role, and advice on how to choose otherwise."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autosub.config.source import NO_COLUMN
from autosub.data.readers.column_names import (
    ANY_NAME,
    EDGE_KEY,
    FIGURE,
    PANDAS_INDEX,
    PERHAPS_TRUTH,
    ROLES,
    SPLIT_ROLE,
    fold,
    is_named,
)
from autosub.data.readers.exports import ToolTable
from autosub.data.readers.values import (
    NUMBER,
    FirstRows,
    are_distinct,
    are_flags,
    are_like,
    are_measurements,
    sample_column,
)

Positions = Mapping[str, int | None]
"""By role, a column's position from 0, or None to say that no column has the role."""


@dataclass(frozen=True)
class ColumnChoice:
    """The roles of a table's columns."""

    positions: dict[str, int]
    header: Sequence[str] | None
    given: frozenset[str]
    """The roles that the user's settings decided, perhaps by saying that no column has them."""
    is_by_order: bool
    """Whether only the order of the columns says which is the relation."""
    spare: Sequence[int]
    """Columns without a role that are read too, since they may show that the choice is wrong."""
    describing: dict[str, int] = field(default_factory=dict)
    """By key, the columns that hold labels, types or descriptions."""
    export: ToolTable | None = None
    """The tool's table that the header shows this to be."""

    def name(self, position: int) -> str:
        """What the header calls a column; empty if it has no name."""
        return self.header[position].strip() if self.header and position < len(self.header) else ""

    def label(self, position: int) -> str | int:
        """A column's name or, if it has none, its position from 1."""
        return self.name(position) or position + 1

    def columns(self) -> dict[str, int]:
        """The position of each column to read, by its key in the table of `Rows`: its role, or another key."""
        return self.positions | self.describing | {spare_key(position): position for position in self.spare}

    def advice(self, origin: object, **changes: int | None) -> str:
        """The settings that make `changes` to this choice."""
        # Numbers are all names or all positions, so new ones must replace all that were given before.
        is_numbered = any(at is not None and not _word(self.header, at) for at in changes.values())
        return advice(origin, self.header, {**self.positions, **changes} if is_numbered else changes)


def spare_key(position: int) -> str:
    """The key, in the table of `Rows`, of a column without a role."""
    return f"column {position + 1}"


def advice(origin: object, header: Sequence[str] | None, positions: Positions) -> str:
    """The settings for `positions`, ready to paste."""
    names = [cell.strip() for cell in header or ()]
    can_name = bool(names) and all(at is None or names[at].isdecimal() for at in positions.values())

    def value(at: int | None) -> str | int:
        return NO_COLUMN if at is None else names[at] if can_name else _word(header, at) or at + 1

    return as_options(origin, {setting_of(role): value(at) for role, at in positions.items()})


def setting_of(role: str) -> str:
    """The dotted key that names a role's column."""
    return "split.by" if role == SPLIT_ROLE else f"columns.{role}"


def as_options(origin: object, settings: Mapping[str, object]) -> str:
    """`settings`, ready to paste: options for a file, and `overrides` for a table from Python."""
    if isinstance(origin, Path):
        return " ".join(f"--set {shlex.quote(f'{key}={_as_yaml(value)}')}" for key, value in settings.items())
    return f"overrides={json.dumps(settings, ensure_ascii=False)}"


def _as_yaml(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def likely_columns(origin: object, header: Sequence[str] | None, sample: FirstRows) -> str:
    """A sentence on the setting `columns`, with the values that `header` and `sample` suggest."""
    sentence = "Say which is which in the setting `columns`, by name or by position from 1"
    if guess := _guess_by_names(header or ()) or _guess_by_values(header, sample):
        sentence += f": probably {advice(origin, header, guess)}."
        if header and (at := guess["relation"]) is not None and not is_named(header[at], ANY_NAME["relation"]):
            sentence += (
                f" To read all rows as one relation, give {advice(origin, header, {**guess, 'relation': None})}."
            )
        return sentence
    if header:
        return f"{sentence}: give columns.head, columns.relation and columns.tail."
    return f"{sentence}, as in {advice(origin, None, dict(zip(ROLES, range(3), strict=True)))}."


def _guess_by_names(header: Sequence[str]) -> Positions:
    hinted = {role: [at for at, name in enumerate(header) if is_named(name, ANY_NAME[role])] for role in ROLES}
    if any(len(positions) != 1 for positions in hinted.values()):
        return {}
    [relation] = hinted["relation"]
    if is_named(header[relation], PERHAPS_TRUTH) and not hinted["head"][0] < relation < hinted["tail"][0]:
        return {}
    return {role: positions[0] for role, positions in hinted.items()}


def _guess_by_values(header: Sequence[str] | None, sample: FirstRows) -> Positions:
    """A guess, if only two or three columns hold names. The relation's has the fewest."""
    width = len(header) if header else max(map(len, sample), default=0)
    columns = [sample_column(sample, at) for at in range(width)]
    row_numbers = [list(map(str, range(start, start + len(sample)))) for start in (0, 1)]

    def holds_names(at: int) -> bool:
        name, values = header[at] if header else None, columns[at]
        if name is not None and is_named(name, FIGURE) and are_like(values, NUMBER):
            return False
        if name is not None and is_named(name, f"{EDGE_KEY}|{PANDAS_INDEX}") and are_distinct(values):
            return False
        return any(values.to_pylist()) and not are_measurements(values) and values.to_pylist() not in row_numbers

    names = [at for at in range(width) if holds_names(at)]
    flags = [at for at in names if are_flags(columns[at])]
    truth = {}
    if flags and (header or len(names) > len(ROLES)):
        names.remove(flags[-1])
        # A named column is left to be judged by its name.
        truth = {} if header else {"truth": flags[-1]}
    if len(names) not in (2, 3):
        return {}

    def entity_likeness(at: int) -> tuple[bool, int, bool]:
        is_end = header is not None and any(is_named(header[at], ANY_NAME[end]) for end in ("head", "tail"))
        return is_end, len(columns[at].unique()), at != names[1]

    relation = min(names, key=entity_likeness) if len(names) == len(ROLES) else None
    head, tail = (at for at in names if at != relation)
    if header and is_named(header[head], ANY_NAME["tail"]):
        head, tail = tail, head
    return {"head": head, "relation": relation, "tail": tail, **truth}


def _word(header: Sequence[str] | None, position: int) -> str | None:
    """A column's name, if a setting can hold it unquoted and no other column has it."""
    if not header or position >= len(header):
        return None
    name = header[position].strip()
    is_plain = re.fullmatch(r"[^\W\d]([\w .]|[:;]\w)*", name) and name != "null"
    return name if is_plain and [*map(fold, header)].count(fold(name)) == 1 else None
