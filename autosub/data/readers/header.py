"""Gives the columns of a table their roles: by the user's settings, by the header's names, or by their order."""

from collections.abc import Sequence
from dataclasses import replace

from autosub.config.source import NO_COLUMN, Columns
from autosub.data.readers.choice import ColumnChoice, Positions, advice, likely_columns
from autosub.data.readers.column_names import (
    ANY_NAME,
    EDGE_KEY,
    EDGE_MEASURE,
    ROLES,
    SPLIT_ROLE,
    TRUTH_ROLES,
    TYPE_ROLES,
    USUAL,
    VAGUE,
    fold,
    is_named,
)
from autosub.data.readers.describing import describing_columns, node_columns
from autosub.data.readers.exports import find_export
from autosub.data.readers.options import DEFAULT_OPTIONS, Options
from autosub.data.readers.truth import may_mark_rows
from autosub.data.readers.values import (
    FirstRows,
    Texts,
    among,
    are_distinct,
    are_flags,
    are_measurements,
    are_repeated_words,
    as_flags,
    sample_column,
    share,
    share_like,
)
from autosub.errors import InputError, did_you_mean

_SAVED_SPLIT_HEADERS = ([*ROLES], [*ROLES, "headtype", "tailtype"])
"""The headers of saved splits, folded. They must open under the `columns` of the file that they came from."""
_DIRECTIONS = ("directed", "undirected", "mutual", "mixed")
"""What Gephi writes in its column Type."""


