"""Sharing out cores and GPUs."""

import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

import autosub
from autosub.tuning.slots import Node, Share, divide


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
