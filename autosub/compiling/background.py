"""Compiles in other processes, while this one gets on with something else."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from autosub.compiling.listing import mark_of, read_groups

NOTE = "Compiling kernels for this machine, once."


@contextmanager
def compiling(groups: Iterable[str], say: Callable[[str], object]) -> Iterator[Callable[[], object]]:
    """Start on those `groups` that are not compiled, and yield a function that waits for them. Leaving stops the work.

    `say` is told if there is any. If it fails, the kernels compile at their first call, which shows the cause.
    """
    listed = read_groups()
    if not (missing := [group for group in groups if not mark_of(listed[group]).exists()]):
        yield lambda: None
        return
    say(NOTE)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __package__, *missing],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,  # Ctrl-C is for us to handle
    ) as process:
        try:
            yield process.wait
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
