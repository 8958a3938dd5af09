"""Labels, types, descriptions and vectors, by entity id. Readers are imported only when the cache lacks the result."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from autosub.config.entities import FILE_KEYS, Entities, EntityColumns
from autosub.data.cache import cached, copy_entry, digest
from autosub.data.dataset import Dataset
from autosub.data.entities import stored
from autosub.data.entities.sources import DESCRIBED, NoSuchColumnError, entity_files, table_path
from autosub.data.readers.lines import reading

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False)
class EntityTable:
    """Row i is the dataset's entity i. Entities that have a row but no edge follow the dataset's, sorted by name.

    Columns are memory-mapped, and a pickle holds only the paths of folders.
    """

    dataset: Dataset
    settings: Entities
    folder: Path | None = None
    """None if nothing is known of the entities beyond their names and the types in the triples."""

    @property
    def count(self) -> int:
        """The dataset's entities, and those that only the table has."""
        return self._manifest.count if self._manifest else self.dataset.entity_count

    @property
    def has_text(self) -> bool:
        """Whether any entity has a text."""
        return self.settings.names_as_text or bool(self._manifest and self._manifest.has_text)

    @cached_property
    def fingerprint(self) -> str | None:
        """A hash of the texts and vectors, in the order of their rows; None if there is no table."""
        content = self._manifest.content_hash if self._manifest else None
        if not self.settings.names_as_text:
            return content
        return digest(content, self.folder / stored.ROWS if self.folder else stored.entities_hash(self.dataset))

    @cached_property
    def vectors(self) -> np.ndarray | None:
        """float32 `[count, width]`, with zeros for an entity that has none; None if the user gave no vectors."""
        return stored.read_vectors(self.folder) if self.folder else None

    @cached_property
    def labels(self) -> "pa.Array | None":
        """`[count]`, null for an entity that has none; None if no entity has a label."""
        return self._column("label")

    @cached_property
    def types(self) -> "pa.Array | None":
        """`[count]`, from the table or else from the triples, null where neither has one; None if no entity has."""
        import pyarrow as pa
        import pyarrow.compute as pc

        own = self._column("type")
        if not self.dataset.entity_types:
            return own
        unlinked = [None] * (self.count - self.dataset.entity_count)
        in_triples = pa.array(self.dataset.entity_types + unlinked, pa.large_string())
        return in_triples if own is None else pc.coalesce(own, in_triples)

    @cached_property
    def relation_labels(self) -> list[str | None] | None:
        """By the dataset's relation, its label or None; None if no relation has one."""
        by_name = self._manifest.relation_labels if self._manifest else {}
        labels = [by_name.get(name) for name in self.dataset.relations]
        return labels if any(labels) else None

    def names(self) -> "pa.Array":
        """`[count]`: the names that the triples use."""
        import pyarrow as pa

        return self._column("id") if self.folder else pa.array(self.dataset.entities, pa.large_string())

    def texts(self) -> tuple["pa.Array", "pa.Array"]:
        """`[count]` titles and descriptions, empty where there is none.

        A title is the label, or else the name if `names_as_text` is set.
        """
        import pyarrow as pa

        empty = pa.repeat(pa.scalar("", pa.large_string()), self.count)
        title = self.names() if self.settings.names_as_text else empty
        descriptions = self._column("description")
        return (
            title if self.labels is None else self.labels.fill_null(title),
            empty if descriptions is None else descriptions.fill_null(""),
        )

    def example_labels(self) -> list[list[str | None]]:
        """The labels of the head, relation and tail of each example in the dataset's report; empty if none has any."""
        if self.labels is None and self.relation_labels is None:
            return []
        names, examples = self.names(), self.dataset.report.examples
        relations = dict(zip(self.dataset.relations, self.relation_labels or (), strict=False))

        def entity(name: str) -> str | None:
            row = names.index(name).as_py()
            return None if self.labels is None or row < 0 else self.labels[row].as_py()

        return [[entity(head), relations.get(relation), entity(tail)] for head, relation, tail in examples]

    def notes(self) -> list[str]:
        """How far the table and the triples cover each other, in sentences that quote neither."""
        if not (manifest := self._manifest):
            return []
        linked, notes = self.dataset.entity_count, []
        if unlinked := manifest.count - linked:
            notes.append(
                f"Entities with a row but no edge: {unlinked:,}. They can be asked about and can be answers, "
                "but evaluation never ranks them."
            )
        for lacking, what in ((manifest.without_row, "row in the entity table"), (manifest.without_vector, "vector")):
            if lacking:
                advice = " Ids must be spelt as in the triples." * (2 * lacking > linked)
                notes.append(f"Entities with no {what}: {lacking:,} of {linked:,}.{advice}")
        if respelt := _respellings(self._column("type")):
            notes.append(
                f"Types that differ from another only in letter case, width or a final period: {respelt:,}. "
                "They count as types of their own, so spell each type one way."
            )
        return notes

    def on(self, dataset: Dataset) -> "EntityTable":
        """This table matched by name with another `dataset`, and filled in with what that data itself says."""
        is_same = self._manifest and self._manifest.entities_hash == stored.entities_hash(dataset)
        described = _described_hash(dataset)
        if is_same and described in (None, _described_hash(self.dataset)):
            return EntityTable(dataset, self.settings, self.folder)
        return EntityTable(dataset, self.settings, _merged(dataset, {}, EntityColumns(), self.folder))

    def with_rows(self, table: Any) -> "EntityTable":
        """This table under the rows of another: a file's path or a DataFrame. Cells that the other fills win.

        The other table is read under `settings.columns` if it has them, and otherwise by the usual names of columns.
        """
        files = entity_files(Entities(table=table_path(table)))
        try:
            folder = _merged(self.dataset, files, self.settings.columns, self.folder)
        except NoSuchColumnError:
            folder = _merged(self.dataset, files, EntityColumns(), self.folder)
        return EntityTable(self.dataset, self.settings, folder)

    def save(self, folder: Path) -> None:
        """Write a self-contained copy into `folder`, for `open_entity_table`."""
        if self.folder:
            copy_entry(self.folder, folder)

    def __reduce__(self) -> tuple[Any, ...]:
        return EntityTable, (self.dataset, self.settings, self.folder)

    @cached_property
    def _manifest(self) -> stored.Manifest | None:
        return stored.read_manifest(self.folder) if self.folder else None

    @cached_property
    def _rows(self) -> "pa.Table | None":
        return stored.read_rows(self.folder) if self.folder else None

    def _column(self, name: str) -> "pa.Array | None":
        if self._rows is None or self._rows[name].null_count == self.count:
            return None
        return self._rows[name].chunk(0)


