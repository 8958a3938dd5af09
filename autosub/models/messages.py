"""The message functions. Each is m = α · (h ⊙ scale + shift), and only has to fill in the tables."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from autosub.config.link import LinkPredictor
from autosub.models.operands import Attention, Custom, Tables
from autosub.models.weights import embedding, linear_weight
from autosub.plugins import load_plugin

AUTO_WEIGHTS = {"drum": 2**18, "nbfnet": 2**17}
"""`rank: auto` keeps a layer's weights to about this many, since Adam visits them all at every step."""


def table_rank(settings: LinkPredictor, relations: int) -> int:
    """How many tables of `drum` or `nbfnet` a query relation mixes."""
    full, size = (relations, relations) if settings.message == "drum" else (settings.dim, relations * settings.dim)
    named = {"all": full, "auto": max(4, AUTO_WEIGHTS[settings.message] // size)}
    return min(full, named[settings.rank] if isinstance(settings.rank, str) else settings.rank)


class Message(nn.Module, ABC):
    """Subclass this for a message function of your own, named in `predictor.message`. Each layer gets an instance.

    Args:
        relations: How many there are, inverses counted: 2r is relation r, and 2r + 1 its inverse.
        dim: The width of an entity's state.

    Example:
        >>> import torch
        >>> class Shifted(autosub.Message):
        ...     def __init__(self, relations, dim):
        ...         super().__init__(relations, dim)
        ...         self.shifts = torch.nn.Embedding(relations, dim)
        ...
        ...     def forward(self, source, target, relation, query):
        ...         return source + self.shifts(relation)
        >>> states = torch.ones(5, 16)
        >>> Shifted(relations=6, dim=16)(states, states, torch.arange(5), states).shape
        torch.Size([5, 16])
    """

    def __init__(self, relations: int, dim: int) -> None:
        super().__init__()

    @abstractmethod
    def forward(self, source: Tensor, target: Tensor, relation: Tensor, query: Tensor) -> Tensor:
        """One message for each edge.

        Args:
            source, target: `[edges, dim]`: the states of the entities that each edge leaves and reaches.
            relation: `[edges]`: each edge's relation.
            query: `[edges, dim]`: the vector of the relation that the edge's query asks about.

        Returns:
            `[edges, dim]`.
        """


class DrumMessage(nn.Module):
    """One learned rule weight for each (layer, query relation, edge relation)."""

    def __init__(self, settings: LinkPredictor, relations: int) -> None:
        super().__init__()
        rank = table_rank(settings, relations)
        self.mixture = embedding(relations, rank) if rank < relations else None
        self.rule = embedding(rank, settings.layers, relations)

    def forward(self, relation: Tensor, query: Tensor) -> Tables:
        if self.mixture is None:
            rule = self.rule.index_select(0, relation)
        else:
            rule = torch.tensordot(self.mixture.index_select(0, relation) / len(self.rule) ** 0.5, self.rule, 1)
        rule = rule.transpose(0, 1).flatten(1)
        return Tables(rule[..., None].expand(-1, -1, query.shape[1]).contiguous(), None, None, by_query=True)


class NbfnetMessage(nn.Module):
    """A vector for each edge relation, computed from the query relation's."""

    def __init__(self, settings: LinkPredictor, relations: int) -> None:
        super().__init__()
        layers, dim, rank = settings.layers, settings.dim, table_rank(settings, relations)
        self.mixture = embedding(layers, dim, rank) if rank < dim else None
        self.weight = linear_weight(rank, layers, rank, relations * dim)
        self.bias = linear_weight(dim, layers, 1, relations * dim)

    def forward(self, relation: Tensor, query: Tensor) -> Tables:
        mixed = (
            query.expand(len(self.bias), -1, -1)
            if self.mixture is None
            else query @ self.mixture / query.shape[1] ** 0.5
        )
        scales = torch.baddbmm(self.bias, mixed, self.weight)
        return Tables(scales.view(len(scales), -1, query.shape[1]), None, None, by_query=True)


class RedgnnMessage(nn.Module):
    """The state plus a relation vector, under attention to state, edge relation and query relation."""

    def __init__(self, settings: LinkPredictor, relations: int) -> None:
        super().__init__()
        layers, dim, width = settings.layers, settings.dim, settings.attention
        self.vectors = embedding(layers, relations, dim)
        self.from_state = linear_weight(dim, layers, dim, width)
        self.from_relation = linear_weight(dim, layers, dim, width)
        self.from_query = linear_weight(dim, layers, dim, width)
        self.bias = linear_weight(dim, layers, 1, width)
        self.direction = linear_weight(width, layers, width)

    def forward(self, relation: Tensor, query: Tensor) -> Tables:
        asked = torch.baddbmm(self.bias, self.vectors.index_select(1, relation), self.from_query)
        context = (asked[:, :, None] + (self.vectors @ self.from_relation)[:, None]).flatten(1, 2)
        return Tables(None, self.vectors, Attention(self.from_state, context, self.direction), by_query=False)


class OneshotMessage(RedgnnMessage):
    """The one-shot authors' message: the state times a relation vector, under the same attention."""

    def forward(self, relation: Tensor, query: Tensor) -> Tables:
        return super().forward(relation, query)._replace(scale=self.vectors, shift=None)


class PluginMessage(nn.Module):
    """A user's `Message`, which sees one row for each edge and so cannot be fused."""

    def __init__(self, settings: LinkPredictor, relations: int) -> None:
        super().__init__()
        plugin, self.relations = load_plugin(settings.message, Message), relations
        self.layers = nn.ModuleList(plugin(relations, settings.dim) for _ in range(settings.layers))

    def forward(self, relation: Tensor, query: Tensor) -> Custom:
        def messages(layer: int, source: Tensor, target: Tensor, slot: Tensor) -> Tensor:
            asked = query.index_select(0, slot // self.relations)
            return self.layers[layer](source, target, slot.long() % self.relations, asked)

        return messages


MESSAGES = {"drum": DrumMessage, "nbfnet": NbfnetMessage, "redgnn": RedgnnMessage, "oneshot": OneshotMessage}


def message_function(settings: LinkPredictor, relations: int) -> nn.Module:
    """The module that gives all layers' messages, from a batch's `[queries]` relations and their vectors."""
    return MESSAGES.get(settings.message, PluginMessage)(settings, relations)
