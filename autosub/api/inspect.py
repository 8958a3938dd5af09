"""`autosub.inspect`."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from autosub.api.inputs import Data, read
from autosub.config.reading import read_space
from autosub.errors import InputError
from autosub.paths import PathLike, as_path
from autosub.privacy import no_more_open_than

if TYPE_CHECKING:
    from autosub.data.nodes.dataset import NodeReport
    from autosub.data.report import DataReport


def inspect(
    data: Data, *, overrides: Mapping[str, Any] | None = None, save_splits: PathLike | None = None
) -> "DataReport | NodeReport":
    """What is read from `data`: counts, and anything dropped or suspicious.

    `data` may also be a space's YAML file, whose data is then read as a search would. `overrides` set `columns`,
    `split` and `target_relations` by dotted key. The splits are written by name to the new folder `save_splits`.
    """
    from autosub.data.load import load_dataset
    from autosub.data.locate import source_paths
    from autosub.data.nodes.load import holds_nodes, load_nodes

    if isinstance(data, str | os.PathLike) and os.fspath(data).lower().endswith((".yaml", ".yml")):
        source = read_space(data, overrides).base
    else:
        source = read(read_space, {"task": "node" if holds_nodes(data) else "link"}, data, overrides).base
    if source.task == "node":
        if save_splits is not None:
            raise InputError("--save-splits writes triples, and this is data for node classification.")
        return load_nodes(source).report
    folder = None if save_splits is None else as_path(save_splits)
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists, and is never overwritten. Choose a new folder for the splits.")
    dataset = load_dataset(source)
    if folder:
        with no_more_open_than(*source_paths(source.data)):
            dataset.write_splits(folder)
    return dataset.report
