"""Probabilities of being true, learnt from triples that the user has marked true or false.

The examples' own neighbours among the examples are no feature. Where false triples were made by corrupting the true
ones, they would give each example's truth away, and say nothing about any other triple.
"""

from functools import cached_property

import numpy as np

from autosub.errors import InputError
from autosub.tasks.facts.calibration import Curve
from autosub.tasks.facts.classifier import Classifier, Examples
from autosub.tasks.facts.evidence import ALONE, WHOLE, View
from autosub.tasks.facts.judge import Judge

LEAST_EXAMPLES = 10
"""Of each kind, true and false."""
MOST_EXAMPLES = 20_000
"""Beyond so many, a sample is taken."""


class LabelledJudge:
    """As `Judge.probabilities`, but calibrated on `triples` and on whether each `is_true`.

    Raises `InputError`, which names `origin`, if there are too few of either kind.
    """

    def __init__(self, judge: Judge, triples: np.ndarray, is_true: np.ndarray, origin: object) -> None:
        rows = np.unique(np.column_stack([triples, is_true]).astype(np.int64), axis=0)
        rows = rows[np.random.RandomState(0).permutation(len(rows))[:MOST_EXAMPLES]]
        false, true = np.bincount(rows[:, 3], minlength=2)
        if min(false, true) < LEAST_EXAMPLES:
            raise InputError(
                f"{origin} has {true:,} true and {false:,} false triples whose names the model knows. "
                f"Calibration needs at least {LEAST_EXAMPLES} of each, and gains from thousands."
            )
        self._judge, self._triples, self._is_true = judge, rows[:, :3], rows[:, 3] > 0
        self._curves: dict[View, Curve] = {}

    def probabilities(self, triples: np.ndarray) -> np.ndarray:
        """`[n]`. A triple that the graph holds is judged without its edge."""
        # If examples must hide their edges, all triples do. Otherwise the way of asking would give the truth away.
        is_alone = self._judge.known(triples) | self._has_known
        found = np.empty(len(triples))
        for view, chosen in ((WHOLE, ~is_alone), (ALONE, is_alone)):
            if chosen.any():
                found[chosen] = self._curve(view)(self._judge.evidence.features(triples[chosen], view))
        return found

    @cached_property
    def _has_known(self) -> bool:
        return bool(self._judge.known(self._triples).any())

    def _curve(self, view: View) -> Curve:
        if view not in self._curves:
            examples = Examples(self._judge.evidence.features(self._triples, view), self._is_true)
            self._curves[view] = Curve(Classifier.fit(examples, self._judge.evidence.graph.relations))
        return self._curves[view]
