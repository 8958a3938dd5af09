"""Probabilities of being true, learnt from triples that the user has marked true or false."""

from functools import cached_property

import numpy as np

from autosub.data.keys import occur_in
from autosub.errors import InputError
from autosub.tasks.facts.calibration import Curve
from autosub.tasks.facts.classifier import Classifier, Examples
from autosub.tasks.facts.evidence import ALONE, QUICK, WHOLE, Features, View
from autosub.tasks.facts.pairs import forwards, reverse
from autosub.tasks.facts.probability_model import ProbabilityModel
from autosub.tasks.facts.telling import Tell, ignore
from autosub.tasks.link.heldout import query_keys

LEAST_EXAMPLES = 10
"""Of each kind, true and false."""
MOST_EXAMPLES = 20_000
"""Beyond so many, a sample is taken."""
_NEARLY_ALL = 0.9


class LabelledProbabilityModel:
    """As `ProbabilityModel.probabilities`, but calibrated on `triples` and on whether each `is_true`.

    Raises `InputError`, which names `origin`, if there are too few of either kind.
    """

    def __init__(
        self, probability_model: ProbabilityModel, triples: np.ndarray, is_true: np.ndarray, origin: object
    ) -> None:
        rows = np.unique(np.column_stack([triples, is_true]).astype(np.int64), axis=0)
        rows = rows[np.random.RandomState(0).permutation(len(rows))[:MOST_EXAMPLES]]
        false, true = np.bincount(rows[:, 3], minlength=2)
        if min(false, true) < LEAST_EXAMPLES:
            raise InputError(
                f"{origin} has {true:,} true and {false:,} false triples whose names the model knows. "
                f"Calibration needs at least {LEAST_EXAMPLES} of each, and gains from thousands."
            )
        self._probability_model, self._triples, self._is_true = probability_model, rows[:, :3], rows[:, 3] > 0
        self._curves: dict[View, Curve] = {}

    def probabilities(self, triples: np.ndarray, tell: Tell = ignore, quick: bool = False) -> np.ndarray:
        """`[n]`. A triple that the graph holds is judged without its edge. `quick` gives all the view `QUICK`."""
        # If examples must hide their edges, all triples do. Otherwise the way of asking would give the truth away.
        is_alone = self._probability_model.known(triples) | self._has_known | quick
        found = np.empty(len(triples))
        for view, chosen in ((WHOLE, ~is_alone), (QUICK if quick else ALONE, is_alone)):
            if chosen.any():
                found[chosen] = self._curve(view, tell)(self._features(triples[chosen], view, tell))
        return found

    @cached_property
    def _has_known(self) -> bool:
        return bool(self._probability_model.known(self._triples).any())

    def _curve(self, view: View, tell: Tell) -> Curve:
        if view not in self._curves:
            examples = Examples(self._features(self._triples, view, tell), self._is_true)
            self._curves[view] = Curve(Classifier.fit(examples, self._probability_model.evidence.graph.relations))
        return self._curves[view]

    def _features(self, triples: np.ndarray, view: View, tell: Tell) -> Features:
        features = self._probability_model.evidence.features(triples, view, tell)
        if self._are_paired:
            return features
        neighbours = [self._neighbours(triples, kind) for kind in (self._is_true, ~self._is_true)]
        return features._replace(values=np.column_stack([features.values, *np.log1p(neighbours)]))

    def _neighbours(self, triples: np.ndarray, kind: np.ndarray) -> np.ndarray:
        """`[n, 2]`: how many other examples, of those that `kind` marks, share each of a triple's two queries."""
        examples, claims = forwards(self._triples[kind]), self._probability_model.evidence.oriented(triples)
        asked = np.sort(query_keys(*np.r_[examples, reverse(examples)].T[:2]))
        keys = np.column_stack([query_keys(*end.T[:2]) for end in (claims, reverse(claims))])
        sharing = np.searchsorted(asked, keys + 1) - np.searchsorted(asked, keys)
        return sharing - occur_in(triples, self._triples[kind])[:, None]

    @cached_property
    def _are_paired(self) -> bool:
        """Whether the false examples look like corruptions of the true ones.

        An example's neighbours then give its truth away, and say nothing about any other triple.
        """
        kinds = self._is_true, ~self._is_true
        return any(self._neighbours(self._triples[kind], ~kind).any(axis=1).mean() >= _NEARLY_ALL for kind in kinds)
