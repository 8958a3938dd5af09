"""The strategies, by the names that `search.strategy` takes."""

from autosub.tuning.strategies.flat import JointStrategy, RandomStrategy
from autosub.tuning.strategies.grid import GridStrategy
from autosub.tuning.strategies.nested import NestedStrategy
from autosub.tuning.strategies.strategy import Strategy
from autosub.tuning.strategies.two_stage import TwoStageStrategy

STRATEGIES: dict[str, type[Strategy]] = {
    "nested": NestedStrategy,
    "two_stage": TwoStageStrategy,
    "joint": JointStrategy,
    "random": RandomStrategy,
    "grid": GridStrategy,
}
