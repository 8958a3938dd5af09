"""The ways to get a `Dataset`. Readers are imported only when the cache lacks the result."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autosub.config.source import Source
from autosub.data import limits
from autosub.data.cache import cached, digest
from autosub.data.dataset import Dataset, open_dataset
from autosub.data.locate import locate
from autosub.data.readers.layouts import find_dictionaries, find_files, stem_and_extension
from autosub.data.readers.ogb_layout import ogb_files, ogb_name
from autosub.errors import InputError

if TYPE_CHECKING:
    from autosub.data.draft import Draft


def load_dataset(source: Source) -> Dataset:
    """Read `source`, or open what the cache holds for the same file contents and settings."""
    try:
        name, path = locate(source.data)
        evaluator = ogb_name(path)
        files = ogb_files(path, evaluator) if evaluator else find_files(path)
        content = content_digest(path, files)
    except OSError as error:
        raise InputError(f"{error.filename or source.data}: {error.strerror}.") from error
    name = name or evaluator or (stem_and_extension(path)[0] if path.is_file() else path.resolve().name)

    def read() -> "Draft":
        from autosub.data.readers.ogb_link import read_ogb
        from autosub.data.readers.read import read_files, settle

        if evaluator:
            return settle(read_ogb(path, evaluator), source, path)
        return read_files(name, path, files, source)

    # `source` may be a whole config, whose other settings must not cause a second reading.
    reading_settings = {*Source.model_fields} - {"data", "target_direction"}
    return stored(read, name, content, source.model_dump(mode="json", include=reading_settings))


def content_digest(path: Path, files: dict[str, Path]) -> str:
    """A hash of the `files` at `path`, and of the dictionaries that may name their ids. Refuses too large a file."""
    read = [*files.values(), *(file for found in find_dictionaries(path).values() for file in found)]
    for file in read:
        limits.refuse_over(limits.FILE_BYTES, file.stat().st_size, "bytes", file)
    return digest([file.name for file in read], *read)


def stage(table: Any, source: Source) -> str:
    """Store a DataFrame, a list of triples or PyKEEN's labelled triples as a file in the cache.

    The table is read under `source.columns`. Returns the file's path, for `load_dataset`.
    """
    from autosub.data.readers.meaning import refuse_empty, true_triples
    from autosub.data.readers.tables import as_parquet, read_python

    [rows] = true_triples([read_python(table, source.columns)])
    refuse_empty(rows)
    content = as_parquet(rows)
    key = digest(content)
    return str(cached("tables", key, lambda to: (to / "table.parquet").write_bytes(content)) / "table.parquet")


def align(dataset: Dataset, trained_on: Dataset) -> Dataset:
    """`dataset` as a model trained on `trained_on` needs it.

    The first relations are `trained_on`'s training relations, matched by name; training triples of other
    relations are dropped. Held-out triples that the model trained on move to training, where they are
    filtered and never scored. Where autosub made the split, so do their restatements. Entity ids may change.
    """
    if dataset.fingerprint == trained_on.fingerprint:
        return dataset
    from autosub.data.derive import aligned

    return stored(lambda: aligned(dataset, trained_on), *_identity(dataset), trained_on.fingerprint)


def all_known(dataset: Dataset) -> Dataset:
    """All three splits as training triples, under the same ids, without relations that training lacks."""

    def merge() -> "Draft":
        from autosub.data.derive import merged

        return merged(dataset)

    return stored(merge, *_identity(dataset))


def _identity(dataset: Dataset) -> tuple[Any, ...]:
    return dataset.name, dataset.fingerprint, dataset.report.model_dump()


def stored(read: Callable[[], "Draft"], *inputs: Any) -> Dataset:
    # The readers' own source is their version, so a release that reads differently reads again.
    key = digest(*sorted(Path(__file__).parent.rglob("*.py")), *inputs)
    return open_dataset(cached("datasets", key, lambda folder: read().store(folder)))
