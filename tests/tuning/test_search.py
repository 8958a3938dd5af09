"""Whole searches, with their trials run in this process."""

import shutil
import sys
from unittest import mock

import pytest

import autosub
from autosub.config.reading import read_space
from autosub.tasks.link.task import LinkTask
from autosub.tuning import single
from autosub.tuning.budget import Budget
from autosub.tuning.study.folder import StudyFolder
from tests.graphs import write_family
from tests.studies import SPACE, in_process
from tests.test_damage import zero_half


def search(studies, data, **options):
    with in_process(), mock.patch("autosub.tuning.resources.available_cores", lambda: 1):
        return autosub.search(SPACE, data=data, studies=studies, workers=1, device="cpu", **options)


def interrupt_at(stage):
    def interrupt(progress):
        if progress.stage == stage and (stage == "testing" or progress.trial or progress.training):
            raise KeyboardInterrupt

    return interrupt


def results(summary):
    return {trial.id: (trial.sampler, trial.predictor, trial.training, trial.history) for trial in summary.trials}


@pytest.fixture(scope="module")
def finished(family, tmp_path_factory):
    return search(tmp_path_factory.mktemp("studies"), family)


@pytest.fixture
def studies(finished, tmp_path):
    """A moved copy of the finished study."""
    shutil.copytree(finished.path, tmp_path / "kg")
    return tmp_path


def test_the_winner_is_saved_tested_and_rebuilt_by_its_config(finished, tmp_path):
    assert autosub.evaluate(finished.model_path).mrr == finished.test["mrr"] > 0.9
    autosub.train(finished.path / "best.yaml", tmp_path / "again")
    assert autosub.evaluate(tmp_path / "again", split="valid").mrr == pytest.approx(
        finished.best.metrics["valid_mrr"], abs=0.01
    )


def test_a_trial_is_rebuilt_from_scratch_by_its_config(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(single, "available_cores", lambda: 1)
    trial = next(each for each in finished.trials if not each.winner and each.parent is None)
    rebuilt = autosub.train(autosub.export(finished.path, trial=trial.id).configs[0].config, tmp_path / "again")
    assert rebuilt.metrics["valid_mrr"] == trial.metrics["valid_mrr"]


def test_a_different_test_file_changes_no_trial(finished, tmp_path):
    data = write_family(tmp_path / "data")
    (data / "test.txt").write_text(
        "child0.0.0\tgrandparent\telder9\n0 stranger\ta new relation\telder1\nelder2\tknows\t0 other\n"
    )
    other = search(tmp_path / "studies", data)
    assert results(other) == results(finished) and other.test["queries"] == 6


def test_running_again_repeats_nothing(finished, studies, family):
    again = search(studies, family)
    assert again.trials == finished.trials and again.test == finished.test


def test_more_trials_extend_a_study_and_keep_its_model_unless_beaten(finished, studies, family):
    extended = search(studies, family, overrides={"search.trials": 8})
    assert len(extended.trials) == 8 and extended.status == "finished"
    assert extended.best.metrics["valid_mrr"] >= finished.best.metrics["valid_mrr"]
    weights = [path.read_bytes() for path in (studies / "kg").glob("*/weights.safetensors")]
    assert (finished.model_path / "weights.safetensors").read_bytes() in weights


@pytest.mark.parametrize(
    ("options", "difference"),
    [({"seed": 1}, "seed was 0 and is now 1"), ({"overrides": {"predictor.dim": 32}}, "predictor.dim was 16")],
)
def test_a_changed_space_is_refused_with_the_difference(studies, family, options, difference):
    before = (studies / "kg" / "optuna.db").read_bytes()
    with pytest.raises(autosub.InputError, match=f"{difference}.*--name"):
        search(studies, family, **options)
    assert (studies / "kg" / "optuna.db").read_bytes() == before


def test_changed_data_is_refused(studies, tmp_path):
    with pytest.raises(autosub.InputError, match="the data differs"):
        search(studies, write_family(tmp_path / "data", families=59))


def test_a_second_search_on_a_running_study_is_refused(studies, family):
    with StudyFolder(studies / "kg").lock(), pytest.raises(autosub.InputError, match="already running"):
        search(studies, family)


def test_a_folder_that_is_no_study_is_left_alone(tmp_path, family):
    (tmp_path / "kg").mkdir()
    (tmp_path / "kg" / "notes.txt").write_text("mine")
    with pytest.raises(autosub.InputError, match="never overwritten"):
        search(tmp_path, family)
    assert [path.name for path in (tmp_path / "kg").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": "2s"}, "Give --budget"),
        ({"overrides": {"predictor.message": ["nbfnet", "absent:Message"]}}, "Cannot load absent:Message"),
        ({"overrides": {"predictor.layer": 3}}, "unknown key predictor.layer"),
    ],
)
def test_bad_input_leaves_no_study(tmp_path, family, options, cause):
    with pytest.raises(autosub.InputError, match=cause):
        search(tmp_path / "studies", family, **options)
    assert not (tmp_path / "studies").exists()


