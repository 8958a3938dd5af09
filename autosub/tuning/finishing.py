"""The end of a search, as ordinary jobs.

1. The scorers train on one slot, while the finalists decay on the others.
2. Each finalist is validated, with the scorers.
3. The best is tested and saved. It is the incumbent, unless another finalist clearly beats it.
"""

import math
from collections.abc import Callable
from typing import Any

import safetensors.numpy

from autosub.config.reading import parse_space
from autosub.config.space import Space
from autosub.tasks.fit import thinned, training_metrics
from autosub.tasks.intervals import Scores, paired_difference
from autosub.tasks.schedule import TimedSchedule
from autosub.tasks.scorer_budget import ScorerReport, outcomes
from autosub.tuning.budget import DECAY_SHARE, LEAST_JOB_SECONDS, SEGMENT_SECONDS
from autosub.tuning.jobs import (
    Decay,
    Decayed,
    Job,
    Model,
    Outcome,
    Raced,
    ScorersTrained,
    Test,
    Tested,
    TrainScorers,
    Validate,
    Validated,
)
from autosub.tuning.objective import SCORE_NOISE, decide
from autosub.tuning.recorder import CURVE_POINTS, MOST_CURVE_POINTS, SCORERS, Recorder
from autosub.tuning.strategies.strategy import Running
from autosub.tuning.study.records import Finalist, Result, TrialRecord, Winner
from autosub.tuning.study.study import Study

_NO_TRIAL = -1
"""Stands for the trial of the job that trains the scorers, which all finalists share."""
_AN_HOUR = 3600


