"""Each process that a local Ray starts runs this. The first ones import the workers' code, and then say so."""

import gc
import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from autosub.tuning.execution.local_ray import ROLL_VARIABLE

if (roll := os.environ.get(ROLL_VARIABLE)) and Path(roll).exists():
    gc.disable()  # what imports make is lasting, so searching it for garbage would only take time
    try:
        import_module("autosub.tuning.execution.tune")
    finally:
        gc.freeze()
        gc.enable()
        with suppress(FileNotFoundError):  # the search has stopped waiting
            Path(roll, str(os.getpid())).touch()
