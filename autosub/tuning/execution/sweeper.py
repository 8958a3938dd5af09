"""Runs beside a local Ray. When the search ends, however it ends, this removes Ray's processes and files.

After `kill -9`, Ray's agents would otherwise linger for a minute.
"""

import contextlib
import shutil
import sys
from pathlib import Path

import psutil


def belongs(process: psutil.Process, scratch: Path) -> bool:
    """Ray's processes name the scratch folder in their command or, once they rename themselves, log into it."""
    command = process.cmdline()
    if command and command[0].startswith("ray::"):
        return any(Path(file.path).is_relative_to(scratch.resolve()) for file in process.open_files())
    return any(f"={scratch}/" in argument for argument in command)


if __name__ == "__main__":
    sys.stdin.read()  # returns when the search closes the pipe, or dies
    for candidate in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if belongs(candidate, Path(sys.argv[1])):
                candidate.kill()
    shutil.rmtree(sys.argv[1], ignore_errors=True)
