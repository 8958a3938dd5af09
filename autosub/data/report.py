"""What was read, dropped or found suspicious."""

from itertools import zip_longest
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

EXAMPLES = 3
_DROPPED = {
    "false_rows": "Dropped {:,} rows that are marked false.",
    "incomplete_rows": "Skipped {:,} rows that have an empty name.",
    "duplicates": "Dropped {:,} repeated triples.",
    "held_out_in_train": "Dropped {:,} held-out triples that also stand in training.",
    "test_in_valid": "{:,} test triples also stand in validation; they are scored in both.",
    "off_target": "Dropped {:,} held-out triples outside target_relations.",
    "restated_off_target": "Dropped {:,} triples outside target_relations that restate a held-out fact.",
    "later_off_target": "Dropped {:,} triples outside target_relations that date from after training ends.",
    "undated_rows": "{:,} rows have no date; they are in training, unless another row dates their fact.",
    "unassigned_rows": "{:,} rows name no split; they are in training.",
    "literals": "Dropped {:,} statements whose object is a literal, not an entity.",
    "title_lines": "Lines skipped above a header: {:,}.",
    "self_loops": "{:,} training triples link an entity to itself.",
}
_MISMATCHED = {
    "unknown_relation_edges": "Dropped {:,} triples whose relation the model does not know.",
    "trained_on": "{:,} held-out triples count as training triples, because the model trained on them.",
}


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Mirrored(_Record):
    """For `share` of `relation`'s training triples (h, t), training also has (t, `mirror`, h)."""

    relation: str
    mirror: str
    share: float


class HeldOut(_Record):
    """How a held-out split stands to training."""

    unseen_entity_triples: int
    unseen_relation_triples: int
    linked_share: float
    """The share of its triples whose two entities are linked in training."""
    mirrored_share: float
    """The share whose exact mirror stands in training."""


class Grouping(_Record):
    """How a split that autosub made keeps each fact and its restatements together."""

    restated: int
    """The triples whose fact also stands under another relation."""
    target_share: float
    """Their share among the triples of the target relations."""
    relations: list[list[str]]
    """The largest few pairs of relations of which one restates the other."""


class Division(_Record):
    """How the splits came about, where that was neither a file's hash nor a folder's three files."""

    method: Literal["date", "column", "unseen", "validation_cut"]
    settings: dict[str, Any]
    """The setting `split`."""
    summary: str
    """A sentence on the outcome."""
    valid_from: str | None = None
    """Under `date`, the first date of the validation split."""
    test_from: str | None = None


class DataReport(_Record):
    """Counts are without inverses, and after dropping."""

    entities: int
    relations: int
    train: int
    valid: int
    test: int
    duplicates: int = 0
    self_loops: int = 0
    unseen_entities: int = 0
    unseen_relations: int = 0
    mirrored_relations: list[Mirrored] = []
    held_out_in_train: int = 0
    test_in_valid: int = 0
    off_target: int = 0
    restated_off_target: int = 0
    false_rows: int = 0
    incomplete_rows: int = 0
    later_off_target: int = 0
    undated_rows: int = 0
    unassigned_rows: int = 0
    literals: int = 0
    title_lines: int = 0
    unknown_relation_edges: int = 0
    trained_on: int = 0
    look_alikes: list[list[str]] = []
    """Up to three groups of names that differ only in letter case, letter width or a final full stop."""
    missing_marks: list[str] = []
    """The entities and relations with a name such as NA, which programs write for a missing value."""
    held_out: dict[str, HeldOut] = {}
    grouping: Grouping | None = None
    """None unless autosub made the split."""
    division: Division | None = None
    described_entities: int = 0
    """The entities, with an edge or not, to which the data itself gives a label, a type or a description."""
    described_relations: int = 0
    columns: dict[str, str | int] = {}
    """By role, the column that it was read from: its name or, where it has none, its position from 1."""
    dictionaries: list[str] = []
    """The files that gave names to ids."""
    examples: list[list[str]] = []
    """The first few triples, as head, relation and tail."""
    example_labels: list[list[str | None]] = []
    """The labels of the names in `examples`, if any has one. A dataset's own report lacks this field and the next."""
    table_notes: list[str] = []
    """How far the entity table and the triples cover each other."""

    def as_read(self) -> list[str]:
        """The `examples`, a line each. They are rows of the user's data: show them, but never upload them."""
        lines = []
        for names, labels in zip_longest(self.examples, self.example_labels, fillvalue=(None, None, None)):
            shown = [
                f"{name!r} ({label!r})" if label else repr(name) for name, label in zip(names, labels, strict=True)
            ]
            lines.append("head {}, relation {}, tail {}".format(*shown))
        return lines

    def mismatches(self) -> list[str]:
        """What had to change for a model that trained on other data."""
        return [text.format(count) for key, text in _MISMATCHED.items() if (count := getattr(self, key))]

    def notes(self) -> list[str]:
        """The `findings`, and then the `sources`. They quote users' names: print as text."""
        return self.findings() + self.sources()

    def sources(self) -> list[str]:
        """Plain sentences on where the roles, the names and the splits came from."""
        roles = [f"{role} from column {column!r}" for role, column in self.columns.items()]
        notes = [f"Read {', '.join(roles)}."] if roles else []
        if self.dictionaries:
            notes.append(f"Ids became the names in {' and '.join(self.dictionaries)}.")
        if self.described_entities or self.described_relations:
            counts = {"entities": self.described_entities, "relations": self.described_relations}
            described = " and ".join(f"{count:,} {what}" for what, count in counts.items() if count)
            notes.append(f"The data itself describes {described}.")
        if self.division:
            notes.append(self.division.summary)
        return notes

    def findings(self) -> list[str]:
        """Plain sentences on what was dropped or is suspicious."""
        notes = [text.format(count) for key, text in _DROPPED.items() if (count := getattr(self, key))]
        for what, field in (("entities", "unseen_entity_triples"), ("relations", "unseen_relation_triples")):
            if count := getattr(self, f"unseen_{what}"):
                where = " and ".join(f"{getattr(s, field):,} {name}" for name, s in self.held_out.items())
                notes.append(f"Training never saw {count:,} of the {what}; they occur in {where} triples.")
        if self.grouping and self.grouping.restated:
            pairs = "; ".join(" and ".join(map(repr, pair)) for pair in self.grouping.relations)
            notes.append(
                f"{self.grouping.restated:,} triples state a fact that another relation states too, "
                f"so they were split together, as under {pairs}."
            )
        if mirrored := self.mirrored_relations:
            shown = [
                f"{m.relation!r} by {'itself' if m.mirror == m.relation else repr(m.mirror)} ({m.share:.0%})"
                for m in mirrored[:5]
            ]
            more = f" and {len(mirrored) - 5:,} more" if len(mirrored) > 5 else ""
            notes.append(f"Mirrored relations: {', '.join(shown)}{more}.")
        if any(split.linked_share for split in self.held_out.values()):
            shares = " and ".join(f"{s.linked_share:.1%} of {name}" for name, s in self.held_out.items())
            notes.append(f"{shares} pairs are already linked in training, which makes them easier to guess.")
        if self.look_alikes:
            groups = "; ".join(" and ".join(map(repr, group)) for group in self.look_alikes)
            notes.append(f"Some names look alike, and are read as different: {groups}.")
        if self.missing_marks:
            marks = ", ".join(map(repr, self.missing_marks))
            notes.append(f"Read as names: {marks}. If that marks a missing value, remove those rows.")
        if self.relations > max(50, self.entities / 2):
            notes.append("There are very many relations for so few entities. Are the columns in order?")
        return notes + self.table_notes
