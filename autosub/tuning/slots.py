"""How the cores and GPUs of some machines are shared among trials."""

from typing import NamedTuple

from autosub.errors import InputError


class Node(NamedTuple):
    """What a machine declares."""

    cores: int
    gpus: int


class Share(NamedTuple):
    """What one trial holds, all on one node."""

    threads: int
    gpus: float

    def slots(self, *nodes: Node) -> int:
        """The trials that `nodes` can run at once. A trial never takes parts of two GPUs."""
        return sum(
            min(node.cores // self.threads, node.gpus * int(1 / self.gpus + 1e-9) if self.gpus else node.cores)
            for node in nodes
        )


def divide(nodes: list[Node], workers: int | None, gpus_per_trial: float | None, owner: str) -> tuple[int, Share]:
    """The trials to run at once, by default all that fit, and the largest share that each can have.

    Without `gpus_per_trial` a trial has a whole GPU, or the part that `workers` leaves. Messages name the `owner`.
    """
    cores, gpus = sum(node.cores for node in nodes), sum(node.gpus for node in nodes)
    has = f"{owner} has {cores} cores and {gpus} GPUs"
    if gpus_per_trial is None:
        parts = next((n for n in range(1, cores) if Share(1, 1 / n).slots(*nodes) >= (workers or 1)), max(cores, 1))
        gpus_per_trial = 1 / parts if gpus else 0
    elif not (gpus_per_trial == 0 or 0.01 <= gpus_per_trial <= 1):
        raise InputError(f"--gpus-per-trial is {gpus_per_trial:g}: give 0, or from 0.01 to 1. A trial uses one GPU.")
    most = Share(1, gpus_per_trial).slots(*nodes)
    needs = f"a core and {gpus_per_trial:g} of a GPU on one machine" if gpus_per_trial else "a core"
    if not most:
        raise InputError(f"No trial can run: it needs {needs}, and {has}.")
    if workers is not None and not 1 <= workers <= most:
        raise InputError(f"--workers is {workers}: give from 1 to {most}. A trial needs {needs}, and {has}.")
    shares = (Share(threads, gpus_per_trial) for threads in range(max(node.cores for node in nodes), 0, -1))
    return workers or most, next(share for share in shares if share.slots(*nodes) >= (workers or most))
