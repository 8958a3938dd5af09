"""Every config of the space, each trained for the same queries and scored on the same validation queries."""

import math
from itertools import islice
from typing import Any

from autosub.config.space import Space
from autosub.errors import InputError
from autosub.tasks.costs import measure_costs
from autosub.tasks.task import Task
from autosub.tuning.budget import SEGMENT_SECONDS, check_budget
from autosub.tuning.jobs import Compare, Job, Model, Outcome, Raced, Train, TrialTrained
from autosub.tuning.recorder import Recorder
from autosub.tuning.resources import Resources
from autosub.tuning.strategies.proposals import Proposals
from autosub.tuning.strategies.strategy import Running, Strategy
from autosub.tuning.study.records import Finalist, TrialRecord

MOST_CONFIGS = 10_000
GRID_SHARE = 0.45
"""The share of a budget for trying the configs, unless `search.explore` is set. The best trains on for the rest."""
TIMED_CONFIGS = 5
"""The speed of the whole grid is estimated from this many configs, evenly spread over it."""


class GridStrategy(Strategy):
    """All trials train equally, so a trial's gain is simply its score less the first config's."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder)
        self.proposals = Proposals(recorder.store, self.budget.task, skip_twins=False)
        self._untried = iter([*self.study.record.openings, *((point, "grid") for point in self.study.space.points())])

    @classmethod
    def check(cls, space: Space) -> None:
        if ranges := [key for key, dimension in space.dimensions.items() if dimension.count == math.inf]:
            raise InputError(f"{space.origin}: a grid needs a list of values, not a range, for {', '.join(ranges)}.")
        if len(list(islice(space.points(), MOST_CONFIGS + 1))) > MOST_CONFIGS:
            raise InputError(f"{space.origin}: the grid has more than {MOST_CONFIGS:,} configs, which is the limit.")

    @classmethod
    def plan(cls, space: Space, task: Task, resources: Resources) -> dict[str, Any]:
        base, valid = space.base, task.size("valid")
        sample = min(base.search.sample or valid, valid)
        if base.budget is None:
            return {"sample": sample, "grid_queries": task.default_queries}
        points = list(islice(space.points(), base.search.trials))
        configs = [space.config(point) for point in points[:: math.ceil(len(points) / TIMED_CONFIGS)]]
        speeds = [measure_costs(task, config, resources.device, resources.threads).speed for config in configs]
        rounds = math.ceil(len(points) / resources.workers)
        a_query = [speed.training(config.training.full_size) for speed, config in zip(speeds, configs, strict=True)]
        own_lengths = [(config.training.queries or 0) * each for config, each in zip(configs, a_query, strict=True)]
        needed = 0 if resources.cluster else rounds * sum(own_lengths) / len(configs)
        check_budget(configs[0], task, resources, sample, needed)

        seconds_each = 0.7 * (base.search.explore or GRID_SHARE) * base.budget / rounds  # the rest allows for slow ones
        scoring = sample * sum(speed.scoring for speed in speeds) / len(speeds)
        queries = max(seconds_each - scoring, seconds_each / 10) * len(a_query) / sum(a_query)
        return {"sample": sample, "grid_queries": max(1, min(round(queries), task.most_epochs * task.examples))}

    def next_job(self, running: Running, free: int) -> Job | None:
        self._review_trials(running)
        unscored = (trial for trial in self.study.trials if trial.state == "running" and trial.best is None)
        trial = next((trial for trial in unscored if trial.id not in running), None) or self._new_trial()
        if trial:
            return self._training_job(trial)
        return None if running else self._promote_best()

    def tell(self, job: Job, outcome: Outcome) -> None:
        trial = self.study.trials[job.trial]
        match outcome.result:
            case TrialTrained() as trained:
                self.recorder.record_training(trial, job, trained)
            case Raced() as raced:
                self.recorder.promote(trial, races=[raced.record(trial.queries)])
            case _ if trial.state == "running":
                self.recorder.end_trial(trial, "failed", error=outcome.error)
            case _:  # the comparison failed, and the scores still stand
                self.recorder.promote(trial)

    def finalists(self) -> list[Finalist]:
        """The best config, which trains on if there is a budget and the space does not fix its length."""
        best = self.study.incumbent
        if best is None or best.checkpoint is None or not self.study.within_limits(best.costs):
            return []
        finalist = Finalist(trial=best.id, checkpoint=best.checkpoint, first=best.queries, most=best.queries)
        if self.study.config(best).training.queries or not self.study.space.base.budget:
            return [finalist.changed(schedule={"queries": best.queries})]
        return [finalist.changed(most=max(self.budget.longest, 2 * best.queries))]

    def remarks(self) -> list[str]:
        tried, whole = len(self.study.trials), len(list(islice(self.study.space.points(), self.search.trials)))
        return [f"The grid ran {tried} of {whole} configs."] if tried < whole else []

    def _review_trials(self, running: Running) -> None:
        """Give each scored trial its gain, and keep only the weights of the incumbent and of the best."""
        for trial in self.study.trials:
            if trial.state != "running":
                continue
            first = self.study.trials[self.study.record.incumbents[0]] if self.study.incumbent else None
            if trial.best is None or trial.id in running:
                if first is None:
                    return
            elif first is None:
                self.recorder.promote(trial, gain=0.0)
            else:
                self.recorder.end_trial(trial, "complete", gain=trial.best.score - first.measurements[-1].score)
        kept = {trial.id for trial in (self._best(), self.study.incumbent) if trial}
        for trial in self.study.trials:
            if trial.state == "complete" and trial.checkpoint and trial.id not in kept:
                self.recorder.change(trial, checkpoint=None, best_checkpoint=None)

    def _best(self) -> TrialRecord | None:
        with_weights = [trial for trial in self.study.contenders() if trial.checkpoint and trial.state == "complete"]
        return max(with_weights, key=lambda trial: trial.gain or 0, default=None)

    def _new_trial(self) -> TrialRecord | None:
        incumbent = self.study.incumbent
        if incumbent:
            one_more = incumbent.train_seconds + self.budget.speed(incumbent, 1).scoring * self.study.record.sample
            if self.budget.left < one_more + self.budget.reserve(incumbent):
                return None
        trials = (self.proposals.given(*opening) for opening in self._untried)
        return next(filter(None, trials), None) if self.may_add_trial() else None

    def _training_job(self, trial: TrialRecord) -> Job:
        config, sample = self.study.config(trial), self.study.record.sample
        config = config.replace("training", queries=config.training.queries or self.study.record.grid_queries)
        model = Model(config, self.recorder.checkpoints[trial.checkpoint] if trial.checkpoint else None)
        a_query = self.budget.speed(trial, 1).scoring if trial.speeds else 0.01  # slower than most configs
        work = Train(model, sample, SEGMENT_SECONDS, needs_costs=not trial.speeds)
        return Job(trial.id, work, 1, SEGMENT_SECONDS + sample * a_query)

    def _promote_best(self) -> Job | None:
        """Make the best trial the incumbent. If there is time, first race the two, only to get the lead's interval."""
        best, incumbent, sample = self._best(), self.study.incumbent, self.study.record.sample
        if best is None or incumbent is None or best.id == incumbent.id:
            return None
        seconds = sample * sum(self.budget.speed(trial, 1).scoring for trial in (best, incumbent))
        if incumbent.best_checkpoint is None or self.budget.left < seconds + self.budget.reserve(best):
            self.recorder.promote(best)
            return None
        models = self.recorder.best_model(best), self.recorder.best_model(incumbent)
        return Job(best.id, Compare(*models, incumbent.id, range(sample), sample, 0), 1, seconds)
