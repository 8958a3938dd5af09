"""A message function that tells where it runs, and holds trials back so that a cluster's events have one order."""

import json
import os
import threading
import time
from pathlib import Path

from tests.plugins import Gated

SLOTS = 4
_jobs = set()


def wait_until(condition):
    while not condition():
        time.sleep(0.1)


class Witness(Gated):
    """All slots fill; the second node finishes a job and hangs in its next; it is killed; the first carries on."""

    def forward(self, *edges):
        if os.environ.get("NODE") and os.environ.get("CUDA_VISIBLE_DEVICES"):
            self.testify(Path(os.environ["WITNESS"]), os.environ["NODE"])
        return super().forward(*edges)

    def testify(self, folder, node):
        import ray

        context = ray.get_runtime_context()
        is_trial = threading.current_thread() is threading.main_thread() and context.get_actor_id() is not None
        _jobs.add(is_trial and context.get_task_id())
        sees = [path.name for path in Path(os.environ["HIDDEN"]).iterdir()]
        entry = {"gpu": [node, os.environ["CUDA_VISIBLE_DEVICES"]], "at": time.time(), "jobs": len(_jobs), "sees": sees}
        entry["is_trial"] = is_trial
        with (folder / f"{os.getpid()}.log").open("a") as log:
            print(json.dumps(entry), file=log)
        wait_until(lambda: len(list(folder.glob("*.log"))) >= SLOTS)
        if node == "second" and len(_jobs) > 1:
            (folder / "hanging").touch()
        if node == "first" or len(_jobs) > 1:
            wait_until((folder / "killed").exists)
