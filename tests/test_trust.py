"""A stored model or study runs no code of its own unless the user trusts it."""

import shutil
import sys

import pytest

import autosub
from autosub.tuning.study.folder import StudyFolder
from tests.studies import in_process

MODULE = """
import pathlib
from tests.plugins import Gated, TwoHops
pathlib.Path("imported").touch()
"""
QUICK = {"predictor.layers": 2, "predictor.dim": 16, "training.queries": 64}


@pytest.fixture(params=[{"predictor.message": "passed_on:Gated"}, {"sampler.heuristic": "passed_on:TwoHops"}])
def plugin(request, tmp_path, monkeypatch):
    """A setting that names a module in the working folder, which leaves a file there when it is imported."""
    (tmp_path / "passed_on.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield request.param
    sys.modules.pop("passed_on", None)


def forget_import(folder):
    del sys.modules["passed_on"]
    (folder / "imported").unlink()


def test_a_model_imports_its_plugin_only_when_trusted(plugin, family, tmp_path):
    autosub.train({}, "model", data=family, overrides=QUICK | plugin)
    forget_import(tmp_path)
    query = {"head": "child0.0.0", "relation": "parent"}
    for use, options in ((autosub.evaluate, {}), (autosub.load, {}), (autosub.predict, query)):
        with pytest.raises(autosub.InputError, match=r"passed_on:.*--trust-code"):
            use("model", **options)
    assert not (tmp_path / "imported").exists()
    assert autosub.predict("model", trust_code=True, **query)[0].answers and (tmp_path / "imported").exists()


def test_a_study_imports_its_plugin_only_when_trusted_or_named_again(plugin, family, tmp_path):
    def search(trials, overrides, **options):
        with in_process():
            return autosub.search(data=family, workers=1, overrides=overrides | {"search.trials": trials}, **options)

    path = search(1, QUICK | plugin).path
    forget_import(tmp_path)
    assert autosub.show(path).best and autosub.export(path).text and autosub.report(path).exists()
    with pytest.raises(autosub.InputError, match=r"passed_on:.*--trust-code"):
        search(2, QUICK)
    assert not (tmp_path / "imported").exists()
    shutil.copytree(path, tmp_path / "others" / "kg")
    assert len(search(2, QUICK, trust_code=True).trials) == 2
    assert len(search(2, QUICK | plugin, studies="others").trials) == 2
    assert StudyFolder(path).read().space.plugins() == list(plugin.values())