class ColumnChooser:
    """Chooses the columns of one table, from `origin`, under the settings `columns`.

    Its methods take a row's `cells`, and the `sample` of rows that hold data. `where` names the row in messages.
    """

    def __init__(
        self, origin: object, columns: Columns, is_split: bool = False, options: Options = DEFAULT_OPTIONS
    ) -> None:
        self._origin, self._is_split, self._finds_types = origin, is_split, options.types_are_in_names
        settings = {**dict(columns), SPLIT_ROLE: options.split_column}
        self._settings: dict[str, str | int] = {role: value for role, value in settings.items() if value is not None}

    def by_header(self, cells: Sequence[str], sample: FirstRows, where: object) -> ColumnChoice | None:
        """The choice if `cells` are the header; None if neither they nor the settings say which column is which."""
        given = self._locate(cells, len(filled(cells)))
        if [*map(fold, cells)] in _SAVED_SPLIT_HEADERS and self._are_for_another_file(given, sample):
            given = {}
        if given is None:
            return None
        if is_counting(cells):
            return self._assign_in_order(cells, filled(cells), given, sample, where)
        if found := self._find_names(cells, given, sample, where):
            return _checked_choice(found, cells, given, sample, where, is_by_order=False)
        return self._as_export(cells, given, sample, where) or self._as_edge_list(cells, given, sample, where)

    def if_header(self, cells: Sequence[str], sample: FirstRows, where: object) -> ColumnChoice | None:
        """As `by_header`, for a row that may just as well be a triple."""
        if is_counting(cells):
            has_index = not cells[0].strip() and bool(sample) and share_like(sample_column(sample, 0), ".+") == 1
            is_header = has_index or self._numbers_are_names(cells) or _numbers_stand_out(cells, sample)
            return self.by_header(cells, sample, where) if is_header else None
        numbers = [role for role in ROLES if _is_number(self._settings.get(role, ""))]
        words = [value for value in self._settings.values() if not _is_number(value) and value != NO_COLUMN]
        if numbers and not {fold(str(word)) for word in words} & {*map(fold, cells)}:
            # Positions fit any row, so the row itself must show that it is a header.
            is_numbered = self._numbers_are_names(cells) and _numbers_stand_out(cells, sample)
            if not is_numbered and not _roles_named(cells) > {"relation"}:
                return None
        return self.by_header(cells, sample, where)

    def by_order(self, cells: Sequence[str], sample: FirstRows, where: object) -> ColumnChoice | None:
        """The choice for a table without a header, whose first row is `cells`; None if it is not clear."""
        given = self._locate([""] * len(cells), len(filled(cells)))
        return None if given is None else self._assign_in_order(None, filled(cells), given, sample, where)

    def refusal(self, cells: Sequence[str], sample: FirstRows, where: object, is_header: bool) -> InputError:
        """The error for a table whose columns were not found. `cells` are its header or a row."""
        shown = ", ".join(repr(cell[:40]) for cell in cells[:12])
        for role, value in self._settings.items():
            if self._position(value, cells) is not None or value == NO_COLUMN or role == SPLIT_ROLE:
                continue
            if _is_number(value):
                return InputError(f"{where}: columns.{role} is {value}, but positions run from 1 to {len(cells)}.")
            hint = did_you_mean(str(value), cells)
            return InputError(f"{where}: columns.{role} is {value!r}, but the columns are {shown}.{hint}")
        likely = likely_columns(self._origin, cells if is_header else None, sample)
        return InputError(f"{where}: cannot tell which of {shown} are head, relation and tail. {likely}")

    def _as_export(
        self, cells: Sequence[str], given: Positions, sample: FirstRows, where: object
    ) -> ColumnChoice | None:
        """The choice for a well-known tool's header, unless the settings name the ends themselves."""
        if given.keys() & {"head", "tail"} or not (known := find_export(cells, sample)):
            return None
        export, positions = known
        decided = {**positions, **given}
        found = decided if "relation" in decided else self._find_names(cells, decided, sample, where) or decided
        choice = _checked_choice(found, cells, decided, sample, where, is_by_order=False)
        nodes = node_columns(cells, export.node_id, choice.positions) if export.node_id else {}
        return replace(choice, export=export, describing=choice.describing | nodes)

    def _as_edge_list(
        self, cells: Sequence[str], given: Positions, sample: FirstRows, where: object
    ) -> ColumnChoice | None:
        """The choice for a header that names two ends, and no column that could hold a relation."""
        if given.get("relation") is not None:
            return None
        ends = dict(given)
        for end in {"head", "tail"} - given.keys():
            # Not names such as e1 and node2, which entities have too.
            named = [at for at, cell in enumerate(cells) if is_named(cell, ANY_NAME[end]) and fold(cell).isalpha()]
            named = [at for at in named if at not in given.values()]
            if not named:
                return None
            ends[end] = named[0]
        found = self._find_names(cells, {**ends, "relation": None}, sample, where)
        assert found is not None
        choice = _checked_choice(found, cells, given, sample, where, is_by_order=False)
        explained = {*choice.positions.values(), *choice.describing.values()}
        others = [at for at in filled(cells) if at not in explained]
        return None if any(_may_hold_relations(cells[at], sample_column(sample, at)) for at in others) else choice

    def _numbers_are_names(self, cells: Sequence[str]) -> bool:
        """Whether numbers in the settings name columns, as pandas' 0, 1 and 2 do, and are not positions from 1.

        The header must have them all. Integers from Python are positions anyway, unless one of them is 0.
        """
        numbers = [value for value in self._settings.values() if _is_number(value)]
        may_be_names = all(isinstance(value, str) for value in numbers) or 0 in map(int, numbers)
        return bool(numbers) and may_be_names and {*map(str, numbers)} <= {cell.strip() for cell in cells}

    def _position(self, value: str | int, cells: Sequence[str]) -> int | None:
        if _is_number(value) and not self._numbers_are_names(cells):
            return int(value) - 1 if 1 <= int(value) <= len(cells) else None
        folded = [*map(fold, cells)]
        return folded.index(fold(str(value))) if fold(str(value)) in folded else None

    def _locate(self, cells: Sequence[str], width: int) -> Positions | None:
        """Where the settings' columns are; None if one is missing. A file of bare triples needs no truth column."""
        given = {}
        for role, value in self._settings.items():
            position = self._position(value, cells)
            if position is not None or (value == NO_COLUMN and role in ("relation", *TRUTH_ROLES)):
                given[role] = position
            elif role != SPLIT_ROLE and (role not in TRUTH_ROLES or width > len(ROLES)):
                return None
        return given

    def _are_for_another_file(self, given: Positions | None, sample: FirstRows) -> bool:
        """For a header that reads head, relation, tail: whether to ignore the settings, as made for another file.

        That is so for the saved splits of a file whose columns were in another order.
        """
        if given is None:
            return True
        if not any(map(_is_number, self._settings.values())):
            return False
        if self._is_split or (relation := given.get("relation", 1)) is None:
            return True
        return relation != 1 and len(sample_column(sample, 1).unique()) <= len(sample_column(sample, relation).unique())

    def _assign_in_order(
        self, header: Sequence[str] | None, present: list[int], given: Positions, sample: FirstRows, where: object
    ) -> ColumnChoice | None:
        """The roles that are not `given` take the remaining columns in order."""
        free = [position for position in present if position not in given.values()]
        missing = [role for role in ROLES if role not in given]
        if missing == ["relation"] and all(are_measurements(sample_column(sample, at)) for at in free):
            return _checked_choice({**given, "relation": None}, header, given, sample, where, is_by_order=False)
        if len(missing) == len(ROLES) and len(free) == 2 and all(set(filled(row)) <= set(present) for row in sample):
            return _checked_choice(
                {**given, "head": free[0], "tail": free[1]}, header, given, sample, where, is_by_order=False
            )
        if missing and len(free) != len(missing):
            return None
        is_by_order = "relation" in missing and len(missing) > 1
        return _checked_choice(
            {**given, **dict(zip(missing, free, strict=False))}, header, given, sample, where, is_by_order
        )

    def _find_names(self, cells: Sequence[str], given: Positions, sample: FirstRows, where: object) -> Positions | None:
        """`given`, and the other roles by their usual names."""
        free = {fold(cell): at for at, cell in enumerate(cells) if at not in given.values()}
        wanted = [role for role in ROLES if role not in given]
        options = {role: [free[n] for n in names if n in free] for role, *names in zip(ROLES, *USUAL, strict=True)}
        if not all(options[role] for role in wanted if role != "relation"):
            return None
        # A full set of the first two kinds wins, so that an extra column may be called "source" or "type".
        full = [dict(zip(ROLES, usual, strict=True)) for usual in USUAL[:2]]
        full = [names for names in full if all(names[role] in free for role in wanted)]
        if len(full) == 1:
            options = {role: [free[full[0][role]]] for role in wanted}
        elif "relation" in wanted:
            options["relation"] = self._relation_columns(cells, free, options["relation"], sample, where)
        if not all(options[role] for role in wanted):
            return None
        for role in wanted:
            if len(options[role]) > 1:
                names = " or ".join(repr(cells[at].strip()) for at in options[role])
                example = advice(self._origin, cells, {role: options[role][0]})
                raise InputError(f"{where}: the {role} could be {names}. Choose one, as in {example}.")
        found = {**given, **{role: options[role][0] for role in wanted}}

        folded = [*map(fold, cells)]
        named = {role: f"{folded[found[role.removesuffix('_type')] or 0]}type" for role in TYPE_ROLES}
        if self._finds_types and all(role in given or name in folded for role, name in named.items()):
            found = {role: folded.index(name) for role, name in named.items() if role not in given} | found
        for role, at in found.items():
            if at is not None and not _is_number(self._settings.get(role, "")) and folded.count(folded[at]) > 1:
                raise InputError(f"{where}: two columns are named {cells[folded.index(folded[at])]!r}.")
        return found

    def _relation_columns(
        self, cells: Sequence[str], free: dict[str, int], usual: list[int], sample: FirstRows, where: object
    ) -> list[int]:
        """The columns that may hold the relation: the `usual` ones but for Gephi's Type, or else one such as Label."""
        direction = free.get(VAGUE["relation"])
        if direction is None or share(among(as_flags(sample_column(sample, direction)), _DIRECTIONS)) < 0.5:
            direction = None
        if options := [at for at in usual if at != direction]:
            return options
        named = {at: sample_column(sample, at) for name, at in free.items() if is_named(name, ANY_NAME["relation"])}
        options = [
            at
            for at, values in named.items()
            if at != direction and (not sample or share_like(values, ".+") > 0.5)
            if not are_flags(values) and not are_measurements(values)
            if not is_named(cells[at], EDGE_KEY)
        ]
        if direction is not None and not options:
            raise InputError(
                f"{where}: {cells[direction].strip()!r} says whether an edge is directed, and no column is known to "
                "hold the relation. Name one in the setting columns.relation, or read all rows as one relation with "
                f"{advice(self._origin, cells, {'relation': None})}."
            )
        return options


