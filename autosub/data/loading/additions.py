"""Adds triples to the training split of a stored dataset.

The held-out splits keep all that they had. Splitting the grown data anew could hold out a triple that an earlier model
trained on, and its weights would then flatter the figures.
"""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autosub.config.source import Source
from autosub.data import limits
from autosub.data.dataset import SPLITS, Dataset
from autosub.data.drafting.described import Described
from autosub.data.drafting.draft import Draft
from autosub.data.drafting.withheld import read_withheld
from autosub.data.keys import distinct, occur_in
from autosub.data.loading.derive import restatements_among, with_new_names
from autosub.data.loading.load import Located, cache_inputs, cached_dataset
from autosub.data.loading.read import read_triples
from autosub.data.readers.options import Options
from autosub.data.spelling import canonical, unguarded
from autosub.errors import InputError

_SHOWN_RELATIONS = 5


class Grown(NamedTuple):
    """A dataset with more training triples. The earlier training entities and relations keep their ids."""

    dataset: Dataset
    added: np.ndarray
    """The rows of `dataset.train` that are new."""
    notes: list[str]
    """What became of the given triples, in sentences. They quote the data, so they are shown and never stored."""


def add_triples(dataset: Dataset, source: Source) -> Grown:
    """`dataset` with all the triples at `source.data`, which are read under `source.columns`.

    A triple that is held out stays so. Where autosub made the split, its restatements join it there.

    Raises:
        InputError: The file cannot be read, does not type its entities as `dataset` does, or has nothing new.
    """
    data = Located.of(source.data)
    options = replace(Options.of(source), types_are_in_names=dataset.entity_types is not None)
    given = read_triples(data.path.name, data.path, data.files, source.columns, options)
    draft, rows = _joined(dataset, _respelt(given, dataset))

    is_trained = occur_in(rows, dataset.train)
    fresh = rows[~is_trained]
    for split in SPLITS[1:]:
        fresh = _without_held_out(draft, split, fresh, source.target_relations)
    if not len(fresh):
        raise InputError(f"{data.path}: the model's data has all of these triples already, so there is nothing to add.")
    draft.splits["train"] = np.concatenate([dataset.train, fresh])

    reading = source.model_dump(mode="json", include={"columns", "incomplete_rows", "target_relations"})
    grown = cached_dataset(lambda: draft, "added", *cache_inputs(dataset), data.content, reading)
    notes = _notes(dataset, grown, rows, trained=int(is_trained.sum()))
    return Grown(grown, np.flatnonzero(~occur_in(grown.train, dataset.train)), notes)


def _respelt(given: Draft, dataset: Dataset) -> Draft:
    """`given` with its names as `dataset` spells them, in case they come from a file that autosub wrote.

    Such a file guards names against spreadsheets, and has whole names, as in `drug:7`, beside their types.
    The names of the result may repeat.
    """
    entities, relations = pa.array(dataset.entities), pa.array(dataset.relations)
    names = unguarded(given.entities, entities)
    if given.types is not None:
        typed = zip(given.entities.to_pylist(), given.types.to_pylist(), strict=True)
        cells = unguarded(pa.array([name[len(kind) + 1 :] for name, kind in typed], pa.string()), entities)
        is_whole = pc.and_not(pc.is_in(cells, entities), pc.is_in(names, entities))
        names = pc.if_else(is_whole, cells, names)
    relation_names = unguarded(given.relations, relations)
    described = Described(
        _renamed(given.described.entities, given.entities, names),
        _renamed(given.described.relations, given.relations, relation_names),
    )
    return replace(given, entities=names, relations=relation_names, described=described)


def _renamed(described: pa.Table, old: pa.Array, new: pa.Array) -> pa.Table:
    """`described`, where each id among the `old` names is the `new` one at the same position."""
    if not len(described):
        return described
    ids = described["id"].combine_chunks()
    return described.set_column(0, "id", pc.coalesce(new.take(pc.index_in(ids, old)), ids))


