"""What each format version stored must still open, whole. The files in `stored/` never change.

`kg-1` is a default search on its `people.csv`, made on Python 3.11, and `expected.json` holds what that release said of
it. `kg-1-interrupted` is a search on the same file that was stopped after two trials. The file states each parent in
both directions, so its split today differs from theirs.
"""

import json
import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file

import autosub
from autosub.config.reading import read_config
from tests.studies import in_process
from tests.test_damage import zero_half

STORED = Path(__file__).parent / "stored"
PEOPLE = STORED / "kg-1" / "people.csv"
EXPECTED = json.loads((STORED / "kg-1" / "expected.json").read_text())
AS_ASKED = {"search.trials": 5, "training.queries": 1920}


def copied(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / "kg")


def search(tmp_path, overrides, data=PEOPLE, **options):
    with in_process():
        return autosub.search(data=data, studies=tmp_path, workers=1, overrides=AS_ASKED | overrides, **options)


@pytest.mark.parametrize("stored", ["link-1", "node-1", "kg-1"])
def test_a_stored_study_gives_its_recorded_results(stored, tmp_path):
    study = copied(stored, tmp_path)
    summary = autosub.show(study)
    assert summary.status == "finished" and len(summary.trials) >= 3 and all(trial.metrics for trial in summary.trials)
    assert read_config(study / "best.yaml").section("predictor") == summary.best.predictor
    assert autosub.export(study).configs[0].config["training"]["queries"] == summary.best.metrics["queries"]
    metric = summary.objective.removeprefix("valid_")
    assert getattr(autosub.evaluate(study), metric) == pytest.approx(summary.test[metric], abs=0.002)
    assert (study / "optuna.db").read_bytes() == (STORED / stored / "optuna.db").read_bytes()


def test_a_study_shows_and_exports_what_its_release_did(tmp_path):
    study = copied("kg-1", tmp_path)
    summary, before = autosub.show(study), EXPECTED["show"]
    assert (summary.test, summary.best.id, summary.seconds) == (before["test"], before["best"]["id"], before["seconds"])
    trials = {trial.id: trial for trial in summary.trials}
    for old in before["trials"]:
        new = trials.pop(old["id"])
        assert (new.metrics, new.sampler, new.predictor) == (old["metrics"], old["sampler"], old["predictor"])
        assert new.training.items() >= old["training"].items() and new.state == old["state"]
    assert not trials
    for old in EXPECTED["export"]:
        assert read_config(autosub.export(study, trial=old["trial"]).configs[0].config) == read_config(old["config"])


def test_a_model_scores_and_answers_as_its_release_did():
    model = STORED / "kg-1" / "model"
    evaluation = autosub.evaluate(model)
    for key in ("queries", "mrr", "hits_at_1", "hits_at_10", "coverage", "popularity_mrr"):
        assert getattr(evaluation, key) == pytest.approx(EXPECTED["evaluate"][key])
    [prediction] = autosub.predict(model, head="k3-1", relation="child_of", top=5, include_known=True)
    expected = {answer["entity"]: answer["score"] for answer in EXPECTED["predict"][0]["answers"]}
    assert {answer.entity: answer.score for answer in prediction.answers} == pytest.approx(expected, abs=1e-3)


def test_a_stored_config_trains(tmp_path):
    trained = autosub.train(STORED / "kg-1" / "best.yaml", tmp_path / "model", data=STORED / "kg-1" / "splits")
    assert trained.metrics["valid_mrr"] == pytest.approx(EXPECTED["show"]["best"]["metrics"]["valid_mrr"], abs=0.08)


def test_a_default_study_extends_under_its_own_space_and_split(tmp_path):
    study, before = copied("kg-1", tmp_path), EXPECTED["show"]
    autosub.inspect(PEOPLE, save_splits=tmp_path / "today")
    assert (tmp_path / "today" / "test.tsv").read_text() != (study / "splits" / "test.tsv").read_text()

    extended = search(tmp_path, {"search.trials": 7}, budget="1h")
    assert (extended.status, len(extended.trials), extended.searched) == ("finished", 7, before["searched"])
    assert extended.best.metrics["valid_mrr"] >= before["best"]["metrics"]["valid_mrr"]
    assert (study / "model/data/test.npy").read_bytes() == (STORED / "kg-1/model/data/test.npy").read_bytes()
    assert not extended.best.sampler["per_relation"]
    assert autosub.evaluate(study).mrr == extended.test["mrr"]


def test_a_stored_split_does_not_stand_in_for_other_data(tmp_path):
    copied("kg-1", tmp_path)
    (tmp_path / "grown.csv").write_text(PEOPLE.read_text() + "k0-0,lives_in,town99\n")
    with pytest.raises(autosub.InputError, match="the data differs"):
        search(tmp_path, {"search.trials": 7}, data=tmp_path / "grown.csv")


def test_an_interrupted_study_goes_on_from_its_leader_s_weights(tmp_path):
    study = copied("kg-1-interrupted", tmp_path)
    before = autosub.show(study)
    trained = int(load_file(study / "checkpoints" / str(before.best.id))["queries"])
    finished = search(tmp_path, {"predictor.dim": 16}, budget="1h")
    assert (before.status, finished.status, len(finished.trials)) == ("interrupted", "finished", 5)
    leader = next(trial for trial in finished.trials if trial.id == before.best.id)
    assert trained in dict(leader.history) and finished.best.metrics["queries"] == 1920


def test_a_damaged_checkpoint_without_a_checksum_is_refused(tmp_path):
    study = copied("kg-1-interrupted", tmp_path)
    for file in (study / "checkpoints").iterdir():
        zero_half(file, "second")
    with pytest.raises(autosub.InputError, match=r"checkpoints/\d is damaged"):
        search(tmp_path, {"predictor.dim": 16}, budget="1h")
