"""Searches on a made-up task whose best config is known, with a simulated clock."""

import math

import optuna
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from optuna.storages import InMemoryStorage
from optuna.trial import TrialState

import autosub
from autosub.config.reading import read_space
from autosub.results.verdict import verdict
from autosub.tasks.intervals import Estimate
from autosub.tuning import jobs
from autosub.tuning.objective import decide
from autosub.tuning.strategies import STRATEGIES
from autosub.tuning.study.fronts import front, undominated
from autosub.tuning.study.resume import best_params
from autosub.tuning.study.store import Store
from tests.tuning.simulation import BEST, POOR, SPACE, MadeUpTask, new_store, simulate

RACING = ["nested", "two_stage", "joint", "random"]
SMALL = {"sampler": {"r_V": [0.1, 0.2]}, "predictor": {"layers": [2, 4, 6]}}


def quality(study, trial=None):
    """The true score of a trial's config, by default the winner's, after the same long training."""
    number = study.record.winner.trial if trial is None else trial
    return MadeUpTask().score(study.config(study.trials[number]), 10**5)


def challengers_share(run):
    return sum(trial.spent for trial in run.study.trials[1:]) / (2 * run.seconds)


@pytest.fixture(scope="module")
def improved():
    storage = InMemoryStorage()
    run = simulate(store=new_store({"budget": "20m"}, first=POOR, storage=storage))
    run.storage = storage
    return run


def test_the_first_config_trains_from_the_start_and_wins_if_nothing_is_better():
    run = simulate({"budget": "3m"})
    assert run.jobs[0].trial == 0 and run.study.record.incumbents == [0] and len(run.study.trials) > 3
    said = verdict(run.study)
    assert (said.gain, said.interval) == (0, (0, 0)) and "The first config won" in said.text


def test_a_poor_first_config_is_replaced_only_through_races_won(improved):
    study = improved.study
    assert quality(study) > quality(study, 0) + 0.02
    for earlier, later in zip(study.record.incumbents, study.record.incumbents[1:], strict=False):
        race = study.trials[later].races[-1]
        assert (race.against, race.outcome) == (earlier, "won") and quality(study, later) > quality(study, earlier)
    low, high = verdict(study).interval
    assert 0 < low < quality(study) - quality(study, 0) + 0.01 < high + 0.02


def test_gains_rank_trials_as_full_training_would(improved):
    from scipy.stats import spearmanr

    valued = [trial for trial in improved.study.trials if trial.gain is not None]
    assert spearmanr([t.gain for t in valued], [quality(improved.study, t.id) for t in valued]).statistic > 0.9


def test_a_slow_deep_model_beats_a_quick_shallow_one_that_leads_at_equal_time():
    space = {"predictor": {"layers": [2, 6], "dim": 64}, "sampler": {"r_V": 0.1}}
    study = simulate({"budget": "10m"}, space=space, first={"predictor.layers": 2}).study
    assert study.config(study.trials[study.record.winner.trial]).predictor.layers == 6


def test_optuna_is_asked_and_told_the_one_value(improved):
    study, storage = improved.study, improved.storage

    def frozen(ticket):
        return optuna.load_study(study_name=ticket.study, storage=storage).trials[ticket.number]

    for trial in study.trials:
        assert trial.ticket.study == f"predictors-{trial.sampler}"
        assert (frozen(trial.ticket).params, frozen(trial.ticket).value) == (trial.params, trial.gain)
    for sampler in study.samplers:
        assert sampler.ticket.study == "samplers"
        assert (frozen(sampler.ticket).params, frozen(sampler.ticket).value) == (sampler.params, sampler.gain)
    assert {"surrogate"} <= {t.origin for t in study.trials if t.parent is None} & {s.origin for s in study.samplers}
    for name in optuna.get_all_study_names(storage):
        assert all(each.state.is_finished() for each in optuna.load_study(study_name=name, storage=storage).trials)


def test_a_sampler_is_scored_on_the_incumbent_s_weights_with_no_training(improved):
    study = improved.study
    frozen = [trial for trial in study.trials if trial.parent is not None and trial.state == "pruned"]
    assert len(frozen) > 10
    for trial in frozen:
        assert trial.params == study.trials[trial.parent].params and not trial.curve


