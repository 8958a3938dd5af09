"""Builds what a racing search has one trial do: train towards its next score, race the incumbent, or decay."""

import math

from autosub.config.settings import Training
from autosub.tuning.budget import DECAY_SHARE, LEAST_JOB_SECONDS, SEGMENT_SECONDS, Budget
from autosub.tuning.jobs import Compare, Job, Model, Train
from autosub.tuning.recorder import Recorder
from autosub.tuning.strategies.standings import has_stalled, hold_limit
from autosub.tuning.study.records import Finalist, TrialRecord

FIRST_QUERIES = 4096
"""A trial is first scored after this many training queries. An earlier score would mostly measure the warm-up."""
SCREENING_SHARE = 1 / 30
"""In a long search, a challenger is first scored after about this share of the budget."""
AVERAGING = 0.15
"""A constant rate leaves weights noisy, so a trial is scored on their average over this last share of its training."""
MOST_RACE_SAMPLES = 8
"""A race goes on for at most so many times the sample that scores a trial."""


def training_job(recorder: Recorder, trial: TrialRecord, slots: int, seconds: float) -> Job:
    """A job that trains `trial` for one segment on `slots`, and scores it if it is due. `seconds` are left for that."""
    study, budget = recorder.study, recorder.budget
    config, sample = study.config(trial), study.record.sample
    length = _next_length(budget, trial)
    config = config.replace("training", **_constant_rate(budget, config.training, length))
    model = Model(config, recorder.checkpoints[trial.checkpoint] if trial.checkpoint else None)

    scoring = budget.scoring_seconds(budget.speed(trial, slots), "valid", sample) if trial.speeds else 0
    is_last = seconds < SEGMENT_SECONDS
    # The longer the incumbent trains, the longer its decay, and the sooner exploring must end. So it takes only half.
    is_incumbent = trial.state == "complete"
    available = seconds / 2 if is_incumbent else seconds - scoring
    training_seconds = min(max(available, LEAST_JOB_SECONDS), SEGMENT_SECONDS)
    work = Train(
        model,
        sample,
        training_seconds,
        needs_costs=not trial.speeds,
        needs_score=is_last and trial.best is None,
        most_seconds=seconds if study.incumbent and trial.state == "running" else math.inf,
    )
    return Job(trial.id, work, slots if trial.speeds else 1, training_seconds + (scoring or SEGMENT_SECONDS))


def race_job(recorder: Recorder, trial: TrialRecord, handicap: float, seconds: float) -> Job | None:
    """A race of the trial's best weights against the incumbent's. None if `seconds` are too few for one sample."""
    study, budget, incumbent = recorder.study, recorder.budget, recorder.study.incumbent
    assert incumbent is not None
    sample, valid = study.record.sample, budget.task.size("valid")
    # The challenger got here by doing well on the first queries, so race on others if there are enough.
    first = sample if valid >= 2 * sample else 0
    seconds_a_query = sum(budget.speed(each, 1).scoring for each in (trial, incumbent))
    count = int(min(valid - first, MOST_RACE_SAMPLES * sample, seconds / seconds_a_query))
    if count < sample:
        return None
    challenger, defender = recorder.best_model(trial), recorder.best_model(incumbent)
    if trial.parent is not None:  # the incumbent may have better weights by now, and both samplers get them
        challenger = Model(challenger.config, defender.checkpoint)
    work = Compare(challenger, defender, incumbent.id, range(first, first + count), sample, handicap)
    return Job(trial.id, work, 1, count * seconds_a_query)


def last_stretch(recorder: Recorder, trial: TrialRecord) -> Finalist | None:
    """The plan for a trial's decay, or None if it has no weights. A stalled trial starts it from its best weights."""
    fixed_length = recorder.study.space.base.training.queries
    if trial.best and trial.best_checkpoint and has_stalled(trial) and (trial.error or not fixed_length):
        first, checkpoint = trial.best.queries, trial.best_checkpoint
        most = fixed_length or round(first / (1 - DECAY_SHARE))
    elif trial.checkpoint:
        first, checkpoint = trial.queries, trial.checkpoint
        most = fixed_length or max(recorder.budget.longest, round(first / (1 - DECAY_SHARE)))
    else:
        return None
    if first >= most and trial.best:  # an extension of a study whose model already has the fixed length
        return Finalist(trial=trial.id, checkpoint=checkpoint, first=first, most=first, schedule=trial.best.schedule)
    warmed = _warmup_queries(recorder.budget, recorder.study.config(trial).training)
    return Finalist(trial=trial.id, checkpoint=checkpoint, first=first, most=max(most, first + 1), warmed=warmed)


def _next_length(budget: Budget, trial: TrialRecord) -> int:
    """The number of training queries, in all, at which the trial is next scored: usually twice that at the last."""
    if trial.queries and trial.best is None and (trial.parent is not None or trial.state == "complete"):
        return trial.queries  # it has weights from elsewhere, which are scored as they are
    length = 2 * trial.measurements[-1].queries if trial.best else _first_length(budget)
    if trial.best and trial.state == "complete" and budget.may_overfit(length):
        length = round(length / math.sqrt(2))  # halfway to the doubling, so that its best weights lie near any peak
    incumbent = budget.study.incumbent
    if incumbent and trial.best is None and math.isfinite(budget.total):
        # A long search can afford to train a new challenger for longer, which makes its first score more telling.
        affordable = SCREENING_SHARE * budget.total / budget.speed(incumbent, 1).small
        while 2 * length <= min(affordable, incumbent.measurements[-1].queries):
            length *= 2
    return max(min(length, hold_limit(budget)), trial.queries)


def _first_length(budget: Budget) -> int:
    return min(FIRST_QUERIES, math.ceil(budget.longest / 8))


def _warmup_queries(budget: Budget, training: Training) -> int:
    return round(min(training.warmup * budget.longest, _first_length(budget) / 2))


def _constant_rate(budget: Budget, training: Training, length: int) -> dict[str, float]:
    """The settings for a warm-up, and then a constant rate on small subgraphs, for `length` queries in all."""
    return {
        "queries": length,
        "warmup": min(_warmup_queries(budget, training) / length, 1),
        "hold": 1.0,
        "full_size": 0.0,
        "averaging": training.averaging or AVERAGING,
    }
