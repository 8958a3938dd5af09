"""The one-shot paper's strategy: the predictor under a fixed sampler, then the sampler under the best predictor."""

from autosub.config.space import OUTER
from autosub.tuning.strategies.racing import RacingStrategy
from autosub.tuning.study.records import TrialRecord

FIRST_STAGE = 0.6
"""The share of exploring that goes to the predictor, whose trials cost more."""


class TwoStageStrategy(RacingStrategy):
    """Proposes predictors for the first part of exploring. Once those are all decided, it proposes only samplers."""

    def propose(self) -> TrialRecord | None:
        if trial := self.next_warm_start():
            return trial
        study = self.study
        own_trials = [trial for trial in study.trials if trial.origin != "warm_start"]
        in_second_stage = any(trial.sampler != study.trials[0].sampler for trial in own_trials)
        is_early = self.progress() < FIRST_STAGE or study.incumbent is None or not study.space.within(OUTER)
        fixed_sampler = study.samplers[study.trials[0].sampler]
        if is_early and not in_second_stage and (trial := self.proposals.new_predictor(fixed_sampler)):
            return trial
        is_undecided = not in_second_stage and any(trial.state == "running" for trial in study.trials)
        if study.incumbent is None or is_undecided:
            return None
        return self.proposals.new_sampler(study.incumbent, inherit=self.budget.task.can_inherit)
