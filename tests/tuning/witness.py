"""A message function that tells where it runs, and holds trials back so that a cluster's events have one order."""

import json
import os
import time
import traceback
from pathlib import Path

from autosub.tuning.jobs import run_job
from tests.plugins import Gated

SLOTS = 4
_jobs = set()


def wait_until(condition):
    while not condition():
        time.sleep(0.1)


def running_job():
    """The job that this thread is working on."""
    return next(frame.f_locals["job"] for frame, _ in traceback.walk_stack(None) if frame.f_code is run_job.__code__)


class Witness(Gated):
    """All slots fill; the second node finishes a job and hangs in its next; it is killed; the first carries on."""

    def forward(self, *edges):
        if os.environ.get("NODE") and os.environ.get("CUDA_VISIBLE_DEVICES"):
            self.testify(Path(os.environ["WITNESS"]), os.environ["NODE"])
        return super().forward(*edges)

    def testify(self, folder, node):
        import ray

        context, job = ray.get_runtime_context(), running_job()
        _jobs.add(context.get_task_id())
        sees = [path.name for path in Path(os.environ["HIDDEN"]).iterdir()]
        entry = {"gpu": [node, os.environ["CUDA_VISIBLE_DEVICES"]], "at": time.time(), "jobs": len(_jobs), "sees": sees}
        entry |= {"trial": job.trial, "work": type(job.work).__name__}
        with (folder / f"{os.getpid()}.log").open("a") as log:
            print(json.dumps(entry), file=log)
        wait_until(lambda: len(list(folder.glob("*.log"))) >= SLOTS)
        if node == "second" and len(_jobs) > 1:
            (folder / "hanging").touch()
        if node == "first" or len(_jobs) > 1:
            wait_until((folder / "killed").exists)
