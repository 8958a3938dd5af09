"""Finds ids by name, and offers the nearest names for an unknown one."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from autosub.data.readers.lines import read_lines, reading
from autosub.data.spelling import canonical
from autosub.errors import InputError, did_you_mean
from autosub.paths import as_path

SHORTLIST = 500
"""So many names are compared with an unknown one in full."""
_PIECES = 12


class Names:
    """The `names` of one `kind` of thing, such as "entity of this graph"."""

    def __init__(self, names: Sequence[str], kind: str) -> None:
        self.names, self._kind = names, kind
        self._ids = dict(zip(names, range(len(names)), strict=True))

    def find(self, name: object) -> int:
        """The id of `name`, however it is padded or composed."""
        text = canonical(str(name))
        if text not in self._ids:
            raise InputError(f"{text[:200]!r} is no {self._kind}.{self._nearest(text[:200])}")
        return self._ids[text]

    @cached_property
    def _folded(self) -> Any:
        import pyarrow as pa
        import pyarrow.compute as pc

        return pc.utf8_lower(pa.array(self.names, pa.large_string()))

    def _nearest(self, name: str) -> str:
        """Comparing with millions of names takes minutes, so shortlist those that share most pieces with it."""
        import pyarrow.compute as pc

        folded, word = self._folded, name.lower()
        if typed := pc.indices_nonzero(pc.ends_with(folded, f":{word}"))[:3].to_pylist():
            return f" Did you mean {' or '.join(repr(self.names[index]) for index in typed)}?"
        width = min(3, max(1, len(word) // 2))
        starts = np.linspace(0, max(len(word) - width, 0), _PIECES).round().astype(int)
        likeness = -np.abs(pc.utf8_length(folded).to_numpy() - len(word)) / 4
        for piece in {word[start : start + width] for start in starts} | {word}:
            likeness += pc.match_substring(folded, piece).to_numpy(zero_copy_only=False)
        shortlist = np.argpartition(-likeness, min(SHORTLIST, len(likeness) - 1))[:SHORTLIST]
        examples = f" Its names look like {', '.join(repr(other) for other in self.names[:3])}."
        return did_you_mean(name, (self.names[index] for index in np.sort(shortlist))) or examples


def read_names(given: str | os.PathLike[str] | Iterable[object], names: Names) -> list[int]:
    """The ids of some names, or of those in a file with one on each line."""
    if not isinstance(given, str | os.PathLike):
        return [names.find(name) for name in given]

    path, found = as_path(given), []
    with reading(path):
        for number, line in enumerate(read_lines(path), 1):
            try:
                found += [names.find(line)] if canonical(line) else []
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    return found