class Finisher:
    """Hands out the jobs that finish a search, and records their outcomes.

    `save` stores the winner's model, and is called before the record names it. `say` takes a note for the user.
    """

    def __init__(self, recorder: Recorder, save: Callable[[Model], object], say: Callable[[str], object]) -> None:
        self.recorder, self.study, self.budget = recorder, recorder.study, recorder.budget
        self._save, self._say = save, say
        self._timed: set[int] = set()
        """The trials whose scoring has been timed in their last stretch."""
        self._was_stopped_late = self.study.record.status == "finishing"
        """Whether the search was interrupted while finishing. Its scorers are then kept, even if it ends late."""

    @property
    def finalists(self) -> list[Finalist]:
        return self.study.record.finalists

    def next_job(self, running: Running, free: int) -> Job | None:
        """A job for up to `free` slots.

        None means that a running job must end first or, if no job is running, that the search is over.
        """
        unfinished = [finalist for finalist in self.finalists if not (finalist.result or finalist.error)]
        if unfinished and (job := self.scorers_job(running, unfinished[0])):
            return job
        for finalist in (each for each in unfinished if each.trial not in running):
            if not finalist.schedule and (job := self._decay_job(finalist, free)):
                return job
            if finalist.schedule and not self.budget.awaits_scorers:
                return self._validation_job(finalist, free)
        if running:
            return None
        if fallback := self._fallback():
            self.recorder.store.update(finalists=[*self.finalists, fallback])
            return self.next_job(running, free)
        return self._test_job(free)

    def tell(self, job: Job, outcome: Outcome) -> None:
        """Record how a job ended."""
        if isinstance(job.work, Test):
            self._record_test(job.work.model, outcome)
            return
        if isinstance(job.work, TrainScorers):
            self._record_scorers(outcome)
            return
        finalist = next(each for each in self.finalists if each.trial == job.trial and not (each.result or each.error))
        match outcome.result:
            case Decayed() as decayed:
                self._record_decay(finalist, job, decayed)
            case Validated() as validated:
                self._record_validation(finalist, validated)
            case _:
                self._change(finalist, error=outcome.error)
                self._say(f"Trial {finalist.trial} failed in its last stretch. {outcome.error}")

    def scorers_job(self, running: Running, finalist: Finalist | None = None) -> Job | None:
        """The job that trains the scorers beside a `finalist`, or else the incumbent; None if there is none to give.

        It takes one slot. A decay goes on with the others, and gets whatever time the scorers leave.
        """
        trial = self.study.trials[finalist.trial] if finalist else self.study.incumbent
        if trial is None or not self.budget.awaits_scorers or _NO_TRIAL in running:
            return None
        if not self.budget.affords_scorers(trial):
            self._do_without_scorers([])
            return None
        if finalist and not (trial.best and trial.best_checkpoint):
            model = Model(self.study.config(trial), self.recorder.checkpoints[finalist.checkpoint])
        else:
            model = self.recorder.best_model(trial)
        work = TrainScorers(model, self.budget.for_scorers(trial))
        return Job(_NO_TRIAL, work, 1, self.budget.scorers_job_seconds(trial) or _AN_HOUR)

    def _do_without_scorers(self, reports: list[ScorerReport]) -> None:
        ending = {"dropped": "too slow for the time that was left"}
        self.recorder.store.update(
            auditions=[each if each.dropped else each.model_copy(update=ending) for each in reports]
        )
        self._say("At this machine's pace the budget has no room for scorers, so the predictor stands alone.")

    def _record_scorers(self, outcome: Outcome) -> None:
        trained = outcome.result
        if not isinstance(trained, ScorersTrained):
            trained = ScorersTrained([], None)
            self._say(f"The scorers failed, so the predictor stands alone. {outcome.error}")
        if trained.scorers:
            self.recorder.checkpoints[SCORERS] = trained.scorers
        self.recorder.store.update(auditions=trained.reports, used=self.budget.clock())

    def _decay_job(self, finalist: Finalist, free: int) -> Job | None:
        """The next segment of a finalist's decay.

        Until the scorers' costs are known, its deadline allows for the worst. If that is close, it gives None and
        waits.
        """
        trial = self.study.trials[finalist.trial]
        slots, config = min(self.budget.training_slots(trial), free), self.study.config(trial)
        speed = self.budget.speed(trial, slots)
        # The config's share at full size is of the whole training, all of which falls in this stretch.
        training = config.training.model_copy(update={"full_size": min(config.training.full_size / DECAY_SHARE, 1)})
        schedule = TimedSchedule(
            training, 0, speed.full / speed.small, finalist.most, finalist.first, finalist.warmed, 0, finalist.full_from
        )
        checking = self.budget.check_seconds(trial, finalist.first / (1 - DECAY_SHARE)) if trial.best else 0
        left = max(self.budget.left - self.budget.reserve(trial) - checking, 0)
        is_provisional = self.budget.awaits_scorers and math.isfinite(left)
        if is_provisional and left < 2 * LEAST_JOB_SECONDS:
            return None
        model = Model(config, self.recorder.checkpoints[finalist.checkpoint])
        sample = self.study.record.sample if checking else 0
        needs_timing = trial.id not in self._timed and left >= 2 * LEAST_JOB_SECONDS
        work = Decay(model, schedule, finalist.seconds, left, is_provisional, sample, needs_timing)
        return Job(trial.id, work, slots, SEGMENT_SECONDS + checking)

    def _record_decay(self, finalist: Finalist, job: Job, decayed: Decayed) -> None:
        trial, segment = self.study.trials[finalist.trial], decayed.segment
        has_overfitted = decayed.score is not None and _is_worse_than_before(decayed.score, trial)
        if has_overfitted and (earlier := _at_its_best(trial)):
            self._change(finalist, **dict(earlier))
            self.recorder.sweep()
            return
        name = f"finalist-{self.recorder.checkpoint_name(trial, segment)}"
        self.recorder.checkpoints[name] = segment.checkpoint
        self._change(
            finalist,
            checkpoint=name,
            seconds=finalist.seconds + segment.seconds,
            full_from=decayed.full_from,
            curve=thinned(finalist.curve + thinned(segment.curve, CURVE_POINTS), MOST_CURVE_POINTS),
            schedule=decayed.schedule,
        )
        if decayed.scoring_seconds:
            self._timed.add(trial.id)
            self.recorder.store.put_trial(self.recorder.with_speed(trial, job.slots, None, decayed.scoring_seconds))
        self.recorder.sweep()

    def _validation_job(self, finalist: Finalist, free: int) -> Job:
        trial = self.study.trials[finalist.trial]
        config = self.study.config(trial).replace("training", **finalist.schedule or {})
        reports = self.study.record.auditions or []
        kept = [each for each in reports if not each.dropped]
        is_first = not any(each.result for each in self.finalists)  # the others compare fairly only with the same
        if kept and is_first and not self._was_stopped_late and not self.budget.affords_scorers(trial):
            self._do_without_scorers(reports)
            kept = []
        scorers = self.recorder.checkpoints[SCORERS] if kept else None
        model = Model(config, self.recorder.checkpoints[finalist.checkpoint], scorers)
        scorer_costs = {
            "latency_ms": sum(each.latency_ms for each in kept),
            "peak_memory_mb": sum(each.memory_mb for each in kept),
        }
        work = Validate(model, self.study.space, self.budget.final_sample, trial.costs, scorer_costs)
        return Job(trial.id, work, min(self.budget.resources.widest, free), self.budget.reserve(trial))

    def _record_validation(self, finalist: Finalist, validated: Validated) -> None:
        trial, schedule = self.study.trials[finalist.trial], finalist.schedule or {}
        held = trial.best.metrics["train_seconds"] if trial.best and trial.best.queries == finalist.first else None
        seconds = (trial.train_seconds if held is None else held) + finalist.seconds
        metrics = validated.metrics | training_metrics(validated.config, schedule["queries"], seconds)
        curve = [point for point in trial.curve if point[0] <= finalist.first] + finalist.curve
        self.recorder.checkpoints[f"{finalist.checkpoint}-scores"] = safetensors.numpy.save(validated.scores._asdict())
        if validated.scorers:
            self.recorder.checkpoints[f"{finalist.checkpoint}-{SCORERS}"] = validated.scorers
        self._change(
            finalist,
            scorer_gain=tuple(validated.scorer_gain) if validated.scorer_gain else None,
            config=Space(validated.config, {}, "").document(),
            result=Result(schedule=schedule, metrics=metrics, curve=curve, at=self.budget.clock()),
            valid=validated.evaluation.model_dump(mode="json"),
        )

    def _fallback(self) -> Finalist | None:
        """A finalist with the incumbent's earlier best weights, if its decay failed or made it worse."""
        trial = self.study.incumbent
        own = [finalist for finalist in self.finalists if trial and finalist.trial == trial.id]
        if trial is None or trial.best is None or len(own) != 1 or trial.best_checkpoint in (None, own[0].checkpoint):
            return None
        if own[0].result:
            is_fixed = self.study.space.base.training.queries is not None
            scorer_gain = own[0].scorer_gain[0] if own[0].scorer_gain else 0  # its best weights were scored alone
            finished = self._scores(own[0]).value[: self.study.record.sample].mean() - scorer_gain
            if is_fixed or not _is_worse_than_before(finished, trial):
                return None
        return _at_its_best(trial)

    def _best(self) -> Finalist | None:
        """The finalist that wins: the incumbent's, unless another beats it as in a race, and is then promoted."""
        sound = [each for each in self.finalists if each.result and self.study.within_limits(each.result.metrics)]
        ranked = sorted(sound, key=lambda finalist: -self._scores(finalist).value.mean())
        own = next((each for each in ranked if each.trial == self.study.record.incumbents[-1]), None)
        if not ranked or own is ranked[0]:
            return own
        challenger, races = self.study.trials[ranked[0].trial], []
        if own:
            difference = paired_difference(self._scores(ranked[0]), self._scores(own))
            if decide(difference, handicap=0, is_final=True) != "won":
                return own
            races = [Raced(own.trial, len(self._scores(own).value), difference, "won").record(challenger.queries)]
        incumbent_gain = self.study.trials[self.study.record.incumbents[-1]].gain or 0
        gain = incumbent_gain + races[0].lead if races else challenger.gain
        self.recorder.promote(challenger, races=challenger.races + races, gain=gain)
        return ranked[0]

    def _test_job(self, free: int) -> Job | None:
        best, earlier, objective = self._best(), self.study.record.winner, self.study.record.objective
        if best is None or best.result is None or best.config is None:
            self._end(problem=_why_no_winner(self.study))
            return None
        if earlier and best.result.metrics[objective] <= earlier.result.metrics[objective]:
            self._say("The new winner is no better than the study's model, which stays.")
            self._end()
            return None
        scorers = self.recorder.checkpoints[f"{best.checkpoint}-{SCORERS}"] if best.scorer_gain else None
        model = Model(parse_space(best.config, "the study").base, self.recorder.checkpoints[best.checkpoint], scorers)
        seconds = self.budget.reserve(self.study.trials[best.trial])
        return Job(best.trial, Test(model), min(self.budget.resources.widest, free), seconds)

    def _record_test(self, model: Model, outcome: Outcome) -> None:
        best, tested = self._best(), outcome.result
        if best is None or not isinstance(tested, Tested):
            self._end(problem=f"The winner's test failed. {outcome.error}")
            return
        self._save(model)
        fields = best.model_dump(include={"trial", "config", "result", "valid", "scorer_gain"})
        test = tested.evaluation.model_dump(mode="json") if tested.evaluation else None
        reports = outcomes(self.study.record.auditions or [], tested.scorers)
        self._end(winner=Winner(**fields, test=test, parts=tested.parts, auditions=reports))

    def _end(self, problem: str | None = None, **fields: Any) -> None:
        """End the study. A `problem` marks it as failed, unless it has a model from before it was extended."""
        self.recorder.close_all()
        if problem and self.study.record.winner is None:
            fields = {"status": "failed", "message": problem}
        elif problem:
            self._say(f"{problem} The study's model stays.")
        self.recorder.store.update(
            **{"status": "finished", **fields}, finalists=[], auditions=None, used=self.budget.clock()
        )

    def _scores(self, finalist: Finalist) -> Scores:
        return Scores(**safetensors.numpy.load(self.recorder.checkpoints[f"{finalist.checkpoint}-scores"]))

    def _change(self, finalist: Finalist, **fields: Any) -> None:
        finalists = [each.changed(**fields) if each is finalist else each for each in self.finalists]
        self.recorder.store.update(finalists=finalists, used=self.budget.clock())


