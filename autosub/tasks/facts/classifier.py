"""A small neural network that turns features into log-odds. It is smooth, so the best candidates never tie."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from autosub.tasks.facts.evidence import Features

UNITS = 16
_STEPS = 150


class Prior(NamedTuple):
    """What is assumed before any example is seen. All but `guess` are the precisions of normal priors on weights."""

    linear: float = 1.0
    inner: float = 10.0
    outer: float = 8.0
    bias: float = 0.01
    by_relation: float = 2.0
    guess: float = 0.0
    """The weight of `Features.guess`."""


class Examples(NamedTuple):
    """What a classifier learns from. Arrays are `[examples]`."""

    features: Features
    is_positive: np.ndarray
    bias: np.ndarray | float = 0.0
    """The log of how much likelier a positive was to be sampled than a negative with the same features."""
    labelled_share: float = 1.0
    """The share of true examples that are marked positive. The others pass for negatives."""
    prior: Prior = Prior()

    def take(self, rows: np.ndarray) -> "Examples":
        """Some of them."""
        bias = np.broadcast_to(self.bias, self.is_positive.shape)[rows]
        return self._replace(features=self.features.take(rows), is_positive=self.is_positive[rows], bias=bias)


class Classifier:
    """One hidden layer beside a linear model. A relation has an offset of its own in each unit and in the sum."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self._weights = weights

    @classmethod
    def fit(cls, examples: Examples, relations: int) -> "Classifier":
        """The weights that best explain `examples`, whose directed relations are below `relations`."""
        from scipy.optimize import minimize
        from threadpoolctl import threadpool_limits

        values = examples.features.values
        seen, relation = np.unique(examples.features.relation, return_inverse=True)
        inputs = values.shape[1]
        shapes = {"linear": (inputs,), "inner": (inputs, UNITS), "outer": (UNITS,), "bias": (UNITS + 1,)}
        shapes["by_relation"] = (len(seen), UNITS + 1)
        sizes = [int(np.prod(shape)) for shape in shapes.values()]
        penalty = np.repeat([getattr(examples.prior, name) for name in shapes], sizes)
        count = max(len(values), 1)
        mean = values.sum(axis=0) / count
        deviation = np.sqrt(np.square(values - mean).sum(axis=0) / count)
        fixed = {"mean": mean, "deviation": np.maximum(deviation, 0.3), "guess": np.array(examples.prior.guess)}
        features = examples.features._replace(relation=relation)

        def unpack(flat: np.ndarray) -> dict[str, np.ndarray]:
            parts = zip(shapes.items(), np.split(flat, np.cumsum(sizes)[:-1]), strict=True)
            return fixed | {name: part.reshape(shape) for (name, shape), part in parts}

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradients = cls(unpack(flat))._loss(features, examples)
            gradient = np.concatenate([gradients[name].ravel() for name in shapes])
            return loss + penalty @ flat**2 / 2, gradient + penalty * flat

        is_random = np.repeat([name in ("inner", "outer") for name in shapes], sizes)
        start = 0.2 * np.random.RandomState(0).standard_normal(len(penalty)) * is_random
        with threadpool_limits(1, "blas"):  # NumPy's and SciPy's threads would spin against each other
            weights = unpack(minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x)
        by_relation = np.zeros((relations, UNITS + 1))
        by_relation[seen] = weights["by_relation"]
        return cls(weights | {"by_relation": by_relation})

    def log_odds(self, features: Features) -> np.ndarray:
        """`[claims]`: that each is true, whether or not it would be marked so."""
        return self._forward(features)[0]

    def save(self, file: Path) -> None:
        """Write plain arrays, for `load`."""
        np.savez(file, allow_pickle=False, **self._weights)

    @classmethod
    def load(cls, file: Path) -> "Classifier":
        """What `save` wrote."""
        with np.load(file) as arrays:
            return cls(dict(arrays))

    def _forward(self, features: Features) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log-odds, the standardised inputs and the hidden units."""
        weights = self._weights
        inputs = (features.values - weights["mean"]) / weights["deviation"]
        offsets = weights["by_relation"][features.relation] + weights["bias"]
        hidden = np.tanh(inputs @ weights["inner"] + offsets[:, 1:])
        linear = weights["guess"] * features.guess + inputs @ weights["linear"] + offsets[:, 0]
        return linear + hidden @ weights["outer"], inputs, hidden

    def _loss(self, features: Features, examples: Examples) -> tuple[float, dict[str, np.ndarray]]:
        """The summed log-loss, and its gradients."""
        log_odds, inputs, hidden = self._forward(features)
        share = examples.labelled_share
        # With p = expit(log_odds), the odds of being marked are share * p / (1 - share * p).
        unmarked = np.log(max(1 - share, 1e-300)) + log_odds
        marked = np.log(share) + log_odds + log_expit(-unmarked) + examples.bias
        loss = -log_expit(np.where(examples.is_positive, marked, -marked)).sum()

        slope = (expit(marked) - examples.is_positive) * expit(-unmarked)
        by_offset = np.column_stack([slope, np.outer(slope, self._weights["outer"]) * (1 - hidden**2)])
        relations = len(self._weights["by_relation"])
        return float(loss), {
            "linear": slope @ inputs,
            "inner": inputs.T @ by_offset[:, 1:],
            "outer": slope @ hidden,
            "bias": by_offset.sum(axis=0),
            "by_relation": np.column_stack([np.bincount(features.relation, each, relations) for each in by_offset.T]),
        }
