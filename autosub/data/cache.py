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

from autosub.errors import AutosubError


def cache_root() -> Path:
    """`AUTOSUB_CACHE`, or the platform's place for caches."""
    return Path(os.environ.get("AUTOSUB_CACHE") or user_cache_path("autosub")).expanduser().absolute()


def digest(*parts: Any) -> str:
    """A hash of files' contents, bytes, arrays and JSON values."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        elif isinstance(part, bytes):
            whole.update(hashlib.sha256(part).digest())
        elif hasattr(part, "shape"):
            whole.update(hashlib.sha256(part.reshape(-1)).digest())
        else:
            whole.update(hashlib.sha256(json.dumps(part).encode()).digest())
    return whole.hexdigest()[:32]


def cached(kind: str, key: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder for `key`. If it is missing, one caller runs `fill` while the others wait.

    The folder appears whole or not at all.
    """
    folder = cache_root() / kind / key
    if folder.is_dir():
        return folder
    partial = folder.with_name(f"{key}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{key}.lock")):
            if not folder.is_dir():
                shutil.rmtree(partial, ignore_errors=True)  # left by a process that was killed
                partial.mkdir()
                try:
                    fill(partial)
                    partial.rename(folder)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise AutosubError(
            f"Cannot write to the cache {cache_root()}: {error}. Set AUTOSUB_CACHE to another folder."
        ) from error
    return folder
