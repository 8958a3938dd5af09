"""The folder that holds an entity table, in the cache and in a saved model.

`rows.arrow` has a row for each entity: id, label, type, description, has_row, is_given (a user's table has the
row) and has_vector. It is Arrow's own format, so that processes share one memory-mapped copy.
`vectors.npy` is there if the user gave vectors.
"""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel, ConfigDict

from autosub.data.cache import digest
from autosub.data.dataset import Dataset, mapped, read_json
from autosub.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT = 1
MANIFEST, ROWS, VECTORS = "table.json", "rows.arrow", "vectors.npy"


class Manifest(BaseModel):
    """`table.json`."""

    model_config = ConfigDict(defer_build=True)

    format: int = FORMAT
    entities_hash: str
    """Of the names of the dataset whose ids the rows follow."""
    content_hash: str
    """Of the labels, descriptions and vectors, in the order of the rows."""
    count: int
    has_text: bool
    without_row: int | None
    """The dataset's entities that have no row; None if the table has only vectors."""
    without_vector: int | None
    """The dataset's entities that have no vector; None if there are no vectors."""
    relation_labels: dict[str, str]


def entities_hash(dataset: Dataset) -> str:
    """Equal for datasets that give the same entities the same ids."""
    return digest(dataset.folder / "entities.json")


def write(
    folder: Path, dataset: Dataset, rows: "pa.Table", relation_labels: dict[str, str], vector_hash: str | None
) -> None:
    """Write `rows` and their manifest, beside the vectors that have `vector_hash`."""
    import pyarrow as pa

    rows = rows.combine_chunks()
    with pa.ipc.new_file(str(folder / ROWS), rows.schema) as file:
        file.write_table(rows)
    texts = [rows["label"], rows["description"]]
    has_row, has_vector = rows["has_row"].to_numpy(), rows["has_vector"].to_numpy()
    manifest = Manifest(
        entities_hash=entities_hash(dataset),
        content_hash=digest(*map(_text_hash, texts), vector_hash),
        count=len(rows),
        has_text=any(column.null_count < len(rows) for column in texts),
        without_row=int((~has_row[: dataset.entity_count]).sum()) if has_row.any() else None,
        without_vector=int((~has_vector[: dataset.entity_count]).sum()) if vector_hash else None,
        relation_labels=relation_labels,
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    """The manifest of the table in `folder`."""
    fields = read_json(folder / MANIFEST)
    if fields["format"] != FORMAT:
        raise InputError(f"{folder}: the entity table has format {fields['format']}, which needs a later autosub.")
    return Manifest(**fields)


def read_rows(folder: Path) -> "pa.Table":
    """The rows, memory-mapped."""
    import pyarrow as pa

    return pa.ipc.open_file(pa.memory_map(str(folder / ROWS))).read_all()


def read_vectors(folder: Path) -> np.ndarray | None:
    """The vectors, memory-mapped; None if there are none."""
    return mapped(folder / VECTORS) if (folder / VECTORS).exists() else None


def _text_hash(texts: "pa.ChunkedArray") -> str:
    whole = hashlib.sha256()
    for start in range(0, len(texts), 2**16):
        whole.update("".join(f"{text or ''}\0" for text in texts.slice(start, 2**16).to_pylist()).encode())
    return whole.hexdigest()
