"""The default strategy: an outer study over the sampler, and for each sampler an inner study over the predictor."""

from autosub.tuning.strategies.racing import RacingStrategy
from autosub.tuning.study.fronts import front
from autosub.tuning.study.records import TrialRecord


class NestedStrategy(RacingStrategy):
    """New samplers (the outer loop) and new predictors (the inner loop) take turns.

    Each loop changes only its own half of the incumbent's config, so a difference in score is due to that half.
    The exception is an entry of the portfolio, which the inner loop tries whole.
    """

    def propose(self) -> TrialRecord | None:
        """Ask the loop whose turn it is, then the other, and last take any config that both have missed."""
        if self.search.predictors == 1 and (trial := self.proposals.new_pair()):
            return trial
        first, second = (self._outer, self._inner) if self._is_outer_turn() else (self._inner, self._outer)
        return first() or second() or self.proposals.leftover()

    def _outer(self) -> TrialRecord | None:
        """A new sampler with the incumbent's predictor. By default it takes the incumbent's weights instead of
        training.
        """
        if (incumbent := self.study.incumbent) is None:
            return None
        return self.proposals.new_sampler(incumbent, inherit=self.search.inherit and self.budget.task.can_inherit)

    def _inner(self) -> TrialRecord | None:
        """The next config of a warm start or the portfolio; after those, a new predictor for the leader's sampler."""
        return self.next_opening() or self.proposals.new_predictor(self.study.samplers[self._leader().sampler])

    def _leader(self) -> TrialRecord:
        """The trial whose sampler the inner loop uses: the incumbent or, under `aim: front`, each of the front."""
        leaders = front(self.study) if self.search.aim == "front" else []
        if leaders:
            return leaders[len(self.study.trials) % len(leaders)]
        return self.study.incumbent or self.study.trials[0]

    def _is_outer_turn(self) -> bool:
        """Whether the outer loop has had at most half of the challengers' time.

        Under `search.predictors` the turns go by count instead. So they do without a budget, when a search must give
        the same result on any machine.
        """
        study = self.study
        if self.search.predictors or not study.space.base.budget:
            return len(study.trials) % (self.search.predictors or 2) == 0
        challengers = [trial for trial in study.trials if trial.rival is not None]
        # A trial of the outer loop has the predictor of the incumbent that it set out to beat.
        outer = [trial for trial in challengers if trial.params == study.trials[trial.rival or 0].params]
        outer_seconds = sum(trial.spent for trial in outer)
        return 2 * outer_seconds <= sum(trial.spent for trial in challengers)
