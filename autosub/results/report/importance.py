"""Which values of a setting did better than its others, as far as a study's few trials can show.

Each setting's values fall into groups, and each group is tested against the rest, on the ranks of the trials' gains.
A strategy that changes the sampler or the predictor, and keeps the other, has its trials compared only within a
*block* that shares the other. Otherwise a sampler would take the blame for the poor predictors that were tried on it.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from autosub.config.space import OUTER, is_number
from autosub.results.report.words import readable
from autosub.tuning.objective import NEGLIGIBLE
from autosub.tuning.study.study import Study

FEWEST_TRIALS = 3
"""The fewest trials that each side of a comparison must have."""
CHANCE = 0.05
"""The accepted risk of a finding where no setting has any effect."""
MOST_VALUES = 4
"""A setting with more different numbers is cut into a low, a middle and a high third."""
_FLAT_STRATEGIES = ("joint", "random")
"""These draw all settings anew for each trial, so that all trials form one block."""


class Finding(NamedTuple):
    """Values of the setting `key` that did better than its others."""

    key: str
    better: str
    worse: str
    """The values, in words."""
    difference: float
    """How much higher the mean gain is with the better values."""
    trials: tuple[int, int]
    """How many had the better values, and the worse."""


class Importance(NamedTuple):
    findings: list[Finding]
    """The largest difference first."""
    unclear: list[str]
    """The settings that were compared, with no clear result."""
    untested: list[str]
    """Those with too few trials to compare."""


class _TwoSides(NamedTuple):
    """Trials split in two by one setting. All arrays are `[trials]`."""

    gain: np.ndarray
    block: np.ndarray
    is_inside: np.ndarray

    def without(self, index: int) -> _TwoSides:
        return _TwoSides(*(np.delete(column, index) for column in self))

    def centred(self, values: np.ndarray) -> np.ndarray:
        """`values`, less the mean of each trial's block."""
        _, block, sizes = np.unique(self.block, return_inverse=True, return_counts=True)
        return values - (np.bincount(block, values) / sizes)[block]

    def informative(self) -> _TwoSides:
        """The blocks that have trials on both sides."""
        is_mixed = self.centred(self.is_inside) != 0
        return _TwoSides(*(column[is_mixed] for column in self))

    def difference(self, values: np.ndarray) -> float:
        """By how much `values` are higher inside than outside, within a block: a regression with fixed effects."""
        side = self.centred(self.is_inside)
        return float(side @ values / (side @ side))

    def p_value(self, sign: float) -> float:
        """The two-sided p-value, by Student's t on the gains' ranks, of a difference in the direction of `sign`."""
        _, place, ties = np.unique(self.gain, return_inverse=True, return_counts=True)
        ranks = (np.cumsum(ties) - ties / 2)[place]
        side, slope = self.centred(self.is_inside), self.difference(ranks)
        residual = self.centred(ranks) - slope * side
        freedom = len(ranks) - len(set(self.block)) - 1
        error = np.sqrt(residual @ residual / freedom / (side @ side))
        return float(2 * stdtr(freedom, -sign * slope / max(error, 1e-9)))


class _Comparison(NamedTuple):
    key: str
    inside: str
    outside: str
    sides: _TwoSides


def importance(study: Study) -> Importance:
    """Which settings mattered in `study`.

    A finding must pass a significance test that allows for how many tests were made, and must still hold when any one
    trial is left out.
    """
    comparisons = [each for key in study.space.dimensions for each in _comparisons(study, key)]
    supported = filter(None, (_finding(each, len(comparisons)) for each in comparisons))
    findings: dict[str, Finding] = {}
    for finding in sorted(supported, key=lambda each: -each.difference):
        findings.setdefault(finding.key, finding)
    tested = {each.key for each in comparisons}
    return Importance(
        findings=[*findings.values()],
        unclear=[key for key in study.space.dimensions if key in tested and key not in findings],
        untested=[key for key in study.space.dimensions if key not in tested],
    )


def _comparisons(study: Study, key: str) -> Iterator[_Comparison]:
    """Each group of a setting's values against the others, where both sides have enough trials."""
    judged = [trial for trial in study.trials if trial.gain is not None and trial.state in ("complete", "pruned")]
    trials = [trial for trial in judged if key in study.params(trial)]
    if study.space.base.search.strategy in _FLAT_STRATEGIES:
        blocks = ["" for _ in trials]
    elif key.split(".")[0] in OUTER:
        blocks = [json.dumps(trial.params, sort_keys=True) for trial in trials]
    else:
        blocks = [str(trial.sampler) for trial in trials]
    shared = [index for index, block in enumerate(blocks) if blocks.count(block) > 1]
    values = [study.params(trials[index])[key] for index in shared]
    gains = np.array([trials[index].gain for index in shared])
    block_numbers = np.array([blocks.index(blocks[index]) for index in shared])

    groups = _groups(values)
    tested = list(groups)[:1] if len(groups) == 2 else list(groups)  # of two, the second would repeat the test
    for name in tested:
        sides = _TwoSides(gains, block_numbers, np.array([value in groups[name] for value in values])).informative()
        if min(sides.is_inside.sum(), (~sides.is_inside).sum()) >= FEWEST_TRIALS:
            yield _Comparison(key, name, " or ".join(other for other in groups if other != name), sides)


def _groups(values: list[Any]) -> dict[str, list[Any]]:
    """The different `values`, by a name for each group of them."""
    distinct = list(dict.fromkeys(values))
    numbers = sorted(value for value in distinct if is_number(value))
    words = [[value] for value in distinct if not is_number(value)]
    parts = np.array_split(numbers, 3 if len(numbers) > MOST_VALUES else len(numbers)) if numbers else []
    groups: dict[str, list[Any]] = {}
    for group in [*(part.tolist() for part in parts), *words]:
        name = " to ".join(dict.fromkeys(map(readable, (group[0], group[-1]))))
        groups.setdefault(name, []).extend(group)
    return groups


def _finding(comparison: _Comparison, tests: int) -> Finding | None:
    """What `comparison`, one of `tests` in all, shows; None if its difference is small, or may be chance."""
    key, inside, outside, sides = comparison
    difference = sides.difference(sides.gain)
    sign = float(np.sign(difference))
    if abs(difference) < NEGLIGIBLE or sides.p_value(sign) > CHANCE / tests:
        return None
    for rest in map(sides.without, range(len(sides.gain))):
        if rest.p_value(sign) > CHANCE or sign * rest.difference(rest.gain) < NEGLIGIBLE:
            return None
    counts = int(sides.is_inside.sum()), int((~sides.is_inside).sum())
    if difference > 0:
        return Finding(key, inside, outside, difference, counts)
    return Finding(key, outside, inside, -difference, (counts[1], counts[0]))
