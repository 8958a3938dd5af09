"""Keeps counts over a whole graph in the user's cache, so that one query does not pay for them in each process."""

from collections.abc import Callable
from pathlib import Path

from scipy.sparse import csr_array, load_npz, save_npz

from autosub.data.cache import cached, digest
from autosub.data.dataset import Dataset

SOURCE = sorted(Path(__file__).parent.glob("*.py"))
"""This package's files. They are the version of all that it caches."""


def remembered(dataset: Dataset, name: str, count: Callable[[], list[csr_array]]) -> list[csr_array]:
    """The matrices that the cache has under `name` for the graph of `dataset`. If it has none, `count` makes them."""

    def fill(folder: Path) -> None:
        for number, matrix in enumerate(count()):
            save_npz(folder / f"{number:03}.npz", matrix, compressed=False)

    folder = cached("counts", digest(*SOURCE, dataset.fingerprint, name), fill)
    return [load_npz(file) for file in sorted(folder.glob("*.npz"))]
