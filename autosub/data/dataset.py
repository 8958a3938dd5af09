"""A graph with its splits, and the folder that stores it."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tokenize import TokenError
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from autosub.data import graph as graph_module
from autosub.data.cache import cached, copy_entry, digest
from autosub.data.graph import Graph, build_graph
from autosub.data.report import DataReport
from autosub.errors import InputError

FORMAT = 1
SPLITS = ("train", "valid", "test")
DESCRIBED_FILES = ("described.parquet", "described_relations.parquet")
"""What the data says of its entities and of its relations: see `drafting/described.py`."""
WITHHELD_FILE = "withheld.parquet"
"""The given triples that are in no split: see `drafting/withheld.py`."""
EXTRA_FILES = (*DESCRIBED_FILES, WITHHELD_FILE)
"""The files that the fingerprint leaves out."""
LeaveOut = Literal["edge", "mirror", "pair"]


class Manifest(BaseModel):
    """`dataset.json`. Beside it lie `entities.json`, `<split>.npy` and, where the data has them,
    `entity_types.json`, `<split>_negatives.npy` and the `EXTRA_FILES`."""

    model_config = ConfigDict(defer_build=True)

    format: int = FORMAT
    name: str
    fingerprint: str
    relations: list[str]
    train_relations: int
    train_entities: int
    valid_entities: int
    evaluator: str | None
    leave_out: LeaveOut
    report: DataReport


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Entities and relations are numbered by the split that first has them, then by name.

    So `train`, `valid` and the graph's edges never depend on the test file. OGB sets keep OGB's numbers.
    Arrays are read-only views of memory-mapped files, and a pickle holds only the folder's path.
    """

    folder: Path
    name: str
    fingerprint: str
    """A hash of the names, splits and negatives, whatever file they came in."""
    relations: list[str]
    """Training's come first: `graph.relations // 2` of them."""
    entity_count: int
    valid_entities: int
    """The entities of `train` and `valid`."""
    train: np.ndarray
    """int32 [n, 3] of (head, relation, tail), distinct and sorted, as are `valid` and `test` outside OGB."""
    valid: np.ndarray
    test: np.ndarray
    graph: Graph
    negatives: dict[str, np.ndarray]
    """For OGB sets, by split: int32 [n, 2, k], each row's tail negatives and then its head negatives."""
    evaluator: str | None
    """The name of OGB's Evaluator, for OGB sets."""
    report: DataReport
    leave_out: LeaveOut
    """What training should hide with a query's edge, to see what validation sees."""

    @cached_property
    def entities(self) -> list[str]:
        """Names by id."""
        return read_json(self.folder / "entities.json")

    @cached_property
    def entity_types(self) -> list[str] | None:
        """Types by id; None if the data has none."""
        path = self.folder / "entity_types.json"
        return read_json(path) if path.exists() else None

    def save(self, folder: Path) -> None:
        """Write a self-contained copy into `folder`, for `open_dataset`."""
        copy_entry(self.folder, folder)

    def __reduce__(self) -> tuple[Any, ...]:
        return open_dataset, (self.folder,)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {self.entity_count:,} entities, {len(self.train):,} training triples)"


def open_dataset(folder: Path | str) -> Dataset:
    """Open a stored dataset. Its graph index comes from the cache, and is built if it is not there."""
    folder = Path(folder).absolute()
    try:
        fields = read_json(folder / "dataset.json")
        if fields["format"] != FORMAT:
            raise ValueError(f"it has format {fields['format']}, and this release reads format {FORMAT}")
        manifest = Manifest(**fields)
        train, valid, test = (mapped(folder / f"{split}.npy") for split in SPLITS)
        scored = SPLITS[1:] if manifest.evaluator else ()
        negatives = {split: mapped(folder / f"{split}_negatives.npy") for split in scored}
        sizes = [manifest.report.entities, len(manifest.relations), manifest.report.entities]
        for triples in (valid, test):
            _check_ids(triples, sizes)
        graph = _index(
            folder / "train.npy", manifest.train_entities, manifest.train_relations, manifest.report.entities
        )
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder}: cannot open this stored dataset: {error}.") from error
    return Dataset(
        **{key: value for key, value in manifest if key in Dataset.__dataclass_fields__},
        folder=folder,
        entity_count=manifest.report.entities,
        train=train,
        valid=valid,
        test=test,
        graph=graph,
        negatives=negatives,
    )


def fingerprint_of(folder: Path, relations: list[str], trained: tuple[int, int]) -> str:
    """A hash of the names and arrays in `folder`. `trained` counts training's entities and relations."""
    names = [path for path in (folder / "entities.json", folder / "entity_types.json") if path.exists()]
    arrays = sorted(folder.glob("*.npy"), key=lambda path: path.stem)
    return digest(*names, relations, trained, *map(mapped, arrays))


def check_fingerprint(folder: Path) -> None:
    """Refuse a stored dataset whose files no longer hash to its fingerprint."""
    manifest = read_json(folder / "dataset.json")
    trained = manifest["train_entities"], manifest["train_relations"]
    if fingerprint_of(folder, manifest["relations"], trained) != manifest["fingerprint"]:
        raise unlike_fingerprint(folder)


def unlike_fingerprint(folder: Path) -> InputError:
    """The error for damage that only the hash of all files shows."""
    files = ", ".join(sorted(path.name for path in folder.iterdir()))
    return InputError(f"{folder}: one of {files} is damaged. Together they no longer match their fingerprint.")


def mapped(path: Path) -> np.ndarray:
    """A stored array, memory-mapped and read-only."""
    try:
        return np.asarray(np.load(path, mmap_mode="r"))
    except (OSError, ValueError, EOFError, SyntaxError, TokenError) as error:
        raise InputError(f"{path} is damaged or missing: it holds no whole array.") from error


def read_json(path: Path) -> Any:
    """The content of a stored JSON file."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged or missing: {error}.") from error


def _check_ids(triples: np.ndarray, sizes: list[int]) -> None:
    """Kernels do not check bounds, so a damaged folder must not reach them."""
    if triples.dtype != np.int32 or triples.shape[1:] != (3,) or ((triples < 0) | (triples >= sizes)).any():
        raise ValueError("its triples do not match its names")


def _index(train_file: Path, entities: int, relations: int, rows: int) -> Graph:
    arrays = Graph._fields[1:]

    def fill(folder: Path) -> None:
        train = mapped(train_file)
        _check_ids(train, [entities, relations, entities])
        graph = build_graph(train, entities, relations, rows)
        for name in arrays:
            np.save(folder / name, getattr(graph, name))

    # The index's own source is its version, so a release that changes it never reads an old one.
    folder = cached("graphs", digest(Path(graph_module.__file__), train_file, entities, relations, rows), fill)
    return Graph(entities, *(mapped(folder / f"{name}.npy") for name in arrays))
