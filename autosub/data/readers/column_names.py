"""The roles that a column can have, and the names that headers give them. All names here are folded."""

import re

ROLES = ("head", "relation", "tail")
TYPE_ROLES = ("head_type", "tail_type")
TRUTH_ROLES = ("truth", "negated")
SPLIT_ROLE = "split"
"""The role of the column `split.by`."""

USUAL = (ROLES, ("subject", "predicate", "object"), ("source", "type", "target"))
"""The names that are read without any setting."""
VAGUE = dict(zip(ROLES, USUAL[2], strict=True))
"""These often mean something else: where a row came from, whether its edge is directed, what a classifier predicts."""

_SUFFIX = "(id|name|label|node|entity)?"
_RELATION_PREFIX = "(rel|relation|relationship|predicate|interaction|edge|link)"
ANY_NAME = {
    "head": f"(head|subject|subj|source|src|from|start|origin){_SUFFIX}|(node|entity|ent|e)1",
    "relation": f"{_RELATION_PREFIX}(id|name|label|type|kind)?|type|label|kind|metaedge",
    "tail": f"(tail|object|obj|target|tgt|dst|dest|destination|to|end){_SUFFIX}|(node|entity|ent|e)2",
}
"""Patterns for the names that hint at a role."""

EDGE_MEASURE = (
    "(edge)?(weight|score|confidence|count|date|year|time|timestamp|id|key|index)|(remark|note|comment)s?|unnamed:0|"
)
"""Names of the columns that an edge list may have beside its ends, none of which is a relation."""
EDGE_KEY = "(edge)?(id|key)"
"""Those of `EDGE_MEASURE` that may hold relations after all, as the keys of a NetworkX multigraph often do."""
FIGURE = ".*(score|weight|confidence|count)"
"""Names of columns whose whole numbers are no ids."""

PANDAS_INDEX = "|unnamed:0|indexlevel0"
"""The names that pandas gives to an index that has none."""

TRUTH = (
    "(is|ground|gold)?(truth|true|valid|correct|positive|pos|fact|real)(value|label|fact|triple|edge|link)?"
    "|validity|veracity|holds|exists"
)
"""Names that can only mean "this row is true"."""
PERHAPS_TRUTH = "(gold)?labels?|y|ytrue|gold|class|target"
"""Names that mean "this row is true" only if the column holds yes and no."""
NEGATED = (
    "(is)?(negated|negation|false|negative|neg|invalid|incorrect|wrong|fake|corrupt|corrupted|refuted|untrue)"
    "(fact|triple|edge|link|sample)?|not|nottrue"
)
"""Names that mean "this row is false"."""


def fold(name: str) -> str:
    """`name` without the case and separators in which spellings differ."""
    return re.sub(r"[\s_\-?\ufeff]", "", name).casefold()


def is_named(name: str, pattern: str) -> bool:
    """Whether a column's `name` is one of those in `pattern`."""
    return bool(re.fullmatch(pattern, fold(name)))
