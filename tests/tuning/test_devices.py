"""What workers and `train` do about GPUs, none of which is real here."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from autosub.tuning import hardware, jobs, single
from tests.tuning.test_ray import ROOT, isolated


@pytest.fixture(scope="module")
def declared():
    command = isolated([sys.executable, "-m", "tests.tuning.declared_gpus"])
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(**json.loads(done.stdout))


@pytest.mark.skipif(torch.cuda.is_available(), reason="its GPUs must not work")
class TestDeclaredGpus:
    def test_the_search_says_why_it_runs_on_the_cpu(self, declared):
        assert "cannot be used" in declared.notes[0] and "trials run on the CPU" in declared.notes[1]

    def test_no_job_is_lost_with_a_node_or_a_gpu_and_a_sound_worker_is_kept(self, declared):
        """The worker is replaced at most once: when it gets the retired GPU's cores."""
        assert [result["gpu"] for result in declared.told] == ["0"] * declared.asked
        assert len({result["process"] for result in declared.told}) <= 2 < declared.asked

    def test_a_late_gpu_is_used_until_it_is_retired_and_no_process_runs_a_job_after_a_fault(self, declared):
        assert len(set(declared.faults)) == len(declared.faults) >= 2
        assert "GPU 1 of node" in declared.notes[-1] and "CUDA error" in declared.notes[-1]


@pytest.mark.parametrize(("error", "is_lost"), [(None, False), (ValueError, False), (RuntimeError, True)])
def test_a_job_frees_the_gpu_s_cache_unless_it_has_lost_the_gpu(error, is_lost, monkeypatch):
    def run(worker):
        if error:
            raise error("it broke")

    freed = []
    monkeypatch.setattr("torch.cuda.empty_cache", lambda: freed.append(True))
    monkeypatch.setattr(jobs, "fault_of", lambda device: "an illegal memory access" if is_lost else None)
    outcome = jobs.run_job(jobs.Job(0, SimpleNamespace(run=run), 1, 1), jobs.Worker(None, torch.device("cuda"), 1))
    assert (bool(outcome.error), outcome.is_worker_lost, len(freed)) == (bool(error), is_lost, not is_lost)


def test_seeds_are_dealt_to_the_gpus_that_work(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4, 5,6,7")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 4)
    monkeypatch.setattr(single, "fault_of", lambda device: "broken" if device == "cuda:2" else None)
    assert hardware.gpu_ids() == ["4", "5", "6", "7"]
    assert [single._other_gpus(torch.device("cuda"), most) for most in (0, 1, 9)] == [[], ["5"], ["5", "7"]]
    assert single._other_gpus(torch.device("cuda:0"), 9) == single._other_gpus(torch.device("cpu"), 9) == []


class Witnessed(single.TrainingRunner):
    def run(self, task, config, folder, seconds):
        run = super().run(task, config, folder, seconds)
        return run.model_copy(update={"device": f"{os.environ.get('CUDA_VISIBLE_DEVICES')} with {self.cores}"})


def test_a_seed_trains_in_another_gpu_s_process_as_it_would_here(family, tmp_path, monkeypatch):
    from autosub.config.reading import read_config
    from autosub.tasks.registry import load_task

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    document = {"data": str(family), "predictor": {"layers": 2, "dim": 16}, "training": {"queries": 64}}
    configs = [read_config(document, {"seed": seed}) for seed in (0, 1, 1)]
    seeds = [(config, tmp_path / str(index)) for index, config in enumerate(configs)]
    training = Witnessed(torch.device("cpu"), 0, None, lambda progress: None, cores=2)
    runs = single._run_spread(training, load_task(configs[0]), seeds, ["7"])
    assert [run.device for run in runs] == ["None with 1", "7 with 1", "None with 1"]
    weights = [(folder / "weights.safetensors").read_bytes() for _, folder in seeds]
    assert weights[0] != weights[1] == weights[2]
