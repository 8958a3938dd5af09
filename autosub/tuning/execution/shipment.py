"""Carries a task to nodes that share no disk with us, through Ray's object store."""

import io
import pickle
from functools import partial
from pathlib import Path
from typing import Any

import ray

from autosub.data.cache import cached
from autosub.tasks.task import Task

PIECE_BYTES = 2**26
"""Files travel in pieces, so that they need not fit in an object store."""


class Shipment:
    """A task pickles to the paths of folders in the cache. This adds their files, and pickles to references."""

    def __init__(self, task: Task) -> None:
        self._pieces: dict[tuple[str, str], list[tuple[str, ray.ObjectRef]]] = {}

        class Packer(pickle.Pickler):
            persistent_id = self._pack

        Packer(stream := io.BytesIO()).dump(task)
        self._task = stream.getvalue()

    def open(self) -> Task:
        """The task, on this node's cache. Only the first process to find a folder missing fetches it."""

        class Unpacker(pickle.Unpickler):
            persistent_load = self._unpack

        return Unpacker(io.BytesIO(self._task)).load()

    def _pack(self, folder: Any) -> tuple[str, str] | None:
        if not isinstance(folder, Path):
            return None
        key = folder.parent.name, folder.name  # a hash of the content, so the same on every node
        pieces = self._pieces[key] = []
        for path in sorted(folder.iterdir()):
            with path.open("rb") as file:
                pieces += [(path.name, ray.put(piece)) for piece in iter(partial(file.read, PIECE_BYTES), b"")]
        return key

    def _unpack(self, key: tuple[str, str]) -> Path:
        def fetch(folder: Path) -> None:
            for name, piece in self._pieces[key]:
                with (folder / name).open("ab") as file:
                    file.write(ray.get(piece))

        return cached(*key, fetch)
