"""Sharing out cores and GPUs."""

import socket
from collections import Counter
from contextlib import nullcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

import autosub
from autosub.config.settings import Limits
from autosub.tuning import resources
from autosub.tuning.execution import joining
from autosub.tuning.slots import WORKER_BYTES, Node, check_fit, lay_out


def machines(*sizes):
    return [Node(cores, tuple("abcd"[:gpus]), id=str(number)) for number, (cores, gpus) in enumerate(sizes)]


def placed(sizes, part):
    """Place trials one by one, in hundredths of a GPU, until no node has room."""
    count = 0
    for cores, gpus in sizes:
        free, needed = [100] * gpus if part else [0], round(100 * part)
        for gpu in range(len(free)):
            while cores and free[gpu] >= needed:
                cores, free[gpu], count = cores - 1, free[gpu] - needed, count + 1
    return count


@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 3)), min_size=1, max_size=4),
    st.none() | st.integers(1, 20),
    st.sampled_from([0, 0.1, 0.2, 0.3, 0.5, 0.6, 1]),
)
def test_the_workers_that_fit_are_spread_evenly_within_each_node_s_means(sizes, asked, part):
    nodes, most = machines(*sizes), placed(sizes, part)
    if most < (asked or 1):
        with pytest.raises(autosub.InputError, match="the cluster has"):
            check_fit(nodes, asked, part, "the cluster")
        return
    check_fit(nodes, asked, part, "the cluster")
    slot_groups = lay_out(nodes, asked, part)
    assert sum(group.slots for group in slot_groups) == (asked or most)
    assert all(group.slots * part <= 1 + 1e-9 and group.threads_of(1) >= 1 for group in slot_groups)
    for node in nodes:
        own = [group for group in slot_groups if group.node == node]
        assert sum(group.cores for group in own) <= node.cores
        loads = Counter(dict.fromkeys(node.gpus, 0)) + Counter({group.gpu: group.slots for group in own})
        assert not (part and node.gpus) or max(loads[gpu] for gpu in node.gpus) <= min(loads[g] for g in node.gpus) + 1


@pytest.mark.parametrize(
    ("workers", "part", "slots"), [(4, 0.25, [1, 1, 1, 1]), (5, None, [1, 1, 1, 2]), (None, None, [1] * 4)]
)
def test_no_gpu_idles_while_another_is_shared(workers, part, slots):
    assert [group.slots for group in lay_out(machines((16, 4)), workers, part)] == slots


def test_each_node_s_cores_go_to_its_own_gpus():
    slot_groups = lay_out(machines((2, 2), (32, 2), (8, 0)), None, None)
    assert [(group.node.id, group.threads_of(1)) for group in slot_groups] == [("1", 16)] * 2 + [("0", 1)] * 2


@pytest.mark.parametrize(("gigabytes", "workers"), [(0.7, 1), (3, 3), (100, 16)])
def test_memory_bounds_the_workers_and_the_object_store(gigabytes, workers, monkeypatch):
    monkeypatch.setattr(resources, "available_cores", lambda: 16)
    monkeypatch.setattr(resources, "available_bytes", lambda: int(gigabytes * 1e9))
    found = resources.find_resources("cpu", None, Limits())
    assert (found.workers, found.threads_of(workers)) == (workers, 16) and bool(found.notes) == (workers < 16)
    assert 75 * 2**20 <= resources.object_store_bytes() <= gigabytes * 1e9 / 4
    assert resources.find_resources("cpu", 8, Limits()).workers == 8


class TestTooLittleMemoryForOneWorker:
    @pytest.fixture(autouse=True)
    def little(self, monkeypatch):
        monkeypatch.setattr(resources, "available_bytes", lambda: int(WORKER_BYTES / 2))
        monkeypatch.setattr("autosub.tuning.search.local_ray", lambda *sizes: pytest.fail("Ray was started"))

    def test_a_new_search_is_refused_before_there_is_a_study(self, family, tmp_path, monkeypatch):
        monkeypatch.setattr("autosub.tuning.search.compiling", lambda *_: nullcontext())
        with pytest.raises(autosub.InputError, match="Only 300 MB of memory"):
            autosub.search(data=family, studies=tmp_path, device="cpu")
        assert not list(tmp_path.rglob("optuna.db"))

    def test_workers_that_are_asked_for_are_tried(self):
        assert resources.find_resources("cpu", 1, Limits()).workers == 1

    def test_a_search_that_needs_no_worker_here_is_not_refused(self, monkeypatch):
        with joining.resources_at(None, "cpu", None, None, Limits()) as own:  # all that a finished study asks for
            assert own.device.type == "cpu"
        monkeypatch.setattr(joining, "_joined", nullcontext)
        monkeypatch.setattr("autosub.tuning.execution.cluster._declared_nodes", lambda: machines((3, 0)))
        with joining.resources_at("auto", "cpu", None, None, Limits()) as joined:
            assert joined.workers == 3


def test_a_gpu_that_torch_cannot_use_is_announced(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    for module in ("models.backends", "tuning.hardware"):
        monkeypatch.setattr(f"autosub.{module}.fault_of", lambda device: "The driver is too old.")
    found = resources.find_resources(None, 1, Limits())
    assert found.notes == ["This machine has a GPU, but torch cannot use it: The driver is too old."]
    assert "1 worker on the CPU" in found.describe() and not resources.find_resources("cpu", 1, Limits()).notes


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
    monkeypatch.setattr("torch.cuda.device_count", lambda: 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if "address" in options:
            options = {"address": options["address"].format(port=deaf.getsockname()[1])}
        with pytest.raises(autosub.InputError, match=message):
            autosub.search(studies=tmp_path, **options)
    assert not any(tmp_path.iterdir())