def load_entity_table(settings: Entities, dataset: Dataset) -> EntityTable:
    """What the files in `settings`, and the data itself, say of the entities of `dataset`.

    Raises:
        InputError: A file is missing or cannot be understood.
    """
    return EntityTable(dataset, settings, _merged(dataset, entity_files(settings), settings.columns, None))


def open_entity_table(folder: Path, settings: Entities, dataset: Dataset) -> EntityTable:
    """The table that `EntityTable.save` wrote into `folder`, if any, matched by name with the entities of `dataset`.

    The files that `settings` names are never read.
    """
    if not (folder / stored.MANIFEST).is_file():
        return load_entity_table(settings.model_copy(update=dict.fromkeys(FILE_KEYS)), dataset)
    return EntityTable(dataset, settings, folder.absolute()).on(dataset)


def _respellings(names: "pa.Array | None") -> int:
    """How many of the distinct `names` are only another spelling of one of the others."""
    distinct = [] if names is None else names.unique().drop_null().to_pylist()
    return len(distinct) - len({unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in distinct})


def _described_hash(dataset: Dataset) -> str | None:
    files = [dataset.folder / name for name in DESCRIBED if (dataset.folder / name).is_file()]
    return digest([file.name for file in files], *files) if files else None


def _merged(dataset: Dataset, files: dict[str, Path], columns: EntityColumns, earlier: Path | None) -> Path | None:
    """The cache's folder for the user's `files`, over an `earlier` table, over what `dataset` itself says."""
    described = _described_hash(dataset)
    if not (files or earlier or described):
        return None

    def fill(folder: Path) -> None:
        from autosub.data.entities.merging import merge_sources

        merge_sources(folder, dataset, files, columns, earlier)

    contents = []
    for key, path in files.items():
        with reading(path):
            contents.append(digest(key, path.suffixes, path))
    before = [earlier / stored.MANIFEST, earlier / stored.ROWS] if earlier else []
    # The readers' own source is their version, so a release that reads differently reads again.
    source = sorted(Path(__file__).parents[1].rglob("*.py"))
    naming = stored.entities_hash(dataset), dataset.relations, bool(dataset.entity_types)
    key = digest(*source, naming, described, contents, columns.model_dump(), *before)
    return cached("entities", key, fill)
