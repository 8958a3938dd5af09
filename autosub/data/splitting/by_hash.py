"""Splits facts by a seeded hash of their names, so that a grown file keeps most in place."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from autosub.config.source import Split
from autosub.data.drafting.draft import Draft
from autosub.data.drafting.links import Links
from autosub.data.splitting.facts import TEST, TRAIN, VALID, Facts


@dataclass(frozen=True)
class _DrawnFacts:
    """Facts with the splits that their hashes gave them, which the rules below then adjust in place."""

    links: Links
    of_link: np.ndarray
    """By link, its fact."""
    draw: np.ndarray
    """By fact, a number in [0, 1] that the names and the seed decide."""
    part: np.ndarray
    """By fact, its position in SPLITS."""


def split_by_hash(draft: Draft, facts: Facts, split: Split) -> None:
    """Make the splits of `draft`, holding out only target facts."""
    links, targets = facts.links, facts.targets
    deciding = _deciding_links(links, facts.of_link, draft.relations.to_pylist(), targets)
    draw = _draws(links, draft, split.seed)[deciding]
    # Test takes the lowest draws, so that changing the validation share leaves it alone.
    part = np.full(len(draw), TRAIN, np.int8)
    part[draw < split.test + split.valid] = VALID
    part[draw < split.test] = TEST
    part[~targets[links.relation[deciding]]] = TRAIN

    drawn = _DrawnFacts(links, facts.of_link, draw, part)
    _keep_in_training(drawn, links.ends)
    _keep_in_training(drawn, links.relation[:, None])
    _fill_empty_splits(drawn, deciding, targets, splits=3 if split.test else 2)
    facts.divide(draft, part)


def name_hashes(names: pa.Array, seed: int) -> np.ndarray:
    """64 bits for each name, which depend on it and the seed alone."""
    salt = seed.to_bytes(8, "little")
    digests = (blake2b(name.encode(), digest_size=8, salt=salt).digest() for name in names.to_pylist())
    return np.frombuffer(b"".join(digests), "<u8")


def _deciding_links(links: Links, fact: np.ndarray, relations: list[str], targets: np.ndarray) -> np.ndarray:
    """By fact, the link whose draw it takes: a target's if it has one, and then that of the shortest relation name.

    Sizes play no part, since they change as a file grows. A fact thus stays in place when it gains a restatement
    outside the targets or with a longer name, such as `treats_inverse`.
    """
    order = sorted(range(len(relations)), key=lambda at: (not targets[at], len(relations[at]), relations[at]))
    rank = np.argsort(order).astype(np.int32)[links.relation]
    best = np.full(fact.max() + 1, len(relations), np.int32)
    np.minimum.at(best, fact, rank)
    best_links = np.flatnonzero(rank == best[fact])
    deciding = np.empty_like(best_links)
    deciding[fact[best_links]] = best_links
    return deciding


def _draws(links: Links, draft: Draft, seed: int) -> np.ndarray:
    """By link, a number in [0, 1] that depends on its three names and the seed alone."""
    entity, relation = name_hashes(draft.entities, seed), name_hashes(draft.relations, seed)
    return _mix(_mix(entity[links.ends[:, 0]] + entity[links.ends[:, 1]]) ^ relation[links.relation]) / 2.0**64


def _mix(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def _keep_in_training(facts: _DrawnFacts, ids: np.ndarray) -> None:
    """Move facts to training until it has every entity or relation of `ids`, which is `[links, columns]`.

    One that training lacks gets back its fact with the highest draw.
    """
    trained = np.zeros(ids.max() + 1, bool)
    trained[ids[facts.part[facts.of_link] == TRAIN]] = True
    link, column = np.nonzero(~trained[ids])
    fact = facts.of_link[link]
    order = np.argsort(-facts.draw[fact], kind="stable")
    _, first = np.unique(ids[link, column][order], return_index=True)
    facts.part[fact[order][first]] = TRAIN


def _fill_empty_splits(facts: _DrawnFacts, deciding: np.ndarray, targets: np.ndarray, splits: int) -> None:
    """Give each target relation a fact in each of the first `splits` splits, if another split can spare one.

    A split cannot spare a relation's last fact, and training cannot spare an entity's last.
    """
    links, part = facts.links, facts.part
    link_part = part[facts.of_link]
    sizes = np.stack(
        [np.bincount(links.relation[link_part == p], minlength=len(targets)) for p in range(splits)], axis=1
    )
    first, second = links.ends[deciding[part == TRAIN]].T
    degree = np.bincount(np.r_[first, second[first != second]])
    lacking = np.flatnonzero((targets & (sizes == 0).any(1))[links.relation])
    lacking = lacking[np.argsort(facts.draw[facts.of_link[lacking]], kind="stable")]
    for link, start, width in zip(lacking, *links.same_pair(lacking), strict=True):
        size, fact = sizes[links.relation[link]], facts.of_link[link]
        if size.all():  # an earlier move has filled this relation's splits
            continue
        pair, origin = slice(start, start + width), part[fact]
        members = links.relation[pair][facts.of_link[pair] == fact]  # the relations under which this fact stands
        must_remain = members if origin == TRAIN else members[targets[members]]
        if sizes[must_remain, origin].min() < 2:
            continue
        if origin == TRAIN:
            if degree[links.ends[link]].min() < 2:
                continue
            degree[links.ends[link]] -= 1  # once for a self-loop, as it was counted
        part[fact] = VALID if not size[VALID] else TEST
        sizes[members, origin] -= 1
        sizes[members, part[fact]] += 1
