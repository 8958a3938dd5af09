"""Which columns of a table hold the triples."""

import re
from collections.abc import Sequence

from autosub.config.source import Columns
from autosub.errors import InputError, did_you_mean

ROLES = ("head", "relation", "tail")
TYPE_ROLES = ("head_type", "tail_type")
_USUAL = (ROLES, ("subject", "predicate", "object"), ("source", "type", "target"))
_OWN = ([*ROLES], [*ROLES, "headtype", "tailtype"])
"""The headers of saved splits, folded. They must open under the `columns` of the file that they came from."""
HEADER_ADVICE = (
    "Name the columns head, relation and tail, or give their names in the setting `columns`, "
    "as in --set columns.head=NAME."
)


def find_columns(cells: Sequence[str], columns: Columns, where: object) -> dict[str, int] | None:
    """The position of each role if `cells` are a header, and None if they are not."""
    folded = [_fold(cell) for cell in cells]
    given = {role: _fold(name) for role, name in columns if name is not None}
    if not set(given.values()) <= set(folded):
        return find_columns(cells, Columns(), where) if folded in _OWN else None
    free = set(folded) - set(given.values())
    options = [{given[role]} if role in given else free & {*usual} for role, *usual in zip(ROLES, *_USUAL, strict=True)]
    if not all(options):
        return None
    # A full set of the first two kinds wins, so that an extra column may be called "source" or "type".
    full = {
        tuple(given.get(role, name) for role, name in zip(ROLES, usual, strict=True))
        for usual in _USUAL[:2]
        if all(role in given or name in free for role, name in zip(ROLES, usual, strict=True))
    }
    for role, option in zip(ROLES, options, strict=True):
        if len(full) != 1 and len(option) > 1:
            rivals = " or ".join(map(repr, sorted(option)))
            raise InputError(f"{where}: the {role} could be {rivals}. Set columns.{role} to one of them.")
    names = dict(zip(ROLES, full.pop() if len(full) == 1 else map(min, options), strict=True))

    types = {role: given.get(role, f"{names[role[:4]]}type") for role in TYPE_ROLES}
    if set(types.values()) <= set(folded):
        names |= types
    elif given.keys() & types.keys():
        raise InputError(f"{where}: give both columns.head_type and columns.tail_type, or neither.")
    if len({names[role] for role in ROLES}) < len(ROLES):
        raise InputError(f"{where}: the setting `columns` gives one column two roles.")
    for name in names.values():
        if folded.count(name) > 1:
            raise InputError(f"{where}: two columns are named {cells[folded.index(name)]!r}.")
    return {role: folded.index(name) for role, name in names.items()}


def no_header(cells: Sequence[str], columns: Columns, where: object) -> InputError:
    """The error for `cells` that had to be a header and are not."""
    shown = ", ".join(repr(cell[:40]) for cell in cells[:12])
    for role, name in columns:
        if name is not None and _fold(name) not in map(_fold, cells):
            hint = did_you_mean(name, cells)
            return InputError(f"{where}: columns.{role} is {name!r}, but the columns are {shown}.{hint}")
    return InputError(f"{where}: cannot tell which of {shown} are head, relation and tail. {HEADER_ADVICE}")


def _fold(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff]", "", name).casefold()
