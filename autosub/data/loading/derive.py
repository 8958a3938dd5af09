"""Derives from a stored dataset the one that a trained model needs, to be evaluated on it or to answer queries."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autosub.data import limits
from autosub.data.dataset import SPLITS, Dataset
from autosub.data.drafting.described import Described
from autosub.data.drafting.draft import Draft
from autosub.data.drafting.links import Links
from autosub.data.drafting.restatements import find_restatements, number_facts
from autosub.data.drafting.withheld import none_withheld, read_withheld
from autosub.data.keys import occur_in
from autosub.errors import InputError

_DROPPED_IN_READING = {
    "duplicates",
    "false_rows",
    "held_out_in_train",
    "incomplete_rows",
    "later_off_target",
    "literals",
    "off_target",
    "restated_off_target",
    "title_lines",
}


def aligned(dataset: Dataset, trained_on: Dataset) -> Draft:
    """The draft behind `load.align`: `dataset` under the relation ids of `trained_on`, holding out nothing learnt."""
    known = trained_on.relations[: trained_on.graph.relations // 2]
    if set(known).isdisjoint(dataset.relations[: dataset.graph.relations // 2]):
        raise InputError(
            f"{dataset.name} has no relation in common with {trained_on.name}, which the model trained on. "
            f"The model knows {', '.join(map(repr, known[:3]))}{' and more' * (len(known) > 3)}."
        )
    ids = {name: index for index, name in enumerate(dict.fromkeys(known + dataset.relations))}
    limits.refuse_over(limits.RELATIONS, len(ids), "relations, the model's included", dataset.name)
    relation_id = np.array([ids[name] for name in dataset.relations])
    draft = _draft(dataset, list(ids), len(known))
    draft.splits = {split: getattr(dataset, split).copy() for split in SPLITS}
    draft.negatives, draft.evaluator = dict(dataset.negatives), dataset.evaluator
    draft.declared_entities = dataset.graph.entities
    for rows in draft.splits.values():
        rows[:, 1] = relation_id[rows[:, 1]]

    # The triples that the model trained on, under this dataset's ids; -1 is an entity that this dataset lacks.
    own_id = pc.index_in(pa.array(trained_on.entities), draft.entities).fill_null(-1).to_numpy()
    head, relation, tail = trained_on.train.T
    learnt = np.column_stack([own_id[head], relation, own_id[tail]])
    learnt = learnt[(learnt >= 0).all(1)]
    if dataset.report.grouping:  # autosub made the split. A user's own loses only the very triples that were learnt.
        learnt = restatements_among(np.concatenate(list(draft.splits.values())), learnt)
    for split in SPLITS[1:]:
        moved = occur_in(draft.splits[split], learnt)
        draft.splits["train"] = np.concatenate([draft.splits["train"], draft.splits[split][moved]])
        draft.drop(split, moved, "trained_on")
    draft.drop("train", draft.splits["train"][:, 1] >= len(known), "unknown_relation_edges")
    return draft


def restatements_among(triples: np.ndarray, learnt: np.ndarray) -> np.ndarray:
    """Those of `triples` that state a fact of `learnt`, in whatever direction and under whatever relation."""
    links = Links(np.concatenate([triples, learnt]))
    # Restatements are also sought among `triples` alone, as the split did: among both sets they may be too few to show.
    restatements = np.concatenate([find_restatements(links), find_restatements(Links(triples))])
    fact = number_facts(links, restatements)
    return triples[np.isin(fact[links.find(triples)], fact[links.find(learnt)])]


def merged(dataset: Dataset) -> Draft:
    """The draft behind `load.all_known`: every triple of `dataset` as a training triple."""
    relations = dataset.graph.relations // 2
    draft = _draft(dataset, dataset.relations, relations)
    rows = np.concatenate([dataset.train, dataset.valid, dataset.test, _release_withheld(draft)])
    draft.splits = {"train": rows, "valid": rows[:0], "test": rows[:0]}
    draft.declared_entities = dataset.entity_count
    draft.drop("train", rows[:, 1] >= relations, "unknown_relation_edges")
    return draft


def with_new_names(names: pa.Array, others: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """`names`, followed by the distinct `others` that they lack; and the position there of each of `others`."""
    joined = pa.concat_arrays([names, others.filter(pc.invert(pc.is_in(others, names))).unique()])
    return joined, pc.index_in(others, joined).to_numpy()


def _release_withheld(draft: Draft) -> np.ndarray:
    """Take out the withheld triples of `draft`, and return those of its declared relations. It gains their entities."""
    relations = draft.relations[: draft.declared_relations]
    triples = draft.withheld.filter(pc.is_in(draft.withheld["relation"], relations))
    draft.withheld = none_withheld()
    if not len(triples):
        return np.empty((0, 3), np.int32)

    def of_both_ends(suffix: str) -> pa.Array:
        return pa.concat_arrays(triples[f"head{suffix}"].chunks + triples[f"tail{suffix}"].chunks)

    ends, earlier = of_both_ends(""), len(draft.entities)
    draft.entities, entity = with_new_names(draft.entities, ends)
    if draft.types is not None:
        new_types = of_both_ends("_type").take(pc.index_in(draft.entities[earlier:], ends))
        draft.types = pa.concat_arrays([draft.types, new_types])
    head, tail = np.split(entity, 2)
    return np.column_stack([head, pc.index_in(triples["relation"], relations).to_numpy(), tail])


def _draft(dataset: Dataset, relations: list[str], declared: int) -> Draft:
    """A draft with the names of `dataset` and no triples yet. The first `declared` relations count as training's."""
    return Draft(
        dataset.name,
        pa.array(dataset.entities),
        pa.array(relations),
        splits={},
        types=pa.array(dataset.entity_types) if dataset.entity_types else None,
        declared_relations=declared,
        described=Described.read(dataset.folder),
        withheld=read_withheld(dataset.folder),
        counts=Counter(dataset.report.model_dump(include=_DROPPED_IN_READING | {"unknown_relation_edges"})),
    )