@pytest.mark.parametrize("stage", ["exploring", "training", "testing"])
def test_an_interrupted_search_ends_as_an_uninterrupted_one(finished, tmp_path, family, stage):
    with pytest.raises(KeyboardInterrupt):
        search(tmp_path, family, watch=interrupt_at(stage))
    assert autosub.show(tmp_path / "kg").status == "interrupted"
    assert results(search(tmp_path, family)) == results(finished)
    assert not (tmp_path / "kg" / "checkpoints").exists()


def test_limits_that_nothing_meets_give_no_model(tmp_path, family):
    with pytest.raises(autosub.AutosubError, match="No config meets the limits"):
        search(tmp_path, family, overrides={"limits.latency_ms": 1e-6, "search.trials": 2})
    assert autosub.show(tmp_path / "kg").status == "failed" and not (tmp_path / "kg" / "model").exists()


@pytest.mark.parametrize(
    "overrides",
    [{"search.strategy": "two_stage"}, {"search.strategy": "grid", "training.lr": 0.01, "search.trials": 2}],
)
def test_other_strategies_end_in_a_model(tmp_path, family, overrides):
    summary = search(tmp_path, family, overrides=overrides)
    assert autosub.evaluate(summary.model_path).mrr == summary.test["mrr"] > summary.test["popularity_mrr"]


def test_a_forgotten_budget_does_not_cut_an_interrupted_study_short(tmp_path, family):
    def interrupt(progress):
        if progress.trial:
            raise KeyboardInterrupt

    for budget in ("1h", "3m"):
        with pytest.raises(KeyboardInterrupt):
            search(tmp_path, family, budget=budget, watch=interrupt)
    assert autosub.show(tmp_path / "kg").budget == 3600


def test_more_trials_with_a_forgotten_budget_keep_the_larger_one(tmp_path, family):
    search(tmp_path, family, budget="1h", overrides={"search.trials": 1})
    extended = search(tmp_path, family, budget="3m", overrides={"search.trials": 2})
    assert (extended.budget, len(extended.trials)) == (3600, 2)


def test_an_ended_study_takes_the_tracking_settings_that_are_given(studies, family):
    search(studies, family, overrides={"tracking.experiment": "mine"})
    search(studies, family, overrides={"tracking.upload_model": True})
    tracking = StudyFolder(studies / "kg").read().space.base.tracking
    assert (tracking.experiment, tracking.upload_model) == ("mine", True)


def test_only_a_new_study_needs_its_warm_start(finished, studies, family):
    gone = {"search.warm_start": str(studies / "gone")}
    assert search(studies, family, overrides=gone).test == finished.test
    with pytest.raises(autosub.InputError, match="not a study's folder"):
        search(studies, family, overrides=gone, name="new")


