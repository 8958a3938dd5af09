"""A search on a real cluster of two nodes, which see none of its folders, and one of which is killed."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

import autosub
from autosub.config.yaml_file import format_yaml
from autosub.tuning import jobs
from autosub.tuning.execution.local_ray import SETTINGS
from tests.tuning.simulation import POOR, simulate
from tests.tuning.witness import wait_until

ROOT = Path(__file__).parents[2]
SPACE = {
    "data": "family",
    "sampler": {"r_V": 0.05},
    "predictor": {"layers": 3, "dim": 16, "message": "tests.tuning.witness:Witness"},
    "training": {"queries": 1600, "lr": {"low": 5e-3, "high": 2e-2}},
    "search": {"trials": 6},
}
# One process makes both requests, to import torch once.
DRIVER = """
import sys
import autosub
from autosub.cli.main import main
try:
    autosub.search("space.yaml", address=sys.argv[-1], gpus_per_trial=0.5, workers=5, studies="refused")
except autosub.InputError as error:
    print("Refused:", error, file=sys.stderr)
main()
"""
ISOLATE = ["unshare", "-rnm", "sh", "-c", 'ip link set lo up && mount -t tmpfs tmpfs "$HIDDEN" && exec "$@"', "sh"]


@pytest.fixture(scope="module")
def run(family, tmp_path_factory):
    hidden, seen = tmp_path_factory.mktemp("driver"), tmp_path_factory.mktemp("nodes")
    shutil.copytree(family, hidden / "family")
    (hidden / "space.yaml").write_text(format_yaml(SPACE))
    (seen / "ray_bootstrap_config.yaml").write_text("{}")
    env = {key: value for key, value in os.environ.items() if not key.startswith(("RAY_", "PYTEST_", "CUDA_"))}
    env |= {"HOME": str(seen), "HIDDEN": str(hidden), "WITNESS": str(seen), "PYTHONPATH": str(ROOT), **SETTINGS}
    env |= {"RAY_AUTH_TOKEN": secrets.token_hex(32), "AUTOSUB_CACHE": str(hidden / "cache")}
    if not shutil.which("unshare") or subprocess.run([*ISOLATE, "true"], env=env, capture_output=True).returncode:
        pytest.skip("this system gives no network and mount namespaces")

    pipes = {"env": env, "text": True, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as scratch,  # short, for Ray's sockets
        subprocess.Popen([*ISOLATE, sys.executable, "-m", "tests.tuning.two_nodes", seen, scratch], **pipes) as nodes,
    ):
        address = nodes.stdout.readline().strip()
        assert address, "the cluster did not start"
        enter = ["nsenter", "-t", str(nodes.pid), "-U", "-n", "--preserve-credentials", sys.executable, "-c", DRIVER]
        options = ["search", "--space", "space.yaml", "--json", "--gpus-per-trial", "0.5", "--address", address]
        search = subprocess.Popen(["timeout", "600", *enter, *options], cwd=hidden, stderr=subprocess.PIPE, **pipes)
        try:
            wait_until(lambda: search.poll() is not None or (seen / "hanging").exists())
            print("kill", file=nodes.stdin, flush=True)
            output, said = search.communicate()
        finally:
            search.terminate()
    assert search.returncode == 0, said
    workers = [[json.loads(line) for line in log.read_text().splitlines()] for log in seen.glob("*.log")]
    return SimpleNamespace(hidden=hidden, seen=seen, result=json.loads(output), said=said, workers=workers)


def test_trials_finish_on_both_nodes(run):
    assert {worker[0]["gpu"][0] for worker in run.workers if worker[-1]["jobs"] > 1} == {"first", "second"}


def test_each_node_gets_the_data_into_its_own_cache(run):
    assert not any(entry["sees"] for worker in run.workers for entry in worker)

    def files(cache):
        return {path.relative_to(cache): path.read_bytes() for path in cache.glob("datasets/*/*")}

    assert files(run.seen / "first") == files(run.seen / "second") == files(run.hidden / "cache") != {}


def test_every_gpu_is_used_and_none_is_oversubscribed(run):
    """Every job has half a GPU. The second node has the cores for three jobs, and the GPU for two."""
    assert {tuple(worker[0]["gpu"]) for worker in run.workers} == {("first", "0"), ("first", "1"), ("second", "0")}
    spans = [(worker[0]["gpu"], worker[0]["at"], worker[-1]["at"]) for worker in run.workers]
    loads = {
        (gpu[0], sum(0.5 for other, start, end in spans if other == gpu and start <= at <= end)) for gpu, at, _ in spans
    }
    assert max(load for _, load in loads) == 1 and ("second", 1) in loads


def test_the_winner_is_finished_and_tested_on_the_node_that_is_left(run):
    winner, steps = run.result["best"]["id"], ("Decay", "Validate", "Test")
    entries = [entry for worker in run.workers for entry in worker if entry["work"] in steps]
    places = {(entry["work"], entry["trial"], entry["gpu"][0]) for entry in entries}
    assert places == {(step, winner, "first") for step in steps}
    evaluation = autosub.evaluate(run.hidden / run.result["model_path"], trust_code=True)
    assert evaluation.mrr == pytest.approx(run.result["test"]["mrr"])


def test_runners_up_finish_on_the_slots_that_the_incumbent_cannot_use():
    """Simulated, since only a deadline leaves challengers in the running. One training uses four slots at most."""
    search = simulate({"budget": "2m"}, workers=12, first=POOR)
    decayed, validated, tested = (
        [job.trial for job in search.jobs if isinstance(job.work, kind)]
        for kind in (jobs.Decay, jobs.Validate, jobs.Test)
    )
    assert len(set(decayed[:3])) == 3 and set(decayed) == set(validated) == set(decayed[:3])
    assert tested == [search.study.record.winner.trial] and search.seconds <= 1.02 * 120


def test_the_search_loses_no_trial_with_the_killed_node(run):
    trials = run.result["trials"]
    assert (run.seen / "hanging").exists() and (run.seen / "killed").exists()
    assert len(trials) == 6 and {trial["state"] for trial in trials} == {"complete", "pruned"}
    assert all(trial["history"] and trial["error"] is None for trial in trials)
    assert run.result["status"] == "finished" and run.result["test"]["mrr"] > 0.9


def test_more_workers_than_fit_are_refused_before_there_is_a_study(run):
    assert "Refused: --workers is 5: give from 1 to 4." in run.said and not (run.hidden / "refused").exists()
