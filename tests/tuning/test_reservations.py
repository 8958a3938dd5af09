"""How a search comes by GPUs that work. Ray is a stand-in, in which each wait takes a second."""

from types import SimpleNamespace
from unittest import mock

import pytest
import torch

import autosub
from autosub.config.reading import read_space
from autosub.tuning import preparing
from autosub.tuning.execution import cluster
from autosub.tuning.resources import Resources
from autosub.tuning.slots import Node

NODE = Node(8, ("0", "1", "2"), id="a", name="node a")


class Ray:
    """Another job holds each GPU until its time in `free_at`. A reference is the time at which it is ready."""

    def __init__(self, monkeypatch, free_at):
        self.now, self.free_at, self.reserved, self.notes = 0, free_at, set(), []
        self.util = SimpleNamespace(remove_placement_group=self.reserved.remove)
        monkeypatch.setattr(cluster, "ray", self)
        monkeypatch.setattr(cluster, "time", SimpleNamespace(monotonic=lambda: self.now))
        monkeypatch.setattr(cluster, "_declared_nodes", lambda: [NODE])
        monkeypatch.setattr(cluster, "Shipment", mock.Mock())
        monkeypatch.setattr(cluster.Cluster, "_send", self.send)

    def send(self, node, reserves_gpu):
        gpu = min(set(node.gpus) - self.reserved)
        self.reserved.add(gpu)
        reply = SimpleNamespace(at=self.free_at[int(gpu)], report=cluster._Report(gpu, None, "a GPU", []))
        return cluster._Visit(node, reply, gpu, reply, sent=self.now)

    def wait(self, references, timeout):
        self.now += timeout
        return [each for each in references if each.at <= self.now], []

    def get(self, reply):
        return reply.report

    def join(self, workers):
        joined = cluster.Cluster(workers, None, needs_cuda=True)
        joined.prepare("a task", None, self.notes.append)
        return joined


def test_a_reservation_that_was_passed_over_is_given_up(monkeypatch):
    ray = Ray(monkeypatch, free_at=[50, 0, 0])
    joined = ray.join(workers=1)
    ray.now = 60
    assert joined.refresh() == ray.notes == []
    assert ray.reserved == set(joined.nodes[0].gpus) == {"1"}


def test_a_wait_for_gpus_is_announced_once_and_ends_with_no_more_than_are_needed(monkeypatch):
    ray = Ray(monkeypatch, free_at=[50, 50, 50])
    joined = ray.join(workers=2)
    (note,) = ray.notes
    assert "hold every GPU" in note and ray.reserved == set(joined.nodes[0].gpus) == {"0", "1"}


@pytest.mark.parametrize(("workers", "gpus"), [(2, {"0", "2"}), (None, {"0", "1", "2"})])
def test_a_search_that_is_short_of_gpus_takes_them_as_they_come_free(workers, gpus, monkeypatch):
    ray = Ray(monkeypatch, free_at=[50, 70, 0])
    joined = ray.join(workers)
    assert joined.nodes[0].gpus == ("2",)
    for ray.now in (60, 80):
        joined.refresh()
    assert ray.reserved == set(joined.nodes[0].gpus) == gpus


def steps_fail_on(monkeypatch, *devices):
    def rehearse(task, config, device):
        if device.type in devices:
            raise RuntimeError("no kernel image\nis available")

    monkeypatch.setattr(preparing, "rehearse", rehearse)
    return read_space({"data": "graph"}, {})


@pytest.mark.parametrize(
    ("devices", "fault"), [([], None), (["cuda"], "RuntimeError: no kernel image"), (["cuda", "cpu"], None)]
)
def test_a_node_s_gpu_is_at_fault_if_a_step_fails_only_there(devices, fault, monkeypatch):
    space = steps_fail_on(monkeypatch, *devices)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    with mock.patch.multiple(cluster, fault_of=lambda device: None, device_name=str, device_notes=mock.Mock()):
        report = cluster._visit(cluster._source(), mock.Mock(), lambda *at: preparing.rehearse_space(space, *at), True)
    assert (report.gpu, report.gpu_fault) == ("3", fault)


def test_a_search_on_one_machine_is_refused_if_a_step_fails_only_on_its_gpu(monkeypatch):
    space = steps_fail_on(monkeypatch, "cuda")
    with pytest.raises(autosub.InputError, match=r"no kernel image\. Give --device cpu"):
        preparing.new_record(space, space, mock.Mock(), Resources(torch.device("cuda"), NODE), print)
