"""A study's answer to three questions: how good is the model, against what, and was the search worth it?"""

import math
from typing import Any

from pydantic import BaseModel

from autosub.tuning.objective import NEGLIGIBLE, LearningCurve
from autosub.tuning.study.records import Race, TrialRecord, Winner
from autosub.tuning.study.study import Study

_METRIC_NAMES = {"mrr": "MRR", "micro_f1": "micro-F1"}
_BASELINES = {"popularity": "ranking by popularity", "majority": "always guessing the most frequent label"}
_NAMED_RELATIONS = 3
_FULLY_USED = 0.95
"""A search that ends earlier in its budget than this says why."""
_CLOSING_SECONDS = 6
"""The most that saving and logging take after the time used is last written down."""


class Verdict(BaseModel):
    text: str
    """The answer in plain sentences."""
    gain: float | None
    """On validation, over the incumbent that the search began with. None for a study whose trials never raced."""
    interval: tuple[float, float] | None
    """The 95% interval of the gain."""
    baselines: dict[str, float]
    """By name, the test score of what needs no model."""
    warnings: list[str]


def verdict(study: Study) -> Verdict | None:
    """None until the study has a model."""
    if (winner := study.record.winner) is None:
        return None
    metric, test = study.record.objective.removeprefix("valid_"), winner.test
    baselines = {name: test[f"{name}_{metric}"] for name in _BASELINES if f"{name}_{metric}" in test}
    races, first = _races_to(study, study.trials[winner.trial])
    is_known = bool(races) or not study.record.is_migrated
    gain, margin = sum(race.lead for race in races), math.hypot(*(race.margin for race in races))
    interval = gain - margin, gain + margin
    sentences = [
        _quality(test, metric, baselines),
        _worth(study, winner, first, gain, interval) if is_known else "",
        _more_time(study, winner) if is_known else "",
    ]
    return Verdict(
        text=" ".join(filter(None, sentences)),
        gain=gain if is_known else None,
        interval=interval if is_known else None,
        baselines=baselines,
        warnings=_warnings(test, metric, baselines),
    )


def _races_to(study: Study, trial: TrialRecord) -> tuple[list[Race], TrialRecord]:
    """The races by which the lead passed to `trial`, and the incumbent that it first passed from."""
    races: list[Race] = []
    while trial.races and len(races) < len(study.trials):
        races.append(trial.races[-1])
        trial = study.trials[trial.races[-1].against]
    return races, trial


def _quality(test: dict[str, Any], metric: str, baselines: dict[str, float]) -> str:
    text = f"On {test['queries']:,} test queries the model's {_METRIC_NAMES[metric]} is {test[metric]:.3f}"
    if interval := test.get(f"{metric}_interval"):
        text += f" (95% interval {interval[0]:.3f} to {interval[1]:.3f})"
    against = [f", where {_BASELINES[name]} gets {score:.3f}" for name, score in baselines.items()]
    return f"{text}{''.join(against)}."


def _worth(study: Study, winner: Winner, first: TrialRecord, gain: float, interval: tuple[float, float]) -> str:
    others = sum(trial.gain is not None for trial in study.trials) - 1
    if first.id == winner.trial:
        is_first = all(not (trial.gain is not None and trial.id < first.id) for trial in study.trials)
        config = "The first config" if is_first else f"Trial {first.id}, the first to lead within the limits,"
        if others < 1:
            return f"{config} won: no other was scored."
        challengers = "the one challenger did not beat it" if others == 1 else f"none of {others:,} challengers beat it"
        return f"{config} won: {challengers} on validation, so the search gained nothing over it."
    found = f"trial {winner.trial} beat the first config by {gain:.3f} on validation"
    spread = f"(95% interval {interval[0]:.3f} to {interval[1]:.3f})"
    if interval[0] > 0:
        return f"The search paid off: {found} {spread}."
    return f"The search may have paid off: {found} {spread}, which could be chance."


def _more_time(study: Study, winner: Winner) -> str:
    base, record = study.space.base, study.record
    if base.training.queries or base.budget is None or base.search.strategy == "grid":
        length = "the length of training is fixed"
    else:
        length = "training had stopped improving or had reached its longest"
    if base.budget and record.used < _FULLY_USED * base.budget - _CLOSING_SECONDS:
        is_capped = base.search.trials is not None and len(study.trials) >= base.search.trials
        trials = "`search.trials` allows no more trials" if is_capped else "no config is left to try"
        return f"It ended early, since more time cannot help: {trials}, and {length}."
    if base.training.queries or base.budget is None or base.search.strategy == "grid":
        return ""
    doubling_gain = LearningCurve.of(study).doubling_gain
    if doubling_gain >= NEGLIGIBLE:
        return "More time would help: the model was still improving when the budget ran out. A larger --budget goes on."
    return "More training is unlikely to help, since the model had nearly stopped improving."


def _warnings(test: dict[str, Any], metric: str, baselines: dict[str, float]) -> list[str]:
    warnings = [test["warning"]] if test.get("warning") else []
    for name, score in baselines.items():
        if score >= test[metric]:
            warnings.append(f"The model does no better than {_BASELINES[name]}. Read the notes on the data.")
    behind = sorted(filter(_trails_popularity, test.get("by_relation") or []), key=_loss_to_popularity, reverse=True)
    for row in behind[:_NAMED_RELATIONS]:
        warnings.append(
            f"For the {row['asks']}s of {row['relation']!r} the model does worse than popularity: "
            f"MRR {row['mrr']:.3f} against {row['popularity_mrr']:.3f}, on {row['queries']:,} test queries."
        )
    if more := behind[_NAMED_RELATIONS:]:
        warnings.append(f"It also trails popularity on {len(more):,} more; `evaluate --by-relation` lists them all.")
    return warnings


def _trails_popularity(row: dict[str, Any]) -> bool:
    """By at least one query's worth of MRR, which leaves out a rare relation's bad luck."""
    return _loss_to_popularity(row) >= 1 and row["popularity_mrr"] - row["mrr"] > NEGLIGIBLE


def _loss_to_popularity(row: dict[str, Any]) -> float:
    return (row["popularity_mrr"] - row["mrr"]) * row["queries"]
