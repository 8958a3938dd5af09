"""Settings for what is known of the entities besides their edges."""

from autosub.config.fields import Settings
from autosub.config.source import Column

FILE_KEYS = ("table", "relations", "vectors")
"""The settings under `entities` that name a file."""


class EntityColumns(Settings):
    """An entity table's columns, each by its name or its position from 1, where they lack the usual names."""

    id: Column | None = None
    """The column of the names that the triples use."""
    label: Column | None = None
    """The column of names for people to read."""
    type: Column | None = None
    """The column of types."""
    description: Column | None = None
    """The column of longer texts."""


class Entities(Settings):
    """What is known of the entities besides their edges."""

    table: str | None = None
    """A file with a row for each entity: its `id`, and any of `label`, `type` and `description`."""
    columns: EntityColumns = EntityColumns()
    relations: str | None = None
    """A file with the `id` and the `label` of each relation."""
    names_as_text: bool = False
    """Use an entity's own name as its text, as in a graph of phrases."""
    encoder: str | None = None
    """The text model of the scorer `encoder`: a name on the Hugging Face hub, or a folder."""
    vectors: str | None = None
    """A file with your own vector for each entity, for the scorer `vectors`."""
