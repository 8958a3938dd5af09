"""Paths as users type them."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    """With `~` expanded."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on a name such as `~draft.csv`)
