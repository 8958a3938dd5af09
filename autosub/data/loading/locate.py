"""Where the data of a name or path lies."""

import os
from pathlib import Path

from autosub.data.loading.names import BUILT_IN, BUILT_IN_NODES, LINK_NAMES, NODE_NAMES, official_name
from autosub.data.readers.layouts import find_dictionaries
from autosub.errors import InputError, did_you_mean
from autosub.paths import as_path


def locate(data: str, task: str = "link") -> tuple[str | None, Path]:
    """The official name, if `data` is one, and the file or folder. An existing path wins over a name."""
    path, name = as_path(data), official_name(data)
    names = NODE_NAMES if task == "node" else LINK_NAMES
    if data and path.exists():
        if task != "node" and path.suffix.lower() == ".npz":
            raise InputError(f"{data}: an .npz file holds data for node classification. It needs `task: node`.")
        return None, path
    if name is None:
        nearby = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = did_you_mean(path.name, [*names, *nearby])
        raise InputError(f"{data}: no such file, folder or benchmark.{hint}")
    if name not in names:
        kind, other = ("link-prediction", "link") if task == "node" else ("node-classification", "node")
        raise InputError(f"{name} is a {kind} set. It needs `task: {other}`.")
    if name == BUILT_IN_NODES:
        return name, Path(__file__).parents[1] / "nodes" / f"{name}.npz"
    if name == BUILT_IN:
        return name, Path(__file__).parents[1] / BUILT_IN
    if root := os.environ.get("AUTOSUB_DATA"):
        for spelling in (name, name.replace("-", "_")):
            if (folder := as_path(root) / spelling).is_dir():
                return name, folder
    from autosub.data.loading.download import download

    return name, download(name)


def source_paths(data: str, task: str = "link") -> list[Path]:
    """The file or folder of `data`, and any files beside it that name its ids."""
    try:
        path = locate(data, task)[1]
        return [path, *(file for files in find_dictionaries(path).values() for file in files)]
    except OSError as error:
        raise InputError(f"{error.filename or data}: {error.strerror}.") from error
