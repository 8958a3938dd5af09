"""Turns the entities' texts into vectors with the text model that the user names. They are cached by content."""

import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from autosub.data.cache import cache_root, cached, digest
from autosub.data.dataset import mapped
from autosub.data.entities.table import EntityTable
from autosub.errors import InputError
from autosub.offline import silence_hugging_face

MOST_TOKENS = 64
"""Of a text. The cost grows with its length, and its start says most of what an entity is."""
MOST_TEXTS = 500_000
"""All vectors are held in memory, and travel with each job."""
_TIMED_TEXTS = 256


class Encoded(NamedTuple):
    hashes: np.ndarray
    """`[texts]`: a hash of each."""
    vectors: np.ndarray
    """float16 `[texts, width]`, zeros for an empty text."""


def encode_table(table: EntityTable, saved: Encoded | None = None) -> Encoded:
    """A vector for each row of `table`. The text model is loaded only for texts that neither cache nor `saved` holds.

    Raises:
        InputError: The text model cannot be loaded, or there are too many texts.
    """
    texts, hashes = _texts(table)
    if saved is None:
        return Encoded(hashes, _through_cache(str(table.settings.encoder), texts, hashes))
    order = np.argsort(saved.hashes)
    place = order[np.searchsorted(saved.hashes, hashes, sorter=order).clip(max=len(order) - 1)]
    is_saved = saved.hashes[place] == hashes
    vectors, is_new = saved.vectors[place] * is_saved[:, None], ~is_saved & (texts != "")
    if is_new.any():
        vectors[is_new] = _through_cache(str(table.settings.encoder), texts[is_new], hashes[is_new])
    return Encoded(hashes, vectors)


def prepare_encoder(table: EntityTable, may_download: bool) -> float:
    """Download the text model if it is needed, and give about how many seconds `encode_table` will take.

    Nothing else downloads it. `may_download` must be false for a name from a saved model, which may come from anyone.
    """
    (texts, hashes), name = _texts(table), str(table.settings.encoder)
    if (cache_root() / "encodings" / _cache_key(name, hashes)).is_dir():
        return 0.0
    model, texts = _load(name, may_download), texts[texts != ""]
    sample, start = texts[:: -(-len(texts) // _TIMED_TEXTS)], time.monotonic()
    model.encode(sample.tolist(), show_progress_bar=False)
    return (time.monotonic() - start) * len(texts) / len(sample)


def _texts(table: EntityTable) -> tuple[np.ndarray, np.ndarray]:
    """Each entity's text, and its hash."""
    import pandas as pd

    if table.count > MOST_TEXTS:
        raise InputError(f"The encoder takes up to {MOST_TEXTS:,} entities, and there are {table.count:,}.")
    titles, descriptions = (column.to_pylist() for column in table.texts())
    texts = np.array([": ".join(filter(None, parts)) for parts in zip(titles, descriptions, strict=True)], object)
    return texts, pd.util.hash_array(texts, categorize=False)


def _cache_key(name: str, hashes: np.ndarray) -> str:
    """A model in a folder counts by its content, and one on the hub by its name."""
    files = sorted(filter(Path.is_file, Path(name).rglob("*"))) if Path(name).is_dir() else [name]
    return digest(*files, MOST_TOKENS, np.unique(hashes))


def _through_cache(name: str, texts: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """The cache holds each distinct text once, by its hash, so the same texts in another order are found too."""
    _, first, place = np.unique(hashes, return_index=True, return_inverse=True)

    def fill(folder: Path) -> None:
        model = _load(name, may_download=False)
        vectors = model.encode(texts[first].tolist(), normalize_embeddings=True, show_progress_bar=False)
        np.save(folder / "vectors", (vectors * (texts[first] != "")[:, None]).astype(np.float16))

    return mapped(cached("encodings", _cache_key(name, hashes), fill) / "vectors.npy")[place]


def _load(name: str, may_download: bool) -> Any:
    """Only weights in safetensors are read, and none of the model's own code is run."""
    silence_hugging_face()
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InputError("`entities.encoder` needs the extra of that name: pip install '.[encoder]'.") from None
    try:
        model = SentenceTransformer(
            name, trust_remote_code=False, local_files_only=not may_download, model_kwargs={"use_safetensors": True}
        )
    except (OSError, ValueError) as error:
        cause = error if may_download else "New texts need it on this machine: fetch it with `hf download NAME`"
        raise InputError(f"entities.encoder: cannot load {name!r}. {str(cause).rstrip('.')}.") from None
    model.max_seq_length = min(model.max_seq_length or MOST_TOKENS, MOST_TOKENS)
    return model
