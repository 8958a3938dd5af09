"""The search's logic, on real Optuna studies and a made-up task."""

import math
from collections import Counter
from dataclasses import replace
from itertools import combinations
from statistics import fmean

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna.storages import InMemoryStorage
from optuna.trial import TrialState

from autosub.config.reading import read_space
from autosub.errors import InputError
from autosub.results.pareto import pareto_front
from autosub.results.report.plots import charts
from autosub.tasks.node.task import NodeTask
from autosub.tuning import plan, resuming
from autosub.tuning.coordinator import Coordinator
from autosub.tuning.finishing import Finisher, why_no_winner
from autosub.tuning.study.folder import StudyFolder
from autosub.tuning.fronts import COSTS, front_by_front
from autosub.tuning.jobs import Job, Outcome
from autosub.tuning.observations import Evidence
from autosub.tuning.execution.resources import Resources
from autosub.tuning.study.store import Store
from tests.tuning.simulation import SPACE, MadeUpTask, new_record, simulate

FINITE = {"sampler": {"r_V": [0.1, 0.2]}, "predictor": {"message": ["nbfnet", "redgnn"], "attention": [4, 8]}}


@pytest.fixture(scope="module")
def five_minutes():
    return simulate({"budget": "5m", "search.inherit": False})


def test_five_minutes_try_many_configs_mostly_from_the_surrogate(five_minutes):
    trials = five_minutes.study.trials
    assert len(trials) >= 24 and len({trial.sampler for trial in trials}) >= 4
    assert sum(trial.origin == "surrogate" for trial in trials) >= len(trials) / 2
    assert five_minutes.seconds <= 0.45 * 300 + 2


def test_rungs_are_equal_work_not_equal_queries(five_minutes):
    for job in five_minutes.jobs:
        work = job.config.training.queries * MadeUpTask().cost(job.config).small
        assert work == pytest.approx(five_minutes.study.record.rungs[job.rung].work, rel=0.02)
    assert len({job.config.training.queries for job in five_minutes.jobs if job.rung == 0}) > 2


def test_halving_promotes_the_best_from_their_checkpoints(five_minutes):
    study, counts = five_minutes.study, Counter(job.rung for job in five_minutes.jobs)
    assert counts[0] > 1.5 * counts[1] > 2 * counts[2] > 0
    assert all(
        job.checkpoint == (f"{job.trial}:{job.rung - 1}".encode() if job.rung else None) for job in five_minutes.jobs
    )
    assert 1 in study.ranking(0)[0].results
    assert {trial.state for trial in study.trials if 2 in trial.results} == {"complete"}
    assert {trial.state for trial in study.trials if 2 not in trial.results} == {"pruned"}


def test_a_new_sampler_meets_the_leading_predictor_and_new_predictors_the_leading_sampler():
    trials = (
        study := simulate({"search.trials": 18, "search.inherit": False, "predictor.layers": 4}, workers=1).study
    ).trials
    assert len({trial.sampler for trial in trials[::3]}) == 6
    assert all(trial.params in [earlier.params for earlier in trials[: trial.id]] for trial in trials[3::3])
    # Here a sampler's part in the score is its r_V's distance from 0.1.
    distances = [abs(math.log(study.params(trial)["sampler.r_V"] / 0.1)) for trial in trials]
    assert all(distances[number] == min(distances[:number]) for number in range(1, 18) if number % 3)


def test_an_heir_starts_from_its_parent_s_weights_and_is_charged_for_them():
    result = simulate({"budget": "5m"})
    study, heirs = result.study, [trial for trial in result.study.trials if trial.parent is not None]
    assert len(heirs) >= len(study.trials) / 5 and max(min(heir.results) for heir in heirs) > 0
    for heir in heirs:
        job = next(job for job in result.jobs if job.trial == heir.id)
        parent, work = study.trials[heir.parent], study.record.rungs[job.rung].work
        assert job.checkpoint == f"{parent.id}:{job.rung}".encode() and job.work < 0.2 * work + job.sample * 1e-4
        assert job.config.sampler == study.config(heir).sampler != study.config(parent).sampler
        assert heir.first.schedule == parent.results[job.rung].schedule
        assert heir.first.metrics["train_seconds"] > parent.results[job.rung].metrics["train_seconds"]


