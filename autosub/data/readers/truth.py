"""Drops the rows that a table marks as false.

A *truth* column says yes for a true row, and a *negated* column says yes for a false one.
"""

from collections import Counter
from dataclasses import replace

import pyarrow.compute as pc

from autosub.data.readers.choice import ColumnChoice, spare_key
from autosub.data.readers.column_names import NEGATED, PERHAPS_TRUTH, TRUTH, is_named
from autosub.data.readers.rows import Rows
from autosub.data.readers.values import (
    BLANK,
    NO,
    NUMBER,
    SAMPLE_ROWS,
    YES,
    Texts,
    among,
    are_like,
    as_flags,
    follows_from,
    share,
)
from autosub.errors import InputError

_TRUE_WORDS = ("positive", "pos", "correct", "valid", "real", "supported", "supports")
_FALSE_WORDS = ("negative", "neg", "incorrect", "invalid", "fake", "refuted", "refutes", "wrong", "corrupted")
_NEGATIONS = ("not", "negated")
KEEP = {"truth": YES + _TRUE_WORDS, "negated": NO + BLANK}
"""By role, the flags of a true row."""
DROP = {"truth": NO + _FALSE_WORDS, "negated": YES + _NEGATIONS}
_WORDS = YES + NO + _TRUE_WORDS + _FALSE_WORDS + _NEGATIONS
_HARMLESS = "key|(edge)?id|index|(is)?(un)?directed"
"""Columns of graph tools' exports that may hold only 0 and 1."""


def may_mark_rows(name: str, first_values: Texts) -> bool:
    """Whether a column without a role must be read in full, to see if it marks false rows."""
    is_flagged = share(among(as_flags(first_values), _WORDS + BLANK)) >= 0.5
    return is_flagged or is_named(name, f"{TRUTH}|{PERHAPS_TRUTH}|{NEGATED}")


def without_false_rows(rows: Rows, choice: ColumnChoice) -> Rows:
    """`rows` without those that are marked false. A column that may mark some, but not clearly, is refused."""
    marks = {role: (at, as_flags(rows.table[role])) for role, at in choice.positions.items() if role in KEEP}
    if "truth" in marks and "negated" not in marks and is_named(choice.name(marks["truth"][0]), NEGATED):
        marks["negated"] = marks.pop("truth")
    unclear = []
    for at in choice.spare:
        name, values = choice.name(at), rows.table[spare_key(at)]
        if not may_mark_rows(name, values[:SAMPLE_ROWS]):
            continue
        flags = as_flags(values)
        role = _role(name, flags, rows.table["relation"])
        if role and role not in marks and role not in choice.given:
            marks[role] = at, flags
        elif "truth" not in choice.given and _divides_rows(flags) and not is_named(name, _HARMLESS):
            unclear += [] if role in choice.given else [at]
    if unclear:
        raise _unclear(rows, choice, unclear[0], marks["truth"][0] if "truth" in marks else None)

    if not marks:
        return rows
    table, columns = rows.table, dict(rows.columns)
    is_true = None
    for role, (at, flags) in marks.items():
        _refuse_other_values(rows, choice, role, at, flags)
        is_kept = among(flags, KEEP[role])
        is_true = is_kept if is_true is None else pc.and_(is_true, is_kept)
        columns[role] = choice.label(at)
    table = table.filter(is_true)
    counts = rows.counts + Counter(false_rows=len(rows.table) - len(table))
    return replace(rows, table=table, counts=counts, columns=columns)


def _role(name: str, flags: Texts, relations: Texts) -> str | None:
    """The role that a column's name gives it, unless it is empty or holds ordinary labels."""
    stated = flags.filter(pc.invert(among(flags, BLANK)))
    if not len(stated):
        return None
    if is_named(name, NEGATED):
        return "negated"
    if is_named(name, TRUTH):
        return "truth"
    if not is_named(name, PERHAPS_TRUTH):
        return None
    if share(among(stated, _WORDS)) >= 0.1:
        return "truth"
    may_be_verdicts = are_like(stated, NUMBER) or len(stated.unique()) == 2
    return "truth" if may_be_verdicts and not follows_from(flags, relations) else None


def _divides_rows(flags: Texts) -> bool:
    """Whether a column says yes for some rows and no for others, and little else."""
    stated = flags.filter(pc.invert(among(flags, BLANK)))
    others = stated.filter(pc.invert(among(stated, _WORDS)))
    if len(others) > 0.1 * len(stated) or are_like(others, NUMBER):
        return False
    has_yes, has_no = (share(among(stated, words["truth"])) > 0 for words in (KEEP, DROP))
    return (has_yes and has_no) or share(among(stated, _NEGATIONS)) > 0


def _unclear(rows: Rows, choice: ColumnChoice, position: int, truth: int | None) -> InputError:
    shown = " and ".join(map(repr, rows.table[spare_key(position)].unique()[:2].to_pylist()))
    return InputError(
        f"{rows.origin}: column {choice.label(position)!r} holds {shown}, so it may mark false rows. "
        f"If 1, true or yes marks a true row, give {choice.advice(rows.origin, truth=position)}. "
        f"If that marks a false row, give {choice.advice(rows.origin, negated=position)}. "
        f"If the column is not about truth, remove it or give {choice.advice(rows.origin, truth=truth)}."
    )


def _refuse_other_values(rows: Rows, choice: ColumnChoice, role: str, position: int, flags: Texts) -> None:
    row = pc.index(among(flags, KEEP[role] + DROP[role]), False).as_py()
    is_guessed = position in choice.spare
    if row >= 0:
        triple = ", ".join(repr(rows.table[part][row].as_py()[:40]) for part in ("head", "relation", "tail"))
        value = flags[row].as_py()
        cause = f"{f'holds {value[:40]!r}' if value else 'is empty'} in the row of {triple}"
        remedy = "Write 1 or 0, true or false, or yes or no in every row."
    elif is_guessed and {"1", "0", "-1"} <= set(flags.unique().to_pylist()):
        cause = "holds 1, 0 and -1"
        remedy = f"If 0 and -1 mean the same, give {choice.advice(rows.origin, **{role: position})}."
    else:
        return
    raise InputError(
        f"{rows.origin}: column {choice.label(position)!r} should say which rows are false, but it {cause}. {remedy} "
        f"If the column is not about truth, remove it or give {choice.advice(rows.origin, **{role: None})}."
    )
