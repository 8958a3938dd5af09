"""Finds the relations that say the same thing twice, such as `parent_of` and `child_of`.

A relation is *restated* by another if the other links most of its pairs of entities too, more often than chance
explains. Several relations may do so between them, as `father_of` and `mother_of` do for `child_of`. Direction plays
no part, so inverses and synonyms are one case. A *fact* is a link together with its restatements.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from autosub.data.drafting.links import Links
from autosub.data.keys import spans

_SAMPLE = 1000
"""A relation is judged on at most this many links, which bounds time and memory where pairs have many relations."""
_MOST = 0.5
"""The share of a relation's links that another must restate, not counting those that it would meet by chance."""
_FALSE_ALARMS = 1e-3
"""How often a relation of random links may be taken for restated."""
_CROWD = 8
"""Beyond this many relations between two entities, each further one makes it likelier that two meet by chance."""
_PARTS = 256
"""The most relations that are tried as *parts* of a *union*: several that restate a relation between them."""
_DISJOINT = 0.8
"""The share of a part's links that no larger part of the same union may have."""
_RARE = 0.1
"""A relation with less than this share of another's links is rare beside it."""


def find_restatements(links: Links) -> np.ndarray:
    """[n, 2] of (relation, a relation that restates it)."""
    sizes, degree = np.bincount(links.relation), np.bincount(links.ends.ravel())
    found = [np.empty((0, 2), np.int64)]
    for relation, positions in enumerate(links.by_relation):
        if len(positions) > _SAMPLE:
            generator = np.random.RandomState(0)  # a stream that NumPy never changes
            positions = np.unique(positions[generator.randint(len(positions), size=_SAMPLE)])
        if len(positions):
            others = _restating(links, relation, positions, sizes, degree)
            found.append(np.column_stack([np.full(len(others), relation), others]))
    return np.concatenate(found)


def number_facts(links: Links, restatements: np.ndarray) -> np.ndarray:
    """By link, the number of its fact. The numbers count from 0, without gaps.

    Restatements chain: if a restates b and b restates c, then a and c state one fact wherever they meet. But a rare
    relation joins only the links of its own pairs, or one odd triple would tie two large relations together.
    """
    if not len(restatements):
        return np.arange(len(links))
    sizes = np.bincount(links.relation, minlength=restatements.max() + 1)
    is_rare = sizes[restatements[:, 0]] < _RARE * sizes[restatements[:, 1]]
    family = _components(len(sizes), restatements[~is_rare])
    pair = links.keys - links.relation
    keys, fact = np.unique(pair + family[links.relation], return_inverse=True)

    rare, common = restatements[is_rare & (sizes[restatements[:, 0]] > 0)].T
    joins = [np.empty((0, 2), np.int64)]
    for relation, other_family in np.unique(np.column_stack([rare, family[common]]), axis=0):
        positions = links.by_relation[relation]
        wanted = pair[positions] + other_family
        other = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        joins.append(np.column_stack([fact[positions], other])[keys[other] == wanted])
    return _components(len(keys), np.concatenate(joins))[fact]


def _restating(links: Links, relation: int, sample: np.ndarray, sizes: np.ndarray, degree: np.ndarray) -> np.ndarray:
    """The relations that restate `relation`, judged on its links at the positions `sample`."""
    start, width = links.same_pair(sample)
    if np.mean(width > 1) < _MOST:
        return np.empty(0, np.int64)
    met = links.relation[spans(start, width)]
    counts = np.bincount(met)
    counts[relation] = 0
    others = np.flatnonzero(counts)
    share, frequency = counts[others] / len(sample), sizes[others] / len(links)

    first, second = degree[links.ends[sample]].T
    chance = _chance(frequency, first * second / (2 * len(links)) + np.maximum(width - _CROWD, 0))
    # Each other relation gets a part of the allowance for false alarms, in proportion to its size.
    is_clear = bdtrc(counts[others] - 1, len(sample), chance) < _FALSE_ALARMS * frequency
    is_most = share - chance >= _MOST * (1 - chance)
    # Rare relations give too few links for that test, but two with the very same pairs are seldom an accident.
    is_copy = (share == 1) & (sizes[others] == sizes[relation]) & (sizes[relation] > 1) & (chance < _MOST)
    alone = others[(is_clear & is_most) | is_copy]

    parts = others[is_clear & (chance < share / 4)]
    # Among a crowd of relations, some set always covers the pairs.
    if np.isin(parts, alone).all() or np.median(width) > _CROWD:
        return alone
    parts = parts[np.argsort(-counts[parts], kind="stable")][:_PARTS]
    covers = np.zeros((len(parts) + 1, len(sample)), bool)  # the last row takes the relations that are no part
    row = np.full(len(counts), len(parts))
    row[parts] = np.arange(len(parts))
    covers[row[met], np.repeat(np.arange(len(sample)), width)] = True
    return np.union1d(alone, parts[_unions(covers[:-1])])


def _chance(frequency: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """By relation, the share of some pairs that it would link at random: the mean of min(1, frequency * expected).

    `frequency` is each relation's share of all links, and `expected` the links that each pair would have at random.
    """
    expected = np.sort(expected)
    uncertain = np.searchsorted(expected, 1 / frequency)
    totals = np.r_[0, np.cumsum(expected)]
    return (frequency * totals[uncertain] + len(expected) - uncertain) / len(expected)


def _unions(covers: np.ndarray) -> list[int]:
    """The rows of `covers` [parts, links], largest first, that form near-disjoint sets which cover most links."""
    found: list[int] = []
    left = list(range(len(covers)))
    while left:
        covered, union = np.zeros(covers.shape[1], bool), []
        for part in left:
            if covered[covers[part]].mean() <= 1 - _DISJOINT:
                covered |= covers[part]
                union.append(part)
        if covered.mean() < _MOST:
            break
        found += union
        left = [part for part in left if part not in union]
    return found


def _components(count: int, edges: np.ndarray) -> np.ndarray:
    """For each of `count` nodes, the number of its connected component under `edges`."""
    graph = coo_array((np.ones(len(edges), bool), (edges[:, 0], edges[:, 1])), shape=(count, count))
    return connected_components(graph, directed=False)[1]
