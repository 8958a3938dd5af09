"""The ways to get a `NodeDataset`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from autosub.config.source import Source
from autosub.data import limits
from autosub.data.cache import cached, digest
from autosub.data.loading.locate import locate
from autosub.data.loading.names import NODE_NAMES, official_name
from autosub.data.nodes.arrays import KEYS, SPARSE_PARTS, checked
from autosub.data.nodes.dataset import NodeDataset, open_nodes
from autosub.data.nodes.layouts import layout_of
from autosub.data.nodes.prepare import store
from autosub.errors import InputError
from autosub.paths import as_path


def load_nodes(source: Source, like: NodeDataset | None = None) -> NodeDataset:
    """Read `source`, or open what the cache holds for the same file contents and settings.

    With `like`, the data is read for a model trained on that, and needs no labels.
    """
    if triple_keys := source.split.model_dump(exclude={"seed", "valid", "test"}, exclude_none=True):
        raise InputError(f"split.{next(iter(triple_keys))}: only `task: link` has this setting.")
    try:
        name, path = locate(source.data, "node")
        if not (layout := layout_of(path)):
            raise InputError(f"{path}: `task: node` reads an .npz file, or a folder in OGB's or GraphSAINT's layout.")
        for file in layout.files:
            limits.refuse_over(limits.FILE_BYTES, file.stat().st_size, "bytes", file)
        content = digest(*layout.files)
    except OSError as error:
        raise InputError(f"{error.filename or source.data}: {error.strerror}.") from error
    name = name or (path.stem if path.is_file() else path.resolve().name)

    def fill(folder: Path) -> None:
        store(folder, name, path, checked(layout.read(*layout.files), path), source.split, like)

    # The key covers the readers' source, so a release that reads files differently does not reuse old entries.
    readers = sorted(Path(__file__).parent.glob("*.py"))
    settings = name, source.split.model_dump(), like and like.manifest.fingerprint
    return open_nodes(cached("nodes", digest(*readers, content, settings), fill))


def stage_nodes(data: Any) -> str:
    """Store a PyTorch Geometric `Data`, or a mapping of arrays, as an .npz file in the cache. Returns its path."""
    origin = f"The {type(data).__name__} given as data"
    found = {key: data.get(key) if isinstance(data, Mapping) else getattr(data, key, None) for key in KEYS}
    try:
        given = {key: _array(value) for key, value in found.items() if value is not None}
    except (ValueError, TypeError) as error:
        raise InputError(f"{origin} must hold arrays or tensors: {error}") from None
    x = checked(given, origin).x
    if issparse(given.get("x")):
        del given["x"]
        given |= {"x_shape": np.array(x.shape), **{f"x_{part}": getattr(x, part) for part in SPARSE_PARTS}}
    shapes = {key: (str(array.dtype), array.shape) for key, array in given.items()}
    key = digest(shapes, *map(np.ascontiguousarray, given.values()))
    return str(cached("tables", key, lambda folder: np.savez(folder / "graph.npz", **given)) / "graph.npz")


def holds_nodes(data: Any) -> bool:
    """Whether `data`, a name, a path or an object in memory, is meant for node classification."""
    if not isinstance(data, str | os.PathLike):
        return "edge_index" in data if isinstance(data, Mapping) else hasattr(data, "edge_index")
    path = as_path(data)
    return layout_of(path) is not None if os.path.exists(path) else official_name(str(data)) in NODE_NAMES  # noqa: PTH110 (never raises)


def _array(value: Any) -> Any:
    if hasattr(value, "to_dense"):  # a tensor, on any device and in any layout
        return value.to_dense().numpy(force=True)
    array = value if issparse(value) else np.asarray(value)
    if array.dtype.kind not in "OU":
        return array
    import pandas as pd

    cells = np.asarray(value, object)  # pandas holds text as objects, and a missing value among them as None or NaN
    is_text = any(isinstance(cell, str) for cell in cells.flat)
    return np.array(np.where(pd.isna(cells), np.array("" if is_text else np.nan, object), cells).tolist())