def test_an_heir_gives_its_sampler_the_value_that_training_on_the_first_rung_would():
    result = simulate({"budget": "5m"})
    study, lone = result.study, Counter(trial.sampler for trial in result.study.trials)
    heirs = [trial for trial in study.trials if min(trial.results) > 0 and lone[trial.sampler] == 1]
    assert heirs
    for heir in heirs:
        config = study.space.config(study.params(heir))
        config = config.replace("training", **plan.schedule(config, MadeUpTask().cost(config), study.record.rungs, 0))
        from_scratch = MadeUpTask().run(Job(heir.id, 0, config, 0, 0))
        assert study.value(heir.sampler) == pytest.approx(from_scratch.metrics["valid_mrr"])


def test_a_task_whose_sampler_matters_only_to_training_has_no_heirs(monkeypatch):
    assert not NodeTask.can_inherit
    monkeypatch.setattr(MadeUpTask, "can_inherit", False)
    assert {trial.parent for trial in simulate({"search.trials": 12}).study.trials} == {None}


def test_heirs_stand_on_the_front_and_outlive_a_failed_parent():
    def run(job):
        return Outcome(error="diverged") if (job.trial, job.rung) == (0, 1) else MadeUpTask().run(job)

    study = simulate({"budget": "2m"}, run=run).study
    sound = {trial.id for trial in study.trials if not trial.error}
    assert study.trials[0].error and 0 in {trial.parent for trial in study.trials}
    assert Evidence(study).losses.keys() == sound and pareto_front(study).compared == len(sound)
    assert any(0 not in trial.results for trial in study.trials)
    others, on_front, _ = charts(study, front := pareto_front(study))[0].series
    assert len(on_front.marks) == len(front.trials) and len(others.marks) + len(front.trials) == len(sound)


def test_a_resumed_search_knows_its_pace():
    def run(job):
        return replace(MadeUpTask().run(job), seconds=job.work / 4)

    store = Store(InMemoryStorage(), new_record({"budget": "5m"}))
    simulate(store=store, run=run, stop_after=20)
    assert Coordinator(store, MadeUpTask(), {}, lambda: 0).pace == pytest.approx(0.25, abs=0.02)


def test_no_trial_outlasts_a_winner_of_fixed_length_and_the_credit_for_queries_holds():
    def run(job):
        score = 0.03 * math.log(job.config.training.queries)
        return Outcome({"valid_mrr": score, "train_seconds": job.work}, seconds=job.work)

    space = {"sampler": {"r_V": 0.1}, "predictor": {"layers": [1, 6], "dim": [4, 32]}, "training": SPACE["training"]}
    study = simulate({"search.trials": 18, "training.queries": 30_000}, space, run=run).study
    assert max(trial.first.schedule["queries"] for trial in study.trials) == pytest.approx(30_000 / 9, abs=16)
    assert np.ptp([study.score(trial, 0) for trial in study.trials]) > 0.03 > 5 * np.ptp([*study.promise(0).values()])


def test_aiming_for_the_front_finds_more_of_it_and_trains_its_cheap_end():
    def volume(study):
        """The share of a box of (score, latency, memory) that some promoted trial beats."""
        promoted = [trial.first.metrics for trial in study.trials if 1 in trial.results]
        found = [[-metrics["valid_mrr"], *map(metrics.get, COSTS)] for metrics in promoted]
        box = np.random.default_rng(0).uniform([-0.72, 2, 16], [-0.5, 7, 48], (4000, 1, 3))
        return (box >= found).all(2).any(1).mean()

    settings = {"search.trials": 36, "search.inherit": False}
    best, front = (
        [simulate(settings | {"search.aim": aim, "seed": seed}).study for seed in range(3)] for aim in ("best", "front")
    )
    assert fmean(map(volume, front)) > fmean(map(volume, best)) + 0.03
    for study in front:
        assert {2, 6} <= {trial.params["predictor.layers"] for trial in study.trials if 1 in trial.results}


