"""Strategies with one study over sampler and predictor together. Every trial trains from scratch."""

from autosub.tuning.strategies.racing import RacingStrategy
from autosub.tuning.study.records import TrialRecord


class JointStrategy(RacingStrategy):
    """After any warm start and the portfolio, Optuna proposes whole configs."""

    is_flat = True

    def propose(self) -> TrialRecord | None:
        return (
            self.next_opening() or self.proposals.new_config(at_random=False) or self.proposals.leftover(is_flat=True)
        )


class RandomStrategy(RacingStrategy):
    """After the first config and any warm start, uniform draws."""

    is_flat = True

    def propose(self) -> TrialRecord | None:
        return (
            self.next_warm_start() or self.proposals.new_config(at_random=True) or self.proposals.leftover(is_flat=True)
        )
