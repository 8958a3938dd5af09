"""Writes the trials' results into the study's records, and deletes checkpoints that no record needs."""

from collections.abc import MutableMapping
from dataclasses import dataclass
from typing import Any

from autosub.tasks.costs import Speed
from autosub.tasks.fit import TrainingSegment, thinned, training_metrics
from autosub.tuning.budget import Budget
from autosub.tuning.jobs import Job, Model, Train, TrialTrained
from autosub.tuning.study.records import Measurement, TrialRecord
from autosub.tuning.study.store import Store
from autosub.tuning.study.study import Study

CURVE_POINTS = 12
"""How many points of the training loss are kept for each segment."""
MOST_CURVE_POINTS = 300
SCORERS = "scorers"
"""The name of the checkpoint that holds the trained scorers.

It is also the suffix of a finalist's copy, which has the combiners that were fitted to that finalist.
"""


@dataclass
class Recorder:
    """Changes the records in `store`, and keeps the `checkpoints`, by name, in step with them."""

    store: Store
    checkpoints: MutableMapping[str, bytes]
    budget: Budget

    @property
    def study(self) -> Study:
        return self.store.study

    def change(self, trial: TrialRecord, **fields: Any) -> TrialRecord:
        """Change fields of the trial's present record."""
        return self.store.put_trial(self.study.trials[trial.id].changed(**fields))

    def best_model(self, trial: TrialRecord) -> Model:
        """The trial's best weights so far, with the config that they were scored under."""
        assert trial.best is not None and trial.best_checkpoint is not None
        config = self.study.config(trial).replace("training", **trial.best.schedule)
        return Model(config, self.checkpoints[trial.best_checkpoint])

    def record_training(self, trial: TrialRecord, job: Job, trained: TrialTrained) -> TrialRecord:
        """Add one job's costs, training and score to a trial."""
        assert isinstance(job.work, Train)
        (costs, segment, scored), work, slots = trained, job.work, job.slots
        if costs:
            trial = trial.changed(costs=costs.metrics, speeds=self.budget.speeds_with(trial, slots, costs.speed))
        if segment is None:
            return self.store.put_trial(trial)
        trial = self.with_speed(trial, slots, segment, scored.seconds_a_query if scored else None)
        name = self.checkpoint_name(trial, segment)
        moved = trial.changed(
            queries=segment.last,
            checkpoint=name,
            train_seconds=trial.train_seconds + segment.seconds * bool(segment.queries),
            curve=thinned(trial.curve + thinned(segment.curve, CURVE_POINTS), MOST_CURVE_POINTS),
        )
        if scored:
            measurement = self._measurement(moved, work, scored.score, scored.metrics)
            earlier = [each for each in trial.measurements if each.queries < measurement.queries]
            trial = trial.changed(measurements=[*earlier, measurement])
            moved = moved.changed(measurements=trial.measurements)
            if trial.best is None or measurement.score >= trial.best.score:
                moved = moved.changed(best=measurement, best_checkpoint=name)
        try:
            self.checkpoints[name] = segment.checkpoint
        except OSError:
            self.store.put_trial(trial)  # the disk may be full, but the study keeps room to record the score
            raise
        self.store.put_trial(moved)
        self.sweep()
        return moved

    def with_speed(
        self, trial: TrialRecord, slots: int, segment: TrainingSegment | None, scoring: float | None
    ) -> TrialRecord:
        """The trial with its speeds on `slots` updated from a job's `segment` and its seconds for `scoring` a query."""
        speed = self.budget.speed(trial, slots)
        if segment and segment.queries:
            small = segment.seconds / segment.queries
            speed = Speed(small, speed.full * small / speed.small, speed.scoring)
        speed = speed._replace(scoring=scoring or speed.scoring)
        return trial.changed(speeds=self.budget.speeds_with(trial, slots, speed))

    def checkpoint_name(self, trial: TrialRecord, segment: TrainingSegment) -> str:
        """A name that differs for each length of training.

        A checkpoint is then never overwritten with later weights, which after a crash its record would not describe.
        """
        return f"trial-{trial.id}-after-{segment.last}"

    def end_trial(self, trial: TrialRecord, state: str, **fields: Any) -> TrialRecord:
        """Mark a challenger as `complete`, `pruned` or `failed`. Its gain is then final, and Optuna is told."""
        if state != "complete":
            fields |= {"checkpoint": None, "best_checkpoint": None}
        trial = self.change(trial, state=state, **fields)
        self._close_sampler(trial)
        self.sweep()
        return trial

    def promote(self, trial: TrialRecord, **fields: Any) -> None:
        """Make a trial the incumbent."""
        self.change(trial, **fields)
        self.store.update(incumbents=[*self.study.record.incumbents, trial.id])
        self.end_trial(trial, "complete")

    def close_all(self) -> None:
        """End what is still open when a search ends, such as a sampler that a crash left without a trial."""
        for trial in self.study.trials:
            if trial.state == "running":
                self.end_trial(trial, "pruned")
        for sampler in self.study.samplers:
            if not sampler.closed:
                self.store.put_sampler(sampler.changed(closed=True))

    def catch_up(self) -> None:
        """Make the records and Optuna's trials agree again, if a crash came between two writes."""
        if (incumbent := self.study.incumbent) and incumbent.state == "running":
            self.end_trial(incumbent, "complete")
        for trial in self.study.trials:
            if trial.state != "running":
                self._close_sampler(trial)
        self.store.optuna.catch_up()

    def sweep(self) -> None:
        """Delete the checkpoints that no record names."""
        named = {name for trial in self.study.trials for name in (trial.checkpoint, trial.best_checkpoint)}
        named |= {finalist.checkpoint for finalist in self.study.record.finalists}
        named |= {SCORERS} if self.study.record.auditions else set()
        for name in set(self.checkpoints) - named:
            if name.removesuffix("-scores").removesuffix(f"-{SCORERS}") not in named:
                del self.checkpoints[name]

    def _close_sampler(self, trial: TrialRecord) -> None:
        """If `trial` is the first to use its sampler, give that sampler its final value in the outer study.

        That is the value of the sampler of the incumbent that the trial challenged, plus the difference between the two
        trials' gains.
        """
        study, sampler = self.study, self.study.samplers[trial.sampler]
        first = next(each for each in study.trials if each.sampler == sampler.id)
        if sampler.closed or trial.id != first.id:
            return
        gain = trial.gain
        if gain is not None and trial.rival is not None:
            opponent = study.trials[trial.rival]
            gain += (study.samplers[opponent.sampler].gain or 0) - (opponent.gain or 0)
        self.store.put_sampler(sampler.changed(gain=gain, closed=True))

    def _measurement(self, trial: TrialRecord, work: Train, score: float, metrics: dict[str, float]) -> Measurement:
        config, task = work.model.config, self.budget.task
        training = config.training
        planned = training.queries or trial.queries
        schedule = training.model_dump(include={"queries", "warmup", "hold", "full_size", "averaging"})
        if training.hold == 1:  # at a constant rate, where it happened to stop is as good an end as any
            schedule |= {"queries": trial.queries, "warmup": min(training.warmup * planned / trial.queries, 1)}
        profile = task.profile(config) if task.profile_each_trial else self.study.samplers[trial.sampler]
        figures = profile.metrics | metrics | trial.costs | training_metrics(config, trial.queries, trial.train_seconds)
        at = self.budget.clock()
        return Measurement(queries=trial.queries, score=score, metrics=figures, schedule=schedule, at=at)
