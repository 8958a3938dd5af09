"""Each process that a local Ray starts runs this. The first ones import the workers' code, and then say so."""

import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from autosub.tuning.execution.local_ray import ROLL_VARIABLE

if (roll := os.environ.get(ROLL_VARIABLE)) and Path(roll).exists():
    try:
        import_module("autosub.tuning.execution.tune")
    finally:
        with suppress(FileNotFoundError):  # the search has stopped waiting
            Path(roll, str(os.getpid())).touch()
