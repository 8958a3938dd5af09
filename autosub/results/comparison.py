"""Configs and other tools side by side, on the same held-out queries."""

import math
import statistics
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy.special import stdtrit

from autosub.tasks.intervals import Estimate, Scores, estimate, paired_difference
from autosub.tasks.task import Evaluation


class RunResult(NamedTuple):
    """One model's results."""

    scores: Scores
    """Each query's part in the main metric."""
    evaluation: Evaluation


class Contender(BaseModel):
    """A config over its seeds, or another tool's scores."""

    name: str
    mean: float
    """The main metric's mean over the runs."""
    deviation: float | None
    """Its sample standard deviation; None for a single run."""
    interval: tuple[float, float]
    """A 95% interval of `mean`, which allows for the queries and the seeds."""
    runs: list[float]
    """The main metric, for each seed in turn."""
    metrics: dict[str, float]
    deviations: dict[str, float] | None
    """The mean and the deviation of each of the evaluation's figures."""


class Pair(BaseModel):
    """By how much `first` leads `second`."""

    first: str
    second: str
    difference: float
    interval: tuple[float, float]
    """A 95% interval, paired by query, which also allows for the seeds."""
    is_clear: bool
    """Whether the interval leaves out zero."""


class Comparison(BaseModel):
    """What `compare` found."""

    metric: str
    split: str
    queries: int
    protocol: str
    seeds: list[int]
    configs: list[Contender]
    """In the order given, and then the files of scores."""
    pairs: list[Pair]
    """Every two of them, the better one first."""


def compare_runs(results: dict[str, list[RunResult]], metric: str, seeds: Sequence[int]) -> Comparison:
    """Compare the runs of each name in `results`, which all scored the same queries in the same order."""
    first = next(iter(results.values()))[0].evaluation
    contenders = [_contender(name, runs, metric) for name, runs in results.items()]
    best_first = sorted(contenders, key=lambda contender: -contender.mean)
    pairs = []
    for one, other in combinations(best_first, 2):
        paired = paired_difference(_mean_scores(results[one.name]), _mean_scores(results[other.name]))
        low, high = _with_seeds(paired, one.runs, other.runs).interval()
        pairs.append(
            Pair(first=one.name, second=other.name, difference=paired.mean, interval=(low, high), is_clear=low > 0)
        )
    return Comparison(
        metric=metric,
        split=first.split,
        queries=first.queries,
        protocol=first.protocol,
        seeds=list(seeds),
        configs=contenders,
        pairs=pairs,
    )


def _contender(name: str, runs: list[RunResult], metric: str) -> Contender:
    keys = [key for key, value in runs[0].evaluation if isinstance(value, float)]
    columns = {key: [getattr(run.evaluation, key) for run in runs] for key in keys}
    means = {key: statistics.fmean(column) for key, column in columns.items()}
    deviations = {key: statistics.stdev(column) for key, column in columns.items()} if len(runs) > 1 else None
    return Contender(
        name=name,
        mean=means[metric],
        deviation=deviations[metric] if deviations else None,
        interval=_with_seeds(estimate(_mean_scores(runs)), columns[metric]).interval(0.0),
        runs=columns[metric],
        metrics=means,
        deviations=deviations,
    )


def _mean_scores(runs: list[RunResult]) -> Scores:
    return runs[0].scores._replace(value=np.mean([run.scores.value for run in runs], axis=0))


def _with_seeds(over_queries: Estimate, *runs: list[float]) -> Estimate:
    """Widen the margin of `over_queries` to allow for the variation between seeds too, by Welch's t interval.

    Each of `runs` holds one config's figure for every seed.
    """
    variances = [(statistics.variance(each) / len(each), len(each) - 1) for each in runs if len(each) > 1]
    total = sum(variance for variance, _ in variances)
    if not total:
        return over_queries
    freedom = total**2 / sum(variance**2 / own_freedom for variance, own_freedom in variances)
    over_seeds = float(stdtrit(freedom, 0.975)) * math.sqrt(total)
    return over_queries._replace(margin=math.hypot(over_queries.margin, over_seeds))
