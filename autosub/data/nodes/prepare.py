"""Turns checked arrays into a stored dataset: a simple graph, scaled features, class ids and splits."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, issparse

from autosub.config.source import Split
from autosub.data import limits
from autosub.data.cache import digest
from autosub.data.dataset import SPLITS
from autosub.data.nodes.arrays import SPARSE_PARTS, Arrays
from autosub.data.nodes.dataset import MANIFEST, UNKNOWN, Features, Manifest, NodeDataset, NodeReport, fingerprint_of
from autosub.errors import InputError

MOST_CLASSES = 10_000
SPARSE_BELOW = 0.1
"""Features with a smaller share of non-zeros are stored and multiplied as a sparse matrix."""


def store(folder: Path, name: str, origin: Path, arrays: Arrays, split: Split, like: NodeDataset | None) -> None:
    """Write `arrays` into `folder`. With `like`, as a model trained on that needs them: its scaling and classes."""
    notes, (nodes, width) = list(arrays.notes), arrays.x.shape
    if like and width != like.report.features:
        raise InputError(f"{origin}: x has {width:,} features, but the model takes {like.report.features:,}.")
    if arrays.y is None and not like:
        raise InputError(f"{origin}: y, the labels, is missing.")
    graph = _simple_graph(arrays.edge_index, nodes, notes)
    stored = {"neighbour_ptr": graph.indptr.astype(np.int64), "neighbour": graph.indices.astype(np.uint32)}
    graph_fingerprint = digest(*stored.values())

    y = np.full(nodes, -1) if arrays.y is None else arrays.y
    if y.ndim == 2 and (y.sum(1) <= 1).all() and not (like and like.report.multi_label):
        notes.append("No row of y has more than one 1, so it is read as one class a node.")
        y = np.where(y.any(1), y.argmax(1), -1)
    labelled = np.ones(nodes, bool) if y.ndim == 2 else y != ("" if y.dtype.kind == "U" else -1)
    splits = _labelled_only(arrays.splits, labelled, notes) if arrays.splits else _divide(labelled, split, notes)
    x, scaling = _scaled(arrays.x, like)
    trained_on = 0
    if like:
        seen = _trained_on(like, graph_fingerprint, x, arrays.names)
        trained_on = sum(int(np.isin(splits[key], seen).sum()) for key in SPLITS[1:])
        splits = {key: (np.union1d if key == "train" else np.setdiff1d)(ids, seen) for key, ids in splits.items()}
    if not like and (empty := [key for key, ids in splits.items() if not len(ids)]):
        raise InputError(f"{origin}: the {empty[0]} split has no labelled node.")
    y, labels = _classes(y, splits, like, origin, notes)

    stored |= {f"x_{part}": getattr(x, part) for part in SPARSE_PARTS} if issparse(x) else {"x": x}
    stored |= {"scaling": scaling, "y": y, **splits} | ({} if arrays.names is None else {"names": arrays.names})
    stored = {key: np.ascontiguousarray(array) for key, array in stored.items()}
    for key, array in stored.items():
        np.save(folder / key, array)
    counts = {"nodes": nodes, "edges": graph.nnz, "features": width, "classes": len(labels)}
    counts |= {key: len(ids) for key, ids in splits.items()}
    report = NodeReport(name=name, multi_label=y.ndim == 2, notes=notes, trained_on=trained_on, **counts)
    fingerprint = fingerprint_of(folder, labels)
    manifest = Manifest(fingerprint=fingerprint, graph_fingerprint=graph_fingerprint, labels=labels, report=report)
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")


def _trained_on(like: NodeDataset, graph_fingerprint: str, x: Features, names: np.ndarray | None) -> np.ndarray:
    """The nodes of other data on which a model has trained, whose own data is `like`.

    With the same edges, they are the same rows. Otherwise they go by name or, without names, by row if most of those
    rows have kept their features.
    """
    seen = like.splits["train"]
    if like.manifest.graph_fingerprint == graph_fingerprint:
        return seen
    if names is not None and like.names is not None:
        return np.flatnonzero(np.isin(names, like.names[seen])).astype(seen.dtype)
    seen = seen[seen < x.shape[0]]
    same = (x[seen] != like.x[seen]).sum(1) == 0
    by_chance = (x[seen] != like.x[np.roll(seen, 1)]).sum(1) == 0  # rows of few kinds agree in unrelated graphs too
    kept_beyond_chance, possible = same.sum() - by_chance.sum(), len(seen) - by_chance.sum()
    return seen if 2 * kept_beyond_chance > possible else seen[:0]


def _simple_graph(edge_index: np.ndarray, nodes: int, notes: list[str]) -> csr_array:
    ends = edge_index[:, edge_index[0] != edge_index[1]]
    directed = csr_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(nodes, nodes))
    graph = directed + directed.T
    graph.sort_indices()
    counts = {
        "Dropped {:,} self-loops: a node always sees its own state.": edge_index.shape[1] - ends.shape[1],
        "Dropped {:,} repeated edges.": ends.shape[1] - directed.nnz,
        "Added the reverse of {:,} edges: the graph is read as undirected.": graph.nnz - directed.nnz,
        "{:,} nodes have no neighbour.": (np.diff(graph.indptr) == 0).sum(),
    }
    notes += [text.format(count) for text, count in counts.items() if count]
    return graph


def _labelled_only(splits: dict[str, np.ndarray], labelled: np.ndarray, notes: list[str]) -> dict[str, np.ndarray]:
    for key, ids in splits.items():
        if count := (~labelled[ids]).sum():
            notes.append(f"Dropped {count:,} nodes with no label from the {key} split.")
    return {key: ids[labelled[ids]] for key, ids in splits.items()}


def _divide(labelled: np.ndarray, split: Split, notes: list[str]) -> dict[str, np.ndarray]:
    """Split the labelled nodes at random. The test is drawn first, so another validation share leaves it alone."""
    order = np.random.RandomState(split.seed).permutation(len(labelled)).astype(np.int32)
    order = order[labelled[order]]
    test, valid, train = np.split(order, np.cumsum([max(1, round(len(order) * s)) for s in (split.test, split.valid)]))
    notes.append(
        f"The data has no split: held out {split.valid:.0%} of the labelled nodes for validation "
        f"and {split.test:.0%} for the test, with split.seed {split.seed}."
    )
    return dict(zip(SPLITS, map(np.sort, (train, valid, test)), strict=True))


def _classes(
    y: np.ndarray, splits: dict[str, np.ndarray], like: NodeDataset | None, origin: Path, notes: list[str]
) -> tuple[np.ndarray, list[str]]:
    """`y` as it is stored, and the classes' names. They come from training alone."""
    if like and y.shape[1:] != like.y.shape[1:]:
        if y.ndim == 1 and (y == -1).all():
            return np.zeros((len(y), like.report.classes), bool), like.manifest.labels
        raise InputError(f"{origin}: y has shape {list(y.shape)}, but the model's labels had {list(like.y.shape)}.")
    classes = np.arange(y.shape[1]) if y.ndim == 2 else np.unique(y[splits["train"]])
    labels = like.manifest.labels if like else classes.astype(str).tolist()
    limits.refuse_over(MOST_CLASSES, len(labels), "classes", origin)
    if len(labels) < 2:
        raise InputError(f"{origin}: every training node has the class {labels[0]!r}, so there is nothing to learn.")
    if y.ndim == 2:
        return y, labels
    found, place = np.unique(y, return_inverse=True)
    ids = {label: index for index, label in enumerate(labels)}
    y = np.array([ids.get(label, UNKNOWN) for label in found.astype(str)], np.int32)[place]
    for key in SPLITS[1:]:
        if count := (y[splits[key]] == UNKNOWN).sum():
            notes.append(f"{count:,} {key} nodes have a class that training lacks, and count as wrong.")
    return y, labels


