"""DGL's side of `layer_samplers_dgl.py`: a JSON request on standard input, the results on standard output.

A path is one way to get a batch's relabelled blocks from DGL. Each is tried, and the fastest is timed.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

import dgl
import dgl.graphbolt as gb
import numpy as np
import torch


def block_sizes(blocks):
    return [(block.num_src_nodes(), block.num_edges()) for block in blocks]


def data_loading(sampler, graph, seeds):
    return block_sizes(reversed(sampler.sample_blocks(graph, seeds)[2]))


def fused(graph, fanouts, mapping, seeds):
    if graph.idtype == torch.int32:
        mapping.clear()  # with int32 ids, a mapping kept between batches gives edges that do not exist
    blocks = []
    for fanout in fanouts:
        blocks.append(graph.sample_neighbors_fused(seeds, fanout, mapping=mapping))
        seeds = blocks[-1].srcdata[dgl.NID]
    return block_sizes(blocks)


def graphbolt(graph, fanouts, seeds):
    sizes = []
    for fanout in fanouts:
        sampled = graph.sample_neighbors(seeds, torch.tensor([fanout])).sampled_csc
        seeds, compacted = gb.unique_and_compact_csc_formats(sampled, seeds)
        sizes.append((len(seeds), len(compacted.indices)))
    return sizes


def paths(graph, bolt, fanouts, rounds):
    if rounds is not None:  # GraphBolt's LayerNeighborSampler is another algorithm: it keeps a fixed count
        labor = dgl.dataloading.LaborSampler(fanouts[::-1], importance_sampling=rounds)
        return {"LaborSampler": partial(data_loading, labor, graph)}
    return {
        "NeighborSampler": partial(data_loading, dgl.dataloading.NeighborSampler(fanouts[::-1]), graph),
        "sample_neighbors_fused": partial(fused, graph, fanouts, {}),
        "GraphBolt": partial(graphbolt, bolt, fanouts),
    }


def measure(sample, batches):
    seconds, sizes = [], []
    for seeds in batches:
        started = time.perf_counter()
        sizes.append(sample(seeds))
        seconds.append(time.perf_counter() - started)
    return {"seconds": seconds, "sizes": sizes}


def weighted_edges(graph, seeds, fanout, rounds):
    """One LABOR layer: each edge's source, row and Hájek weight."""
    sampler = dgl.dataloading.LaborSampler([fanout], importance_sampling=rounds)
    (block,) = sampler.sample_blocks(graph, seeds)[2]
    source, row = block.edges()
    weight = block.edata["edge_weights"] / block.in_degrees()[row]  # DGL's are meant for a mean
    return [block.srcdata[dgl.NID][source].tolist(), row.tolist(), weight.tolist()]


def main():
    request = json.load(sys.stdin)
    torch.set_num_threads(1)
    dgl.utils.set_num_threads(1)
    dgl.seed(0)
    arrays = [torch.from_numpy(np.load(Path(request["folder"], f"{name}.npy"))) for name in ("row_ptr", "source")]
    trials = {name: [] for name in request["samplers"]}
    for bits, dtype in ((32, torch.int32), (64, torch.int64)):
        row_ptr, source = (array.to(dtype) for array in arrays)
        graph = dgl.graph(("csc", (row_ptr, source, [])), num_nodes=len(row_ptr) - 1, idtype=dtype)
        bolt = gb.fused_csc_sampling_graph(row_ptr, source)
        batches = torch.tensor(request["batches"], dtype=dtype)
        for name, (rounds, stride) in request["samplers"].items():
            pilot = batches[:: 8 * stride, ::stride]  # the slower the sampler, the fewer and smaller
            for path, sample in paths(graph, bolt, request["fanouts"], rounds).items():
                best = min(measure(sample, pilot.contiguous())["seconds"])
                trials[name].append((best, f"{path}, int{bits}", sample, batches[::stride]))
                print(f"{name}: {path}, int{bits}: {1000 * best:.1f} ms in the pilot", file=sys.stderr)
    results = {"version": dgl.__version__}
    for name, tried in trials.items():
        _, path, sample, batches = min(tried, key=lambda trial: trial[0])
        results[name] = {"path": path, **measure(sample, batches)}
        if rounds := request["samplers"][name][0]:
            results[name]["edges"] = weighted_edges(
                graph, torch.tensor(request["probe"]), request["fanouts"][0], rounds
            )
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
