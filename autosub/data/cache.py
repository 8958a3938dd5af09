"""The user's cache: folders named by a hash of what they were made from."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from autosub.data import checksums
from autosub.data.checksums import damaged_file, write_checksums
from autosub.errors import AutosubError
from autosub.paths import as_path
from autosub.privacy import make_private, private_files

_LARGE_BYTES = 2**28


def cache_root() -> Path:
    """`AUTOSUB_CACHE`, or the platform's place for caches."""
    return as_path(os.environ.get("AUTOSUB_CACHE") or user_cache_path("autosub")).absolute()


def digest(*parts: Any) -> str:
    """A hash of files' contents, bytes, arrays and JSON values."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            whole.update(_file_digest(part))
        elif isinstance(part, bytes):
            whole.update(hashlib.sha256(part).digest())
        elif hasattr(part, "shape"):
            whole.update(hashlib.sha256(part.reshape(-1)).digest())
        else:
            whole.update(hashlib.sha256(json.dumps(part).encode()).digest())
    return whole.hexdigest()[:32]


def _file_digest(path: Path) -> bytes:
    """A large file is read again only if the file system says that it changed."""

    def read() -> bytes:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    stat = path.stat()
    if stat.st_size < _LARGE_BYTES:
        return read()
    key = digest(str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    entry = cached("hashes", key, lambda folder: (folder / "sha256").write_bytes(read()))
    return (entry / "sha256").read_bytes()


def cached(kind: str, key: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder for `key`. If it is missing or damaged, one caller runs `fill` while the others wait.

    The folder appears whole or not at all, and only its owner can read it.
    """
    folder = cache_root() / kind / key
    try:
        if damaged_file(folder):
            with private_files:
                folder.parent.mkdir(parents=True, exist_ok=True)
                folder.parent.chmod(0o700)
                with FileLock(folder.with_name(f"{key}.lock"), mode=0o600):
                    if damaged_file(folder):  # another caller may have built it meanwhile
                        _build(folder, fill)
    except OSError as error:
        raise AutosubError(
            f"Cannot write to the cache {cache_root()}: {error}. Set AUTOSUB_CACHE to another folder."
        ) from error
    return folder


def _build(folder: Path, fill: Callable[[Path], object]) -> None:
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)  # left by a process that was killed
    partial.mkdir()
    try:
        fill(partial)
        write_checksums(partial)
        make_private(partial)  # an unpacked archive brings modes of its own
        shutil.rmtree(folder, ignore_errors=True)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def copy_entry(entry: Path, folder: Path) -> None:
    """Copy the files of a cache's folder into `folder`. They get the modes of new files, and no checksums."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in entry.iterdir():
        if file.name != checksums.FILE:
            shutil.copyfile(file, folder / file.name)
