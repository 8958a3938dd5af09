"""Times NS and LABOR beside DGL's on one thread, and compares the sizes of their blocks.

DGL has its own Python, which runs `dgl_peer.py` on the same graph and batches. See docs/layer-samplers.md.
"""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import platformdirs
from scipy.sparse import csr_array

from autosub.sampling.labor import labor_probabilities
from autosub.sampling.layers import CONVERGED, Adjacency, LaborSampler, LayerSampler, NeighbourSampler

GRAPHS = {  # nodes, undirected edges, and batches
    "small": (200_000, 5_000_000, 40),
    "products": (2_400_000, 62_000_000, 15),
}
COMMUNITY = 4000
BATCH = 1000
FANOUTS = [10, 10, 10]
SAMPLERS = {  # ours, DGL's `importance_sampling`, and n: only every n-th batch is run where DGL is slow
    "NS": (NeighbourSampler(FANOUTS), None, 1),
    "LABOR-0": (LaborSampler(FANOUTS), 0, 1),
    "LABOR-1": (LaborSampler(FANOUTS, rounds=1), 1, 2),
    "LABOR-*": (LaborSampler(FANOUTS, rounds=CONVERGED), -1, 5),
}


def block_model(nodes: int, edges: int) -> Adjacency:
    """A degree-corrected block model with Pareto degrees; four edges in five stay in their community."""
    rng = np.random.default_rng(0)
    weight = np.minimum(1 + rng.pareto(2, nodes), 100)
    ends = np.repeat(np.arange(nodes, dtype=np.int32), rng.multinomial(2 * edges, weight / weight.sum()))
    bounds = np.searchsorted(ends, np.arange(0, nodes + COMMUNITY, COMMUNITY))
    name = rng.permutation(nodes).astype(np.int32)  # so that a community is not contiguous in memory

    def draw() -> Adjacency:
        first = ends[rng.integers(0, len(ends), edges)]
        community, inside = first // COMMUNITY, rng.random(edges) < 0.8
        low, high = bounds[community] * inside, np.where(inside, bounds[community + 1], len(ends))
        second = ends[rng.integers(low, high)]
        return Adjacency.from_edges(name[first], name[second], nodes, undirected=True)

    # Pairs drawn twice count once, so draw again with enough extra to make up for them.
    edges = round(edges * 2 * edges / draw().edges)
    return draw()


def cached_graph(name: str, folder: Path) -> Adjacency:
    if not (folder / "source.npy").exists():
        graph = block_model(*GRAPHS[name][:2])
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "row_ptr.npy", graph.row_ptr)
        np.save(folder / "source.npy", graph.source.view(np.int32))
    return Adjacency(np.load(folder / "row_ptr.npy"), np.load(folder / "source.npy"))


def measure(sampler: LayerSampler, graph: Adjacency, batches: np.ndarray) -> dict:
    sampler.sample(graph, batches[0], 0)  # compiles
    seconds, sizes = [], []
    for key, seeds in enumerate(batches):
        started = time.perf_counter()
        blocks = sampler.sample(graph, seeds, key)
        seconds.append(time.perf_counter() - started)
        sizes.append([(len(block.nodes), block.edges) for block in blocks])
    return {"seconds": seconds, "sizes": sizes}


def run_peer(python: Path, folder: Path, batches: np.ndarray, probe: np.ndarray) -> dict:
    request = {
        "folder": str(folder),
        "fanouts": FANOUTS,
        "batches": batches.tolist(),
        "probe": probe.tolist(),
        "samplers": {name: (rounds, stride) for name, (_, rounds, stride) in SAMPLERS.items()},
    }
    output = subprocess.check_output(
        [python, Path(__file__).with_name("dgl_peer.py")],
        input=json.dumps(request).encode(),
        env=os.environ | {"DGLBACKEND": "pytorch", "OMP_NUM_THREADS": "1"},
    )
    return json.loads(output)


def weight_gap(graph: Adjacency, seeds: np.ndarray, rounds: int, edges: list) -> float:
    """The largest relative gap between DGL's Hájek weights and ours, on the edges that DGL kept."""
    (whole,) = NeighbourSampler([None]).sample(graph, seeds, 0)
    p = labor_probabilities(whole.row_ptr, whole.source.view(np.uint32), len(whole.nodes), FANOUTS[0], rounds)
    source, row, theirs = map(np.array, edges)
    inverse = csr_array((1 / p, whole.nodes[whole.source], whole.row_ptr))[row, source]
    return np.abs(inverse / np.bincount(row, inverse)[row] / theirs - 1).max()


def report(ours: dict, peer: dict) -> None:
    print("\n| Sampler | Batches | autosub, ms | DGL, ms | Speed-up | DGL's fastest path |\n|" + "---|" * 6)
    for name, own in ours.items():
        mine, theirs = (1000 * np.median(result["seconds"]) for result in (own, peer[name]))
        cells = f"{len(own['seconds'])} | {mine:.1f} | {theirs:.1f} | {theirs / mine:.1f}×"
        print(f"| {name} | {cells} | {peer[name]['path']} |")
    heads = " | ".join(f"V{layer + 1} | E{layer}" for layer in range(len(FANOUTS)))
    print(f"\n| Sampler | {heads} |\n|" + "---|" * (1 + 2 * len(FANOUTS)))
    for name, own in ours.items():
        mine, theirs = (np.mean(result["sizes"], axis=0).ravel() for result in (own, peer[name]))
        cells = " | ".join(f"{a:,.0f} ({a / b - 1:+.1%})" for a, b in zip(mine, theirs, strict=True))
        print(f"| {name} | {cells} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dgl_python", type=Path, help="the Python of an environment that has DGL")
    parser.add_argument("--graph", choices=GRAPHS, default="small")
    parser.add_argument("--cache", type=Path, default=platformdirs.user_cache_path("autosub") / "benchmarks")
    options = parser.parse_args()
    if not options.dgl_python.is_file():
        parser.error(f"{options.dgl_python} is not a file")
    folder = options.cache / f"block-model-{options.graph}"
    graph = cached_graph(options.graph, folder)
    rng = np.random.default_rng(1)
    batches = np.array([rng.choice(graph.nodes, BATCH, replace=False) for _ in range(GRAPHS[options.graph][2])])
    ours = {name: measure(sampler, graph, batches[::n]) for name, (sampler, _, n) in SAMPLERS.items()}
    # DGL departs from the paper for seeds with fewer neighbours than the fan-out.
    probe = np.flatnonzero(np.diff(graph.row_ptr) >= FANOUTS[0])[: 10 * BATCH]
    peer = run_peer(options.dgl_python, folder, batches, probe)
    print(f"{graph.nodes:,} nodes, {graph.edges:,} directed edges, DGL {peer['version']}")
    report(ours, peer)
    for name, (sampler, rounds, _) in SAMPLERS.items():
        if rounds:
            gap = weight_gap(graph, probe, sampler.rounds, peer[name]["edges"])
            print(f"{name}: Hájek weights are within {gap:.1e} of DGL's")


if __name__ == "__main__":
    main()
