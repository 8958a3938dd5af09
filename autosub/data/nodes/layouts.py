"""The files that node data comes in. Each reader gives arrays under the keys of an .npz file."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import load_npz

from autosub.data import limits
from autosub.data.dataset import SPLITS
from autosub.data.nodes.arrays import KEYS
from autosub.errors import InputError
from autosub.offline import silence_ogb

_OGB_RAW = ("node-label", "node-feat", "edge", "num-node-list", "num-edge-list")


class Layout(NamedTuple):
    files: list[Path]
    read: Callable[..., Mapping[str, Any]]
    """Is called with the paths in `files`, and gives the arrays."""


def layout_of(path: Path) -> Layout | None:
    """The layout that `path` has or, lacking some of its files, is meant to have."""
    if path.is_file():
        return Layout([path], _read_npz) if path.suffix.lower() == ".npz" else None
    splits = min(path.glob("split/*/train.csv.gz"), default=path / "split/time/train.csv.gz").parent
    ogb = [*(path / "raw" / f"{name}.csv.gz" for name in _OGB_RAW), *(splits / f"{name}.csv.gz" for name in SPLITS)]
    layouts = [Layout(ogb, _read_ogb)]
    for folder in (path, path / "raw"):  # PyTorch Geometric keeps its downloads in raw/
        saint = ("feats.npy", "adj_full.npz", "class_map.json", "role.json")
        layouts.append(Layout([folder / name for name in saint], _read_graphsaint))
        layouts.append(Layout([folder / "reddit_data.npz", folder / "reddit_graph.npz"], _read_dgl_reddit))
    return next((layout for layout in layouts if any(file.is_file() for file in layout.files[:2])), None)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            limits.refuse_over(limits.FILE_BYTES, unpacked, "bytes when unpacked", path)
        elif path.suffix.lower() == ".npz":
            raise ValueError("it is no whole .npz archive, as numpy.savez writes")
        yield
    except InputError:
        raise
    except (
        OSError,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        MemoryError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path}: cannot be read: {cause}.") from error


def _read_npz(path: Path) -> dict[str, Any]:
    with _reading(path), np.load(path) as archive:
        return {key: archive[key] for key in KEYS if key in archive}


def _edge_index(path: Path) -> np.ndarray:
    with _reading(path):
        return np.stack(load_npz(path).nonzero())


def _read_graphsaint(features: Path, adjacency: Path, classes: Path, roles: Path) -> dict[str, Any]:
    with _reading(features):
        x = np.load(features)
        nodes = len(x)
    with _reading(classes):
        by_node = json.loads(classes.read_bytes())
        y = np.array([by_node[str(node)] for node in range(nodes)])
    with _reading(roles):
        role = json.loads(roles.read_bytes())
        splits = {f"{split}_idx": np.array(role[split[:2]]) for split in SPLITS}
    return {"x": x, "y": y, "edge_index": _edge_index(adjacency), **splits}


def _read_dgl_reddit(data: Path, adjacency: Path) -> dict[str, Any]:
    with _reading(data), np.load(data) as archive:
        masks = {f"{split}_mask": archive["node_types"] == code for code, split in enumerate(SPLITS, 1)}
        return {"x": archive["feature"], "y": archive["label"], "edge_index": _edge_index(adjacency), **masks}


def _read_ogb(labels: Path, *others: Path) -> dict[str, Any]:
    """ogb's reader, not its dataset class, which prompts, writes into the folder and unpickles."""
    import pandas as pd

    silence_ogb()
    from ogb.io.read_graph_raw import read_csv_graph_raw

    with _reading(labels.parent), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        [graph] = read_csv_graph_raw(str(labels.parent))
    arrays = {"x": graph["node_feat"], "edge_index": graph["edge_index"]}
    for key, file in zip(("y", *(f"{split}_idx" for split in SPLITS)), (labels, *others[-3:]), strict=True):
        with _reading(file):
            arrays[key] = pd.read_csv(file, header=None).to_numpy()
    return arrays
