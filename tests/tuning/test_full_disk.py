"""A real search on a small disk of its own, which fills while a trial runs."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

import autosub
from tests.studies import SPACE

ISOLATED = ["unshare", "-rnm", "sh", "-c", 'ip link set lo up && mount -t tmpfs -o size=12m small "$0" && exec "$@"']


def fill_and_resume(disk, data):
    def watch(progress):
        trials = progress.study.trials if progress.study else []
        if len(trials) >= 3 and progress.stage == "exploring":
            with contextlib.suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
                while True:
                    filler.write(bytes(4096))

    options = {"data": data, "studies": disk, "workers": 1, "device": "cpu"}
    with pytest.raises(autosub.AutosubError) as stopped:
        autosub.search(SPACE, watch=watch, **options)
    kept = autosub.show(disk / "kg").trials
    (disk / "filler").unlink()
    ended = autosub.search(SPACE, **options)
    scores = [{trial.id: trial.history[0] for trial in trials if trial.history} for trials in (kept, ended.trials)]
    print(json.dumps([str(stopped.value), ended.status, *scores]))


def test_a_full_disk_loses_no_trial_not_even_the_one_that_meets_it(family, tmp_path):
    if subprocess.run([*ISOLATED, tmp_path, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no mount of our own")
    command = [*ISOLATED, tmp_path, sys.executable, "-m", "tests.tuning.test_full_disk", tmp_path, family]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], timeout=150)
    assert done.returncode == 0, done.stderr
    message, status, kept, ended = json.loads(done.stdout)
    assert "The disk is full" in message and status == "finished"
    # MLflow's thread may free a journal just after the disk fills, which makes room for a further trial.
    assert {"0", "1", "2"} <= kept.keys() < ended.keys()
    assert len(ended) == 6 and kept.items() <= ended.items()


if __name__ == "__main__":
    fill_and_resume(*map(Path, sys.argv[1:]))
