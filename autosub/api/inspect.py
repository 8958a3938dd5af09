"""`autosub.inspect`."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from autosub.api.inputs import Data, PathLike, as_path, read
from autosub.config.reading import read_space
from autosub.errors import InputError

if TYPE_CHECKING:
    from autosub.data.report import DataReport


def inspect(
    data: Data, *, overrides: Mapping[str, Any] | None = None, save_splits: PathLike | None = None
) -> "DataReport":
    """What is read from `data`: counts, and anything dropped or suspicious, which `.notes()` puts in words.

    `data` may also be a space's YAML file, whose data is then read as a search would. `overrides` set `columns`,
    `split` and `target_relations` by dotted key. The splits are written by name to the new folder `save_splits`.
    """
    is_space = isinstance(data, str | os.PathLike) and as_path(data).suffix.lower() in (".yaml", ".yml")
    source = (read_space(data, overrides) if is_space else read(read_space, {}, data, overrides)).base
    folder = None if save_splits is None else as_path(save_splits)
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists, and is never overwritten. Choose a new folder for the splits.")

    from autosub.data.load import load_dataset

    dataset = load_dataset(source)
    if folder:
        dataset.write_splits(folder)
    return dataset.report
