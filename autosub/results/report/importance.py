"""Which settings set the best trials apart, by Optuna's PED-ANOVA, from what the surrogates learn from."""

import warnings
from typing import NamedTuple

import optuna

from autosub.config.space import Space
from autosub.tuning.observations import Evidence
from autosub.tuning.study.distributions import distributions
from autosub.tuning.study.study import Study
from autosub.tuning.surrogate import Observation

FEWEST_TRIALS = 4
BEST_SHARE = 0.25


class Importance(NamedTuple):
    level: str
    trials: int
    shares: dict[str, float]
    """By setting, the largest first. Empty if there is too little to compare."""


def importances(study: Study) -> list[Importance]:
    """For the outer study, and for the inner studies pooled, each trial less the effect of its sampler."""
    evidence = Evidence(study)
    levels = {"sampler": evidence.of_samplers(), "predictor": evidence.of_predictors()}
    return [
        _importance(level, study.space, scored)
        for level, observations in levels.items()
        if (scored := [each for each in observations if each.losses and each.params])
    ]


def _importance(level: str, space: Space, scored: list[Observation]) -> Importance:
    losses = [each.losses[0] for each in scored if each.losses]
    if len(scored) < FEWEST_TRIALS or len(set(losses)) == 1:
        return Importance(level, len(scored), {})
    pool = optuna.create_study(direction="minimize", sampler=optuna.samplers.RandomSampler(0))
    pool.add_trials(
        optuna.create_trial(params=each.params, distributions=distributions(space, each.params), value=loss)
        for each, loss in zip(scored, losses, strict=True)
    )
    with warnings.catch_warnings(action="ignore"):  # of few trials, which the page says itself
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=BEST_SHARE)
        return Importance(level, len(scored), optuna.importance.get_param_importances(pool, evaluator=evaluator))