def test_a_task_whose_sampler_matters_only_to_training_trains_each_sampler():
    task = MadeUpTask()
    task.can_inherit = False
    study = simulate({"budget": "5m"}, task=task).study
    assert len(study.samplers) > 1 and all(trial.parent is None for trial in study.trials)


def test_a_conditional_setting_is_suggested_only_where_it_applies(improved):
    for trial in improved.study.trials:
        assert ("predictor.attention" in trial.params) == (trial.params["predictor.message"] == "redgnn")


@settings(max_examples=15)
@given(st.integers(45, 500), st.sampled_from([1, 2, 4, 8]), st.sampled_from([1, 4]), st.sampled_from(RACING))
def test_a_search_uses_its_budget(budget, workers, pace, strategy):
    run = simulate({"budget": budget, "search.strategy": strategy}, workers, MadeUpTask(pace, examples=10**7))
    assert run.study.record.status == "finished" and 0.95 * budget <= run.seconds <= 1.02 * budget


def test_time_is_planned_from_the_speed_of_the_device():
    """A device thirty times as fast must get about thirty times the training, in the same budget."""
    slow, fast = (simulate({"budget": "5m"}, 1, MadeUpTask(pace, examples=10**7)) for pace in (1, 30))
    trained = [run.study.record.winner.result.metrics["queries"] for run in (slow, fast)]
    assert trained[1] > 10 * trained[0] and 285 <= fast.seconds <= 306


def test_a_study_resumed_on_a_slower_device_still_ends_in_time():
    store, checkpoints = new_store({"budget": "10m"}), {}
    simulate(task=MadeUpTask(8, examples=10**7), store=store, checkpoints=checkpoints, stop_after=30)
    assert 570 <= simulate(task=MadeUpTask(examples=10**7), store=store, checkpoints=checkpoints).seconds <= 612


def test_exploring_takes_over_where_training_stops_helping():
    climbing, flat = (
        simulate({"budget": "8m", "search.sample": 1000}, task=MadeUpTask(0.25, overfits_from=q))
        for q in (math.inf, 8000)
    )
    assert challengers_share(flat) > max(0.6, 2 * challengers_share(climbing))
    assert flat.study.record.winner.result.metrics["queries"] < 30_000
    assert "More time would help" in verdict(simulate({"budget": "1m"}).study).text
    assert "unlikely to help" in verdict(flat.study).text


def test_spare_slots_always_explore():
    run = simulate({"budget": "5m", "search.strategy": "random"}, workers=32)
    assert run.busy / run.seconds > 0.6 and len(run.study.trials) > 100
    assert {job.slots for job in run.jobs if isinstance(job.work, jobs.Decay)} == {4}


@pytest.mark.parametrize("strategy", RACING)
def test_every_racing_strategy_improves_on_a_poor_start(strategy):
    study = simulate({"budget": "15m", "search.strategy": strategy}, first=POOR).study
    assert quality(study) > quality(study, 0) + 0.01


def test_the_surrogate_beats_random_draws():
    def late_trials(strategy, seed):
        study = simulate({"search.strategy": strategy, "search.trials": 30, "seed": seed}, 1, first=POOR).study
        return sum(quality(study, trial.id) for trial in study.trials[15:])

    assert sum(late_trials("joint", seed) - late_trials("random", seed) for seed in range(3)) > 0


def test_the_gp_proposes_too():
    study = simulate({"search.surrogate": "gp", "search.trials": 9}, first=POOR).study
    assert any(trial.origin == "surrogate" for trial in study.trials)


def test_two_stage_fixes_the_sampler_and_then_the_predictor():
    study = simulate({"search.strategy": "two_stage", "search.trials": 10}, first=POOR).study
    first, second = study.trials[:6], study.trials[6:]
    assert {trial.sampler for trial in first} == {0} and len(second) == 4
    assert all(trial.parent is not None and trial.params == second[0].params for trial in second)


