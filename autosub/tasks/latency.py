"""A model's latency, as `limits.latency_ms` defines it."""

import time

import torch

from autosub.tasks.task import Learner
from autosub.tasks.threads import thread_pool


def latency_ms(learner: Learner, queries: int) -> float:
    """The mean time to sample and score a validation query on one thread, on the device that the limits name."""
    device = torch.device(learner.config.limits.device)
    if device.type != learner.device.type:
        weights, learner = learner.model.state_dict(), learner.task.learner(learner.config, device)
        learner.model.load_state_dict(weights)
    # The thread's own clock, where it does all the work: other trials on the machine then do not count.
    clock = time.thread_time if device.type == "cpu" else time.perf_counter
    with thread_pool(1):
        learner.infer(1)
        start = clock()
        scored = learner.infer(queries)
        return (clock() - start) * 1000 / scored