@given(st.lists(st.tuples(*[st.integers(0, 3).map(float)] * 3), max_size=12))
def test_fronts_come_in_order_and_hold_each_trial_once(points):
    order = list(front_by_front(dict(enumerate(points))))
    assert sorted(order) == list(range(len(points)))
    for earlier, later in combinations([points[trial] for trial in order], 2):
        assert earlier == later or not all(np.less_equal(later, earlier))


def test_a_conditional_setting_is_suggested_only_where_it_applies(five_minutes):
    for trial in five_minutes.study.trials:
        assert ("predictor.attention" in trial.params) == (trial.params["predictor.message"] == "redgnn")


def test_the_surrogate_beats_random_draws():
    def later_scores(strategy, seed):
        study = simulate(
            {"search.trials": 28, "search.strategy": strategy, "search.inherit": False, "seed": seed}
        ).study
        return fmean(study.score(trial, 0) for trial in study.trials[14:])

    means = {
        strategy: fmean(later_scores(strategy, seed) for seed in range(3)) for strategy in ("nested", "joint", "random")
    }
    assert min(means["nested"], means["joint"]) > means["random"] + 0.02


def test_the_gp_proposes_too():
    trials = simulate({"search.trials": 9, "search.surrogate": "gp"}, workers=1).study.trials
    assert "surrogate" in {trial.origin for trial in trials[6:]}


def test_optuna_holds_an_outer_study_and_an_inner_one_for_each_sampler(tmp_path):
    folder = StudyFolder(tmp_path / "study")
    folder.create(new_record({"search.trials": 8, "limits.memory_mb": 20, "search.inherit": False}))
    study, url = simulate(store=folder.open()).study, f"sqlite:///{folder.database}"
    assert sorted(optuna.get_all_study_names(url)) == ["predictors-0", "predictors-1", "predictors-2", "samplers"]
    for outer in optuna.load_study(study_name="samplers", storage=url).trials:
        inner = optuna.load_study(study_name=f"predictors-{outer.number}", storage=url).trials
        assert set(outer.params) == {"sampler.r_V", "sampler.fanout"} and inner
        assert {trial.state for trial in inner} <= {TrialState.COMPLETE, TrialState.PRUNED}
        feasible = [trial for trial in inner if trial.constraints["peak_memory_mb"] <= 0]
        assert {trial.params["predictor.dim"] for trial in feasible} <= {16}
        assert outer.value == max(trial.intermediate_values[0] for trial in feasible or inner)
    assert folder.read().trials == study.trials


@pytest.mark.parametrize("outcomes", [0, 3, 7, 11])
def test_a_killed_search_carries_on_as_if_it_had_not_been(tmp_path, outcomes):
    folder, checkpoints = StudyFolder(tmp_path / "study"), {}
    folder.create(new_record({"search.trials": 9}))
    before = simulate(store=folder.open(), workers=1, stop_after=outcomes, checkpoints=checkpoints)
    after = simulate(store=folder.open(), workers=1, checkpoints=checkpoints)
    assert before.jobs[:-1] + after.jobs == simulate({"search.trials": 9}, workers=1).jobs


@pytest.mark.parametrize("strategy", ["nested", "joint", "random", "grid"])
def test_a_small_space_is_tried_whole_and_no_config_twice(strategy):
    study = simulate({"search.strategy": strategy, "search.trials": 50}, FINITE).study
    assert len({str(study.params(trial)) for trial in study.trials}) == len(study.trials) == 6


def test_a_sampler_with_the_same_subgraphs_is_skipped():
    study = simulate({"search.trials": 50, "sampler.fanout": [5, "all"]}, FINITE).study
    assert len(study.trials) == 6
    assert {
        study.samplers[s.twin].params["sampler.r_V"] == s.params["sampler.r_V"] for s in study.samplers if s.skipped
    } == {True}


def test_a_grid_gives_every_config_the_same_queries_and_prunes_none():
    result = simulate({"search.strategy": "grid", "budget": "5m", "predictor.layers": [2, 6]}, FINITE)
    assert (
        len(result.jobs) == 12 and len({(job.config.training, job.sample, job.checkpoint) for job in result.jobs}) == 1
    )
    assert {trial.state for trial in result.study.trials} == {"complete"}


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [({"search.strategy": "grid"}, "not a range, for sampler.r_V"), ({"training.queries": [9, 99]}, "no effect")],
)
def test_a_space_that_its_strategy_cannot_search_is_refused(overrides, cause):
    with pytest.raises(InputError, match=cause):
        plan.check(read_space(SPACE, overrides))


