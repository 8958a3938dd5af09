"""A study's answer to three questions: how good is the model, against what, and was the search worth it?"""

import math
from typing import Any

from pydantic import BaseModel

from autosub.results.parts import no_known_answer, parts_alone, scorers
from autosub.tuning.objective import NEGLIGIBLE, LearningCurve
from autosub.tuning.study.records import Race, TrialRecord, Winner
from autosub.tuning.study.study import Study

METRIC_NAMES = {"mrr": "MRR", "micro_f1": "micro-F1"}
_BASELINES = {"popularity": "ranking by popularity", "majority": "always guessing the most frequent label"}
_SPLITS = {"test": "test", "valid": "validation"}
_NAMED_RELATIONS = 3
_FULLY_USED = 0.95
"""A search that ends earlier in its budget than this says why."""
_CLOSING_SECONDS = 6
"""Saving and logging take up to this long after the study last records its time, so that is not counted as unused."""


class Verdict(BaseModel):
    text: str
    """The answer in plain sentences."""
    gain: float | None
    """On validation, over the incumbent that the search began with, scorers included. None if trials never raced."""
    interval: tuple[float, float] | None
    """The 95% interval of the gain; None if the winner became the incumbent without a race."""
    baselines: dict[str, float]
    """By name, the test score of what needs no model; and on a sample of the test, that of each part alone."""
    warnings: list[str]


def verdict(study: Study) -> Verdict | None:
    """None until the study has a model."""
    if (winner := study.record.winner) is None:
        return None
    metric, results = study.record.objective.removeprefix("valid_"), winner.test or winner.valid
    baselines = {name: results[f"{name}_{metric}"] for name in _BASELINES if f"{name}_{metric}" in results}
    first = _first_incumbent(study)
    is_comparable = winner.trial != first.id or not study.record.is_migrated
    gain, interval = _gain_over(study, first, study.trials[winner.trial]) if is_comparable else (None, None)
    sentences = [_quality(results, metric, baselines), no_known_answer(results), parts_alone(winner)]
    if gain is not None:
        sentences.append(_worth(study, winner, first, gain, interval))
    sentences += [scorers(winner), _more_time(study) if gain is not None else ""]
    if gain is not None and winner.scorer_gain:
        gain, interval = _with_scorers(gain, interval, *winner.scorer_gain)
    return Verdict(
        text=" ".join(filter(None, sentences)),
        gain=gain,
        interval=interval,
        baselines=baselines | {name: score for name, score in winner.parts.items() if name != "model"},
        warnings=_warnings(results, metric, baselines),
    )


def _with_scorers(
    gain: float, interval: tuple[float, float] | None, more: float, margin: float
) -> tuple[float, tuple[float, float] | None]:
    """The sum of the winner's gain and its scorers'."""
    if interval is None:
        return gain + more, None
    margin = math.hypot(margin, interval[1] - gain)
    return gain + more, (gain + more - margin, gain + more + margin)


def _first_incumbent(study: Study) -> TrialRecord:
    """The first incumbent that met the limits. An earlier one could never have won, and was replaced without a race."""
    incumbents = [study.trials[number] for number in study.record.incumbents]
    return next((trial for trial in incumbents if study.within_limits(trial.costs)), incumbents[0])


def _gain_over(study: Study, first: TrialRecord, last: TrialRecord) -> tuple[float, tuple[float, float] | None]:
    """The sum of the races that led from the incumbent `first` to `last`; without them, their gains' difference."""
    races: list[Race] = []
    trial = last
    while trial.id != first.id and trial.races and len(races) < len(study.trials):
        races.append(trial.races[-1])
        trial = study.trials[trial.races[-1].against]
    if trial.id != first.id:
        return (last.gain or 0) - (first.gain or 0), None
    gain, margin = sum(race.lead for race in races), math.hypot(*(race.margin for race in races))
    return gain, (gain - margin, gain + margin)


def _quality(test: dict[str, Any], metric: str, baselines: dict[str, float]) -> str:
    """How good the model is, beside the baselines."""
    queries = f"{test['queries']:,} {_SPLITS[test['split']]} queries"
    text = f"On {queries} the model's {METRIC_NAMES[metric]} is {test[metric]:.3f}"
    if interval := test.get(f"{metric}_interval"):
        text += f" (95% interval {interval[0]:.3f} to {interval[1]:.3f})"
    against = [f", where {_BASELINES[name]} gets {score:.3f}" for name, score in baselines.items()]
    untested = " There is no test split, and the model was chosen on these, so this is a little high."
    return f"{text}{''.join(against)}.{untested if test['split'] == 'valid' else ''}"


