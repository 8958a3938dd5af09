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
    """Seeds the split, and nothing else.

    To see how much a result depends on which facts were held out.
    """
    valid: HeldOutShare = 0.05
    """The share of facts held out for validation, on which the search makes its choices.

    Raise it on a small graph, if a result warns that the split is too small. Lower it on a very large one.
    """
    test: Annotated[float, Field(ge=0, lt=0.5)] = 0.05
    """The share of facts held out for the test; with 0 there is no test split.

    As `valid`. Set 0 for a final model that should learn from those facts too.
    """
    by: Column | None = None
    """A column that decides the split: one of dates, of which the latest are held out, or of the words train, valid and
    test.

    Set it to measure how well future facts are predicted, or to use a split of your own.
    """
    valid_from: Moment | None = None
    """With a column of dates, the first date of the validation split, in place of its share.

    Set it to keep the same cut-off as the file grows.
    """
    test_from: Moment | None = None
    """With a column of dates, the first date of the test split, in place of its share.

    As `valid_from`.
    """
    day_first: bool | None = None
    """Whether 01/02/2024 is 1 February.

    Set it if the file is refused because no date in the column shows the order.
    """
    unseen: Literal["head", "tail"] | None = None
    """Hold out all target facts of some entities at this end. `valid` and `test` are then shares of those entities.

    Set it if you will ask about entities with no known answer, such as a new drug.
    """

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.by is not None and self.unseen:
            raise ValueError("give either `by` or `unseen`")
        if self.test_from is not None and not self.test:
            raise ValueError("give either `test_from` or `test: 0`")
        return self


class Columns(Settings):
    """Which columns of a table hold the triples. Give each by its name, or by its position from 1."""

    head: Column | None = None
    """The column of head entities.

    Set it if `inspect` refuses the file, or reads another column.
    """
    relation: Column | None = None
    """The column of relations, or `none` to read all rows as one relation.

    As `head`. Set `none` for a plain edge list with extra columns.
    """
    tail: Column | None = None
    """The column of tail entities.

    As `head`.
    """
    head_type: Column | None = None
    """The column of head types. An entity is then named `type:name`.

    Set it, with `tail_type`, if entities of different types have the same id.
    """
    tail_type: Column | None = None
    """The column of tail types.

    Together with `head_type`.
    """
    truth: Column | None = None
    """The column in which 0, -1, false or no marks a false row, or `none` if no column means that.

    Set it if the file also lists false triples, which must not be learnt as facts.
    """
    negated: Column | None = None
    """The column in which 1, true or yes marks a false row, or `none` if no column means that.

    As `truth`, for a column with the opposite sense.
    """


class Source(Settings):
    """The data, and everything that decides what is read from it."""

    data: str = "wordnet-small"
    """The graph: a file or folder, relative to the YAML file, or the name of a built-in graph or a benchmark.

    Set it, or pass `--data`, for any graph of your own.
    """
    split: Split = Split()
    """How the data is split."""
    columns: Columns = Columns()
    """Which columns hold the triples."""
    incomplete_rows: Literal["refuse", "skip"] = "refuse"
    """What becomes of a row with an empty head, relation or tail. Skipped rows are counted.

    Set `skip` if your export has such rows and they mean nothing.
    """
    target_relations: tuple[str, ...] | None = None
    """The relations that are held out and scored; by default all. The others still serve as evidence.

    Set it if you will ask about only some relations, so that the search chooses the model that is best on those.
    """
    target_direction: Literal["tail", "head", "both"] = "both"
    """The end of a triple that is asked for and scored. It changes nothing in how the data is read.

    Set `tail` or `head` if you will only ever ask for that end.
    """
