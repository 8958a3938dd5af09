"""Learns how far to move the predictor's score of a candidate, given the scorers' figures.

It is a weighted sum of the figures, with weights by relation, plus one small hidden layer. A penalty pulls both towards
zero, so with little evidence the predictor's own scores stand.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from autosub.models.optimiser import FlatAdam
from autosub.scorers.scorer import State

HIDDEN = 16
STEPS, BATCH, RATE = 150, 256, 0.04
HIDDEN_PENALTY, RELATION_PENALTY, SHARED_PENALTY = 4.0, 20.0, 2.0
"""Penalties on the squared weights. They are added to the loss summed over examples, so more examples weaken them."""
_IMPOSSIBLE = -1e4


class Examples(NamedTuple):
    """What a combiner is fitted on: validation queries, their candidates' figures, and their right answers."""

    figures: np.ndarray
    """`[queries, candidates, figures]`."""
    prior: np.ndarray
    """`[queries, candidates + 1]`: the predictor's log-probabilities. The last is that of all other entities together.

    It is minus infinity where there is no candidate.
    """
    relation: np.ndarray
    target: np.ndarray
    """`[queries]`: the answer's place in `prior`."""

    def where(self, chosen: np.ndarray) -> "Examples":
        """Some of the queries."""
        return Examples(*(array[chosen] for array in self))


@dataclass(frozen=True)
class Combiner:
    """A small network from a candidate's figures to a change in its score.

    It first standardises the figures, with the `mean` and `spread` that are stored among its weights.
    """

    weights: dict[str, Tensor]

    @classmethod
    def fitted(cls, examples: Examples, relations: int, seed: int, steps: int = STEPS) -> "Combiner":
        """The combiner that best predicts the answers of `examples`."""
        random, count = torch.Generator().manual_seed(seed), len(examples.target)
        present = examples.figures[np.isfinite(examples.prior[:, :-1])]
        learned = nn.ParameterDict(_first_weights(present.shape[1], relations, random))
        mean, spread = (present.mean(axis=0), present.std(axis=0)) if len(present) else np.zeros((2, present.shape[1]))
        spread = np.where(spread > 1e-4, spread, np.inf)  # a figure that never varied is ignored
        scales = {"mean": mean, "spread": spread}
        combiner = cls(
            dict(learned) | {name: torch.tensor(array, dtype=torch.float32) for name, array in scales.items()}
        )

        figures, prior, relation, target = map(torch.from_numpy, examples)
        figures, prior = combiner._standardised(figures), prior.clamp(min=_IMPOSSIBLE)
        adam = FlatAdam(learned)
        for step in range(steps if count else 0):
            rows = torch.randint(count, (BATCH,), generator=random) if count > BATCH else torch.arange(count)
            with torch.enable_grad():
                scores = prior[rows] + F.pad(combiner._shifts(figures[rows], relation[rows]), (0, 1))
                loss = F.cross_entropy(scores, target[rows]) + _penalty(combiner.weights) / count
            gradient = adam.flatten(torch.autograd.grad(loss, adam.weights))
            adam.step(gradient, RATE * (1 - step / steps), weight_decay=0)
        return combiner

    @classmethod
    def restored(cls, state: State) -> "Combiner":
        return cls({name: torch.tensor(array) for name, array in state.items()})

    @property
    def average_figures(self) -> np.ndarray:
        return self.weights["mean"].numpy()

    @property
    def lean(self) -> np.ndarray | None:
        """`[relations]`: how far a query with no known answer then moves towards popularity; None if none does."""
        return self.weights["lean"].numpy() if "lean" in self.weights else None

    def with_lean(self, lean: np.ndarray) -> "Combiner":
        return Combiner(self.weights | {"lean": torch.tensor(lean, dtype=torch.float32)})

    def state(self) -> State:
        return {name: weight.numpy(force=True) for name, weight in self.weights.items()}

    @torch.no_grad()
    def shifts(self, figures: np.ndarray, relation: np.ndarray, without: slice = slice(0)) -> np.ndarray:
        """`[queries, candidates]`: what to add to each score. The figures `without` count as average ones."""
        standardised = self._standardised(torch.from_numpy(figures))
        standardised[:, :, without] = 0
        return self._shifts(standardised, torch.from_numpy(relation)).numpy()

    def log_likelihoods(self, examples: Examples) -> np.ndarray:
        """`[queries]`: the log-probability that it gives each answer."""
        scores = examples.prior + np.pad(self.shifts(examples.figures, examples.relation), ((0, 0), (0, 1)))
        return log_likelihoods(scores, examples.target)

    def _standardised(self, figures: Tensor) -> Tensor:
        return (figures - self.weights["mean"]) / self.weights["spread"]

    def _shifts(self, figures: Tensor, relation: Tensor) -> Tensor:
        weights = self.weights
        slopes = weights["slope"] + F.embedding(relation, weights["slope_by_relation"])
        bias = weights["bias"] + F.embedding(relation, weights["bias_by_relation"])
        hidden = torch.tanh(figures @ weights["into"] + bias[:, None])
        return torch.bmm(figures, slopes[:, :, None])[:, :, 0] + hidden @ weights["out"] + weights["offset"]


def log_likelihoods(scores: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The log-softmax of each row of `scores`, at its `target`."""
    return -F.cross_entropy(torch.from_numpy(scores), torch.from_numpy(target), reduction="none").numpy()


def _first_weights(figures: int, relations: int, random: torch.Generator) -> dict[str, Tensor]:
    """The weights before fitting, under which the combiner changes no score."""
    return {
        "offset": torch.zeros(1),
        "slope": torch.zeros(figures),
        "slope_by_relation": torch.zeros(relations, figures),
        "into": torch.randn(figures, HIDDEN, generator=random) / figures**0.5,
        "bias": torch.randn(HIDDEN, generator=random),
        "bias_by_relation": torch.zeros(relations, HIDDEN),
        "out": torch.zeros(HIDDEN),
    }


def _penalty(weights: dict[str, Tensor]) -> Tensor:
    def squares(*names: str) -> Tensor:
        return torch.stack([weights[name].square().sum() for name in names]).sum()

    return (
        SHARED_PENALTY * squares("slope", "offset")
        + RELATION_PENALTY * squares("slope_by_relation")
        + HIDDEN_PENALTY * squares("into", "bias_by_relation", "out")
    )