def _is_worse_than_before(score: float, trial: TrialRecord) -> bool:
    """Whether a decay that ends at this `score` did harm.

    Decays usually help, and the best of several noisy scores flatters a trial. So a loss within the noise is none.
    """
    return trial.best is not None and score < trial.best.score - SCORE_NOISE


def _at_its_best(trial: TrialRecord) -> Finalist | None:
    """The trial's best weights, as a finalist that trains no further; None if they are gone."""
    if trial.best is None or trial.best_checkpoint is None:
        return None
    queries, schedule = trial.best.queries, trial.best.schedule
    return Finalist(trial=trial.id, checkpoint=trial.best_checkpoint, first=queries, most=queries, schedule=schedule)


def _why_no_winner(study: Study) -> str:
    for finalist in study.record.finalists:
        if finalist.result:
            return f"Fully trained, the winner broke the limits: {_costs(finalist.result.metrics)}."
        return f"The winner, trial {finalist.trial}, failed. {finalist.error}"
    if measured := [trial for trial in study.trials if trial.costs and not trial.error]:
        nearest = min(measured, key=lambda trial: max(study.excess(trial.costs).values(), default=0))
        return f"No config meets the limits. The nearest is trial {nearest.id}: {_costs(nearest.costs)}."
    causes = [trial.error for trial in study.trials] + [sampler.skipped for sampler in study.samplers]
    return f"Every trial failed. The first cause: {next(filter(None, causes), 'none was started')}"


def _costs(costs: dict[str, float]) -> str:
    return f"latency {costs['latency_ms']:.3g} ms, memory {costs['peak_memory_mb']:.0f} MB"
