"""Keeps counts over a whole graph in the user's cache, so that one query does not pay for them in each process."""

from collections.abc import Callable
from pathlib import Path

from scipy.sparse import csr_array, load_npz, save_npz

from autosub.data.cache import cached, digest
from autosub.data.dataset import Dataset

_AUTOSUB = Path(__file__).parents[2]
_PACKAGES = "models", "sampling", "scorers", "tasks"
SOURCE = sorted(file for package in _PACKAGES for file in (_AUTOSUB / package).rglob("*.py"))
"""The code on which a model's answers and probabilities depend. It is the version of all that this package caches."""


def remembered(dataset: Dataset, name: str, count: Callable[[], list[csr_array]]) -> list[csr_array]:
    """The matrices that the cache has under `name` for the graph of `dataset`. If it has none, `count` makes them."""

    def fill(folder: Path) -> None:
        for number, matrix in enumerate(count()):
            save_npz(folder / f"{number:03}.npz", matrix, compressed=False)

    folder = cached("counts", digest(*SOURCE, dataset.fingerprint, name), fill)
    return [load_npz(file) for file in sorted(folder.glob("*.npz"))]
