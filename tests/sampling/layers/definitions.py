"""The samplers' probabilities, written plainly. `rows` lists each seed's neighbours."""

import numpy as np
from scipy.optimize import brentq
from scipy.stats import norm

from autosub.sampling.layers import (
    CONVERGED,
    Adjacency,
    LaborSampler,
    LadiesSampler,
    NeighbourSampler,
    PladiesSampler,
)

ROUNDS = {"LABOR-0": 0, "LABOR-1": 1, "LABOR-2": 2, "LABOR-*": CONVERGED}
BY_FANOUT = ["NS", *ROUNDS]
BY_BUDGET = ["LADIES", "PLADIES"]
ALL = BY_FANOUT + BY_BUDGET


def make(name, sizes, **settings):
    if name in ROUNDS:
        return LaborSampler(sizes, rounds=ROUNDS[name], **settings)
    return {"NS": NeighbourSampler, "LADIES": LadiesSampler, "PLADIES": PladiesSampler}[name](sizes, **settings)


def csr(rows):
    return np.cumsum([0, *map(len, rows)]), np.array([t for row in rows for t in row], np.uint32)


def graph_of(rows, nodes=0):
    """Node s receives from `rows[s]`."""
    return Adjacency(*csr([*rows, *[[]] * (nodes - len(rows))]))


def edges_of(block):
    """{(source, target): weight}, in the graph's ids."""
    pairs = zip(block.nodes[block.source].tolist(), block.nodes[block.target].tolist(), strict=True)
    return dict(zip(pairs, block.weight.tolist(), strict=True))


def solve(importance, fanout):
    """The c at which Σ 1 / min(1, c π) is d² / k, by root finding."""
    importance = np.asarray(importance, float)
    if len(importance) <= fanout:
        return 1 / importance.min(initial=1)

    def excess(log_scale):
        return (1 / np.minimum(1, np.exp(log_scale) * importance)).sum() - len(importance) ** 2 / fanout

    return np.exp(brentq(excess, -200, 200))


def labor(rows, fanout, rounds):
    """{(t, s): p} after `rounds` updates of π, or after the first that lowers Σ π by under 1e-4 of itself."""
    pi = {t: 1.0 for row in rows for t in row}
    totals = [np.inf]
    while True:
        scale = [solve([pi[t] for t in row], fanout) for row in rows]
        if len(totals) > rounds or (len(totals) > 2 and totals[-1] >= (1 - 1e-4) * totals[-2]):
            return {(t, s): min(1, scale[s] * pi[t]) for s, row in enumerate(rows) for t in row}
        pi = {t: pi[t] * max(c for c, row in zip(scale, rows, strict=True) if t in row) for t in pi}
        totals.append(sum(pi.values()))


def scores(rows):
    return {t: sum(len(row) ** -2.0 for row in rows if t in row) for t in set().union(*rows)}


def pladies(rows, budget):
    score, factor = scores(rows), np.inf
    if len(score) > budget:
        factor = brentq(lambda factor: sum(min(1, factor * q) for q in score.values()) - budget, 0, 1e9)
    return {(t, s): min(1, factor * score[t]) for s, row in enumerate(rows) for t in row}


def probabilities(name, rows, size):
    """{(t, s): p}. LADIES has no closed form."""
    return pladies(rows, size) if name == "PLADIES" else labor(rows, size, ROUNDS.get(name, 0))


def by_source(probability):
    """{t: the largest p of its edges}."""
    return {t: max(p for (u, _), p in probability.items() if u == t) for t, _ in probability}


def assert_mean(samples, expected):
    """A z-test of each column's mean over independent rows, at a level of 1e-4 for all columns together."""
    samples = np.asarray(samples, float)
    error = samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
    limit = norm.isf(1e-4 / 2 / error.size)
    np.testing.assert_array_less(np.abs(samples.mean(axis=0) - expected), limit * error + 1e-5)
