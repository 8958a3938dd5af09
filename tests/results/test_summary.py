from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import autosub
from autosub.results.pareto import pareto_front
from tests.studies import TRIALS, write_study


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("studies") / "kg")


def test_the_leaderboard_runs_by_rung_then_score_under_the_winner(finished):
    summary = autosub.show(finished.path)
    assert [(trial.id, trial.rung, trial.state) for trial in summary.trials] == [
        (2, 3, "complete"),
        (1, 1, "complete"),
        (5, 0, "pruned"),
        (0, 0, "pruned"),
        (3, 0, "pruned"),
        (4, 0, "failed"),
    ]
    best = summary.best
    assert best == summary.trials[0] and best.winner and best.scores == {0: 0.45, 1: 0.6, 3: 0.7}
    assert (best.metrics["latency_ms"], best.training["queries"]) == (2.5, 864)
    assert (best.sampler["r_V"], best.sampler["heuristic"], best.predictor["dim"]) == (0.05, "ppr", 16)
    assert (summary.status, summary.model_path, summary.seconds, summary.budget) == ("finished", finished.model, 42, 60)
    assert [sampler.skipped for sampler in summary.samplers] == [None, None, "too slow"]


def test_the_front_compares_trials_on_the_rung_that_all_had(finished):
    front = autosub.show(finished.path).pareto
    assert (front.rung, front.compared) == (0, 5)
    assert [(point.id, point.metrics["valid_mrr"]) for point in front.trials] == [(1, 0.5), (5, 0.4), (0, 0.3)]


def test_an_unended_study_is_running_only_while_it_is_locked(tmp_path):
    folder = write_study(tmp_path / "kg", [*TRIALS, []], "exploring")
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
    assert not summary.trials[0].within_limits


def test_a_missing_study_is_refused_with_the_nearest_name(finished):
    with pytest.raises(autosub.InputError, match="Did you mean 'kg'"):
        autosub.show(finished.path.with_name("kg1"))
    assert not finished.path.with_name("kg1").exists()


def test_a_real_study(real_study):
    summary = autosub.show(real_study.path)
    promised = {"valid_mrr", "coverage", "train_seconds", "latency_ms", "peak_memory_mb", "parameters"}
    assert len(summary.trials) == 6 and all(trial.metrics.keys() >= promised for trial in summary.trials)
    assert summary.best.rung > max(trial.rung for trial in summary.trials[1:])


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), max_size=12))
def test_the_front_matches_its_definition(points):
    keys = ("score", "latency_ms", "peak_memory_mb")
    results = [{0: SimpleNamespace(metrics=dict(zip(keys, point, strict=True)))} for point in points]
    study = SimpleNamespace(
        trials=[SimpleNamespace(id=number, error=None, results=each) for number, each in enumerate(results)],
        record=SimpleNamespace(objective="score", winner=SimpleNamespace(trial=0)),
        within_limits=lambda metrics: True,
        params=lambda trial: {},
    )
    expected = {
        number
        for number, p in enumerate(points)
        if not any(q != p and q[0] >= p[0] and q[1] <= p[1] and q[2] <= p[2] for q in points)
    }
    assert {point.id: point.winner for point in pareto_front(study).trials} == {n: n == 0 for n in expected}
