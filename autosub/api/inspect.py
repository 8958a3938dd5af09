"""`autosub.inspect`."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from autosub.api.entities import with_entities
from autosub.api.inputs import Data, read
from autosub.config.link import LinkConfig
from autosub.config.reading import read_space
from autosub.errors import InputError
from autosub.paths import PathLike, as_path
from autosub.privacy import no_more_open_than

if TYPE_CHECKING:
    from autosub.data.nodes.dataset import NodeReport
    from autosub.data.report import DataReport


def inspect(
    data: Data,
    *,
    entities: Data = None,
    overrides: Mapping[str, Any] | None = None,
    save_splits: PathLike | None = None,
) -> "DataReport | NodeReport":
    """Say what is read from some data: the counts, and anything that is dropped or suspicious.

    Args:
        data: A file, a folder, a built-in or benchmark name, or a table in memory. It may also be a space's YAML file,
            whose data is then read as a search would read it.
        entities: An entity table to check against the data: a file or a DataFrame.
        overrides: The settings for reading, by dotted key, such as `{"columns.head": "drug"}`.
        save_splits: A new folder, into which the splits are written by name.

    Returns:
        The counts of `entities` and `relations`, and of triples in `train`, `valid` and `test`. Its `notes()` puts the
        findings in words. Data for node classification has `nodes`, `edges`, `features` and `classes` instead.

    Raises:
        InputError: The data cannot be read, or `save_splits` is taken.

    Example:
        >>> found = autosub.inspect("edges.csv")
        >>> found.entities, found.relations
        (420, 3)
    """
    from autosub.data.entities.table import load_entity_table
    from autosub.data.loading.load import load_dataset
    from autosub.data.loading.locate import source_paths
    from autosub.data.nodes.load import holds_nodes, load_nodes
    from autosub.data.splitting.split_files import write_splits

    overrides = with_entities(overrides, entities)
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
    assert isinstance(source, LinkConfig)
    dataset = load_dataset(source)
    table = load_entity_table(source.entities, dataset)
    if folder:
        with no_more_open_than(*source_paths(source.data)):
            write_splits(dataset, folder)
    return dataset.report.model_copy(update={"table_notes": table.notes(), "example_labels": table.example_labels()})
