"""The command itself, on real Ray and MLflow: killed, run again, and watched for network traffic."""

import contextlib
import ipaddress
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest

import autosub
from autosub.config.yaml_file import format_yaml

MESSAGES = ["nbfnet", "drum", "redgnn", "tests.plugins:Raises", "tests.plugins:KillsItsWorker"]
SPACE = {
    "predictor": {"layers": 3, "dim": 16, "message": MESSAGES},
    "training": {"queries": 2400},
    "search": {"trials": 5},
}
ROOT = Path(__file__).parents[2]


def isolated(command):
    """The command, in a network namespace with loopback alone where the system allows one."""
    isolate = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    is_allowed = shutil.which("unshare") and subprocess.run([*isolate, "true"], capture_output=True).returncode == 0
    return isolate + command if is_allowed else command


def has_a_result(study):
    return (study / "optuna.db").exists() and any(trial.metrics for trial in autosub.show(study).trials)


def workers_niceness(command):
    with contextlib.suppress(psutil.NoSuchProcess):
        return {process.nice() for process in command.children(recursive=True) if process.name().startswith("ray::")}
    return set()


@pytest.fixture(scope="module")
def run(family, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ray")
    (folder / "home").mkdir()
    (folder / "space.yaml").write_text(format_yaml({**SPACE, "sampler": {"r_V": 0.05}, "data": str(family)}))
    command = [
        sys.executable,
        "-c",
        "from autosub.cli.main import main; main()",
        "search",
        "--space",
        "space.yaml",
        "--json",
    ]
    # The product has to apply its own offline settings.
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("MLFLOW_", "RAY_", "PYTEST_"))}
    options = {"cwd": folder, "env": inherited | {"HOME": str(folder / "home"), "PYTHONPATH": str(ROOT)}, "text": True}
    command, niceness = isolated(command), set()

    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as first:
        while first.poll() is None and not has_a_result(folder / "studies" / "space"):
            niceness |= workers_niceness(first)  # all along, since a trial here may just have killed its worker
            time.sleep(0.2)
        family_tree = first.children(recursive=True)
        with mock.patch.object(psutil, "PROCFS_PATH", f"/proc/{first.pid}"):
            sockets = psutil.net_connections() if command[0] == "unshare" else None
        sockets = sockets or [socket for process in (first, *family_tree) for socket in process.net_connections()]
        first.kill()
    psutil.wait_procs(family_tree, timeout=15)
    left = [process for process in family_tree if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]
    killed = autosub.show(folder / "studies" / "space")

    log = folder / "home" / "calls.log"
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto,sendmmsg", "-o", log]
    second = subprocess.run(trace * bool(shutil.which("strace")) + command, capture_output=True, timeout=240, **options)
    assert second.returncode == 0, second.stderr
    return SimpleNamespace(
        folder=folder,
        sockets=sockets,
        niceness=niceness,
        left=left,
        killed=killed,
        log=log,
        result=json.loads(second.stdout),
    )


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_everything_listens_on_loopback_only(run):
    assert any(socket.status == psutil.CONN_LISTEN for socket in run.sockets)
    assert all(is_loopback(end.ip) for socket in run.sockets for end in (socket.laddr, socket.raddr) if end)


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_no_process_even_tries_to_reach_another_host(run):
    calls = [line for line in run.log.read_text().splitlines() if "AF_INET" in line and "bind(" not in line]
    assert calls and not [line for line in calls if "htons(53)" in line]
    assert all(
        is_loopback(address) for line in calls for address in re.findall(r'inet_\w+\((?:AF_INET6, )?"([^"]+)"', line)
    )


def test_trials_run_at_the_command_s_own_priority(run):
    assert run.niceness == {psutil.Process().nice()}


def test_a_killed_search_leaves_no_process_and_keeps_its_results(run):
    assert not run.left and run.killed.status == "interrupted"
    histories = {trial["id"]: trial["history"] for trial in run.result["trials"]}
    assert all(list(score) in histories[trial.id] for trial in run.killed.trials for score in trial.history)


def test_failed_trials_have_their_causes_and_the_search_goes_on(run):
    errors = {
        trial["predictor"]["message"]: trial["error"] for trial in run.result["trials"] if trial["state"] == "failed"
    }
    assert errors.keys() == set(MESSAGES[3:])
    assert "cannot be computed" in errors[MESSAGES[3]] and "died twice" in errors[MESSAGES[4]]
    assert run.result["status"] == "finished" and len(run.result["trials"]) == 5 and run.result["test"]["mrr"] > 0.9


def test_mlflow_has_the_nested_runs_with_none_left_running(run):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{run.folder}/studies/mlflow.db")
    runs = {
        item.info.run_id: item for item in client.search_runs([e.experiment_id for e in client.search_experiments()])
    }

    def depth(item):
        parent = item.data.tags.get("mlflow.parentRunId")
        return 1 + depth(runs[parent]) if parent else 0

    assert sorted(map(depth, runs.values())) == [
        0,
        1,
        1,
        2,
        2,
        2,
        2,
        2,
    ]  # the search; its sampler and its winner; the trials
    assert "RUNNING" not in {item.info.status for item in runs.values()}


def test_sigterm_reaches_our_handler_during_and_after_ray():
    program = """if True:
        import os, signal, time
        from autosub.tuning.execution.local_ray import local_ray
        signal.signal(signal.SIGTERM, lambda *_: print("caught"))
        with local_ray(1, 0):
            os.kill(os.getpid(), signal.SIGTERM)
        os.kill(os.getpid(), signal.SIGTERM)
    """
    done = subprocess.run(isolated([sys.executable, "-c", program]), capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout.split()) == (0, ["caught", "caught"]), done.stderr


def test_nothing_is_written_outside_the_studies_folder(run):
    assert {path.name for path in run.folder.iterdir()} == {"home", "space.yaml", "studies"}
    assert not list((run.folder / "home").glob("*ray*"))


def test_the_processes_that_imported_ahead_become_the_workers():
    program = """if True:
        import sys, time
        from autosub.tuning.execution.local_ray import local_ray, wait_for_workers
        with local_ray(1, 0, workers=1) as scratch:
            import ray
            from ray.tune.execution.class_cache import _ActorClassCache
            class Probe:
                def has_imported(self):
                    return "autosub.tuning.execution.tune" in sys.modules
            wait_for_workers(scratch, 1)
            group = ray.util.placement_group([{"CPU": 1}])
            time.sleep(2)  # longer than Ray lets a spare process idle
            place = ray.util.scheduling_strategies.PlacementGroupSchedulingStrategy(group)
            probe = _ActorClassCache().get(Probe).options(num_cpus=1, scheduling_strategy=place).remote()
            print(ray.get(probe.has_imported.remote()))
    """
    done = subprocess.run(isolated([sys.executable, "-c", program]), capture_output=True, text=True, timeout=240)
    assert done.stdout.split() == ["True"], done.stderr
