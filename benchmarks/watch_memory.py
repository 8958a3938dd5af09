"""Runs a command, and prints its time and the peak memory of all its processes, shared pages counted once."""

import contextlib
import sys
import time
from typing import Any

import psutil


def watch(arguments: list[str], **options: Any) -> tuple[int, float, float]:
    """The command's exit status, its seconds, and its gigabytes at the peak. `options` are those of `Popen`."""
    start, peak = time.monotonic(), 0
    with psutil.Popen(arguments, **options) as command:
        while command.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(process.memory_full_info().pss for process in (command, *command.children(True))))
            with contextlib.suppress(psutil.TimeoutExpired):
                command.wait(2)
    return command.returncode, time.monotonic() - start, peak / 1e9


if __name__ == "__main__":
    _, seconds, gigabytes = watch(sys.argv[1:])
    print(f"{seconds:.0f} s, {gigabytes:.2f} GB at the peak, sampled every 2 s", file=sys.stderr)
