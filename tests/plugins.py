"""Samplers and message functions as a researcher would write them, some of them faulty."""

import os
import signal

import numpy as np
import torch
from torch import nn

import autosub


class TwoHops(autosub.Ranker):
    def rank(self, query):
        near = self.neighbours(query.head, query)
        reached = np.concatenate([near, near, *(self.neighbours(entity, query) for entity in near)])
        return np.unique(reached, return_counts=True)


class OutOfRange(autosub.Ranker):
    def rank(self, query):
        return [10**6], [1.0]


class Gated(autosub.Message):
    def __init__(self, relations, dim):
        super().__init__(relations, dim)
        self.vectors = nn.Embedding(relations, dim)

    def forward(self, source, target, relation, query):
        return source * self.vectors(relation) * torch.sigmoid(target + query)


class Raises(Gated):
    def forward(self, source, target, relation, query):
        raise ArithmeticError("this message cannot be computed")


class Diverges(Gated):
    def forward(self, source, target, relation, query):
        return source * torch.nan


class KillsItsWorker(Gated):
    def forward(self, *edges):
        if "RAY_RAYLET_PID" in os.environ:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().forward(*edges)


class Chatty(TwoHops):
    def rank(self, query):
        print("ranking", query.head)
        return super().rank(query)


class SameInitial(autosub.Scorer):
    """Proposes the entities whose names begin as the head's does."""

    def __init__(self, table, seed, state=None):
        super().__init__(table, seed, state)
        self.initial = np.array([name[0] for name in table.names().to_pylist()])

    def consult(self, asked):
        alike = self.initial[: asked.entities] == self.initial[asked.head, None]
        proposals = np.argsort(~alike, axis=1, kind="stable")[:, :10]
        return autosub.Opinion(
            proposals, lambda found: (self.initial[found] == self.initial[asked.head, None])[..., None]
        )


class NotFinite(SameInitial):
    def consult(self, asked):
        return autosub.Opinion(asked.shortlist, lambda found: np.full((*found.shape, 1), np.nan))
