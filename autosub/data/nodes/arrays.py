"""A graph's arrays as a user gives them, checked for shape, range and finiteness."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from autosub.data import limits
from autosub.data.dataset import SPLITS
from autosub.data.nodes.dataset import Features
from autosub.errors import InputError

MOST_FEATURES = 1_000_000
SPARSE_PARTS = ("data", "indices", "indptr")
SPLIT_KEYS = {
    split: [f"{word}_{kind}" for kind in ("idx", "mask") for word in words]
    for split, words in zip(SPLITS, (["train"], ["valid", "val"], ["test"]), strict=True)
}
KEYS = (
    *("edge_index", "x", "y", "names", "x_shape"),
    *(f"x_{part}" for part in SPARSE_PARTS),
    *(key for keys in SPLIT_KEYS.values() for key in keys),
)
"""Everything that is read from an .npz file or an object in memory."""


@dataclass(frozen=True)
class Arrays:
    edge_index: np.ndarray
    x: Features
    y: np.ndarray | None
    """`[nodes]` of whole numbers or text, -1 or "" where there is no label; or bool `[nodes, classes]`."""
    splits: dict[str, np.ndarray]
    """Sorted ids of all three splits, or of none."""
    names: np.ndarray | None
    notes: list[str]


def checked(given: Mapping[str, Any], origin: object) -> Arrays:
    """The arrays under `KEYS`. `origin` is what messages call them."""
    try:
        notes: list[str] = []
        x = _features(given)
        nodes = x.shape[0]
        y = _labels(given["y"], nodes) if "y" in given else None
        return Arrays(_edges(given, nodes), x, y, _splits(given, nodes, notes), _names(given, nodes), notes)
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from None


def _described(array: Any) -> str:
    return f"{array.dtype} of shape {list(array.shape)}"


def _ids(key: str, array: np.ndarray, nodes: int) -> np.ndarray:
    if array.size and array.dtype.kind not in "iu":
        raise ValueError(f"{key} must hold node ids, which are integers, but is {_described(array)}.")
    if array.size and (array.min() < 0 or array.max() >= nodes):
        at = np.argwhere((array < 0) | (array >= nodes))[0]
        raise ValueError(
            f"{key}{at.tolist()} is {array[*at]}, but x has {nodes:,} rows: ids run from 0 to {nodes - 1}."
        )
    return array.astype(np.int32, copy=False)


def _features(given: Mapping[str, Any]) -> Features:
    if "x" in given:
        x = given["x"]
    elif all(f"x_{part}" in given for part in (*SPARSE_PARTS, "shape")):
        try:
            x = csr_array(tuple(given[f"x_{part}"] for part in SPARSE_PARTS), shape=tuple(given["x_shape"]))
            x.check_format()
        except (ValueError, TypeError) as error:
            raise ValueError(f"x_data, x_indices, x_indptr and x_shape make no CSR matrix: {error}.") from None
    else:
        raise ValueError("x, the [nodes, features] matrix, is missing.")
    if x.ndim != 2 or x.dtype.kind not in "biuf" or 0 in x.shape:
        raise ValueError(f"x must be a [nodes, features] matrix of numbers, but is {_described(x)}.")
    limits.refuse_over(limits.ENTITIES, x.shape[0], "nodes", "x")
    limits.refuse_over(MOST_FEATURES, x.shape[1], "features", "x")
    with np.errstate(over="ignore"):
        x = csr_array(x, dtype=np.float32) if issparse(x) else x.astype(np.float32, copy=False)
    if not (finite := np.isfinite(x.data if issparse(x) else x)).all():
        at = np.argwhere(~finite)[0]
        row, column = (np.searchsorted(x.indptr, at[0], "right") - 1, x.indices[at[0]]) if issparse(x) else at
        raise ValueError(f"x[{row}, {column}] is {x[row, column]}: every feature must be a finite 32-bit number.")
    return x


def _edges(given: Mapping[str, Any], nodes: int) -> np.ndarray:
    if "edge_index" not in given:
        raise ValueError("edge_index, the [2, edges] matrix of node ids, is missing.")
    edges = given["edge_index"]
    if edges.ndim != 2 or len(edges) != 2:
        hint = " Transpose it." if edges.shape[1:] == (2,) else ""
        raise ValueError(f"edge_index must have shape [2, edges], but is {_described(edges)}.{hint}")
    limits.refuse_over(limits.ROWS, edges.shape[1], "edges", "edge_index")
    return _ids("edge_index", edges, nodes)


def _labels(y: np.ndarray, nodes: int) -> np.ndarray:
    if y.ndim not in (1, 2) or len(y) != nodes or not y.size or y.dtype.kind not in "biufUS":
        raise ValueError(f"y must have shape [{nodes}] or [{nodes}, classes], as x has, but is {_described(y)}.")
    if y.size > nodes:
        if (odd := (y != 0) & (y != 1)).any():
            at = np.argwhere(odd)[0]
            raise ValueError(f"y{at.tolist()} is {y[*at]}, but a matrix of labels holds only 0 and 1.")
        return y.astype(bool)
    y = y.reshape(nodes)
    if y.dtype.kind in "US":
        return np.strings.decode(y, "utf-8") if y.dtype.kind == "S" else y
    y = np.where(np.isnan(y), -1, y) if y.dtype.kind == "f" else y.astype(np.int64)
    if (odd := (y < -1) | (y != np.floor(y)) | np.isinf(y)).any():
        raise ValueError(
            f"y[{odd.argmax()}] is {y[odd.argmax()]}, but a class is a whole number from 0, or -1 for none."
        )
    return y.astype(np.int64)


def _splits(given: Mapping[str, Any], nodes: int, notes: list[str]) -> dict[str, np.ndarray]:
    keys = {split: key for split, options in SPLIT_KEYS.items() for key in reversed(options) if key in given}
    if keys and (missing := [split for split in SPLITS if split not in keys]):
        raise ValueError(
            f"there is {' and '.join(keys.values())}, but no {missing[0]}_idx or {missing[0]}_mask. "
            "Give all three splits, or none to have the nodes split for you."
        )
    splits, owner = {}, np.full(nodes, -1, np.int8)
    for index, (split, key) in enumerate(keys.items()):
        array = given[key]
        if key.endswith("_mask") or array.dtype == bool:
            if array.ndim not in (1, 2) or len(array) != nodes or not array.size or not np.isin(array, (0, 1)).all():
                raise ValueError(f"{key} must be a mask of {nodes:,} booleans, but is {_described(array)}.")
            if array.size > nodes:
                notes.append(f"{key} holds {array.shape[1]} splits; the first is used.")
            array = np.flatnonzero(array.reshape(nodes, -1)[:, 0])
        if array.shape not in ((array.size,), (array.size, 1)):
            raise ValueError(f"{key} must be a vector of node ids, but is {_described(array)}.")
        splits[split] = ids = np.unique(_ids(key, array, nodes))
        if len(ids) < array.size:
            notes.append(f"Dropped {array.size - len(ids):,} repeated ids from {key}.")
        if len(shared := ids[owner[ids] >= 0]):
            raise ValueError(f"node {shared[0]} is in both {keys[SPLITS[owner[shared[0]]]]} and {key}.")
        owner[ids] = index
    return splits


def _names(given: Mapping[str, Any], nodes: int) -> np.ndarray | None:
    if (names := given.get("names")) is None:
        return None
    if names.shape != (nodes,):
        raise ValueError(f"names must have one entry for each of the {nodes:,} nodes, but is {_described(names)}.")
    names = np.strings.decode(names, "utf-8") if names.dtype.kind == "S" else names.astype(str)
    distinct, count = np.unique(names, return_counts=True)
    if len(distinct) < nodes:
        raise ValueError(f"names holds {str(distinct[count.argmax()])!r} more than once.")
    return names