def _joined(dataset: Dataset, given: Draft) -> tuple[Draft, np.ndarray]:
    """A draft of `dataset` with the new names of `given` after its own; and the given triples under those ids."""
    entities, entity_id = with_new_names(pa.array(dataset.entities), given.entities)
    relations, relation_id = with_new_names(pa.array(dataset.relations), given.relations)
    limits.refuse_over(limits.ENTITIES, len(entities), "entities, the model's included", given.name)
    limits.refuse_over(limits.RELATIONS, len(relations), "relations, the model's included", given.name)
    draft = Draft(
        dataset.name,
        entities,
        relations,
        splits={split: getattr(dataset, split) for split in SPLITS},
        types=_types(dataset, given, new_names=entities[dataset.entity_count :]),
        negatives=dict(dataset.negatives),
        evaluator=dataset.evaluator,
        declared_entities=dataset.graph.entities,
        declared_relations=dataset.graph.relations // 2,
        counts=Counter(given.counts),
        described=Described.merge([given.described, Described.read(dataset.folder)]),
        withheld=read_withheld(dataset.folder),
        grouping=dataset.report.grouping,
        columns=given.columns,
        examples=given.examples,
    )
    head, relation, tail = np.concatenate(list(given.splits.values())).T
    return draft, distinct(np.column_stack([entity_id[head], relation_id[relation], entity_id[tail]]))


def _types(dataset: Dataset, given: Draft, new_names: pa.Array) -> pa.Array | None:
    """The type of each entity, old and new; None if `dataset` has no types.

    A type is part of its entity's name, so new entities without one are refused: they could never match a typed name.
    """
    if dataset.entity_types is None:
        return None
    own = pa.array(dataset.entity_types)
    if given.types is not None:
        return pa.concat_arrays([own, given.types.take(pc.index_in(new_names, given.entities))])
    if len(new_names):
        raise InputError(f"{given.name} needs the columns head_type and tail_type, as the model's data has them.")
    return own


def _without_held_out(draft: Draft, split: str, fresh: np.ndarray, targets: tuple[str, ...] | None) -> np.ndarray:
    """The `fresh` triples that give away nothing in `split`. Restatements that can be scored are added to that."""
    held = draft.splits[split]
    fresh = fresh[~occur_in(fresh, held)]
    if not (draft.grouping and len(held) and len(fresh)):
        return fresh
    everything = np.concatenate([*draft.splits.values(), fresh])
    restates = occur_in(fresh, restatements_among(everything, held))
    draft.splits[split] = np.concatenate([held, fresh[restates]])
    if targets:
        is_target = np.isin(draft.relations.to_pylist(), [canonical(name) for name in targets])
        draft.keep_targets(split, is_target, "restated_off_target")
    return fresh[~restates]


def _notes(before: Dataset, after: Dataset, given: np.ndarray, trained: int) -> list[str]:
    """What became of the `given` triples, of which `trained` stood in training already."""
    added, entities = len(after.train) - len(before.train), after.entity_count - before.entity_count
    relations = after.relations[before.graph.relations // 2 : after.graph.relations // 2]
    notes = [f"Added {added:,} triples, with {entities:,} new entities and {len(relations):,} new relations."]
    if relations:
        shown = ", ".join(map(repr, relations[:_SHOWN_RELATIONS]))
        notes.append(f"The new relations are {shown}{' and more' * (len(relations) > _SHOWN_RELATIONS)}.")
    if trained:
        notes.append(f"{trained:,} of the given triples stand in training already.")
    if held_out := len(given) - trained - added:
        notes.append(f"{held_out:,} of the given triples state a held-out fact, and stay out of training.")
    if (given[:, ::2] >= before.entity_count).all():
        notes.append("None of the given entities is in the model's data. Are they spelt as they are there?")
    return notes
