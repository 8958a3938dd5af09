"""What a column's values look like: numbers, measurements or flags."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

type Texts = pa.Array | pa.ChunkedArray
FirstRows = Sequence[Sequence[str]]
"""The first rows of a table, as text. Rows may be short."""
SAMPLE_ROWS = 50

INTEGER = r"[+\-−]?\d+([.,]0+)?"
NUMBER = r"[+\-−]?(\d+([.,]\d*)?|[.,]\d+)([eE][+\-]?\d+)?%?"
DATE = r"(\d{4}[\-/.]\d\d?[\-/.]\d\d?|\d\d?[\-/.]\d\d?[\-/.]\d{4}|\d\d?/\d\d?/\d\d)([T ]\d\d?:.*)?"
YES = ("1", "true", "t", "yes", "y")
NO = ("0", "-1", "false", "f", "no", "n")
BLANK = ("", "nan", "null", "none", "na", "n/a", "<na>")
_NEARLY_ALL = 0.9


def sample_column(sample: FirstRows, position: int) -> pa.Array:
    """The trimmed cells at `position`."""
    return pa.array([row[position].strip() if position < len(row) else "" for row in sample], pa.string())


def is_like(cell: str, pattern: str) -> bool:
    """Whether all of `cell` matches `pattern`."""
    return bool(re.fullmatch(pattern, cell.strip()))


def share_like(values: Texts, pattern: str) -> float:
    """The share of `values` that match `pattern` in full; 0 if there are none."""
    return share(pc.match_substring_regex(values, f"^(?:{pattern})$"))


def share(marks: Texts) -> float:
    """The share of true `marks`; 0 if there are none."""
    return float(pc.sum(marks).as_py() or 0) / max(len(marks), 1)


def are_like(values: Texts, pattern: str) -> bool:
    """Whether nearly all `values` match `pattern` in full."""
    return share_like(values, pattern) >= _NEARLY_ALL


def are_measurements(values: Texts) -> bool:
    """Whether `values` are dates, or numbers of which many are not whole. Neither is likely to be a name."""
    return are_like(values, DATE) or (are_like(values, NUMBER) and not are_like(values, INTEGER))


def are_distinct(values: Texts) -> bool:
    """Whether there are several `values`, and none repeats."""
    return 1 < len(values) == len(values.unique())


def are_repeated_words(values: Texts) -> bool:
    """Whether nearly all `values` have a letter and some repeat, as relations do and the ids of edges do not."""
    return are_like(values, r".*\pL.*") and len(values.unique()) < len(values)


def as_flags(values: Texts) -> Texts:
    """`values` spelt as YES, NO and BLANK spell them: ` +1.0` becomes `1`, and `TRUE` becomes `true`."""
    plain = pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(values)), "−", "-")
    return pc.replace_substring_regex(plain, r"^\+?(-?[01])(?:[.,]0+)?(?:e\+?0+)?$", r"\1")


def among(values: Texts, words: Sequence[str]) -> Texts:
    """By value, whether it is one of `words`."""
    return pc.is_in(values, pa.array(words, pa.string()))


def are_flags(values: Texts) -> bool:
    """Whether nearly all `values` say yes or no."""
    return share(among(as_flags(values), YES + NO)) >= _NEARLY_ALL


def follows_from(values: Texts, keys: Texts) -> bool:
    """Whether rows with the same key always have the same value."""
    pairs = pa.table({"key": keys, "value": values}).group_by(["key", "value"]).aggregate([])
    return len(pairs) == len(keys.unique())