@pytest.mark.parametrize("length", [{"budget": "5m"}, {"search.trials": 20}])
def test_two_stage_fixes_the_sampler_and_then_the_predictor(length):
    result = simulate({"search.strategy": "two_stage", **length})
    first = [trial for trial in result.study.trials if trial.parent is None]
    second = result.study.trials[len(first) :]
    assert {trial.sampler for trial in first} == {0} and len({trial.sampler for trial in second}) == len(second) > 3
    (parent,) = {trial.parent for trial in second}
    assert max(first[parent].results) == len(result.study.record.rungs) - 1
    frozen = [job for job in result.jobs if job.scored_as]
    assert len(frozen) == len(second) and all(job.config == result.study.config(first[parent]) for job in frozen)


def test_a_failed_trial_is_recorded_and_the_surrogate_learns_to_avoid_it():
    def run(job):
        return Outcome(error="MemoryError: no room") if job.config.predictor.dim == 32 else MadeUpTask().run(job)

    trials = simulate({"search.trials": 30}, run=run).study.trials
    assert {(t.state, t.error) for t in trials if t.params["predictor.dim"] == 32} == {
        ("failed", "MemoryError: no room")
    }
    assert len(trials) == 30 and sum(trial.state == "failed" for trial in trials[15:]) <= 4


def test_a_search_in_which_all_fails_stops_early_with_the_cause():
    study = simulate({"budget": "1h"}, run=lambda job: Outcome(error="OSError: broken")).study
    assert len(study.trials) <= 10 and "OSError: broken" in why_no_winner(study)


def test_only_configs_within_the_limits_go_up():
    study = simulate({"search.trials": 24, "limits.latency_ms": 5}).study
    assert {trial.params["predictor.layers"] for trial in study.trials if 1 in trial.results} <= {2, 4}
    assert 6 in {trial.params["predictor.layers"] for trial in study.trials} and study.contenders()
    assert "The nearest is trial" in why_no_winner(simulate({"search.trials": 5, "limits.latency_ms": 1}).study)


def test_a_warm_start_tries_an_earlier_study_s_best_inside_the_new_space(five_minutes):
    narrower = {"search.trials": 4, "sampler.r_V": {"low": 0.5, "high": 1}, "predictor.dim": [48, 64]}
    seeds = resuming.best_params(five_minutes.study, read_space(SPACE, narrower))
    study, best = simulate(narrower, seeds=seeds).study, five_minutes.study.contenders()[0]
    assert study.trials[0].origin == "warm_start" and study.trials[0].params == best.params | {"predictor.dim": 48}
    assert study.samplers[0].params["sampler.r_V"] == 0.5


def test_a_space_may_set_the_validation_sample():
    assert {rung.sample for rung in new_record({"budget": "5m", "search.sample": 1234}).rungs} == {1234}


@pytest.mark.parametrize("budget", [60, 600, 3600, 86400])
def test_rungs_fit_any_budget(budget):
    rungs = new_record({"budget": budget}).rungs
    assert len(rungs) >= 2 and rungs[-1].work < budget / 10 and 30 * rungs[0].work < budget


def test_exploring_leaves_just_the_time_that_its_leader_needs():
    def deadline(layers, pace, **overrides):
        store = Store(InMemoryStorage(), new_record({"budget": 1000, "search.trials": 1, **overrides}))
        simulate(store=store, seeds=[{"predictor.layers": layers, "predictor.dim": 32, "sampler.r_V": 0.1}])
        return plan.deadline(store.study, MadeUpTask(), 1, pace)

    assert (
        deadline(2, 1) == deadline(6, 1) == pytest.approx(450, abs=1)
    )  # a winner of no fixed length uses all the rest
    for layers, pace in [(2, 1), (6, 1), (6, 3)]:
        needed = 200_000 * layers * 32 * 3e-6 * pace
        assert needed < 1000 - deadline(layers, pace, **{"training.queries": 200_000}) < 1.3 * needed + 30


