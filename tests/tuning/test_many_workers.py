"""Sharing out resources, and the coordinator with many workers and many trials."""

import cProfile
import pstats
import random
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna.storages import InMemoryStorage

import autosub
from autosub.tuning.coordinator import Coordinator
from autosub.tuning.study.records import Result, SamplerRecord, TrialRecord
from autosub.tuning.execution.shares import Node, Share, divide
from autosub.tuning.study.store import Store
from autosub.tuning.surrogate import LEADERS, MOST_OBSERVATIONS, Observation, abridged
from tests.tuning.simulation import MadeUpTask, new_record, simulate


def test_64_workers_are_kept_busy():
    """Which job comes when does not depend on the surrogate, whose time is in the handover."""
    run = simulate({"budget": "15m", "search.strategy": "random"}, workers=64, handover=0.1)
    assert run.busy / run.seconds >= 0.9 and len(run.jobs) > 8 * 64


def long_study(trials):
    """A coordinator whose study has this many trials, with the best third of each rung promoted."""
    store, draw = Store(InMemoryStorage(), new_record({"budget": "24h"})), random.Random(0)
    study, inner = store.study, {"layers": 2, "message": "drum", "dim": 16}
    for number in range(trials // 4):
        params = {"sampler.r_V": draw.uniform(0.01, 1), "sampler.fanout": 5}
        study.samplers.append(SamplerRecord(id=number, params=params, origin="random", fingerprint=str(number)))
    for number in range(trials):
        params = {f"predictor.{key}": value for key, value in inner.items()} | {"training.lr": draw.uniform(1e-3, 0.1)}
        metrics = {"valid_mrr": 1 - number / trials, "latency_ms": 1, "peak_memory_mb": 1}
        rungs = [rung for rung in range(len(study.record.rungs)) if number < trials / 3**rung]
        results = {rung: Result(schedule={"queries": 3**rung}, metrics=metrics, curve=[], at=0) for rung in rungs}
        fields = {"params": params, "origin": "random", "state": "paused", "rung": rungs[-1], "results": results}
        study.trials.append(TrialRecord(id=number, sampler=number // 4, **fields))
    return Coordinator(store, MadeUpTask(), {}, lambda: 0.0)


def calls_to_ask(trials):
    """A count of Python's calls, which unlike a time is the same on every machine."""
    coordinator = long_study(trials)
    with cProfile.Profile() as profile:
        job = coordinator.ask()
    assert job.trial == trials and coordinator.study.trials[-1].origin == "surrogate"
    return pstats.Stats(profile).total_calls


def test_asking_takes_little_more_work_with_thousands_of_trials():
    few, many = calls_to_ask(1000), calls_to_ask(4000)
    assert (many - few) / 3000 < 100


def test_a_long_history_keeps_its_leaders_and_its_share_of_failures():
    draw = random.Random(0)
    seen = [Observation({"n": n}, (draw.random(),) if n % 4 else None, excess=n % 4 == 1) for n in range(4000)]
    kept = abridged(seen, 0)
    feasible = sorted((item for item in seen if item.params["n"] % 4 > 1), key=lambda item: item.losses)
    assert len(kept) == MOST_OBSERVATIONS and all(item in kept for item in feasible[:LEADERS])
    assert 0.15 < sum(item.losses is None for item in kept) / len(kept) < 0.3
    assert abridged(seen[:MOST_OBSERVATIONS], 0) == seen[:MOST_OBSERVATIONS]


def placed(nodes, share):
    """Place trials one by one, in hundredths of a GPU, until no node has room."""
    count = 0
    for cores, gpus in nodes:
        free, needed = [100] * gpus if share.gpus else [0], round(100 * share.gpus)
        for gpu in range(len(free)):
            while cores >= share.threads and free[gpu] >= needed:
                cores, free[gpu], count = cores - share.threads, free[gpu] - needed, count + 1
    return count


@given(
    st.lists(st.builds(Node, st.integers(0, 12), st.integers(0, 3)), min_size=1, max_size=4),
    st.none() | st.integers(1, 20),
    st.sampled_from([0, 0.1, 0.2, 0.3, 0.5, 0.6, 1]),
)
def test_workers_get_the_most_cores_with_which_they_all_fit(nodes, asked, gpus):
    most = placed(nodes, Share(1, gpus))
    if most < (asked or 1):
        with pytest.raises(autosub.InputError, match="the cluster has"):
            divide(nodes, asked, gpus, "the cluster")
        return
    workers, share = divide(nodes, asked, gpus, "the cluster")
    assert workers == (asked or most) and share.gpus == gpus
    assert placed(nodes, share) >= workers > placed(nodes, Share(share.threads + 1, gpus))


def test_by_default_gpus_are_split_only_as_far_as_the_workers_need():
    nodes = [Node(0, 0), Node(8, 2), Node(8, 0)]
    found = [divide(nodes, workers, None, "") for workers in (None, 1, 3, 8)]
    assert found == [(2, (4, 1)), (1, (8, 1)), (3, (2, 0.5)), (8, (1, 0.25))]
    assert divide([Node(8, 0), Node(3, 0)], None, None, "") == (11, (1, 0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"address": "127.0.0.1:{port}"}, "no Ray cluster answers there"),
        ({"address": "ray://127.0.0.1:{port}"}, "give the head's HOST:PORT"),
        ({"address": "127.0.0.1"}, "give the head's HOST:PORT"),
        ({"address": "127.0.0.1:port"}, "give the head's HOST:PORT"),
        ({"gpus_per_trial": 0.5}, "needs a core and 0.5 of a GPU on one machine, and this machine has"),
        ({"gpus_per_trial": 0.5, "device": "cpu"}, "contradicts"),
        ({"gpus_per_trial": 0, "device": "cuda"}, "contradicts"),
        *(({"gpus_per_trial": share}, "from 0.01 to 1") for share in (2, -1, float("nan"))),
    ],
)
def test_resources_that_do_not_exist_are_refused_before_there_is_a_study(options, message, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if "address" in options:
            options = {"address": options["address"].format(port=deaf.getsockname()[1])}
        with pytest.raises(autosub.InputError, match=message):
            autosub.search(studies=tmp_path, **options)
    assert not any(tmp_path.iterdir())
