"""The machine's memory as this process has it: a container or a batch job may be limited to far less than there is."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil


class _Files(NamedTuple):
    """Where one version of Linux's control groups keeps its accounts of memory."""

    mount: str
    limit: str
    usage: str
    reclaimable: tuple[str, ...]
    """The lines of `memory.stat` that count cached files. They make way, even those that were read lately."""


_BY_CONTROLLER = {
    "": _Files("sys/fs/cgroup", "memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": _Files(
        "sys/fs/cgroup/memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def available_bytes(root: Path = Path("/")) -> int:
    """The memory that can still be taken, within the machine's and every limit on this process.

    `root` is the folder that holds `proc` and `sys`.
    """
    return max(min([psutil.virtual_memory().available, *_rooms(root)]), 0)


def _rooms(root: Path) -> Iterator[int]:
    """What each limit leaves: that of the process's own control group, and those of the groups around it."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controller, path = line.split(":", 2)
        if files := _BY_CONTROLLER.get(controller):
            group = Path(path.lstrip("/"))
            for each in (group, *group.parents):
                if (room := _room(root / files.mount / each, files)) is not None:
                    yield room


def _room(group: Path, files: _Files) -> int | None:
    """None if the group has no limit, or cannot be seen from inside a container."""
    try:
        limit, usage = (int((group / name).read_text()) for name in (files.limit, files.usage))
        counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    except (OSError, ValueError):  # no limit is written as "max"
        return None
    return limit - usage + sum(int(counts.get(line, 0)) for line in files.reclaimable)
