"""`make bench`: autosub beside its baselines, on the same subgraphs, weights and threads, in one run.

Needs the extras `bench` and `scatter`. Name some of the parts below to run only those.
"""

import argparse
import itertools
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import networkx as nx
import numba
import numpy as np
import rivals
import torch
from default_path import default_learner, train_on
from geometric_peer import import_geometric
from rivals import learner_of
from timing import in_turn, print_table

from autosub.models.messages import MESSAGES
from autosub.models.plain import PlainBackend
from autosub.sampling.subgraph.ppr import PprRanker
from autosub.sampling.subgraph.queries import make_queries
from autosub.tasks.memory import keep_freed_memory
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.trainer import Trainer

Rows = Iterator[tuple[object, ...]]


def _row(what: str, target: str, ours: float, theirs: float, aided: float | None = None) -> tuple[object, ...]:
    return what, ours, theirs, f"{theirs / ours:.1f}x", target, f"{aided / ours:.1f}x" if aided else ""


def sampling(data: str) -> Rows:
    """The whole subgraph with its edges and features, against PPR alone."""
    learner = learner_of(data, 1000)
    graph, (head, relation, answer) = learner.dataset.graph, learner.task.probe(2048)
    simple = nx.Graph(learner.dataset.train[:, ::2].tolist())
    heads = itertools.cycle(head[head < graph.entities].tolist())

    def ours() -> float:
        covered = 0
        for first in range(0, len(head), 16):
            rows = slice(first, first + 16)
            batch = learner.subgraphs(make_queries(graph, head[rows], relation[rows]), learner.sizes)
            covered += (batch.entity == answer[rows][batch.query]).sum()
        return covered / len(head)

    fast, slow = in_turn(ours, lambda: nx.pagerank(simple, personalization={next(heads): 1}))
    exact, ranker = 0, PprRanker(graph, 0.15)
    for source, wanted in zip(head.tolist(), answer.tolist(), strict=True):
        entities, scores = ranker.push(source, 2e-7, graph.entities)
        exact += wanted in entities[np.argsort(-scores)[:1000]]
    what = (
        f"Sampling 1,000 entities, ms, against networkx (coverage {ours():.3f}; converged PPR {exact / len(head):.3f})"
    )
    yield _row(what, "300x", fast / len(head), slow)


def push(data: str) -> Rows:
    get_ppr = import_geometric().utils.get_ppr
    numba.set_num_threads(1)
    graph, threshold = learner_of(data, 1000).dataset.graph, 8e-6
    row = np.repeat(np.arange(len(graph.degree)), np.diff(graph.neighbour_ptr))
    edges, ranker = torch.tensor(np.stack([row, graph.neighbour])), PprRanker(graph, 0.15)
    heads = np.random.default_rng(0).choice(row, 256, replace=False)
    ours, theirs, setup = in_turn(
        lambda: [ranker.push(head, threshold, graph.entities) for head in heads.tolist()],
        lambda: get_ppr(edges, 0.15, threshold, torch.tensor(heads)),
        lambda: get_ppr(edges, 0.15, threshold, torch.tensor(heads[:1])),
        rounds=3,
    )
    yield _row("The push, ms, against PyG's get_ppr less its set-up", "2x", ours / 256, (theirs - setup) / 255)


def _beside_baselines(spec: rivals.Spec, rounds: int) -> list[float]:
    """Ours; the baseline, in a process with the stock allocator; and the baseline aided by our parts and allocator."""
    ours, aided = spec._replace(rival="ours"), spec._replace(rival="aided")
    return in_turn(
        lambda: rivals.run(ours),
        lambda: _apart().submit(rivals.run, spec).result(),
        lambda: rivals.run(aided),
        rounds=rounds,
    )


@cache
def _apart() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), rivals.use_stock_allocator)


def op(data: str) -> Rows:
    """Forward and backward over 8 subgraphs. Attention weights are an input with a gradient."""
    for message, reduce in itertools.product(MESSAGES, ("sum", "mean", "max")):
        target = "10x" if (message, reduce) == ("nbfnet", "sum") else "4x"
        yield _row(
            f"Op, `{message}` {reduce}, ms", target, *_beside_baselines(rivals.Spec("op", data, message, reduce), 3)
        )


def step(data: str) -> Rows:
    """A batch of 16, without sampling."""
    for message, work in itertools.product(("nbfnet", "oneshot"), ("training", "inference")):
        spec, what = rivals.Spec(work, data, message), f"{work.capitalize()}, `{message}`"
        yield _row(f"{what}, ms a query", "5x", *(time / 16 for time in _beside_baselines(spec, 2)))
        ours, aided = (rivals.peak_mb(spec._replace(rival=rival)) for rival in ("ours", "aided"))
        yield _row(f"{what}, MB", "4x", ours, _apart().submit(rivals.peak_mb, spec).result(), aided)


def products(data: str) -> Rows:
    """Against the matrix products alone: each layer's and the readout's, forward and both gradients."""
    learner, nodes = learner_of(data, 1000), 16 * 1000
    shapes = [(64, 32)] * 6 + [(32, 64)]
    operands = [(torch.randn(nodes, a), torch.randn(a, b), torch.randn(nodes, b)) for a, b in shapes]
    trainer, schedule = Trainer(learner), QuerySchedule(learner.config.training, 10**9)
    ours, dense = in_turn(
        lambda: trainer.run(schedule, trainer.queries + 160),
        lambda: [len((x @ w, g @ w.T, x.T @ g)) for _ in range(10) for x, w, g in operands],
    )
    yield (
        "Training step with sampling, ms a query, against its products",
        ours / 160,
        dense / 160,
        f"{ours / dense:.2f} as long",
        "2.5",
        "",
    )


def default(data: str) -> Rows:
    """All that a default search turns on, sampling included, at the two sizes that it trains at."""
    ours, theirs = (default_learner(data) for _ in range(2))
    theirs.model.backend = PlainBackend()
    for size, full_size, queries in (("small", 0, 640), ("full-size", 1, 160)):
        schedule = QuerySchedule(ours.config.training.model_copy(update={"full_size": full_size}), 10**9)
        steps = [partial(train_on, Trainer(learner), schedule, queries) for learner in (ours, theirs)]
        what = f"The default path: training on {size} subgraphs, ms a query"
        yield _row(what, "2x", *(time / queries for time in in_turn(*steps, rounds=3)))
    times = in_turn(lambda: ours.infer(256), lambda: theirs.infer(256), rounds=3)
    yield _row("The default path: inference, ms a query", "2x", *(time / 256 for time in times))


def cores(data: str) -> Rows:
    for entities in (256, 1000, 4094):
        trainers = [Trainer(learner_of(data, entities), threads) for threads in (2, 1)]
        schedule, queries = QuerySchedule(trainers[0].learner.config.training, 10**9), 16 * (24_000 // entities)
        times = in_turn(*(lambda t=t, s=schedule, q=queries: t.run(s, t.queries + q) for t in trainers), rounds=7)
        yield _row(
            f"Two cores against one, {entities:,} entities, ms a query", "1.7x", times[0] / queries, times[1] / queries
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (default, sampling, push, op, step, products, cores)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--data", default="WN18RR")
    arguments = parser.parse_args()
    keep_freed_memory()

    def rows() -> Rows:
        for name in arguments.parts:
            torch.set_num_threads(1)  # for each part, since starting Numba's threads resets it
            yield from parts[name](arguments.data)

    print_table(["What", "autosub", "Baseline", "Ratio", "Target", "Aided baseline"], rows())
