"""Splits one set of triples by a seeded hash of their names, so that a grown file keeps most in place.

The unit is a *fact*: a triple together with its exact mirror and its restatements under other relations.
"""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from autosub.config.source import Split
from autosub.data.dataset import SPLITS
from autosub.data.draft import Draft
from autosub.data.links import Links
from autosub.data.report import Grouping
from autosub.data.restatements import find_restatements, number_facts

_TRAIN, _VALID, _TEST = range(3)
_EXAMPLES = 5


@dataclass(frozen=True)
class _Facts:
    links: Links
    of_link: np.ndarray
    """By link, its fact."""
    draw: np.ndarray
    """By fact, a number in [0, 1] that the names and the seed decide."""
    part: np.ndarray
    """By fact, its position in SPLITS."""


def hash_split(draft: Draft, triples: np.ndarray, targets: np.ndarray, split: Split) -> None:
    """Divide distinct `triples` into the splits of `draft`, holding out only facts of relations marked in `targets`.

    Restatements of a held-out fact that are outside `targets` are dropped and counted.
    """
    links = Links(triples)
    restatements = find_restatements(links)
    fact = number_facts(links, restatements)
    leader = _leaders(links, fact, draft.relations.to_pylist(), targets)
    draw = _draws(links, draft, split.seed)[leader]
    # Test takes the lowest draws, so that changing the validation share leaves it alone.
    part = np.full(len(draw), _TRAIN, np.int8)
    part[draw < split.test + split.valid] = _VALID
    part[draw < split.test] = _TEST
    part[~targets[links.relation[leader]]] = _TRAIN

    facts = _Facts(links, fact, draw, part)
    _keep_in_training(facts, links.ends)
    _keep_in_training(facts, links.relation[:, None])
    _represent(facts, leader, targets)

    triple_fact = fact[links.find(triples)]
    triple_part = part[triple_fact]
    draft.splits = {name: triples[triple_part == index] for index, name in enumerate(SPLITS)}
    for name in SPLITS[1:]:
        draft.drop(name, ~targets[draft.splits[name][:, 1]], "restated_off_target")
    is_restated = (np.bincount(fact) > 1)[triple_fact]
    draft.grouping = Grouping(
        restated=int(is_restated.sum()),
        target_share=float(is_restated[targets[triples[:, 1]]].mean()),
        relations=_largest_pairs(restatements, np.bincount(links.relation), draft.relations),
    )


def _leaders(links: Links, fact: np.ndarray, relations: list[str], targets: np.ndarray) -> np.ndarray:
    """By fact, the link whose draw it takes: a target's if it has one, and then that of the shortest relation name.

    Sizes play no part, since they change as a file grows. A fact thus stays in place when it gains a restatement
    outside the targets or with a longer name, such as `treats_inverse`.
    """
    order = sorted(range(len(relations)), key=lambda at: (not targets[at], len(relations[at]), relations[at]))
    rank = np.argsort(order).astype(np.int32)[links.relation]
    best = np.full(fact.max() + 1, len(relations), np.int32)
    np.minimum.at(best, fact, rank)
    leading = np.flatnonzero(rank == best[fact])
    leader = np.empty_like(leading)
    leader[fact[leading]] = leading
    return leader


def _draws(links: Links, draft: Draft, seed: int) -> np.ndarray:
    """By link, a number in [0, 1] that depends on its three names and the seed alone."""

    def hashes(names: pa.Array) -> np.ndarray:
        salt = seed.to_bytes(8, "little")
        digests = (blake2b(name.encode(), digest_size=8, salt=salt).digest() for name in names.to_pylist())
        return np.frombuffer(b"".join(digests), "<u8")

    entity, relation = hashes(draft.entities), hashes(draft.relations)
    return _mix(_mix(entity[links.ends[:, 0]] + entity[links.ends[:, 1]]) ^ relation[links.relation]) / 2.0**64


def _mix(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def _keep_in_training(facts: _Facts, ids: np.ndarray) -> None:
    """Give each id that training lacks its fact with the highest draw. `ids` is [links, columns]."""
    trained = np.zeros(ids.max() + 1, bool)
    trained[ids[facts.part[facts.of_link] == _TRAIN]] = True
    link, column = np.nonzero(~trained[ids])
    fact = facts.of_link[link]
    order = np.argsort(-facts.draw[fact], kind="stable")
    _, first = np.unique(ids[link, column][order], return_index=True)
    facts.part[fact[order][first]] = _TRAIN


def _represent(facts: _Facts, leader: np.ndarray, targets: np.ndarray) -> None:
    """Give each target relation a fact in validation and in test, if another split can spare one."""
    links, part = facts.links, facts.part
    link_part = part[facts.of_link]
    sizes = np.stack([np.bincount(links.relation[link_part == p], minlength=len(targets)) for p in range(3)], axis=1)
    first, second = links.ends[leader[part == _TRAIN]].T
    degree = np.bincount(np.r_[first, second[first != second]])
    lacking = np.flatnonzero((targets & (sizes == 0).any(1))[links.relation])
    lacking = lacking[np.argsort(facts.draw[facts.of_link[lacking]], kind="stable")]
    for link, start, width in zip(lacking, *links.same_pair(lacking), strict=True):
        size, fact = sizes[links.relation[link]], facts.of_link[link]
        if size.all():
            continue
        pair, origin = slice(start, start + width), part[fact]
        members = links.relation[pair][facts.of_link[pair] == fact]
        must_remain = members if origin == _TRAIN else members[targets[members]]
        if sizes[must_remain, origin].min() < 2:
            continue
        if origin == _TRAIN:
            if degree[links.ends[link]].min() < 2:
                continue
            degree[links.ends[link]] -= 1  # once for a self-loop, as it was counted
        part[fact] = _VALID if not size[_VALID] else _TEST
        sizes[members, origin] -= 1
        sizes[members, part[fact]] += 1


def _largest_pairs(restatements: np.ndarray, sizes: np.ndarray, names: pa.Array) -> list[list[str]]:
    """A few pairs of relations that restate each other, by name: those whose smaller relation is largest."""
    pairs = np.unique(np.sort(restatements, axis=1), axis=0)
    largest = pairs[np.argsort(-sizes[pairs].min(1), kind="stable")[:_EXAMPLES]]
    return [names.take(pair).to_pylist() for pair in largest]
