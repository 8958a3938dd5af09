"""The list of kernels, and the marks that say which of its groups Numba's cache holds."""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

import numba

from autosub.jit import kernel

FILE = Path(__file__).with_name("kernels.json")
_PACKAGES = Path(__file__).parents[2]

type Listed = list[tuple[str, list[Any]]]
"""Kernels as `module:name`, each with the encoded types of its arguments."""


def read_groups() -> dict[str, Listed]:
    """By group, its kernels."""
    return json.loads(FILE.read_bytes())


def source_of(name: str) -> Path:
    """The file of a listed kernel."""
    return _PACKAGES.joinpath(*name.partition(":")[0].split(".")).with_suffix(".py")


def mark_of(listed: Listed) -> Path:
    """The file that exists once these kernels, as their source is now, have been compiled.

    It lies in Numba's cache, wherever that is, so that the two are cleared together.
    """
    changed = [source.stat().st_mtime for name, _ in listed if (source := source_of(name)).exists()]
    state = json.dumps([listed, changed, numba.__version__, sys.version])
    cache = Path(kernel(read_groups).stats.cache_path)  # type: ignore[attr-defined]
    return cache / f"{hashlib.sha256(state.encode()).hexdigest()[:16]}.compiled"
