"""What the data itself says of its entities and relations, besides the triples."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from autosub.data.dataset import DESCRIBED_FILES
from autosub.data.spelling import PADDING, canonical_array
from autosub.errors import InputError

ENTITY_FIELDS = ("id", "label", "type", "description")
RELATION_FIELDS = ("id", "label")


def with_fields(fields: Iterable[str], columns: Mapping[str, pa.Array | pa.ChunkedArray]) -> pa.Table:
    """A table of exactly `fields`, as strings. Those that `columns` lacks are null."""
    absent = pa.nulls(len(columns.get("id", ())), pa.string())
    return pa.table({name: columns.get(name, absent).cast(pa.string()) for name in fields})


@dataclass(frozen=True)
class Described:
    """Tables of `ENTITY_FIELDS` and of `RELATION_FIELDS`. An id is a name as the triples spell it, and may repeat."""

    entities: pa.Table = field(default_factory=lambda: with_fields(ENTITY_FIELDS, {}))
    relations: pa.Table = field(default_factory=lambda: with_fields(RELATION_FIELDS, {}))

    @classmethod
    def merge(cls, parts: Iterable["Described"]) -> "Described":
        """One row for each id of which anything is said, sorted, with the first value that `parts` give each field."""
        parts = [cls(), *parts]
        return cls(_by_id([part.entities for part in parts]), _by_id([part.relations for part in parts]))

    @classmethod
    def read(cls, folder: Path) -> "Described":
        """What `write` left in `folder`, if anything. Raises `InputError` for a damaged file."""
        entities, relations = (folder / name for name in DESCRIBED_FILES)
        return cls(read_fields(entities, ENTITY_FIELDS), read_fields(relations, RELATION_FIELDS))

    def sorted_by_use(self, links: pa.Table) -> "Described":
        """For formats that describe entities and relations alike: each only as what the triples `links` use it for.

        What they never use counts as an entity.
        """
        relations = links["relation"].unique()
        ends = pa.chunked_array(links["head"].chunks + links["tail"].chunks, pa.string()).unique()
        is_relation = pc.field("id").isin(relations)
        is_entity = pc.field("id").isin(ends) | ~is_relation
        return Described(self.entities.filter(is_entity), self.relations.filter(is_relation))

    def write(self, folder: Path) -> None:
        """Write each table that has rows into `folder`."""
        for name, table in zip(DESCRIBED_FILES, (self.entities, self.relations), strict=True):
            if len(table):
                pq.write_table(table, folder / name)


def read_fields(path: Path, fields: tuple[str, ...]) -> pa.Table:
    """The Parquet file `path` as `with_fields` gives it; no rows if it is missing. Raises `InputError` if damaged."""
    if not path.exists():
        return with_fields(fields, {})
    try:
        with pq.ParquetFile(path) as file:
            table = file.read()
        return with_fields(fields, {name: table[name] for name in fields})
    except (OSError, KeyError, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged: expected the Parquet columns {', '.join(fields)}.") from error


def _by_id(tables: list[pa.Table]) -> pa.Table:
    table = pa.concat_tables(tables)
    fields = table.column_names[1:]
    trimmed = {name: pc.utf8_trim(table[name], PADDING) for name in table.column_names}
    table = _first_values(
        pa.table({name: pc.if_else(pc.equal(cells, ""), None, cells) for name, cells in trimmed.items()})
    )
    # Respelling is slow, so it waits until each spelling stands once.
    table = _first_values(
        pa.table({name: canonical_array(table[name].combine_chunks()) for name in table.column_names})
    )
    says_something = pc.is_valid(pc.coalesce(*(table[name] for name in fields)))
    return table.filter(says_something).sort_by("id")


def _first_values(table: pa.Table) -> pa.Table:
    fields = table.column_names[1:]
    groups = table.filter(pc.is_valid(table["id"])).group_by("id", use_threads=False)
    firsts = groups.aggregate([(name, "first") for name in fields])
    return pa.table({"id": firsts["id"], **{name: firsts[f"{name}_first"] for name in fields}})
