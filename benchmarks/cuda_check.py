"""Checks and times the CUDA path on the built-in graph. It needs no Ray, Optuna or MLflow.

    python benchmarks/cuda_check.py           # on a GPU
    python benchmarks/cuda_check.py --small   # a rehearsal on the CPU, under Triton's interpreter

The exit status is 1 if a check fails. A missed speed target is only reported.
"""

import argparse
import itertools
import math
import os
import statistics
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from autosub.config.link import LinkConfig
from autosub.models.messages import MESSAGES
from autosub.models.plain import PlainBackend
from autosub.tasks.link.task import LinkTask
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.threads import available_cores
from autosub.tasks.trainer import LossPoint, Trainer

type Case = dict[str, Any] | str

DATA = "wordnet-small"
TOLERANCE = 1e-2
"""Rounding alone flips a few ReLUs and maxima, and each flip moves a gradient by more than rounding does."""
TARGET = 3
DEFAULT = "default"
"""Stands for the config that a search starts from, in place of a predictor's settings."""
TIMED: list[Case] = [DEFAULT, {"message": "nbfnet"}, {"message": "oneshot", "update": "gru"}]
OTHERS: list[Case] = [
    {"message": "redgnn", "mask_unreached": True, "dim": 5, "attention": 3, "dropout": 0.1, "features": False},
    {"message": "oneshot", "update": "gru", "readout": "dot", "concatenate": True},
    {"norm": False, "shortcut": False, "activation": "tanh", "mask_unreached": False, "outside": "tied"},
    DEFAULT,
]
"""Predictors that reach the ops and the odd sizes that the defaults do not."""


@dataclass(frozen=True)
class Scale:
    entities: int
    dim: int
    layers: int
    batch_size: int
    steps: int
    rounds: int


FULL, SMALL = Scale(4094, 64, 6, 16, steps=150, rounds=3), Scale(12, 8, 2, 2, steps=2, rounds=1)


