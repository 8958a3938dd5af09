"""Settings for what is known of the entities besides their edges."""

from autosub.config.fields import Settings
from autosub.config.source import Column

FILE_KEYS = ("table", "relations", "vectors")
"""The settings under `entities` that name a file."""


class EntityColumns(Settings):
    """Which columns of the entity table hold what. Give each by its name, or by its position from 1."""

    id: Column | None = None
    """The column of the names that the triples use.

    Set it if the table's header has another name for it.
    """
    label: Column | None = None
    """The column of names for people to read.

    As `id`.
    """
    type: Column | None = None
    """The column of types.

    As `id`.
    """
    description: Column | None = None
    """The column of longer texts.

    As `id`.
    """


class Entities(Settings):
    """What is known of the entities besides their edges."""

    table: str | None = None
    """The entity table: a file with a row for each entity, with its `id` and any of `label`, `type` and `description`.

    Give it, or pass `--entities`, whenever you have one. Answers get labels, and scorers can use the texts.
    """
    columns: EntityColumns = EntityColumns()
    relations: str | None = None
    """A file with the `id` and the `label` of each relation.

    Give it if relations have codes for names.
    """
    names_as_text: bool = False
    """Use an entity's own name as its text.

    Turn it on if the names are words or phrases. Leave it off for a benchmark whose names give answers away.
    """
    encoder: str | None = None
    """The text model of the scorer `encoder`: a name on the Hugging Face hub, or a folder.

    Set it if related entities have texts of like meaning with few words in common. A hub's model is downloaded.
    """
    vectors: str | None = None
    """A file with your own vector for each entity, for the scorer `vectors`.

    Give it if you have features such as molecular fingerprints or image embeddings.
    """