def filled(cells: Sequence[str]) -> list[int]:
    """The positions of the cells that are not blank."""
    return [position for position, cell in enumerate(cells) if cell.strip()]


def is_counting(cells: Sequence[str]) -> bool:
    """Whether `cells` are 0, 1, 2 and so on, as pandas labels columns, but for blanks such as that above its index."""
    labels = [cells[position].strip() for position in filled(cells)]
    return len(labels) > 1 and labels == list(map(str, range(len(labels))))


def may_be_header(cells: Sequence[str], sample: FirstRows) -> bool:
    """Whether the first row, `cells`, has words where the rows below do not, or the names of roles."""
    columns = (sample_column(sample, at) for at in filled(cells) if cells[at].strip()[0].isalpha())
    is_above_figures = any(share_like(column, r"[\d+\-].*") == 1 for column in columns)
    return is_above_figures or len(_roles_named(cells)) > 1


def is_header_over_index(cells: Sequence[str], sample: FirstRows) -> bool:
    """Whether `cells` are a header as pandas and R write it: blank above the rows' numbers, and words elsewhere."""
    first_column = sample_column(sample, 0)
    has_index = not cells[0].strip() and share_like(first_column, r"\d+") == 1 and are_distinct(first_column)
    return has_index and all(any(map(str.isalpha, cell)) for cell in cells[1:])