def test_a_large_validation_split_does_not_cut_exploring_short():
    class LargeValidation(MadeUpTask):
        def size(self, split):
            return 10**7 if split == "valid" else 0

    store = Store(InMemoryStorage(), new_record({"budget": 1000, "search.trials": 1, "training.queries": 200_000}))
    simulate(store=store, seeds=[{"predictor.layers": 6, "predictor.dim": 32, "sampler.r_V": 0.1}])
    training = 200_000 * 6 * 32 * 3e-6
    alone, shared = (1000 - plan.deadline(store.study, LargeValidation(), shares, 1) for shares in (1, 2))
    assert 1.1 * training < alone < 1.6 * training  # the winner validates for a tenth of its time
    assert 1.1 * training / 1.3 < shared < 1.6 * training / 1.5


def test_a_long_test_comes_out_of_exploring_too():
    class LargeTest(MadeUpTask):
        def size(self, split):
            return 5 * 10**6 if split == "test" else 5000  # 500 s, and a fifth more to be safe

    study = Store(InMemoryStorage(), new_record({"budget": 1000})).study
    assert plan.deadline(study, LargeTest(), 1, 1) == pytest.approx(0.45 * 400)


@pytest.mark.parametrize(("left", "layers"), [(1000, 6), (60, 4), (24, 2), (1, 2), (0, 6)])
def test_the_winner_is_the_best_whose_test_fits_or_else_the_quickest(left, layers):
    space = {"sampler": {"r_V": 0.1}, "predictor": {"layers": [2, 4, 6]}}
    store = Store(InMemoryStorage(), new_record({"search.strategy": "grid", "budget": 1000}, space))
    simulate(store=store)  # a test takes 6 s a layer
    finisher = Finisher(store, MadeUpTask(), {}, Resources(None, 1, 0, 1), lambda: 1000 - left, None)
    assert finisher._contenders()[0].params["predictor.layers"] == layers


def test_a_deep_model_that_trails_only_for_seeing_fewer_queries_wins():
    def run(job):
        score = 0.03 * math.log(job.config.training.queries) + 0.004 * job.config.predictor.layers
        return Outcome({"valid_mrr": score, "train_seconds": job.work}, seconds=job.work)

    study = simulate(
        {"search.trials": 12},
        {"sampler": {"r_V": 0.1}, "predictor": {"layers": [2, 6]}, "training": SPACE["training"]},
        run=run,
    ).study
    assert max(study.trials, key=lambda trial: study.score(trial, 0)).params["predictor.layers"] == 2
    assert study.contenders()[0].params["predictor.layers"] == 6


def test_extending_a_finished_grid_repeats_no_config():
    store = Store(InMemoryStorage(), new_record({"search.strategy": "grid"}, FINITE))
    assert len(simulate(store=store).jobs) == 6 and not simulate(store=store).jobs


def test_a_study_in_which_all_failed_can_be_extended():
    store = Store(InMemoryStorage(), new_record({"search.trials": 12}))
    simulate(store=store, run=lambda job: Outcome(error="MemoryError"))
    assert simulate(store=store).study.contenders()


def test_a_grid_whose_queries_cannot_fit_its_budget_is_refused():
    space = read_space(FINITE, {"search.strategy": "grid", "training.queries": 10**6, "budget": "5m"})
    with pytest.raises(InputError, match="at least --budget"):
        plan.check_budget(space, MadeUpTask(), 2, 2)


def test_a_grid_s_budget_must_do_for_its_workers_not_for_all_cores():
    space = read_space(FINITE, {"search.strategy": "grid", "training.queries": 10**5, "budget": "2m"})
    plan.check_budget(space, MadeUpTask(), 16, 16)
    with pytest.raises(InputError, match="at least --budget"):
        plan.check_budget(space, MadeUpTask(), 16, 1)


def test_a_grid_with_a_warm_start_still_runs_every_config():
    points = list(read_space(FINITE).points())
    study = simulate({"search.strategy": "grid"}, FINITE, seeds=points[-2:]).study
    assert [study.params(trial) for trial in study.trials] == points[-2:] + points[:-2]
