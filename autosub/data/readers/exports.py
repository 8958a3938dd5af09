"""The headers that well-known tools write, which are read without any setting."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from autosub.data.readers.values import FirstRows, are_flags, are_measurements, sample_column


@dataclass(frozen=True, eq=False)
class ToolTable:
    """One tool's table. Each pattern matches a whole column name, in any case, perhaps with spaces for `_`."""

    roles: dict[str, str]
    """By role, its column's pattern. A group in the head's and the tail's catches the name of their id space."""
    node_id: str | None = None
    """The pattern of the ids in rows that describe a node, if the table has such rows."""
    has_number_ids: bool = False
    """Whether the tool writes ids as whole numbers, which pandas and spreadsheets may rewrite as floats."""

    def positions(self, header: Sequence[str]) -> dict[str, int] | None:
        """By role, its position in `header`; None unless each role has exactly one column."""
        found = {role: matching(pattern, header) for role, pattern in self.roles.items()}
        return {role: at[0] for role, at in found.items()} if all(len(at) == 1 for at in found.values()) else None

    def id_spaces(self, head: str, tail: str) -> tuple[str, str] | None:
        """The kinds that the names of the two columns give, if they differ: one id may then mean two entities."""
        matches = (_match(self.roles[role], name) for role, name in (("head", head), ("tail", tail)))
        first, second = ((match and match.lastindex and match[1]) or "node" for match in matches)
        return None if first == second else (first, second)


_NEO4J_ENDS = {
    role: rf"[^:]*:{end}_ID(?:\(([^()]+)\))?(?:\{{[^{{}}]*\}})?" for role, end in (("head", "START"), ("tail", "END"))
}

KGTK = ToolTable({"head": "node1", "relation": "label|relation|predicate|relationship", "tail": "node2"})
_EXPORTS = (
    KGTK,
    # PrimeKG's kg.csv, whose ids are unique only within a type, and its edges.csv.
    ToolTable(
        {"head": "x_id", "relation": "relation", "tail": "y_id", "head_type": "x_type", "tail_type": "y_type"},
        has_number_ids=True,
    ),
    ToolTable({"head": "x_index", "relation": "relation", "tail": "y_index"}, has_number_ids=True),
    # neo4j-admin import, which can also take the relation on its command line.
    ToolTable({**_NEO4J_ENDS, "relation": "[^:]*:TYPE"}),
    ToolTable(_NEO4J_ENDS),
    # Neo4j's apoc.export.csv.
    ToolTable({"head": "_start", "relation": "_type", "tail": "_end"}, node_id="_id", has_number_ids=True),
    # RecBole's .kg and .inter.
    ToolTable({"head": "head_id:token", "relation": "relation_id:token", "tail": "tail_id:token"}),
    ToolTable({"head": "(user)_id:token", "tail": "(item)_id:token"}),
)


def find_export(header: Sequence[str], sample: FirstRows) -> tuple[ToolTable, dict[str, int]] | None:
    """The first export that `header` fits, with the position of each role."""
    for export in _EXPORTS:
        positions = export.positions(header)
        if positions and export is KGTK:  # in another table, `label` may say whether a pair is linked
            labels = sample_column(sample, positions["relation"])
            if are_flags(labels) or are_measurements(labels):
                continue
        if positions:
            return export, positions
    return None


def matching(pattern: str, header: Sequence[str]) -> list[int]:
    """The positions of the names in `header` that match `pattern`."""
    return [position for position, name in enumerate(header) if _match(pattern, name)]


def _match(pattern: str, name: str) -> re.Match[str] | None:
    return re.fullmatch(pattern.replace("_", "[_ ]"), name.strip(), re.IGNORECASE)
