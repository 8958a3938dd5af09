"""Carries a trained predictor over to a graph with more relations, whose first ones are its own."""

import torch
from torch import Tensor

from autosub.config.link import LinkPredictor
from autosub.models.messages import AUTO_WEIGHTS, table_rank
from autosub.models.predictor import Predictor
from autosub.sampling.subgraph.rules import KINDS

_BY_KIND_OF_RULE = ("readout.evidence.trust", "readout.evidence.trust_by_query")
"""The weights whose last axis runs over all relations once for each kind of rule."""


def with_same_rank(settings: LinkPredictor, relations: int) -> LinkPredictor:
    """`settings` under which more than so many directed `relations` keep the present tables of their messages."""
    if settings.message not in AUTO_WEIGHTS:
        return settings
    rank = table_rank(settings, relations)
    has_table_for_each = settings.message == "drum" and rank == relations
    return settings.model_copy(update={"rank": "all" if has_table_for_each else rank})


@torch.no_grad()
def inherit_weights(grown: Predictor, trained: Predictor) -> None:
    """Copy the weights of `trained` into the start of those of `grown`. Its new relations keep their first weights."""
    targets = grown.state_dict()
    for name, weight in trained.state_dict().items():
        target = targets[name]
        if name in _BY_KIND_OF_RULE:
            target, weight = _by_kind(target), _by_kind(weight)
        target[tuple(map(slice, weight.shape))] = weight.to(target.device)


def _by_kind(weight: Tensor) -> Tensor:
    return weight.unflatten(-1, (KINDS, -1))
