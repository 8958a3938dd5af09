"""The winner's test results by relation: their order in the table, and which are worst."""

from collections import Counter
from typing import Any

type Row = dict[str, Any]
"""One relation, asked for one of its ends. Studies of format 1 have no `mrr_interval`."""

FEWEST_QUERIES = 10
"""The fewest test queries for which a relation is named among the worst: with fewer, a low score may be bad luck."""
MOST_NAMED = 3


def by_queries(rows: list[Row]) -> list[Row]:
    """The most asked relation first, with its two ends together."""
    queries: Counter[str] = Counter()
    for row in rows:
        queries[row["relation"]] += row["queries"]
    return sorted(rows, key=lambda row: (-queries[row["relation"]], row["relation"], row["asks"] != "tail"))


def worst(rows: list[Row]) -> list[Row]:
    """Those with the lowest MRR, and never more than half. Rare ones count only where few others exist."""
    common = [row for row in rows if row["queries"] >= FEWEST_QUERIES]
    candidates = common if len(common) > 1 else rows
    return sorted(candidates, key=lambda row: row["mrr"])[: min(MOST_NAMED, len(candidates) // 2)]
