"""Keeps what autosub writes from being more open than the data that it came from.

Data is *public* if every user of the machine can read all of it, and otherwise *private*. Whatever is made from private
data belongs to its owner alone: a group is left out too, since a copy's group need not be its source's.
"""

import os
import stat
import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

_GROUP_AND_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def is_public(path: Path) -> bool:
    """Whether everyone can read `path`: a file, or a folder and the files in it."""
    files = (each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    try:
        return all(_is_open_to_all(file.resolve()) for file in files)
    except OSError:
        return False


def _is_open_to_all(file: Path) -> bool:
    is_reachable = all(folder.stat().st_mode & stat.S_IXOTH for folder in file.parents)
    return is_reachable and bool(file.stat().st_mode & stat.S_IROTH)


def make_private(path: Path) -> None:
    """Take all access to `path`, and to everything below it, from everyone but its owner."""
    for each in (path, *path.rglob("*")):
        if not each.is_symlink() and (mode := each.stat().st_mode) & _GROUP_AND_OTHERS:
            each.chmod(stat.S_IMODE(mode) & ~_GROUP_AND_OTHERS)


class _PrivateUmask:
    """The umask belongs to the whole process, so it is put back only when its last user is done."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._before = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._before = os.umask(_GROUP_AND_OTHERS)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                os.umask(self._before)


private_files = _PrivateUmask()
"""While this is open, every new file is private, also those of libraries and child processes."""


def no_more_open_than(*sources: Path) -> AbstractContextManager[None]:
    """While this is open, new files are private unless all `sources` are public."""
    return nullcontext() if all(map(is_public, sources)) else private_files
