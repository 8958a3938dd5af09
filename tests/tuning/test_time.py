"""Searches keep to their budget whatever the device, the scorers or the learning curve do. The clock is simulated."""

import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosub.tuning import jobs
from autosub.tuning.objective import SCORE_NOISE
from tests.tuning.simulation import MadeUpTask, cpus, gpus, new_store, simulate

LARGE = 10**8
"""So many examples that no training ends for lack of them."""


def entries(run, kind):
    return [entry for entry in run.log if isinstance(entry.job.work, kind)]


def uses_its_budget(run, budget):
    return run.study.record.status == "finished" and 0.95 * budget <= run.seconds <= 1.02 * budget


@pytest.mark.parametrize("scorers", [[], "auto"])
def test_a_gpu_trains_for_most_of_the_budget_though_latency_is_timed_on_a_core(scorers):
    task = MadeUpTask(30, examples=LARGE)
    run = simulate({"budget": "5m", "scorers": scorers, "search.trials": 1}, task=task, resources=gpus(1))
    assert uses_its_budget(run, 300) and run.study.record.winner.result.metrics["train_seconds"] > 195
    assert bool(run.study.record.winner.scorer_gain) == bool(scorers)


@pytest.mark.parametrize("outcomes", [6, 30, 47])
def test_a_study_that_moves_from_a_gpu_to_a_core_is_timed_again_first(outcomes):
    store = new_store({"budget": "10m"})
    stored = {"store": store, "checkpoints": {}}
    simulate(task=MadeUpTask(30, examples=LARGE), resources=gpus(1), stop_after=outcomes, **stored)
    assert "1 GPU (a GPU)" in store.study.record.device
    run = simulate(task=MadeUpTask(0.5, examples=LARGE), resources=cpus(1), **stored)
    assert entries(run, jobs.MeasureSpeed) == run.log[:1] and uses_its_budget(run, 600)
    assert all(entry.outcome.seconds < 2 * entry.job.seconds + 1 for entry in run.log)
    assert run.notes[0] == f"Running {store.study.record.device}." == "Running 1 worker on the CPU (a CPU), 1 core."


def test_a_study_that_stays_on_its_device_is_not_timed_again():
    store, checkpoints = new_store({"budget": "2m"}), {}
    simulate(store=store, checkpoints=checkpoints, stop_after=6)
    assert not entries(simulate(store=store, checkpoints=checkpoints), jobs.MeasureSpeed)


@settings(max_examples=20)
@given(
    st.integers(60, 300),
    st.sampled_from([1, 2, 4]),
    st.sampled_from([math.inf, 6000]),
    st.sampled_from([0, 0.05, 0.3]),
    st.sampled_from([0, 0.4, 1]),
)
def test_a_search_with_scorers_uses_its_budget(budget, workers, peak, scorer_ms, scorer_training):
    """Scorers may take far less than was kept for them, and an incumbent that has stalled cannot use the rest."""
    task = MadeUpTask(0.5, peak, LARGE, scorer_ms=scorer_ms, scorer_training=scorer_training, core_pace=0.5)
    run = simulate({"budget": budget, "scorers": "auto"}, workers, task)
    assert uses_its_budget(run, budget), run.seconds


def test_a_decay_does_not_end_before_the_scorers_costs_are_known():
    run = simulate({"budget": 60, "scorers": "auto"}, task=MadeUpTask(examples=LARGE, scorer_ms=0))
    (scorers,), decays = entries(run, jobs.TrainScorers), entries(run, jobs.Decay)
    assert decays[0].start < scorers.start + scorers.outcome.seconds <= decays[-1].start and uses_its_budget(run, 60)


@pytest.mark.parametrize("scorers", ["auto", ["embedding"]])
def test_on_a_crowded_machine_the_predictor_comes_before_scorers_unless_they_are_named(scorers):
    task = MadeUpTask(1 / 8, examples=LARGE, core_pace=1 / 8)
    run = simulate({"budget": 120, "scorers": scorers}, task=task)
    winner = run.study.record.winner
    assert bool(winner.scorer_gain) == (scorers != "auto") != any("no room for scorers" in note for note in run.notes)
    assert scorers != "auto" or (uses_its_budget(run, 120) and winner.result.metrics["train_seconds"] > 40)


def test_scorers_are_given_up_if_their_job_has_used_the_time_for_running_them():
    task = MadeUpTask(0.5, examples=LARGE, scorer_training=2.3, core_pace=0.5, scorer_ms=0.5)
    run = simulate({"budget": 120, "scorers": "auto"}, task=task)
    assert run.seconds <= 1.02 * 120 and "too slow" in run.study.record.winner.auditions[0].dropped


@pytest.mark.parametrize("peak", [25_000, 45_000, 60_000])
def test_a_longer_search_ends_no_worse_where_training_overfits(peak):
    """Each doubling past the peak costs 0.03."""
    task = MadeUpTask(overfits_from=peak, examples=peak, overfitting=0.03)
    winners = [
        simulate({"budget": each, "search.trials": 1}, task=task).study.record.winner for each in range(30, 151, 10)
    ]
    scores = [winner.result.metrics["valid_mrr"] for winner in winners]
    assert all(score > max(scores[:index]) - SCORE_NOISE for index, score in enumerate(scores) if index), scores


def test_a_workstation_keeps_exploring_though_one_training_could_take_every_core():
    run = simulate({"budget": 60}, 32, MadeUpTask(examples=LARGE, training_threads=32))
    assert max(entry.job.slots for entry in entries(run, jobs.Train)) == 16 and len(run.study.trials) > 30
    assert {entry.job.slots for entry in entries(run, jobs.Decay)} == {32} and uses_its_budget(run, 60)


def test_a_short_decay_stops_to_time_the_test_that_it_leaves_room_for():
    """Scoring the sample took three times as long as scoring now does."""
    task = MadeUpTask(examples=LARGE)

    def run(job):
        outcome = task.run(job)
        if isinstance(outcome.result, jobs.TrialTrained) and (scored := outcome.result.scored):
            slow = scored._replace(seconds_a_query=3 * scored.seconds_a_query)
            return replace(outcome, result=outcome.result._replace(scored=slow))
        return outcome

    assert uses_its_budget(simulate({"budget": 45}, task=task, run=run), 45)


def test_a_stop_before_validation_keeps_the_scorers_though_the_restart_takes_time():
    overrides, task = {"budget": 120, "scorers": "auto"}, MadeUpTask(examples=LARGE)
    before_validation = [type(job.work) for job in simulate(overrides, task=task).jobs].index(jobs.Validate)
    store, checkpoints = new_store(overrides), {}
    simulate(task=task, store=store, checkpoints=checkpoints, stop_after=before_validation)
    store.update(used=store.study.record.used + 12)
    assert simulate(task=task, store=store, checkpoints=checkpoints).study.record.winner.scorer_gain


@pytest.mark.parametrize("peak", range(60_000, 300_000, 40_000))
def test_the_last_stretch_does_not_wait_for_scorers_that_started_early(peak):
    run = simulate({"budget": 600, "scorers": "auto"}, task=MadeUpTask(overfits_from=peak, examples=LARGE))
    explored = max(entry.start + entry.outcome.seconds for entry in entries(run, jobs.Train | jobs.Compare))
    assert entries(run, jobs.Decay)[0].start == pytest.approx(explored)
