"""Runs a command, and prints its time and the peak memory of all its processes, shared pages counted once."""

import contextlib
import sys
import time

import psutil

if __name__ == "__main__":
    start, peak = time.monotonic(), 0
    with psutil.Popen(sys.argv[1:]) as command:
        while command.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(process.memory_full_info().pss for process in (command, *command.children(True))))
            with contextlib.suppress(psutil.TimeoutExpired):
                command.wait(2)
    print(f"{time.monotonic() - start:.0f} s, {peak / 1e9:.2f} GB at the peak, sampled every 2 s", file=sys.stderr)