def _scaled(x: Features, like: NodeDataset | None) -> tuple[Features, np.ndarray]:
    """Sparse features are divided by their column's largest magnitude; dense ones, unless 0 or 1, standardised."""
    nonzero = np.count_nonzero(x if isinstance(x, np.ndarray) else x.data)
    if issparse(like.x) if like else nonzero < SPARSE_BELOW * x.shape[0] * x.shape[1]:
        x = csr_array(x, copy=True)
        x.sum_duplicates()
        x.eliminate_zeros()
        largest = abs(x).max(axis=0).toarray().reshape(-1)
        scaling = like.scaling if like else np.stack([np.zeros_like(largest), np.where(largest, largest, 1)])
        x.data /= scaling[1, x.indices]
        index = np.int32 if x.nnz < 2**31 else np.int64
        return csr_array((x.data, x.indices.astype(index), x.indptr.astype(index)), shape=x.shape), scaling
    x = x if isinstance(x, np.ndarray) else x.toarray()
    if like:
        scaling = like.scaling
    else:
        scaling = np.stack([x.mean(0, dtype=np.float64), x.std(0, dtype=np.float64)]).astype(np.float32)
        scaling[:, ((x == 0) | (x == 1)).all(0)] = [[0], [1]]
        scaling[1, scaling[1] == 0] = 1
    return (x - scaling[0]) / scaling[1], scaling
