"""Turns the entities' texts into vectors with the text model that the user names. They are cached by content."""

import math
import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from autosub.data.cache import cache_root, cached, digest
from autosub.data.dataset import mapped
from autosub.data.entities.table import EntityTable
from autosub.errors import InputError
from autosub.offline import silence_hugging_face

MOST_TOKENS = 64
"""A text is cut to this many tokens. The cost grows with its length, and its start says most about the entity."""
MOST_TEXTS = 500_000
"""All vectors are held in memory, and travel with each job."""
_BATCH_TOKENS = 1024
"""What a processor's cache holds of a small model's states."""
_TIMED_BATCHES = 6
_TEXTS_AT_ONCE = 4096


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


def prepare_encoder(table: EntityTable) -> float:
    """Download the text model if it is needed, and give about how many seconds `encode_table` will take.

    Nothing else downloads it. Never call this with a name from a saved model, which may come from anyone.
    """
    (texts, hashes), name = _texts(table), str(table.settings.encoder)
    if (cache_root() / "encodings" / _cache_key(name, hashes)).is_dir():
        return 0.0
    model, texts = _load(name, may_download=True), texts[texts != ""]
    batches = _batches(model, texts)
    sample = batches[:: -(-len(batches) // _TIMED_BATCHES)]
    _encode(model, texts, [sample[0][:1]])  # the first call also loads code
    start = time.monotonic()
    _encode(model, texts, sample)
    return (time.monotonic() - start) * len(batches) / len(sample)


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
        batches = _batches(model, texts[first])
        vectors = _encode(model, texts[first], batches)[np.argsort(np.concatenate(batches))]
        np.save(folder / "vectors", (vectors * (texts[first] != "")[:, None]).astype(np.float16))

    return mapped(cached("encodings", _cache_key(name, hashes), fill) / "vectors.npy")[place]


def _batches(model: Any, texts: np.ndarray) -> list[np.ndarray]:
    """The places of `texts`, in batches of about equal cost. Texts of one length go together, so few need padding."""
    counts: list[int] = []
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        counts += _token_counts(model, texts[first : first + _TEXTS_AT_ONCE].tolist())
    order = np.argsort(counts, kind="stable")
    batch = np.cumsum(np.sort(counts)) // _BATCH_TOKENS
    return np.split(order, np.flatnonzero(np.diff(batch)) + 1)


def _token_counts(model: Any, texts: list[str]) -> list[int]:
    """Exact for a transformer. Other models have other kinds of tokenizer, and are so cheap that words will do."""
    if callable(model.tokenizer):
        return list(map(len, model.tokenizer(texts, truncation=True, max_length=MOST_TOKENS)["input_ids"]))
    return [min(1 + len(text.split()), MOST_TOKENS) for text in texts]


def _encode(model: Any, texts: np.ndarray, batches: list[np.ndarray]) -> np.ndarray:
    """The vectors of `batches` of `texts`, one batch after the other."""
    options = {"normalize_embeddings": True, "show_progress_bar": False}
    return np.concatenate([model.encode(texts[rows].tolist(), batch_size=len(rows), **options) for rows in batches])


def _load(name: str, may_download: bool) -> Any:
    """None of the model's own code is run, and a transformer's weights are read only from safetensors."""
    silence_hugging_face()
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InputError("`entities.encoder` needs the extra of that name: pip install '.[encoder]'.") from None
    load = partial(SentenceTransformer, name, trust_remote_code=False, model_kwargs={"use_safetensors": True})
    try:
        try:
            model = load(local_files_only=True)  # offline, asking the hub about each file would take minutes
        except (OSError, ValueError):
            if not may_download:
                raise
            model = load(local_files_only=False)
    except (OSError, ValueError) as error:
        cause = error if may_download else "New texts need it on this machine: fetch it with `hf download NAME`"
        raise InputError(f"entities.encoder: cannot load {name!r}. {str(cause).rstrip('.')}.") from None
    if model.max_seq_length != math.inf:  # a static embedding has no limit that could be set
        model.max_seq_length = min(model.max_seq_length or MOST_TOKENS, MOST_TOKENS)
    return model
