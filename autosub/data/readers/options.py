"""The settings that a reader needs besides `columns`."""

from dataclasses import dataclass

from autosub.config.source import Source


@dataclass(frozen=True)
class Options:
    """By default only the triples are read, and a row with an empty name is refused."""

    split_column: str | int | None = None
    """`split.by`. A table that lacks the column is read without it."""
    skips_incomplete: bool = False
    can_be_set: bool = False
    """Whether the user's command takes settings, so that a refusal may advise one."""
    types_are_in_names: bool = True
    """If not, a header's `head_type` and `tail_type` only describe the entities, and may be empty."""

    @classmethod
    def of(cls, source: Source, can_be_set: bool = True) -> "Options":
        """The options in `source`."""
        return cls(source.split.by, source.incomplete_rows == "skip", can_be_set)

    def advice_on_incomplete(self) -> str:
        """A sentence to follow the refusal of an incomplete row, with a leading space; empty if none would work."""
        return " To skip and count such rows, give --set incomplete_rows=skip." * self.can_be_set


DEFAULT_OPTIONS = Options()