@pytest.mark.parametrize("strategy", ["nested", "joint", "random", "grid"])
def test_a_small_space_is_tried_whole_and_no_config_twice(strategy):
    run = simulate({"budget": "2h", "search.strategy": strategy}, space=SMALL)
    assert len({str(run.study.params(trial)) for trial in run.study.trials}) == len(run.study.trials) == 6
    assert run.seconds < 3600 and "more time cannot help" in verdict(run.study).text


def test_a_sampler_with_the_same_subgraphs_is_skipped():
    study = simulate({"search.trials": 9}, space={"sampler": {"r_V": 0.1, "fanout": [5, "all"]}}).study
    assert len(study.trials) == 1 and study.samplers[1].twin == 0


def test_a_grid_gives_every_config_the_same_queries_and_the_best_wins():
    study = simulate({"search.strategy": "grid"}, space=SMALL).study
    assert {(trial.state, trial.queries) for trial in study.trials} == {("complete", 2000)}
    assert quality(study) == max(quality(study, trial.id) for trial in study.trials)
    assert verdict(study).gain == pytest.approx(quality(study) - quality(study, 0))


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"search.strategy": "grid"}, "a grid needs a list of values"),
        ({"training.queries": [100, 200]}, "has no effect on a trial"),
    ],
)
def test_a_space_that_its_strategy_cannot_search_is_refused(overrides, cause):
    space = read_space(SPACE, overrides)
    with pytest.raises(autosub.InputError, match=cause):
        STRATEGIES[space.base.search.strategy].check(space)


def test_a_fixed_length_is_the_winner_s_exactly():
    study = simulate({"budget": "10m", "training.queries": 50_000}, first=POOR).study
    assert study.record.winner.result.metrics["queries"] == 50_000
    assert max(trial.queries for trial in study.trials) <= 50_000


@pytest.mark.parametrize("outcomes", [1, 2, 5, 9, 14, 20, 27])
def test_a_killed_search_carries_on_as_if_it_had_not_been(outcomes):
    overrides, storage, checkpoints = {"search.trials": 8}, InMemoryStorage(), {}
    simulate(
        workers=1, store=new_store(overrides, first=POOR, storage=storage), checkpoints=checkpoints, stop_after=outcomes
    )
    resumed = simulate(workers=1, store=Store(storage), checkpoints=checkpoints).study
    whole = simulate(overrides, workers=1, first=POOR).study
    assert [(t.params, t.gain, t.state) for t in resumed.trials] == [(t.params, t.gain, t.state) for t in whole.trials]
    assert resumed.record.winner.config == whole.record.winner.config


def failing(is_faulty):
    def run(job):
        model = getattr(job.work, "model", None)
        return jobs.Outcome(error="it broke", seconds=1) if model and is_faulty(job, model) else MadeUpTask().run(job)

    return run


def test_a_failed_trial_is_recorded_and_the_surrogate_learns_to_avoid_it():
    storage = InMemoryStorage()
    store = new_store({"search.trials": 60, "sampler.r_V": 0.1, "sampler.fanout": "all"}, storage=storage)
    study = simulate(store=store, run=failing(lambda job, model: model.config.predictor.message == "drum")).study
    failed = [trial for trial in study.trials if trial.state == "failed"]
    assert 0 < len(failed) < 12 and {trial.error for trial in failed} == {"it broke"}
    states = [each.state for each in optuna.load_study(study_name="predictors-0", storage=storage).trials]
    assert states.count(TrialState.FAIL) == len(failed)


def test_a_search_in_which_all_fails_stops_early_with_the_cause():
    study = simulate({"budget": "1h"}, run=failing(lambda job, model: True)).study
    assert study.record.status == "failed" and "it broke" in study.record.message and len(study.trials) <= 10


@pytest.mark.parametrize("work", [jobs.Train, jobs.Decay])
def test_an_incumbent_that_fails_late_keeps_its_best_weights(work):
    def is_faulty(job, model):
        return job.trial == 0 and isinstance(job.work, work) and int(model.checkpoint or 0) > 10_000

    study = simulate({"budget": "3m", "search.trials": 1}, run=failing(is_faulty)).study
    assert study.record.winner.result.metrics["queries"] > 10_000


