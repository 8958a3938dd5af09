"""Settings that say which data to read, and how."""

from typing import Annotated

from pydantic import Field

from autosub.config.fields import Seed, Settings

HeldOutShare = Annotated[float, Field(gt=0, lt=0.5)]


class Split(Settings):
    """How data that comes without a split is divided."""

    seed: Seed = 0
    """Seeds the split, and nothing else."""
    valid: HeldOutShare = 0.05
    """The share held out for validation."""
    test: HeldOutShare = 0.05
    """The share held out for the test."""


class Columns(Settings):
    """The names of a table's columns, where its header does not use the usual ones."""

    head: str | None = None
    """The column of head entities."""
    relation: str | None = None
    """The column of relations."""
    tail: str | None = None
    """The column of tail entities."""
    head_type: str | None = None
    """The column of head types, which become part of an entity's name."""
    tail_type: str | None = None
    """The column of tail types."""


class Source(Settings):
    """The data, and everything that decides what is read from it."""

    data: str = "wordnet-small"
    """A built-in or benchmark name, or a file or folder, relative to the YAML file."""
    split: Split = Split()
    """How a single file is split."""
    columns: Columns = Columns()
    """Which columns hold the triples."""
    target_relations: tuple[str, ...] | None = None
    """Hold out and score only these relations."""