def _worth(study: Study, winner: Winner, first: TrialRecord, gain: float, interval: tuple[float, float] | None) -> str:
    """Whether the search found anything better than the `first` incumbent."""
    first_name = _first_name(study, first)
    if first.id == winner.trial:
        others = sum(trial.gain is not None for trial in study.trials) - 1
        won = f"{first_name[0].upper()}{first_name[1:]} won"
        if others < 1:
            return f"{won}: no other was scored."
        challengers = "the one challenger did not beat it" if others == 1 else f"none of {others:,} challengers beat it"
        if any(not study.within_limits(trial.costs) for trial in study.trials):
            return f"{won}: {challengers} on validation within the limits."
        nothing = "" if winner.scorer_gain else ", so the search gained nothing over it"
        return f"{won}: {challengers} on validation{nothing}."
    if gain <= 0:  # the incumbent failed in its last stretch, or broke a limit there
        return f"The search gained nothing: trial {winner.trial} won, but did not beat {first_name} on validation."
    found = f"trial {winner.trial} beat {first_name} by {gain:.3f} on validation"
    if interval is None:
        return f"The search may have paid off: {found}, though no race confirmed it."
    spread = f"(95% interval {interval[0]:.3f} to {interval[1]:.3f})"
    if interval[0] > 0:
        return f"The search paid off: {found} {spread}."
    return f"The search may have paid off: {found} {spread}, which could be chance."


def _first_name(study: Study, first: TrialRecord) -> str:
    if not any(trial.gain is not None for trial in study.trials[: first.id]):
        return "the first config"
    role = "the earlier leader" if study.record.is_migrated else "the first incumbent within the limits"
    return f"trial {first.id} ({role})"


def _more_time(study: Study) -> str:
    """Whether a larger budget would help, and why the search ended early if it did."""
    base, record = study.space.base, study.record
    has_fixed_length = base.training.queries or base.budget is None or base.search.strategy == "grid"
    if has_fixed_length:
        length = "the length of training is fixed"
    else:
        length = "training had stopped improving or had reached its longest"
    ending = ""
    if base.budget and record.used < _FULLY_USED * base.budget - _CLOSING_SECONDS:
        is_capped = base.search.trials is not None and len(study.trials) >= base.search.trials
        if has_fixed_length or is_capped or not (base.scorers and study.space.dimensions):
            trials = "`search.trials` allows no more trials" if is_capped else "no config is left to try"
            return f"It ended early, since more time cannot help: {trials}, and {length}."
        ending = "It ended early, since the scorers took less time than was kept for them. "
    if has_fixed_length:
        return ""
    if LearningCurve.of(study).doubling_improvement >= NEGLIGIBLE:
        advice = "Search again with a larger --budget to go on."
        return f"{ending}More time would help: the model was still improving. {advice}"
    return f"{ending}More training is unlikely to help, since the model had nearly stopped improving."


def _warnings(test: dict[str, Any], metric: str, baselines: dict[str, float]) -> list[str]:
    warnings = [test["warning"]] if test.get("warning") else []
    for name, score in baselines.items():
        if score >= test[metric]:
            warnings.append(f"The model does no better than {_BASELINES[name]}. Read the notes on the data.")
    behind = sorted(filter(_trails_popularity, test.get("by_relation") or []), key=_loss_to_popularity, reverse=True)
    for row in behind[:_NAMED_RELATIONS]:
        relation = row.get("relation_label") or row["relation"]
        warnings.append(
            f"For the {row['asks']}s of {relation!r} the model does worse than popularity: "
            f"MRR {row['mrr']:.3f} against {row['popularity_mrr']:.3f}, on {row['queries']:,} queries."
        )
    if more := behind[_NAMED_RELATIONS:]:
        warnings.append(f"It also trails popularity on {len(more):,} more; `evaluate --by-relation` lists them all.")
    return warnings


def _trails_popularity(row: dict[str, Any]) -> bool:
    """Whether the model is behind popularity on a relation by a whole query's worth of MRR.

    A smaller loss may be the bad luck of a rare relation.
    """
    return _loss_to_popularity(row) >= 1 and row["popularity_mrr"] - row["mrr"] > NEGLIGIBLE


def _loss_to_popularity(row: dict[str, Any]) -> float:
    return (row["popularity_mrr"] - row["mrr"]) * row["queries"]
