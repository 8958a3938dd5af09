"""One file's triples, still by name."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from autosub.data.drafting.described import Described
from autosub.data.limits import NAME_CHARACTERS
from autosub.data.readers.choice import ColumnChoice
from autosub.data.readers.column_names import ROLES, TYPE_ROLES
from autosub.data.readers.describing import NODE_ID, described_nodes
from autosub.data.readers.exports import KGTK
from autosub.data.readers.kgtk import without_literals
from autosub.data.readers.options import DEFAULT_OPTIONS, Options
from autosub.data.readers.values import FirstRows
from autosub.data.spelling import PADDING
from autosub.errors import InputError

ONLY_RELATION = "related_to"
"""The relation of a table that has no column of them."""


class Start(NamedTuple):
    """How a text file without a known header starts."""

    line: int
    sample: FirstRows


@dataclass(frozen=True)
class Rows:
    """String columns head, relation and tail, perhaps head_type and tail_type, and the others of `choice`."""

    origin: object
    table: pa.Table
    counts: Counter[str] = field(default_factory=Counter)
    """What was dropped, by `DataReport`'s field."""
    columns: dict[str, str | int] = field(default_factory=dict)
    """By role, the name or position of the column that it came from."""
    choice: ColumnChoice | None = None
    """How the columns were chosen, while that remains to be checked."""
    start: Start | None = None
    header: Sequence[str] = ()
    described: Described = field(default_factory=Described)
    """What the file says of entities and relations outside the rows of `table`."""


def chosen_rows(origin: object, table: pa.Table, choice: ColumnChoice) -> Rows:
    """The rows of a clean `table` that has the columns of `choice`."""
    counts: Counter[str] = Counter()
    described = Described()
    if choice.export and choice.export.has_number_ids:
        table = _with_whole_ids(table, origin)
    if NODE_ID in choice.describing:
        table, described = _without_node_rows(table, choice)
    names = [table[role] for role in ROLES + TYPE_ROLES if role in choice.positions]
    is_complete = pc.greater(pc.min_element_wise(*map(pc.binary_length, names)), 0)
    if incomplete := len(table) - (pc.sum(is_complete).as_py() or 0):
        table, counts["incomplete_rows"] = table.filter(is_complete), incomplete
    if "relation" not in choice.positions:
        table = table.append_column("relation", pa.repeat(ONLY_RELATION, len(table)))
    if choice.export is KGTK:
        links, described = without_literals(table)
        table, counts["literals"] = links, len(table) - len(links)
    elif choice.export and "head_type" not in choice.positions:
        spaces = choice.export.id_spaces(*(choice.name(choice.positions[end]) for end in ("head", "tail")))
        for role, space in zip(TYPE_ROLES, spaces or (), strict=False):
            table = table.append_column(role, pa.repeat(space, len(table)))
    columns = {role: choice.label(position) for role, position in choice.positions.items()}
    return Rows(origin, table, counts, columns, choice, header=choice.header or (), described=described)


def _with_whole_ids(table: pa.Table, origin: object) -> pa.Table:
    """`table` with the id 3.0 as 3. An id with an exponent has probably lost digits, and is refused."""
    for key in sorted({"head", "tail", NODE_ID} & {*table.column_names}):
        ids = table[key]
        if len(rounded := ids.filter(pc.match_substring_regex(ids, r"^\d([.,]\d+)?[eE]\+\d+$"))):
            raise InputError(
                f"{origin}: the id {rounded[0].as_py()!r} has an exponent, as spreadsheets write numbers, and may "
                "have lost digits. Give the file as it was exported."
            )
        whole = pc.replace_substring_regex(ids, r"^(\d+)\.0+$", r"\1")
        table = table.set_column(table.column_names.index(key), key, whole)
    return table


def _without_node_rows(table: pa.Table, choice: ColumnChoice) -> tuple[pa.Table, Described]:
    is_node = (pc.field("head") == "") & (pc.field("tail") == "") & (pc.field(NODE_ID) != "")
    nodes = table.filter(is_node)
    attributes = {key.removeprefix("node "): nodes[key] for key in choice.describing}
    return table.filter(~is_node), described_nodes(nodes[NODE_ID], attributes)


def clean(table: pa.Table, where: Callable[[int], str], options: Options = DEFAULT_OPTIONS) -> pa.Table:
    """Trim the names and drop blank rows. `where` says where a row that must be refused came from.

    Incomplete rows that `options` allow stay, for `chosen_rows` to count.
    """
    cells = {
        role: pc.utf8_trim(as_text(column, role, where).fill_null(""), PADDING)
        for role, column in zip(table.column_names, table.columns, strict=True)
    }
    lengths = {role: pc.utf8_length(column) for role, column in cells.items() if role in ROLES + TYPE_ROLES}
    filled = pc.greater(pc.max_element_wise(*lengths.values()), 0)
    must_be_whole = pc.and_(filled, not options.skips_incomplete)
    faults = [
        (row, f"the {role} {cause}")
        for role, length in lengths.items()
        for bad, cause in (
            (pc.and_(must_be_whole, pc.equal(length, 0)), f"is empty.{options.advice_on_incomplete()}"),
            (pc.greater(length, NAME_CHARACTERS), f"is over the limit of {NAME_CHARACTERS:,} characters."),
        )
        if (row := pc.index(bad, True).as_py()) >= 0
    ]
    if faults:
        row, cause = min(faults)
        raise InputError(f"{where(row)}: {cause}")
    if NODE_ID in cells:
        filled = pc.or_(filled, pc.not_equal(cells[NODE_ID], ""))
    return pa.table(cells) if pc.all(filled).as_py() else pa.table(cells).filter(filled)


def as_text(column: pa.ChunkedArray, role: str, where: Callable[[int], str]) -> pa.ChunkedArray:
    """Ids that pandas made floats for the sake of a blank row keep their digits, where Arrow would write 1e+10."""
    if not pa.types.is_floating(column.type) or role not in ROLES + TYPE_ROLES:
        return column.cast(pa.string())
    if (row := pc.index(pc.greater_equal(pc.abs(column), 2.0**53), True).as_py()) >= 0:
        raise InputError(f"{where(row)}: the {role} is a float too large to hold an id exactly. Store ids as text.")
    digits = column.cast(pa.int64(), safe=False).cast(pa.string())
    return pc.if_else(pc.equal(pc.floor(column), column), digits, column.cast(pa.string()))
