"""The user's cache: folders named by a hash of what they were made from."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from autosub.data import checksums
from autosub.data.checksums import damaged_file, write_checksums
from autosub.errors import AutosubError
from autosub.paths import as_path
from autosub.privacy import make_private, private_files

_LARGE_BYTES = 2**26
"""A file or an entry of this size takes too long to read in full each time that it is opened."""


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

    if path.stat().st_size < _LARGE_BYTES:
        return read()
    entry = cached("hashes", _version_of(path), lambda folder: (folder / "sha256").write_bytes(read()))
    return (entry / "sha256").read_bytes()


def _version_of(file: Path) -> str:
    """A hash that changes whenever the file is written to or replaced."""
    stat = file.stat()
    return digest(str(file.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def is_cached(kind: str, key: str) -> bool:
    """Whether `cached` would find its folder ready."""
    return _is_sound(cache_root() / kind / key)


def cached(kind: str, key: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder for `key`. If it is missing or damaged, one caller runs `fill` while the others wait.

    The folder appears whole or not at all, and only its owner can read it.
    """
    folder = cache_root() / kind / key
    try:
        if not _is_sound(folder):
            with private_files:
                folder.parent.mkdir(parents=True, exist_ok=True)
                folder.parent.chmod(0o700)
                with FileLock(folder.with_name(f"{key}.lock"), mode=0o600):
                    if not _is_sound(folder):  # another caller may have built it meanwhile
                        _build(folder, fill)
                        _record_check(folder, _version_if_large(folder))
    except OSError as error:
        raise AutosubError(
            f"Cannot write to the cache {cache_root()}: {error}. Set AUTOSUB_CACHE to another folder."
        ) from error
    return folder


def _is_sound(folder: Path) -> bool:
    """Whether an entry matches its checksums. A large one is not read if it has passed in its present version."""
    version = _version_if_large(folder)
    with suppress(OSError):
        if version and _check_file(folder).read_bytes() == version:
            return True
    if damaged_file(folder):
        return False
    _record_check(folder, version)
    return True


def _version_if_large(folder: Path) -> bytes | None:
    """A hash that changes with any file of a large entry; and with a restart, since a crash damages files unseen."""
    with suppress(OSError):  # another process may be replacing the entry
        files = sorted(filter(Path.is_file, folder.rglob("*")))
        if sum(file.stat().st_size for file in files) >= _LARGE_BYTES:
            import psutil

            return digest(psutil.boot_time(), *map(_version_of, files)).encode()
    return None


def _check_file(folder: Path) -> Path:
    """Holds the version in which a large entry last matched its checksums."""
    return folder.with_name(f"{folder.name}.checked")


def _record_check(folder: Path, version: bytes | None) -> None:
    if version:
        with suppress(OSError), private_files:  # a read-only cache is still usable
            _check_file(folder).write_bytes(version)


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
