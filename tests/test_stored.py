"""What each format version stored must still open, whole. The files in `stored/` never change."""

import shutil
from pathlib import Path

import pytest

import autosub
from autosub.config.reading import read_config

STORED = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_stored_study_gives_its_recorded_results(stored, tmp_path):
    study = shutil.copytree(stored, tmp_path / "study")
    summary = autosub.show(study)
    assert summary.status == "finished" and len(summary.trials) == 3 and all(trial.metrics for trial in summary.trials)
    assert read_config(study / "best.yaml").section("predictor") == summary.best.predictor
    assert autosub.export(study).configs[0].config["training"]["queries"] == summary.best.metrics["queries"]
    metric = summary.objective.removeprefix("valid_")
    assert getattr(autosub.evaluate(study), metric) == pytest.approx(summary.test[metric], abs=0.002)
