"""The scorer `reverse`: a true answer should find the query's head when the predictor is asked from the other end."""

import numpy as np

from autosub.scorers.lists import Lists, weights_of
from autosub.scorers.scorer import NOBODY, Asked, Opinion, Scorer

CHECKED = 8
"""So many of the predictor's best answers are checked, each at the cost of one more query."""
LOWEST = -12.0
"""Stands for the log-probability of an answer that was not checked, and is the lowest that counts."""


class ReverseScorer(Scorer):
    """It proposes nothing of its own."""

    most_share = 0.04  # it seldom adds more than 0.002 MRR

    def consult(self, asked: Asked) -> Opinion:
        checked = asked.shortlist[:, :CHECKED]
        is_real = checked != NOBODY
        query, backwards = np.nonzero(is_real)[0], np.zeros(checked.shape, np.float32)
        backwards[is_real] = asked.ask_predictor(checked[is_real], asked.relation[query] ^ 1, asked.head[query])
        lists = Lists(checked, np.maximum(backwards - LOWEST, 0)), Lists(checked, is_real.astype(np.float32))
        return Opinion(checked[:, :0], lambda found: np.stack([weights_of(each, found) for each in lists], axis=2))
