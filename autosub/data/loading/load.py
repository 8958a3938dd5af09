"""The ways to get a `Dataset`. Readers are imported only when the cache lacks the result."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from autosub.config.source import Source, Split
from autosub.data import limits
from autosub.data.cache import cached, digest
from autosub.data.dataset import EXTRA_FILES, Dataset, open_dataset
from autosub.data.loading.locate import locate
from autosub.data.readers.layouts import find_dictionaries, find_files, saved_beside_splits, stem_and_extension
from autosub.data.readers.ogb_layout import ogb_files, ogb_name
from autosub.errors import InputError

if TYPE_CHECKING:
    from autosub.data.drafting.draft import Draft


class Located(NamedTuple):
    """The files of some data."""

    name: str
    path: Path
    files: dict[str, Path]
    content: str
    """Their `content_digest`."""
    evaluator: str | None
    """The name of OGB's Evaluator, for OGB sets."""

    @classmethod
    def of(cls, data: str) -> "Located":
        """Find the data of a name or a path. Raises `InputError` if there is none, or it cannot be opened."""
        try:
            name, path = locate(data)
            evaluator = ogb_name(path)
            files = ogb_files(path, evaluator) if evaluator else find_files(path)
            content = content_digest(path, files)
        except OSError as error:
            raise InputError(f"{error.filename or data}: {error.strerror}.") from error
        name = name or evaluator or (stem_and_extension(path)[0] if path.is_file() else path.resolve().name)
        return cls(name, path, files, content, evaluator)


def load_dataset(source: Source) -> Dataset:
    """Read `source`, or open what the cache holds for the same file contents and settings."""
    return _load(source, is_other=False)


def load_other(source: Source, data: str | None = None) -> Dataset:
    """Read `data`, by default `source.data`, under the settings of a model that may have trained on other data.

    Those settings were written for the model's own data, so they bend: a folder keeps its own split, a file that lacks
    the column `split.by` is split by hash, and there is a test split even if the model had none. If `data` is the
    model's own, it is split exactly as it was for training.
    """
    if data == source.data:
        return load_dataset(source)
    split = source.split.model_copy(update={"test": source.split.test or Split().test})
    return _load(source.model_copy(update={"data": data or source.data, "split": split}), is_other=True)


def _load(source: Source, is_other: bool) -> Dataset:
    data, split = Located.of(source.data), source.split
    if data.evaluator and not is_other and (split.by is not None or split.unseen or not split.test):
        raise InputError(f"{data.name} is scored on OGB's own split. Leave out split.by, split.unseen and split.test.")

    def read() -> "Draft":
        from autosub.data.loading.read import keep_targets_only, read_files
        from autosub.data.readers.ogb_link import read_ogb

        if not data.evaluator:
            return read_files(data.name, data.path, data.files, source, is_other)
        draft = read_ogb(data.path, data.evaluator)
        draft.tidy()
        return keep_targets_only(draft, source, data.path)

    # `source` may be a whole config, whose other settings must not cause a second reading.
    settings = source.model_dump(mode="json", include={*Source.model_fields} - {"data", "target_direction"})
    # For other data these two settings bend, so the same files and settings can give another dataset.
    settings_bend = is_other and (split.by is not None or split.unseen is not None)
    return cached_dataset(read, data.name, data.content, settings, settings_bend)


def content_digest(path: Path, files: dict[str, Path]) -> str:
    """A hash of the `files` at `path`, and of those beside them that are read too. Refuses too large a file."""
    read = [*files.values(), *(file for found in find_dictionaries(path).values() for file in found)]
    read += saved_beside_splits(path)
    for file in read:
        limits.refuse_over(limits.FILE_BYTES, file.stat().st_size, "bytes", file)
    return digest([file.name for file in read], *read)


def stage(table: Any, source: Source) -> str:
    """Store a DataFrame, a list of triples or PyKEEN's labelled triples as a file in the cache.

    Three such tables, as (train, valid, test) or in a mapping with those keys, become a split folder. They are read
    under the settings in `source`. Returns the path, for `load_dataset`.
    """
    from autosub.data.loading.staging import stage_tables

    return str(stage_tables(table, source))


def align(dataset: Dataset, trained_on: Dataset) -> Dataset:
    """`dataset` as a model trained on `trained_on` needs it.

    The first relations are `trained_on`'s training relations, matched by name; training triples of other
    relations are dropped. Held-out triples that the model trained on move to training, where they are
    filtered and never scored. Where autosub made the split, so do their restatements. Entity ids may change.
    """
    if dataset.fingerprint == trained_on.fingerprint:
        return dataset
    from autosub.data.loading.derive import aligned

    return cached_dataset(lambda: aligned(dataset, trained_on), *cache_inputs(dataset), trained_on.fingerprint)


def all_known(dataset: Dataset) -> Dataset:
    """All three splits and the withheld triples as training triples, without relations that training lacks.

    Ids stay the same. Entities that only withheld triples have come last.
    """

    def merge() -> "Draft":
        from autosub.data.loading.derive import merged

        return merged(dataset)

    return cached_dataset(merge, *cache_inputs(dataset))


def cache_inputs(dataset: Dataset) -> tuple[Any, ...]:
    """Everything that tells `dataset` apart from another, for the key of a dataset that is derived from it."""
    extra = [file for name in EXTRA_FILES if (file := dataset.folder / name).exists()]
    return dataset.name, dataset.fingerprint, dataset.report.model_dump(), *extra


def cached_dataset(read: Callable[[], "Draft"], *inputs: Any) -> Dataset:
    """Open the cache's dataset for `inputs`, which must cover all that `read` depends on. If it has none, `read` it."""
    # The key covers this package's source, so a release that reads files differently does not reuse old entries.
    key = digest(*sorted(Path(__file__).parents[1].rglob("*.py")), *inputs)
    return open_dataset(cached("datasets", key, lambda folder: read().store(folder)))
