"""No copy of the data may be more open than its source, temporary ones included."""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import autosub
from autosub.privacy import is_public
from tests.graphs import family_triples
from tests.studies import SPACE, in_process
from tests.tuning.test_ray import isolated

QUICK = {"predictor": {"layers": 2, "dim": 16}, "training": {"queries": 64}}


@pytest.fixture
def folder(monkeypatch):
    """One that everyone can enter, unlike pytest's, with `graph.tsv` in it and its own cache."""
    before, path = os.umask(0o022), Path(tempfile.mkdtemp(dir="/tmp"))
    path.chmod(0o755)
    (path / "graph.tsv").write_text("".join("\t".join(triple) + "\n" for triple in family_triples()))
    monkeypatch.setenv("AUTOSUB_CACHE", str(path / "cache"))
    monkeypatch.chdir(path)
    yield path
    assert os.umask(before) == 0o022
    shutil.rmtree(path)


def open_files(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.stat().st_mode & 0o077]


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_all_that_is_made_from_private_data_is_private(folder, mode):
    Path("graph.tsv").chmod(mode)
    autosub.inspect("graph.tsv", save_splits="splits")
    autosub.train(QUICK, "model", data="graph.tsv")
    autosub.predict("model", head="elder0", relation="knows")
    with in_process():
        study = autosub.search(SPACE, data="graph.tsv", workers=1, overrides={"search.trials": 1}).path
    autosub.report(study, "report.html")
    autosub.export(study, "best.yaml")
    assert Path("studies/mlflow.db").exists() and set(open_files(folder)) <= {folder / "graph.tsv"}


def test_public_data_gives_files_that_others_can_read_until_it_is_made_private(folder):
    def search():
        with in_process():
            return autosub.search(SPACE, data="graph.tsv", workers=1, overrides={"search.trials": 1}).path

    study = search()
    assert all(path.stat().st_mode & stat.S_IROTH for path in (study / "model").rglob("*"))
    assert not open_files(folder / "cache")
    Path("graph.tsv").chmod(0o600)
    assert not open_files(search())


def test_a_file_in_a_closed_folder_is_private(folder):
    assert is_public(folder / "graph.tsv") and is_public(folder)
    folder.chmod(0o750)
    assert not is_public(folder / "graph.tsv") and not is_public(folder)


def test_ray_s_scratch_folder_is_private():
    program = """if True:
        from autosub.tuning.execution.local_ray import local_ray
        with local_ray(1, 0) as scratch:
            print(oct(scratch.stat().st_mode & 0o777))
    """
    done = subprocess.run(isolated([sys.executable, "-c", program]), capture_output=True, text=True, timeout=120)
    assert done.stdout.strip() == "0o700", done.stderr