class Check:
    def __init__(self, device: torch.device, scale: Scale) -> None:
        from autosub.models.gpu.backend import TritonBackend  # only now is the interpreter chosen or not

        self.device, self.scale = device, scale
        self.plain, self.fused, self.unrecorded = PlainBackend(device), TritonBackend(device), TritonBackend(device)
        self.unrecorded.can_replay = False
        self.task = LinkTask.load(LinkConfig(data=DATA))
        self.threads = min(8, available_cores()) if device.type == "cuda" else 1  # the interpreter takes one

    def config(self, case: Case) -> LinkConfig:
        scale = self.scale
        if isinstance(case, str):
            default = LinkConfig(
                data=DATA,
                sampler={"prior": 0.5, "analogy": 0.2},
                predictor={"rules": True, "degree_scaling": True, "rank": 2},
                training={"lr": 0.006, "batch_size": 32, "focus": 0.5, "matching": 0.9},
            )
            return default if scale is FULL else default.replace("training", batch_size=1, small_entities=8)
        return LinkConfig(
            data=DATA,
            sampler={"r_V": min(1.0, scale.entities / self.task.dataset.graph.entities), "r_E": 1.0},
            predictor={"dim": scale.dim, "layers": scale.layers} | case,
            training={"batch_size": scale.batch_size, "full_size": 1.0},
        )

    def trainer(self, config: LinkConfig, backend: PlainBackend) -> Trainer:
        """With the same first weights each time."""
        learner = self.task.learner(config, self.device)
        learner.model.backend = backend
        return Trainer(learner, self.threads)

    def difference(self, case: Case) -> float:
        """The largest relative distance from the plain back end, of the loss or of a weight's gradient.

        The gradient is Adam's mean over a few steps that are too small to move the weights.
        """
        config, outcomes = self.config(case).replace("training", lr=1e-12), []
        for backend in (self.fused, self.plain):
            trainer, points = self.trainer(config, backend), list[LossPoint]()
            with patch.object(self.plain, "dropout_mask", self.fused.dropout_mask):
                self.step_ms(trainer, min(4, self.scale.steps), points.append)
            adam = trainer._adam
            gradients = adam.state["mean"].split([weight.numel() for weight in adam.weights])
            outcomes.append([torch.tensor(points[-1].loss, device=self.device), *gradients])
        distances = [(ours - plain).norm() / (plain.norm() + 1e-5) for ours, plain in zip(*outcomes, strict=True)]
        return float(torch.stack(distances).max())

    def step_ms(self, trainer: Trainer, steps: int, report: Callable[[LossPoint], object] | None = None) -> float:
        """Train on the first batches, with no progress report before the end, since a report reads the loss."""
        training = trainer.learner.config.training
        trainer.queries, start = 0, time.perf_counter()
        with patch("autosub.tasks.trainer.REPORT_SECONDS", math.inf):
            trainer.run(QuerySchedule(training, steps * training.batch_size), report=report)
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - start) / steps

    def waits(self, case: Case) -> list[str]:
        """The lines at which a step waits for the GPU: those that wait more often in a longer run."""
        trainer, counts = self.trainer(self.config(case), self.fused), []
        for steps in (3, 1, 3):  # the first run compiles and records
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                self._watch("warn")
                self.step_ms(trainer, steps)
                self._watch("default")
            found = [each for each in caught if "called a synchronizing" in str(each.message)]
            counts.append(Counter(f"{Path(each.filename).name}:{each.lineno}" for each in found))
        if self.device.type == "cuda" and not counts[1]:
            return ["unknown: torch did not report even the final read of the loss"]
        return list(counts[2] - counts[1])

    def timings(self, case: Case) -> Iterator[str]:
        """Table rows. The back ends take turns, so that a change of clock speed falls on all."""
        steps, backends = self.scale.steps, {"plain": self.plain, "no graph": self.unrecorded, "Triton": self.fused}
        for ahead in (False, True):
            trainers, memory = [self.trainer(self.config(case), backend) for backend in backends.values()], []
            for trainer in trainers:
                if ahead:
                    _remember_samples(trainer.learner)
                meter = MemoryMeter(self.device)
                self.step_ms(trainer, steps)
                memory.append(meter.peak_mb)
            rounds = [[self.step_ms(trainer, steps) for trainer in trainers] for _ in range(self.scale.rounds)]
            times = list(zip(*rounds, strict=True))
            speedup = statistics.median(times[0]) / statistics.median(times[-1])
            verdict = "meets" if speedup >= TARGET else "misses"
            sampling = "sampled beforehand" if ahead else "with sampling"
            yield f"{_named(case)}, {sampling}: {speedup:.2f}x ({verdict} {TARGET}x)"
            for name, each, peak_mb in zip(backends, times, memory, strict=True):
                spread = f"{min(each):.2f} to {max(each):.2f}"
                yield f"  {name:8} {statistics.median(each):6.2f} ms ({spread}), {peak_mb:.0f} MB"

    def _watch(self, mode: str) -> None:
        if self.device.type == "cuda":
            torch.cuda.set_sync_debug_mode(mode)


def _remember_samples(learner: Any) -> None:
    sample, known = learner.sample, {}

    def remembered(examples: np.ndarray, *rest: Any) -> Any:
        if (key := (examples.tobytes(), *rest)) not in known:
            known[key] = sample(examples, *rest)
        return known[key]

    learner.sample = remembered


def _named(case: Case) -> str:
    return case if isinstance(case, str) else " ".join(f"{key}={value}" for key, value in case.items())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--small", action="store_true", help="rehearse on the CPU, under Triton's interpreter")
    small = parser.parse_args().small
    if not small and not torch.cuda.is_available():
        parser.error("torch sees no CUDA device. --small rehearses the script on the CPU.")
    os.environ["TRITON_INTERPRET"] = str(int(small))
    check = Check(torch.device("cpu"), SMALL) if small else Check(torch.device("cuda"), FULL)
    hardware = (
        "The interpreter, where nothing can wait and times mean nothing" if small else torch.cuda.get_device_name()
    )
    print(f"{hardware}\ntorch {torch.__version__}, Triton {version('triton')}, {check.threads} sampling threads")
    print(f"{DATA}, {check.scale}\n")

    pairs = itertools.product(MESSAGES, ("sum", "mean", "max"))
    cases: list[Case] = [{"message": message, "aggregation": aggregation} for message, aggregation in pairs]
    failures = 0
    for case in cases + OTHERS:
        difference, waits = check.difference(case), check.waits(case)
        passed = difference <= TOLERANCE and not waits
        failures += not passed
        findings = f"differs by {difference:.1e}; waits at {', '.join(waits) or 'no line'}"
        print(f"{'ok' if passed else 'FAILED':6} {_named(case)}: {findings}", flush=True)
    print("\nA training step, and its peak memory:")
    for row in itertools.chain.from_iterable(map(check.timings, TIMED)):
        print(row, flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