def _may_hold_relations(name: str, values: Texts) -> bool:
    """For a column beside the two ends of what may be an edge list."""
    if is_named(name, "edgeid"):  # numbers that repeat could be relations, or edges that are listed both ways
        return not are_distinct(values)
    if is_named(name, EDGE_KEY):
        return are_repeated_words(values)
    return not is_named(name, EDGE_MEASURE) and not are_measurements(values)


def _is_number(value: str | int) -> bool:
    return str(value).isascii() and str(value).isdecimal()


def _roles_named(cells: Sequence[str]) -> set[str]:
    return {role for role in ROLES for cell in cells if is_named(cell, ANY_NAME[role])}


def _numbers_stand_out(cells: Sequence[str], sample: FirstRows) -> bool:
    """Whether a number stands above a column in which every name has a letter."""
    numbers = [position for position, cell in enumerate(cells) if _is_number(cell.strip())]
    return any(share_like(sample_column(sample, at), r".*\pL.*") == 1 for at in numbers)


def _checked_choice(
    found: Positions,
    header: Sequence[str] | None,
    given: Positions,
    sample: FirstRows,
    where: object,
    is_by_order: bool,
) -> ColumnChoice:
    """The choice of the positions that were `found`, with the further columns to read. Raises if roles collide."""
    positions = {
        role: at for role in (*ROLES, *TYPE_ROLES, *TRUTH_ROLES, SPLIT_ROLE) if (at := found.get(role)) is not None
    }
    if len(positions.keys() & TYPE_ROLES) == 1:
        raise InputError(f"{where}: give both columns.head_type and columns.tail_type, or neither.")
    exclusive = [at for role, at in positions.items() if role not in TYPE_ROLES]
    if len(set(exclusive)) < len(exclusive):
        settings = "settings `columns` and `split.by` give" if SPLIT_ROLE in positions else "setting `columns` gives"
        raise InputError(f"{where}: the {settings} one column two roles.")

    names = [*map(fold, header)] if header else [""] * max(map(len, sample[:1]), default=0)
    is_vague = any(role not in given and names[positions[role]] == VAGUE[role] for role in ROLES if role in positions)
    unused = [at for at in range(len(names)) if at not in positions.values()]
    spare = [at for at in unused if is_vague or may_mark_rows(names[at], sample_column(sample, at))]
    describing = describing_columns(header, positions) if header else {}
    return ColumnChoice(positions, header, frozenset(given), is_by_order, spare, describing)
