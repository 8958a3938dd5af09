"""Settings that say which data to read, and how."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from autosub.config.fields import Seed, Settings

HeldOutShare = Annotated[float, Field(gt=0, lt=0.5)]
Column = str | Annotated[int, Field(ge=0, strict=True)]
NO_COLUMN = "none"


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, date | int | float) else value


Moment = Annotated[str, BeforeValidator(_as_text)]


class Split(Settings):
    """How data that comes without a split is divided."""

    seed: Seed = 0
    """Seeds the split, and nothing else."""
    valid: HeldOutShare = 0.05
    """The share held out for validation."""
    test: Annotated[float, Field(ge=0, lt=0.5)] = 0.05
    """The share held out for the test; with 0 there is no test split."""
    by: Column | None = None
    """A column of dates, of which the latest are held out; or of the words train, valid and test."""
    valid_from: Moment | None = None
    """With dates, the first date of the validation split, in place of its share."""
    test_from: Moment | None = None
    """With dates, the first date of the test split, in place of its share."""
    day_first: bool | None = None
    """Whether 01/02/2024 is 1 February, where no date in the column shows it."""
    unseen: Literal["head", "tail"] | None = None
    """Hold out all target facts of some entities at this end. The shares are then of those entities."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.by is not None and self.unseen:
            raise ValueError("give either `by` or `unseen`")
        if self.test_from is not None and not self.test:
            raise ValueError("give either `test_from` or `test: 0`")
        return self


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
    """How the data is split."""
    columns: Columns = Columns()
    """Which columns hold the triples."""
    incomplete_rows: Literal["refuse", "skip"] = "refuse"
    """What becomes of a row with an empty head, relation or tail. Skipped rows are counted."""
    target_relations: tuple[str, ...] | None = None
    """Hold out and score only these relations."""
    target_direction: Literal["tail", "head", "both"] = "both"
    """The end of a triple that is asked for and scored. It changes nothing in how the data is read."""
