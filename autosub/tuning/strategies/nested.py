"""The default strategy: an outer study over the sampler, and for each sampler an inner study over the predictor."""

from autosub.tuning.strategies.racing import RacingStrategy
from autosub.tuning.study.fronts import front
from autosub.tuning.study.records import TrialRecord


class NestedStrategy(RacingStrategy):
    """The two loops take turns. Each changes its own half of the incumbent, so trials compare like for like."""

    def propose(self) -> TrialRecord | None:
        if self.search.predictors == 1 and (trial := self.proposals.new_pair()):
            return trial
        first, second = (self._outer, self._inner) if self._is_outer_turn() else (self._inner, self._outer)
        return first() or second() or self.proposals.leftover()

    def _outer(self) -> TrialRecord | None:
        """A new sampler for the incumbent's predictor. Weights fit any sampler, so it is scored with no training."""
        if (incumbent := self.study.incumbent) is None:
            return None
        return self.proposals.new_sampler(incumbent, inherit=self.search.inherit and self.budget.task.can_inherit)

    def _inner(self) -> TrialRecord | None:
        """The next opening config or, after those, a new predictor for the leading sampler."""
        return self.next_opening() or self.proposals.new_predictor(self.study.samplers[self._leader().sampler])

    def _leader(self) -> TrialRecord:
        """The incumbent. In a search for the whole front, each trial on the front in turn."""
        leaders = front(self.study) if self.search.aim == "front" else []
        if leaders:
            return leaders[len(self.study.trials) % len(leaders)]
        return self.study.incumbent or self.study.trials[0]

    def _is_outer_turn(self) -> bool:
        """The loops get equal time. Without a budget nothing may depend on a time, so they alternate."""
        study = self.study
        if self.search.predictors or not study.space.base.budget:
            return len(study.trials) % (self.search.predictors or 2) == 0
        challengers = [trial for trial in study.trials if trial.rival is not None]
        outer = sum(trial.spent for trial in challengers if trial.params == study.trials[trial.rival or 0].params)
        return 2 * outer <= sum(trial.spent for trial in challengers)
