"""Finds ids by name or by label, and offers the nearest for an unknown one."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from autosub.data.readers.lines import read_lines, reading
from autosub.data.spelling import canonical
from autosub.errors import InputError, did_you_mean
from autosub.paths import as_path

if TYPE_CHECKING:
    import pyarrow as pa

SHORTLIST = 500
"""So many names are compared with an unknown one in full."""
MOST_LISTED = 100
"""The most names that a message lists."""
_PIECES = 12
_SCANS = 4
"""So many names are found by a scan. An index of millions takes a second to build, which one query can do without."""

NameList = str | os.PathLike[str] | Iterable[object]
"""Some names, or a file with one on each line."""


class Names:
    """The `names` of one `kind` of thing, such as "entity of this graph", with any `labels` and `types` by id.

    A label stands for its one owner, in any letter case. A name wins over a label that is spelt the same.
    """

    def __init__(
        self, names: Sequence[str], kind: str, labels: "pa.Array | None" = None, types: "pa.Array | None" = None
    ) -> None:
        self.names, self.labels, self.types, self._kind = names, labels, types, kind
        self._lookups = 0

    def get(self, name: object) -> int | None:
        """The id of a name or a label, however it is padded or composed; None if it is unknown or ambiguous."""
        text = canonical(str(name))
        if (found := self._id_of(text)) is not None:
            return found
        owners = self._labelled(text)
        return owners[0] if len(owners) == 1 else None

    def find(self, name: object) -> int:
        """As `get`, but raises `InputError` where that gives None."""
        if (found := self.get(name)) is None:
            raise InputError(self.refusal(name))
        return found

    def find_all(self, names: Iterable[object]) -> np.ndarray:
        """The ids of `names`, with -1 for each that is unknown or ambiguous."""
        return np.fromiter((-1 if found is None else found for found in map(self.get, names)), np.int64)

    def refusal(self, name: object, with_nearest: bool = True) -> str:
        """Why `get` has no id for `name`. Looking for the nearest names takes a pass over all of them."""
        text = canonical(str(name))
        if owners := self._labelled(text):
            kinds = (f" ({kind})" if (kind := self.type(owner)) else "" for owner in owners)
            choices = [f"{self.names[owner]!r}{kind}" for owner, kind in zip(owners, kinds, strict=True)]
            return f"{text[:200]!r} is the label of {len(owners):,} ids. Give one of them: {listed(choices)}."
        return f"{text[:200]!r} is no {self._kind}.{self._nearest(text[:200]) if with_nearest else ''}"

    def label(self, index: int) -> str | None:
        """The label of an id, if it has one."""
        return None if self.labels is None else self.labels[index].as_py()

    def type(self, index: int) -> str | None:
        """The type of an id, if it has one."""
        return None if self.types is None else self.types[index].as_py()

    def shown(self, index: int) -> str:
        """What a sentence calls an id: its label, or else its name."""
        return self.label(index) or self.names[index]

    def labelled_like(self, text: str) -> list[int]:
        """The ids whose label is `text`, in any letter case."""
        if self.labels is None:
            return []
        groups, starts, order = self._label_index
        if (group := groups.get(text.casefold())) is None:
            return []
        return order[starts[group] : starts[group + 1]].tolist()

    def _id_of(self, name: str) -> int | None:
        self._lookups += 1
        if self._lookups > _SCANS:
            return self._ids.get(name)
        return self.names.index(name) if name in self.names else None

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    def _labelled(self, text: str) -> list[int]:
        """The ids whose label is `text`; or, if there are none, those whose label is so in another letter case."""
        owners = self.labelled_like(text)
        return [owner for owner in owners if self.label(owner) == text] or owners

    @cached_property
    def _label_index(self) -> tuple[dict[str | None, int], np.ndarray, np.ndarray]:
        """A number for each label in folded case, and the ids under each number, as row starts and rows."""
        assert self.labels is not None
        groups: dict[str | None, int] = {}
        folded = (label and label.casefold() for label in self.labels.to_pylist())
        group = np.fromiter((groups.setdefault(label, len(groups)) for label in folded), np.int64)
        return groups, np.r_[0, np.cumsum(np.bincount(group))], np.argsort(group, kind="stable")

    @cached_property
    def _spellings(self) -> tuple[Any, Any]:
        """All names and labels, as they are and in lower case."""
        import pyarrow as pa
        import pyarrow.compute as pc

        spellings = pa.array(self.names, pa.large_string())
        if self.labels is not None:
            spellings = pa.concat_arrays([spellings, self.labels.drop_null()])
        return spellings, pc.utf8_lower(spellings)

    def _nearest(self, name: str) -> str:
        """Comparing with millions of names takes minutes, so shortlist those that share most pieces with it."""
        import pyarrow.compute as pc

        (spellings, folded), word = self._spellings, name.lower()
        if typed := spellings.filter(pc.ends_with(folded, f":{word}"))[:3].to_pylist():
            return f" Did you mean {' or '.join(map(repr, typed))}?"
        width = min(3, max(1, len(word) // 2))
        starts = np.linspace(0, max(len(word) - width, 0), _PIECES).round().astype(int)
        likeness = -np.abs(pc.utf8_length(folded).to_numpy() - len(word)) / 4
        for piece in {word[start : start + width] for start in starts} | {word}:
            likeness += pc.match_substring(folded, piece).to_numpy(zero_copy_only=False)
        shortlist = np.argpartition(-likeness, min(SHORTLIST, len(likeness) - 1))[:SHORTLIST]
        examples = f" Its names look like {', '.join(repr(other) for other in self.names[:3])}."
        return did_you_mean(name, spellings.take(np.sort(shortlist)).to_pylist()) or examples


def listed(items: Sequence[str]) -> str:
    """`items` with commas between, up to `MOST_LISTED` of them."""
    rest = len(items) - MOST_LISTED
    return ", ".join(items[:MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def read_names(given: NameList, names: Names) -> list[int]:
    """The ids of some names. Raises `InputError` at the first that is unknown."""
    found = []
    for where, name in _each_name(given):
        try:
            found.append(names.find(name))
        except InputError as error:
            raise InputError(f"{where}{error}") from None
    return found


def read_known_names(given: NameList, names: Names) -> tuple[list[int], list[str]]:
    """The ids of those of some names that are known, and the distinct names that are unknown or ambiguous."""
    found, unknown = [], []
    for _, name in _each_name(given):
        text = canonical(str(name))
        index = names.get(text)
        if index is None and len(text) > 1 and text[0] == text[-1] == '"':  # as a spreadsheet saves a name with a comma
            index = names.get(text[1:-1].replace('""', '"'))
        if index is None:
            unknown.append(text)
        else:
            found.append(index)
    return found, list(dict.fromkeys(unknown))


def _each_name(given: NameList) -> Iterator[tuple[str, object]]:
    """Each name, after the words with which a message about it starts."""
    if not isinstance(given, str | os.PathLike):
        yield from (("", name) for name in given)
        return
    path = as_path(given)
    with reading(path):
        yield from ((f"{path}, line {n}: ", line) for n, line in enumerate(read_lines(path), 1) if canonical(line))
