"""A dataset on its way to the store: tidied, numbered, described and written."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autosub.data.dataset import SPLITS, Manifest, fingerprint_of
from autosub.data.drafting.described import Described, with_fields
from autosub.data.drafting.linkage import Linkage
from autosub.data.drafting.withheld import FIELDS, none_withheld, write_withheld
from autosub.data.keys import distinct, occur_in
from autosub.data.report import EXAMPLES, DataReport, Division, Grouping, HeldOut, Mirrored
from autosub.data.spelling import MISSING_MARKS


@dataclass
class Draft:
    """Triples [n, 3] by split, as positions in `entities` and `relations`."""

    name: str
    entities: pa.Array
    relations: pa.Array
    splits: dict[str, np.ndarray]
    types: pa.Array | None = None
    negatives: dict[str, np.ndarray] = field(default_factory=dict)
    evaluator: str | None = None
    declared_entities: int = 0
    """This many entities, from the first on, count as training's even without a triple, and keep their ids."""
    declared_relations: int = 0
    """The same for relations."""
    counts: Counter[str] = field(default_factory=Counter)
    """What was dropped, by `DataReport`'s field."""
    described: Described = field(default_factory=Described)
    withheld: pa.Table = field(default_factory=none_withheld)
    grouping: Grouping | None = None
    division: Division | None = None
    columns: dict[str, str | int] = field(default_factory=dict)
    dictionaries: list[str] = field(default_factory=list)
    examples: list[list[str]] = field(default_factory=list)
    """This and the four fields above go into the `DataReport`."""

    def by_name(self, triples: np.ndarray) -> list[list[str]]:
        """The names in a few `triples`."""
        return [[self.entities[h].as_py(), self.relations[r].as_py(), self.entities[t].as_py()] for h, r, t in triples]

    def drop(self, split: str, rows: np.ndarray, reason: str) -> None:
        """Remove and count the marked `rows` of a split."""
        if rows.any():
            self.counts[reason] += int(rows.sum())
            self.splits[split] = self.splits[split][~rows]
            if split in self.negatives:
                self.negatives[split] = self.negatives[split][~rows]

    def withhold(self, triples: np.ndarray) -> None:
        """Keep the names of `triples`, which are true but go into no split."""
        if not len(triples):
            return
        head, relation, tail = triples.T
        types = pa.nulls(len(self.entities), pa.string()) if self.types is None else self.types
        names = self.entities.take(head), self.relations.take(relation), self.entities.take(tail)
        columns = dict(zip(FIELDS, (*names, types.take(head), types.take(tail)), strict=True))
        self.withheld = pa.concat_tables([self.withheld, with_fields(FIELDS, columns)])

    def keep_targets(self, split: str, is_target: np.ndarray, reason: str) -> None:
        """Withhold and count the rows of a held-out split whose relations `is_target` does not mark."""
        is_off_target = ~is_target[self.splits[split][:, 1]]
        self.withhold(self.splits[split][is_off_target])
        self.drop(split, is_off_target, reason)

    def tidy(self) -> None:
        """Drop repeated triples, and held-out ones that stand in training. OGB's held-out rows all stay."""
        for split in SPLITS:
            if split in self.negatives:
                continue
            rows = distinct(self.splits[split])
            self.counts["duplicates"] += len(self.splits[split]) - len(rows)
            self.splits[split] = rows
            if split != "train":
                self.drop(split, occur_in(rows, self.splits["train"]), "held_out_in_train")

    def store(self, folder: Path) -> None:
        """Number the names by the split that first has them, and write the stored form."""
        entity_order, entity_ends = self._order([0, 2], len(self.entities), self.declared_entities)
        relation_order, relation_ends = self._order([1], len(self.relations), self.declared_relations)
        entity_id, relation_id = _inverse(entity_order), _inverse(relation_order)
        arrays = {f"{split}_negatives": rows for split, rows in self.negatives.items()}
        for split in SPLITS:
            head, relation, tail = self.splits[split].T
            rows = np.column_stack([entity_id[head], relation_id[relation], entity_id[tail]])
            arrays[split] = rows if split in self.negatives else distinct(rows)
        entities, relations = self.entities.take(entity_order), self.relations.take(relation_order)

        for name, array in arrays.items():
            np.save(folder / name, array)
        for name, names in (("entities", self.entities), ("entity_types", self.types)):
            if names is not None:
                (folder / f"{name}.json").write_text(json.dumps(names.take(entity_order).to_pylist()))
        self.described.write(folder)
        write_withheld(self.withheld, folder)
        linkage = Linkage(arrays["train"])
        ends = entity_ends[0], relation_ends[0]
        manifest = Manifest(
            name=self.name,
            fingerprint=fingerprint_of(folder, relations.to_pylist(), ends),
            relations=relations.to_pylist(),
            train_relations=relation_ends[0],
            train_entities=entity_ends[0],
            valid_entities=entity_ends[1],
            evaluator=self.evaluator,
            leave_out=linkage.leave_out(arrays["valid"], self.grouping.target_share if self.grouping else 0),
            report=self._report(arrays, entities, relations, linkage, *ends),
        )
        (folder / "dataset.json").write_text(json.dumps(manifest.model_dump(), indent=1))

    def _order(self, columns: list[int], count: int, declared: int) -> tuple[np.ndarray, list[int]]:
        """Order the `count` entities or relations, which stand in `columns`, by the first split that has them.

        Gives the positions of those in use, in that order, and for each split how many it and the earlier ones have.
        """
        first = np.full(count, len(SPLITS), np.int8)
        for group in reversed(range(len(SPLITS))):
            first[self.splits[SPLITS[group]][:, columns]] = group
        first[:declared] = 0
        ends = [int((first <= group).sum()) for group in range(len(SPLITS))]
        return np.argsort(first, kind="stable")[: ends[-1]], ends

    def _report(
        self,
        splits: dict[str, np.ndarray],
        entities: pa.Array,
        relations: pa.Array,
        linkage: Linkage,
        train_entities: int,
        train_relations: int,
    ) -> DataReport:
        def held_out(rows: np.ndarray) -> HeldOut:
            mirror, other = linkage.links(rows)
            return HeldOut(
                unseen_entity_triples=int((rows[:, [0, 2]] >= train_entities).any(1).sum()),
                unseen_relation_triples=int((rows[:, 1] >= train_relations).sum()),
                linked_share=(mirror | other).sum() / max(len(rows), 1),
                mirrored_share=mirror.sum() / max(len(rows), 1),
            )

        train, valid, test = (splits[split] for split in SPLITS)
        names = relations.to_pylist()
        mirrors = [Mirrored(relation=names[r], mirror=names[m], share=s) for r, m, s in linkage.mirrors()]
        return DataReport(
            entities=len(entities),
            relations=len(relations),
            train=len(train),
            valid=len(valid),
            test=len(test),
            self_loops=int((train[:, 0] == train[:, 2]).sum()),
            unseen_entities=len(entities) - train_entities,
            unseen_relations=len(relations) - train_relations,
            test_in_valid=int(occur_in(test, valid).sum()),
            mirrored_relations=mirrors,
            look_alikes=(_look_alikes(relations) + _look_alikes(entities))[:3],
            missing_marks=[mark for mark in MISSING_MARKS if _has(entities, mark) or _has(relations, mark)],
            held_out={"valid": held_out(valid), "test": held_out(test)},
            grouping=self.grouping,
            division=self.division,
            described_entities=len(self.described.entities),
            described_relations=len(self.described.relations),
            columns=self.columns,
            dictionaries=self.dictionaries,
            examples=self.examples or self.by_name(self.splits["train"][:EXAMPLES]),
        ).model_copy(update=self.counts)


def _inverse(order: np.ndarray) -> np.ndarray:
    """By old position, the new id that `order` gives it."""
    ids = np.zeros(order.max(initial=0) + 1, np.int32)
    ids[order] = np.arange(len(order))
    return ids


def _has(names: pa.Array, name: str) -> bool:
    return pc.index(names, name).as_py() >= 0


def _look_alikes(names: pa.Array) -> list[list[str]]:
    """Up to three groups of `names` that differ only in letter case, letter width or a final full stop."""
    folded = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(names, "NFKD")), ".")
    codes = folded.dictionary_encode().indices.to_numpy()
    return [names.filter(codes == code)[:3].to_pylist() for code in np.flatnonzero(np.bincount(codes) > 1)[:3]]
