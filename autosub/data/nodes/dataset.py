"""A graph with features, labels and splits, and the folder that stores it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.sparse import csr_array

from autosub.data.cache import copy_entry, digest
from autosub.data.dataset import SPLITS, mapped, read_json, unlike_fingerprint
from autosub.errors import InputError

FORMAT = 1
MANIFEST = "nodes.json"
UNKNOWN = -1
"""In `y`: the node has no label, or one that training lacks."""
_ARRAYS = ("neighbour_ptr", "neighbour", "x", "x_data", "x_indices", "x_indptr", "scaling", "y", *SPLITS, "names")
"""All that a folder may hold, in the order in which they are hashed."""

type Features = np.ndarray | csr_array


class NodeReport(BaseModel):
    """What was read."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    nodes: int
    edges: int
    """An undirected edge counts twice, once for each direction."""
    features: int
    classes: int
    multi_label: bool
    train: int
    valid: int
    test: int
    notes: list[str]
    """What was changed, dropped or found suspicious. They may quote users' text."""
    trained_on: int = 0

    def mismatches(self) -> list[str]:
        """What had to change for a model that trained on other data."""
        note = f"{self.trained_on:,} held-out nodes count as training nodes, because the model trained on them."
        return [note] if self.trained_on else []


class Manifest(BaseModel):
    """`nodes.json`. Beside it lies one `.npy` file for each array."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: int = FORMAT
    fingerprint: str
    """A hash of all the arrays, whatever file they came in."""
    graph_fingerprint: str
    """A hash of the edges alone, which shows whether other data numbers its nodes in the same way."""
    labels: list[str]
    """The classes' names, by id."""
    report: NodeReport


@dataclass(frozen=True, eq=False, repr=False)
class NodeDataset:
    """Arrays are read-only views of memory-mapped files, and a pickle holds only the folder's path."""

    folder: Path
    manifest: Manifest
    neighbour_ptr: np.ndarray
    neighbour: np.ndarray
    """The undirected simple graph in CSR form, with sorted rows."""
    x: Features
    """float32 `[nodes, features]`, scaled."""
    scaling: np.ndarray
    """`[2, features]`: what was subtracted from each column, and what it was then divided by."""
    y: np.ndarray
    """int32 `[nodes]` of class ids; or, with several labels a node, bool `[nodes, classes]`."""
    splits: dict[str, np.ndarray]
    """Sorted node ids."""

    @property
    def report(self) -> NodeReport:
        return self.manifest.report

    @cached_property
    def degree(self) -> np.ndarray:
        """float32 `[nodes]`."""
        return np.diff(self.neighbour_ptr).astype(np.float32)

    @cached_property
    def names(self) -> np.ndarray | None:
        """`[nodes]` of text, if the data names its nodes."""
        return mapped(self.folder / "names.npy") if (self.folder / "names.npy").exists() else None

    def save(self, folder: Path) -> None:
        """Write a self-contained copy into `folder`, for `open_nodes`."""
        copy_entry(self.folder, folder)

    def __reduce__(self) -> tuple[Any, ...]:
        return open_nodes, (self.folder,)


def fingerprint_of(folder: Path, labels: list[str]) -> str:
    """A hash of the classes' names and of the arrays in `folder`."""
    files = [folder / f"{name}.npy" for name in _ARRAYS]
    return digest(labels, *(mapped(file) for file in files if file.exists()))


def check_fingerprint(folder: Path) -> None:
    """Refuse a stored dataset whose files no longer hash to its fingerprint."""
    manifest = read_json(folder / MANIFEST)
    if fingerprint_of(folder, manifest["labels"]) != manifest["fingerprint"]:
        raise unlike_fingerprint(folder)


def open_nodes(folder: Path) -> NodeDataset:
    """Open a stored dataset."""
    folder = folder.absolute()
    try:
        fields = read_json(folder / MANIFEST)
        if fields["format"] != FORMAT:
            raise ValueError(f"it has format {fields['format']}, and this release reads format {FORMAT}")
        manifest, arrays = Manifest(**fields), {file.stem: mapped(file) for file in folder.glob("*.npy")}
        shape, x = (manifest.report.nodes, manifest.report.features), arrays.get("x")
        if x is None:
            x = csr_array((arrays["x_data"], arrays["x_indices"], arrays["x_indptr"]), shape=shape)
            x.check_format()  # kernels do not check bounds, so a damaged folder must not reach them
        if x.shape != shape or len(arrays["neighbour_ptr"]) != shape[0] + 1 or len(arrays["y"]) != shape[0]:
            raise ValueError("its arrays do not match")
        others = {name: arrays[name] for name in ("neighbour_ptr", "neighbour", "scaling", "y")}
        return NodeDataset(folder, manifest, x=x, splits={split: arrays[split] for split in SPLITS}, **others)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder}: cannot open this stored dataset: {error}.") from error
