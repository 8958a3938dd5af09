"""Trains the winner with the rest of the budget, tunes its ratios, and tests it once."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from autosub.config.settings import Config
from autosub.config.space import Space
from autosub.errors import AutosubError, DivergedError
from autosub.tasks.latency import latency_ms
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.schedule import QuerySchedule, Schedule, TimedSchedule
from autosub.tasks.task import Evaluation, Learner, Task
from autosub.tasks.threads import scoring_speedup
from autosub.tasks.trainer import Point, Trainer
from autosub.tuning.folder import Checkpoints
from autosub.tuning.jobs import rehearse, thinned_curve
from autosub.tuning.records import Finishing, Result, TrialRecord, Winner
from autosub.tuning.reserves import GROWTH_SHARE, REFINE_PASSES, REFINE_SHARE, TEST_SHARE, VALID_SHARE
from autosub.tuning.resources import Resources
from autosub.tuning.store import Store
from autosub.tuning.study import Study

CHECKPOINT_SECONDS = 15
LATENCY_QUERIES = 512
MARGIN = 0.1
"""Contenders this share inside the limits come first, so that the winner meets them when measured again."""
_SAVING_SECONDS = 3
_METERED_STEPS = 4
MOST_CONTENDERS = 3


@dataclass
class Finisher:
    store: Store
    task: Task
    checkpoints: Checkpoints
    resources: Resources
    clock: Callable[[], float]
    report: Callable[..., None]
    """Takes the stage, and any other fields of a `Progress`."""

    def train(self) -> tuple[TrialRecord, Learner, Result, Evaluation]:
        """The best contender that, fully trained, is still sound and within the limits."""
        study, problem = self.store.study, None
        for trial in self._contenders()[:MOST_CONTENDERS]:
            if problem:
                self.report("training", note=f"{problem} Trial {trial.id} takes its place, with the time that is left.")
            try:
                learner, result, valid = self._train(trial)
            except DivergedError as error:
                problem = f"The winner, trial {trial.id}, failed. {error}"
                continue
            if study.within_limits(result.metrics):
                return trial, learner, result, valid
            problem = f"Fully trained, the winner broke the limits: {_figures(result)}."
        raise AutosubError(problem or why_no_winner(study))

    def test(self, trial: TrialRecord, learner: Learner, result: Result, valid: Evaluation) -> Winner:
        """The one pass over the test split."""
        self.report("testing")
        test = learner.evaluate("test", threads=self.resources.cores)
        config = Space(learner.config, {}, "").document()
        return Winner(
            trial=trial.id,
            config=config,
            result=result,
            valid=valid.model_dump(mode="json"),
            test=test.model_dump(mode="json"),
        )

    def _left(self) -> float:
        return (self.store.study.space.base.budget or math.inf) - self.clock()

    def _scoring_seconds(self, trial: TrialRecord) -> float:
        """Wall-clock time to score one query on all cores."""
        assert trial.latest is not None
        return 1.2 * trial.latest.metrics["latency_ms"] / 1000 / scoring_speedup(self.resources.cores)

    def _testing_seconds(self, trial: TrialRecord) -> float:
        return self._scoring_seconds(trial) * self.task.size("test")

    def _threads(self, trial: TrialRecord) -> int:
        """Each thread can hold as much as the trial's one did, so a memory limit bounds them."""
        assert trial.latest is not None
        room = (self.store.study.space.base.limits.memory_mb or math.inf) / max(
            trial.latest.metrics["peak_memory_mb"], 1
        )
        return int(max(1, min(self.resources.cores, room / 1.5)))

    def _contenders(self) -> list[TrialRecord]:
        study = self.store.study
        begun, earlier, left = study.record.finishing, study.record.winner, self._left()
        # In an extension too short to catch up with the study's model, carry on training that model.
        if not begun and earlier and left < 1.5 * earlier.result.metrics["train_seconds"]:
            begun = Finishing(trial=earlier.trial)

        def drawbacks(trial: TrialRecord) -> tuple[float, ...]:
            assert trial.latest is not None
            near_limit = any(share > -MARGIN for share in study.excess(trial.latest.metrics).values())
            testing = self._testing_seconds(trial)
            slow_test = [testing > TEST_SHARE * left, max(testing - left, 0)] if left > 0 else []
            return begun is not None and begun.trial != trial.id, near_limit, *slow_test

        return sorted(study.contenders(), key=drawbacks)

    def _train(self, trial: TrialRecord) -> tuple[Learner, Result, Evaluation]:
        study, task, cores = self.store.study, self.task, self.resources.cores
        config = study.space.config(study.params(trial))
        each, left, size = self._scoring_seconds(trial), max(self._left(), 0), task.size("valid")
        validated = int(min(size, max(study.record.rungs[-1].sample, VALID_SHARE * left / each)))
        validated = study.record.winner.valid["queries"] if study.record.winner else validated  # to compare fairly
        refined = int(min(size, REFINE_SHARE * left / each / REFINE_PASSES))
        refined *= task.can_refine(study.space, refined)
        scoring = each * (task.size("test") + validated + 2 * LATENCY_QUERIES)
        may_grow = refined and not config.limits.latency_ms
        growth = min(2, 1 + GROWTH_SHARE * left / scoring) if may_grow else 1
        reserve = _SAVING_SECONDS + growth * scoring + each * REFINE_PASSES * refined

        rehearse(task, config, self.resources.device)
        learner = task.learner(config, self.resources.device)
        trainer = Trainer(learner, self._threads(trial))
        schedule, earlier_seconds = self._schedule(trial, config, trainer, left - reserve)
        curve, seconds = self._run(trial, trainer, schedule)
        measured = {
            "train_seconds": earlier_seconds + seconds,
            "peak_memory_mb": self._peak_mb(config, trainer.threads),
            "queries": trainer.queries,
            **trainer.speed(),
        }
        trained = schedule.as_trained(trainer.queries)
        learner.config = config.replace("training", **trained)

        self.report("validating")
        if refined:
            learner.refine(study.space, refined, cores, growth)
        valid = learner.evaluate("valid", validated, cores)
        measured |= {"latency_ms": latency_ms(learner, LATENCY_QUERIES), "parameters": learner.parameters}
        metrics = task.profile(learner.config).metrics | valid.metrics() | measured
        return learner, Result(schedule=trained, metrics=metrics, curve=curve, at=self.clock()), valid

    def _peak_mb(self, config: Config, threads: int) -> float:
        """Measured on a few steps at full size: over a whole training, MLflow's thread would add its own memory."""
        meter, training = MemoryMeter(self.resources.device), config.training.model_copy(update={"full_size": 1.0})
        trainer = Trainer(self.task.learner(config, self.resources.device), threads, meter)
        trainer.run(QuerySchedule(training, _METERED_STEPS * training.batch_size))
        return meter.peak_mb

    def _schedule(self, trial: TrialRecord, config: Config, trainer: Trainer, seconds: float) -> tuple[Schedule, float]:
        """Restore `trainer` where it can carry on. Also gives the training time that it so inherits."""
        assert trial.latest is not None
        training, last, cost = config.training, trial.latest.schedule, self.task.cost(config)
        is_grid, spent = config.search.strategy == "grid", trial.latest.metrics["train_seconds"]
        pace, earlier = spent / (last["queries"] * cost.mixed(last["full_size"])), self.store.study.record.winner
        spent = earlier.result.metrics["train_seconds"] if earlier and earlier.trial == trial.id else spent
        checkpoint, name = self.checkpoints.get(str(trial.id)), finishing_checkpoint(trial.id)
        queries = training.queries or (self.task.default_queries if config.budget is None else None)
        inherits = bool(checkpoint) and is_grid == (queries is not None)
        if checkpoint and inherits:
            trainer.restore(checkpoint)
        first, warmed = trainer.queries, round(last["warmup"] * last["queries"])

        begun = self.store.study.record.finishing
        if begun and begun.trial == trial.id and name in self.checkpoints:
            trainer.restore(self.checkpoints[name])
        else:
            del self.checkpoints[name]
            self.store.update(finishing=(begun := Finishing(trial=trial.id)))
        if queries and (queries - trainer.queries) * cost.mixed(training.full_size) * pace <= max(seconds, 0):
            return QuerySchedule(training, queries), spent * inherits
        most = queries or max(self.task.most_epochs * self.task.examples, 2 * first)
        now, slowdown = time.monotonic(), cost.full / cost.small
        timed = TimedSchedule(
            training, now + max(seconds, 0.5), slowdown, most, first, warmed, now - begun.seconds, begun.full_from
        )
        return timed, spent * inherits

    def _run(self, trial: TrialRecord, trainer: Trainer, schedule: Schedule) -> tuple[list[tuple[int, float]], float]:
        begun = self.store.study.record.finishing
        assert begun is not None
        points = [Point(queries, loss, 0) for queries, loss in begun.curve]
        start = saved = time.monotonic()

        def keep() -> Finishing:
            self.checkpoints[finishing_checkpoint(trial.id)] = trainer.checkpoint()
            seconds, full_from = begun.seconds + time.monotonic() - start, getattr(schedule, "full_from", None)
            state = Finishing(trial=trial.id, seconds=seconds, full_from=full_from, curve=thinned_curve(points, 200))
            self.store.update(finishing=state, used=self.clock())
            return state

        def observe(point: Point) -> None:
            nonlocal saved
            points.append(point)
            self.report("training", training=point)
            if time.monotonic() - saved > CHECKPOINT_SECONDS:
                keep()
                saved = time.monotonic()

        self.report("training")
        trainer.run(schedule, report=observe)
        state = keep()
        return state.curve, state.seconds


def finishing_checkpoint(trial: int) -> str:
    """The name of the checkpoint of a trial's training as the winner."""
    return f"winner-{trial}"


def why_no_winner(study: Study) -> str:
    """Why a study has no contender."""
    scored = [(trial, trial.latest) for trial in study.trials if trial.latest and not trial.error]
    if scored:
        trial, result = min(scored, key=lambda pair: max(study.excess(pair[1].metrics).values(), default=0))
        return f"No config meets the limits. The nearest is trial {trial.id}: {_figures(result)}."
    causes = [trial.error for trial in study.trials if trial.error] + [sampler.skipped for sampler in study.samplers]
    return f"Every trial failed. The first cause: {next(filter(None, causes), 'none was started')}"


def _figures(result: Result) -> str:
    return f"latency {result.metrics['latency_ms']:.3g} ms, memory {result.metrics['peak_memory_mb']:.0f} MB"
