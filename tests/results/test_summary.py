import pytest
from hypothesis import given
from hypothesis import strategies as st

import autosub
from autosub.tuning.study.fronts import undominated
from tests.studies import TRIALS, UNSCORED, write_study


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("studies") / "kg")


def test_the_leaderboard_runs_by_gain_under_the_winner(finished):
    summary = autosub.show(finished.path)
    assert [(trial.id, trial.gain, trial.state) for trial in summary.trials] == [
        (2, 0.05, "complete"),
        (1, 0.02, "complete"),
        (0, 0.0, "complete"),
        (5, -0.01, "pruned"),
        (3, -0.1, "pruned"),
        (4, None, "failed"),
    ]
    best = summary.best
    assert best == summary.trials[0] and best.winner and best.history == [(32, 0.35), (64, 0.45), (128, 0.5)]
    assert (best.metrics["latency_ms"], best.training["queries"]) == (2.5, 864)
    assert (best.sampler["r_V"], best.sampler["heuristic"], best.predictor["dim"]) == (0.05, "ppr", 16)
    assert (summary.status, summary.model_path, summary.seconds, summary.budget) == ("finished", finished.model, 58, 60)
    assert [sampler.skipped for sampler in summary.samplers] == [None, None, "too slow"]


def test_the_front_has_the_figures_of_the_leaderboard(finished):
    summary = autosub.show(finished.path)
    assert summary.pareto.compared == 5
    on_front = [(point.id, point.gain, point.metrics) for point in summary.pareto.trials]
    assert on_front == [(trial.id, trial.gain, trial.metrics) for trial in summary.trials[:4]]


def test_an_unended_study_is_running_only_while_it_is_locked(tmp_path):
    folder = write_study(tmp_path / "kg", [*TRIALS, UNSCORED], "exploring")
    with folder.lock():
        running = autosub.show(folder.path)
    stopped = autosub.show(folder.path)
    assert (running.status, stopped.status) == ("running", "interrupted")
    assert [sum(trial.state == "running" for trial in each.trials) for each in (running, stopped)] == [1, 0]
    assert (running.best.id, running.best.winner, running.test, running.model_path) == (2, False, None, None)


@pytest.mark.parametrize(
    ("limits", "best"), [({"latency_ms": 2.5}, 1), ({"memory_mb": 6}, 5), ({"memory_mb": 1}, None)]
)
def test_best_means_best_within_the_limits(tmp_path, limits, best):
    summary = autosub.show(write_study(tmp_path / "kg", status="exploring", limits=limits).path)
    assert (summary.best and summary.best.id) == best
    assert not next(trial for trial in summary.trials if trial.id == 2).within_limits


def test_a_missing_study_is_refused_with_the_nearest_name(finished):
    with pytest.raises(autosub.InputError, match="Did you mean 'kg'"):
        autosub.show(finished.path.with_name("kg1"))
    assert not finished.path.with_name("kg1").exists()


def test_a_real_study(real_study):
    summary = autosub.show(real_study.path)
    promised = {"valid_mrr", "coverage", "train_seconds", "latency_ms", "peak_memory_mb", "parameters"}
    assert len(summary.trials) == 6 and all(trial.metrics.keys() >= promised for trial in summary.trials)
    assert summary.best.winner and summary.best.metrics["queries"] == 960


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), max_size=12))
def test_the_front_matches_its_definition(points):
    expected = {
        number
        for number, p in enumerate(points)
        if not any(q != p and q[0] <= p[0] and q[1] <= p[1] and q[2] <= p[2] for q in points)
    }
    assert sorted(undominated(dict(enumerate(points)))) == sorted(expected)
