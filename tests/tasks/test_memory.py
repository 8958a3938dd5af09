"""Limits on memory, running out of it, and what occupies a GPU. No GPU is real here."""

import threading
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import pytest
import torch

from autosub.errors import AutosubError
from autosub.tasks import costs, memory
from autosub.tasks.host_memory import available_bytes

CPU, GPU = torch.device("cpu"), torch.device("cuda")
SECOND = {"memory.max": 900, "memory.current": 500, "memory.stat": "anon 1\ninactive_file 50\nactive_file 150"}
FIRST_COUNTS = "active_file 7\ntotal_inactive_file 50\ntotal_active_file 150"
FIRST = {"memory.limit_in_bytes": 900, "memory.usage_in_bytes": 500, "memory.stat": FIRST_COUNTS}


@pytest.mark.parametrize(
    ("membership", "groups", "expected"),
    [
        ("0::/", {"": SECOND}, 600),
        ("0::/job/step", {"job": SECOND, "job/step": SECOND | {"memory.max": "max"}}, 600),
        ("0::/job/step", {"job": SECOND, "job/step": SECOND | {"memory.max": 400}}, 100),
        ("4:memory:/docker/unseen\n3:cpu,cpuacct:/\n0::/", {"memory": FIRST}, 600),
        ("4:memory:/", {"memory": FIRST | {"memory.limit_in_bytes": 2**63}}, 10_000),
        ("", {}, 10_000),
    ],
)
def test_the_tightest_limit_on_memory_counts(membership, groups, expected, tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10_000))
    files = {f"sys/fs/cgroup/{group}/{name}": text for group, own in groups.items() for name, text in own.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    assert available_bytes(tmp_path) == expected


def test_work_that_runs_out_of_memory_is_tried_with_less(monkeypatch):
    def work(fits):
        if (offered := memory.free_bytes(CPU)) > fits:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return offered

    monkeypatch.setattr(memory, "available_bytes", lambda: 6400)
    assert [memory.within_memory(CPU, lambda fits=fits: work(fits)) for fits in (6400, 1000, 100)] == [6400, 800, 100]
    with pytest.raises(AutosubError, match="even with smaller passes"):
        memory.within_memory(CPU, lambda: work(1))
    assert memory.free_bytes(CPU) == 6400


def test_a_gpu_takes_few_passes_at_once_and_a_cpu_any_number():
    with ExitStack() as turns:
        for device in [CPU] * 9 + [GPU] * memory.MOST_GPU_PASSES:
            turns.enter_context(memory.turn_on(device))
        assert not memory.turn_on(GPU).acquire(blocking=False)


def test_latency_is_timed_on_the_cpu_while_the_gpu_works():
    both = threading.Barrier(2, timeout=30)

    def latency_ms(learner, queries):
        both.wait()
        return {"cpu": 3.0}[learner.device.type]

    task = SimpleNamespace(learner=lambda config, device: SimpleNamespace(device=device, parameters=1))
    stubs = {
        name: mock.Mock(return_value=1e-4) for name in ("rehearse", "Trainer", "_training_seconds", "scoring_seconds")
    }
    stubs |= {"MemoryMeter": mock.Mock(), "latency_ms": latency_ms, "_time_steps": lambda *_, **__: both.wait()}
    with mock.patch.multiple(costs, **stubs):
        speed, metrics = costs.measure_costs(task, SimpleNamespace(limits=SimpleNamespace(device="cpu")), GPU, 8)
    assert (metrics["latency_ms"], speed.scoring) == (3.0, 1e-4)
