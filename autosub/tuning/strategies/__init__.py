"""The strategies, by the names that `search.strategy` takes. A strategy decides which trials get the time.

- `nested.py`, `two_stage.py` and `flat.py` each say which config to try next. `nested` is the default.
- `racing.py` is the schedule that they share: who trains, who races, and who is pruned or promoted.
- `standings.py` estimates how each trial compares with the incumbent, and `trial_jobs.py` builds their jobs.
- `proposals.py` turns Optuna's suggestions into trials.
- `grid.py` stands apart: it trains every config equally.
"""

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
