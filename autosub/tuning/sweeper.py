"""Runs beside a local Ray. When the search ends, however it ends, this removes Ray's processes and files.

After `kill -9`, Ray's agents would otherwise linger for a minute.
"""

import contextlib
import shutil
import sys

import psutil

if __name__ == "__main__":
    scratch = sys.argv[1]
    sys.stdin.read()  # returns when the search closes the pipe, or dies
    for process in psutil.process_iter(["cmdline"]):
        if any(scratch + "/" in argument for argument in process.info["cmdline"] or []):
            with contextlib.suppress(psutil.Error):
                for member in (*process.children(recursive=True), process):
                    member.kill()
    shutil.rmtree(scratch, ignore_errors=True)