@pytest.mark.parametrize("workers", [1, 2])
def test_only_a_config_within_the_limits_can_win(workers):
    study = simulate({"budget": "5m", "limits.latency_ms": 0.5}, workers).study
    assert not study.within_limits(study.trials[0].costs) and study.trials[0].queries <= 4096
    assert study.record.winner.result.metrics["latency_ms"] <= 0.5


def test_limits_that_nothing_meets_name_the_nearest_trial():
    study = simulate({"search.trials": 5, "limits.latency_ms": 0.01}).study
    nearest = min(study.trials, key=lambda trial: trial.costs["latency_ms"])
    assert study.record.status == "failed" and f"The nearest is trial {nearest.id}" in study.record.message


def test_aiming_for_the_front_finds_cheaper_configs_on_it():
    def cheapest(aim, seed):
        study = simulate({"budget": "5m", "search.aim": aim, "seed": seed}).study
        return min(trial.costs["latency_ms"] for trial in front(study))

    assert sum(cheapest("front", seed) - cheapest("best", seed) for seed in range(3)) < 0


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), max_size=12))
def test_the_front_holds_exactly_the_points_that_nothing_beats(points):
    def is_beaten(point):
        return any(other != point and all(map(int.__le__, other, point, strict=True)) for other in points)

    assert set(undominated(dict(enumerate(points)))) == {i for i, point in enumerate(points) if not is_beaten(point)}


@pytest.mark.parametrize(
    ("mean", "margin", "handicap", "is_final", "outcome"),
    [
        (0.02, 0.01, 0, False, "won"),
        (-0.02, 0.01, 0, False, "lost"),
        (0.006, 0.01, 0, False, None),
        (0.006, 0.01, 0, True, "won"),
        (0.004, 0.01, 0, True, "undecided"),
        (0.0002, 0.001, 0, False, "undecided"),
        (0.02, 0.01, 0.04, False, "lost"),
    ],
)
def test_a_race_goes_on_until_the_difference_is_clear_or_negligible(mean, margin, handicap, is_final, outcome):
    assert decide(Estimate(mean, margin), handicap, is_final) == outcome


def test_a_warm_start_moves_an_earlier_study_s_best_into_the_new_space(improved):
    space = read_space(SPACE, {"predictor.layers": [3, 5], "sampler.r_V": {"low": 0.5, "high": 1}})
    winner = improved.study.params(improved.study.incumbent)
    moved = best_params(improved.study, space)[0]
    assert moved["training.lr"] == winner["training.lr"] and moved["sampler.r_V"] == 0.5
    assert abs(moved["predictor.layers"] - winner["predictor.layers"]) == 1 and moved.keys() >= BEST.keys()


@pytest.mark.parametrize("strategy", ["nested", "joint", "random", "two_stage"])
def test_every_config_of_a_warm_start_is_tried(strategy):
    warm_starts = [POOR, POOR | {"sampler.r_V": 0.2}, BEST | {"sampler.r_V": 0.5}]
    study = simulate({"budget": "10m", "search.strategy": strategy}, warm_starts=warm_starts).study
    tried = [study.params(trial)["sampler.r_V"] for trial in study.trials if trial.origin == "warm_start"]
    assert tried == [0.3, 0.2, 0.5] and len(study.trials) > 4


@pytest.mark.parametrize("threads", [2, 4])
def test_a_training_takes_no_more_slots_than_its_task_keeps_busy(threads):
    search = simulate({"budget": "2m"}, workers=8, task=MadeUpTask(training_threads=threads))
    assert max(job.slots for job in search.jobs if isinstance(job.work, jobs.Train | jobs.Decay)) == threads


@pytest.mark.parametrize("seed", range(4))
def test_a_new_sampler_that_takes_the_lead_keeps_the_best_weights(seed):
    task = MadeUpTask(overfits_from=16_384)
    study = simulate({"budget": "2m", "seed": seed}, 4, task, first=BEST | {"sampler.r_V": 0.3}).study
    assert len(study.record.incumbents) > 1 and study.incumbent.best.queries == 16_384