def test_a_grid_that_is_cut_short_says_so(tmp_path, family, monkeypatch):
    monkeypatch.setattr(Budget, "left", 0)
    said = []
    search(tmp_path, family, overrides={"search.strategy": "grid", "training.lr": 0.01}, watch=said.append)
    assert any("ran 1 of 6 configs" in (progress.note or "") for progress in said)


def test_a_program_s_own_ray_is_refused_before_there_is_a_study(tmp_path, family, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", mock.Mock(is_initialized=lambda: True))
    with pytest.raises(autosub.InputError, match=r"ray\.shutdown"):
        search(tmp_path, family)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("tolerance", [None, 0.5])
def test_subgraphs_shrink_only_under_a_tolerance_that_the_user_sets(tmp_path, family, monkeypatch, tolerance):
    monkeypatch.setattr("autosub.tasks.link.task.LEAST_REFINED", 1)
    monkeypatch.setattr("autosub.tasks.link.ratios.PRIOR_QUERIES", 1)
    summary = search(tmp_path, family, overrides={"search.tolerance": tolerance, "search.trials": 1})
    assert bool(summary.best.sampler["per_relation"]) == bool(tolerance)


def test_a_trial_on_inherited_weights_reports_the_memory_that_its_training_takes(tmp_path):
    """The two samplers differ only in a weight, so their subgraphs have the same size."""
    space = {"sampler": {"prior": [0.5, 0.6]}, "training": {"queries": 256, "batch_size": 32}, "search": {"sample": 32}}
    with in_process():
        first, second = autosub.search(space, studies=tmp_path, workers=1, overrides={"search.trials": 2}).trials
    assert {first.parent, second.parent} == {None, 0} and first.metrics["peak_memory_mb"] > 10
    assert second.metrics["peak_memory_mb"] == pytest.approx(first.metrics["peak_memory_mb"], rel=0.25)


def test_the_first_config_is_shrunk_into_a_limit(tmp_path, family, monkeypatch):
    def latency(learner, queries):
        return float(learner.sizes.entities.max())

    monkeypatch.setattr("autosub.tasks.costs.latency_ms", latency)
    monkeypatch.setattr("autosub.tuning.jobs.latency_ms", latency)
    overrides = {"sampler.r_V": {"low": 0.01, "high": 1}, "limits.latency_ms": 50, "search.trials": 1}
    assert 40 <= search(tmp_path, family, overrides=overrides).best.metrics["latency_ms"] <= 50


@pytest.mark.parametrize("file", ["optuna.db", "checkpoints/*"])
def test_a_damaged_study_is_refused_by_file_name(tmp_path, family, file):
    with pytest.raises(KeyboardInterrupt):
        search(tmp_path, family, watch=interrupt_at("training"))
    for path in (tmp_path / "kg").glob(file):
        zero_half(path, "second")
    with pytest.raises(autosub.InputError, match=f"{file.rstrip('*')}.*damaged"):
        search(tmp_path, family)


def test_an_extension_carries_on_from_the_winner_s_last_weights(tmp_path, family, monkeypatch):
    monkeypatch.setattr(LinkTask, "most_epochs", 1)
    options, seen = {"overrides": {"training.queries": None, "search.trials": 1}}, []
    first = search(tmp_path, family, budget="1h", **options).best.metrics["queries"]
    search(tmp_path, family, budget="2h", watch=lambda progress: seen.append(progress.training), **options)
    assert max(point.queries for point in seen if point) >= 1.6 * first


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, (100 / 420, 1)),
        ({"sampler.r_V.high": 0.8}, (100 / 420, 0.8)),
        ({"sampler.r_V": {"low": 0.1, "high": 0.9}}, (0.1, 0.9)),
    ],
)
def test_the_default_range_fits_the_graph_and_a_given_one_stands(family, overrides, expected):
    space = read_space("kg", {"data": str(family), **overrides})
    fitted = LinkTask.load(space.base).fit(space).dimensions["sampler.r_V"]
    assert (fitted.low, fitted.high) == expected
