"""Settings that say which data to read, and how."""

from typing import Annotated, Literal

from pydantic import Field

from autosub.config.fields import Seed, Settings

HeldOutShare = Annotated[float, Field(gt=0, lt=0.5)]
Column = str | Annotated[int, Field(ge=0, strict=True)]
NO_COLUMN = "none"


class Split(Settings):
    """How data that comes without a split is divided."""

    seed: Seed = 0
    """Seeds the split, and nothing else."""
    valid: HeldOutShare = 0.05
    """The share held out for validation."""
    test: HeldOutShare = 0.05
    """The share held out for the test."""


class Columns(Settings):
    """A table's columns, each by its name or its position from 1, where the header does not use the usual names."""

    head: Column | None = None
    """The column of head entities. Each column is given by its name, or by its position from 1."""
    relation: Column | None = None
    """The column of relations, or `none` to read all rows as one relation."""
    tail: Column | None = None
    """The column of tail entities."""
    head_type: Column | None = None
    """The column of head types, which become part of an entity's name."""
    tail_type: Column | None = None
    """The column of tail types."""
    truth: Column | None = None
    """The column in which 0, -1, false or no marks a false row, or `none` if no column means that."""
    negated: Column | None = None
    """The column in which 1, true or yes marks a false row, or `none` if no column means that."""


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
    target_direction: Literal["tail", "head", "both"] = "both"
    """The end of a triple that is asked for and scored. It changes nothing in how the data is read."""
