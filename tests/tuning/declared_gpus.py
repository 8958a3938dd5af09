"""Run as a script: real Ray Tune on two GPUs that are only declared. It prints what became of the jobs, as JSON.

The first job is meant for a node that is gone. The second GPU joins late, and a job there makes its process useless.
"""

import json
import os
import time
from itertools import count
from types import SimpleNamespace

import torch

from autosub.tuning import jobs
from autosub.tuning.execution.local_ray import local_ray
from autosub.tuning.resources import Resources
from autosub.tuning.slots import Node


class Work:
    def run(self, worker):
        gpu = os.environ["CUDA_VISIBLE_DEVICES"]
        if gpu == "1":
            jobs.fault_of = lambda device: "an illegal memory access"
            raise RuntimeError(f"CUDA error in process {os.getpid()}")
        time.sleep(0.3)
        return {"gpu": gpu, "process": os.getpid()}


def no_rehearsal(task, device):
    pass


def main():
    with local_ray(2, 2) as scratch:
        from autosub.tuning.dispatching import Dispatcher
        from autosub.tuning.execution import cluster, tune
        from tests.tuning import declared_gpus as importable

        (node,) = cluster._declared_nodes()
        cluster._declared_nodes = lambda: [node._replace(gpus=("0",))]
        joined = cluster.Cluster(None, None, needs_cuda=False)
        joined.prepare("a task", importable.no_rehearsal, (notes := []).append)
        cluster._declared_nodes = lambda: [node]
        joined.nodes, joined._counted = [joined.nodes[0]._replace(id="f" * 56)], time.monotonic() + 2
        resources = Resources(torch.device("cpu"), Node(1), None, None, joined)
        numbers, told, tries, end = count(), [], [], Dispatcher.end
        Dispatcher.end = lambda self, assignment, outcome: (tries.append(outcome.error), end(self, assignment, outcome))

        def ask(free):
            is_over = any("retired" in note for note in notes)
            return None if is_over else jobs.Job(next(numbers), importable.Work(), 1, 60)

        coordinator = SimpleNamespace(
            recorder=SimpleNamespace(budget=SimpleNamespace(resources=resources, clock=time.monotonic)),
            study=SimpleNamespace(incumbent=None),
            ask=ask,
            tell=lambda job, outcome: told.append(outcome.result),
            say=notes.append,
        )
        tune.run_jobs(coordinator, resources, scratch, lambda: None)
    print(json.dumps({"asked": next(numbers), "told": told, "faults": list(filter(None, tries)), "notes": notes}))


if __name__ == "__main__":
    main()
