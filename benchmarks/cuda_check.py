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
from collections.abc import Iterator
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
from autosub.tasks.link.learner import LinkLearner
from autosub.tasks.link.task import LinkTask
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.threads import available_cores
from autosub.tasks.trainer import Trainer

DATA = "wordnet-small"
TOLERANCE = 1e-2
"""Rounding alone flips a few ReLUs and maxima, and each flip moves a gradient by more than rounding does."""
TARGET = 3
TIMED = [{"message": "nbfnet"}, {"message": "oneshot", "update": "gru"}]
OTHERS = [
    {"message": "redgnn", "mask_unreached": True, "dim": 5, "attention": 3, "dropout": 0.1, "features": False},
    {"message": "oneshot", "update": "gru", "readout": "dot", "concatenate": True},
    {"rules": True, "degree_scaling": True},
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


FULL, SMALL = Scale(4094, 64, 6, 16, steps=30, rounds=5), Scale(12, 8, 2, 2, steps=2, rounds=1)


class Check:
    def __init__(self, device: torch.device, scale: Scale) -> None:
        from autosub.models.gpu.backend import TritonBackend  # only now is the interpreter chosen or not

        self.device, self.scale = device, scale
        self.fused, self.plain = TritonBackend(device), PlainBackend(device)
        self.task = LinkTask.load(LinkConfig(data=DATA))
        self.threads = min(8, available_cores()) if device.type == "cuda" else 1  # the interpreter takes one

    def learner(self, predictor: dict[str, Any], backend: PlainBackend) -> LinkLearner:
        """With the same first weights each time."""
        scale = self.scale
        config = LinkConfig(
            data=DATA,
            sampler={"r_V": min(1.0, scale.entities / self.task.dataset.graph.entities), "r_E": 1.0},
            predictor={"dim": scale.dim, "layers": scale.layers} | predictor,
            training={"batch_size": scale.batch_size, "small_entities": "all"},
        )
        learner = self.task.learner(config, self.device)
        learner.model.backend = backend
        return learner

    def difference(self, predictor: dict[str, Any]) -> float:
        """The largest relative distance from the plain back end, of the loss or of a weight's gradient."""
        outcomes = []
        for backend in (self.fused, self.plain):
            learner = self.learner(predictor, backend)
            loss = learner.loss(learner.sample(np.arange(self.scale.batch_size) * 101, 0, False), 0)
            gradients = torch.autograd.grad(loss, list(learner.model.parameters()), materialize_grads=True)
            outcomes.append([loss.detach(), *gradients])
        distances = [(ours - plain).norm() / (plain.norm() + 1e-3) for ours, plain in zip(*outcomes, strict=True)]
        return float(torch.stack(distances).max())

    def step_ms(self, trainer: Trainer, steps: int) -> float:
        """Train on the first batches, with no progress report before the end, since a report reads the loss."""
        trainer.queries, start = 0, time.perf_counter()
        with patch("autosub.tasks.trainer.REPORT_SECONDS", math.inf):
            trainer.run(QuerySchedule(trainer.learner.config.training, steps * self.scale.batch_size))
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - start) / steps

    def waits(self, predictor: dict[str, Any]) -> list[str]:
        """The lines at which a step waits for the GPU: those that wait more often in a longer run."""
        trainer, counts = Trainer(self.learner(predictor, self.fused), self.threads), []
        for steps in (1, 1, 3):  # the first run compiles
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

    def timings(self, predictor: dict[str, Any]) -> Iterator[str]:
        """Table rows. The back ends take turns, so that a change of clock speed falls on both."""
        steps = self.scale.steps
        for ahead in (True, False):
            trainers = [Trainer(self.learner(predictor, each), self.threads) for each in (self.plain, self.fused)]
            memory = []
            for trainer in trainers:
                if ahead:
                    _remember_samples(trainer.learner)
                meter = MemoryMeter(self.device)
                self.step_ms(trainer, steps)
                memory.append(meter.peak_mb)
            rounds = [[self.step_ms(trainer, steps) for trainer in trainers] for _ in range(self.scale.rounds)]
            plain, fused = map(statistics.median, zip(*rounds, strict=True))
            yield (
                f"{_named(predictor)}, {'sampled beforehand' if ahead else 'with sampling'}: "
                f"plain {plain:.2f} ms and {memory[0]:.0f} MB, Triton {fused:.2f} ms and {memory[1]:.0f} MB, "
                f"{plain / fused:.2f}x ({'meets' if plain >= TARGET * fused else 'misses'} {TARGET}x)"
            )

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


def _named(predictor: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in predictor.items())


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
    predictors = [{"message": message, "aggregation": aggregation} for message, aggregation in pairs] + OTHERS
    failures = 0
    for predictor in predictors:
        difference, waits = check.difference(predictor), check.waits(predictor)
        passed = difference <= TOLERANCE and not waits
        failures += not passed
        findings = f"differs by {difference:.1e}; waits at {', '.join(waits) or 'no line'}"
        print(f"{'ok' if passed else 'FAILED':6} {_named(predictor)}: {findings}", flush=True)
    print("\nA training step, and its peak memory:")
    for row in itertools.chain.from_iterable(map(check.timings, TIMED)):
        print(row, flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
