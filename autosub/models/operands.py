"""What the back ends' ops take. Every weight is stored [inputs, outputs]."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor

NORM_EPSILON = 1e-5


class Wiring(NamedTuple):
    """The `[edges]` indices of one layer, and the number of rows that it writes."""

    source: Tensor
    target: Tensor
    slot: Tensor
    """The row of the message's tables that each edge reads."""
    rows: int


class Attention(NamedTuple):
    """An edge's logit is direction · ReLU(state[source] @ projection + context[slot])."""

    projection: Tensor
    context: Tensor
    direction: Tensor


class Transform(NamedTuple):
    """One layer's linear map and, as `[2, dim]`, the gain and offset of its norm."""

    from_state: Tensor | None
    from_incoming: Tensor
    bias: Tensor
    norm: Tensor | None


class Gate(NamedTuple):
    """A GRU's weights `[dim, 3 · dim]` and biases: reset, update and candidate, side by side."""

    from_x: Tensor
    from_state: Tensor
    bias_x: Tensor
    bias_state: Tensor


class Bags(NamedTuple):
    """Sparse features by node, in CSR form."""

    ptr: Tensor
    column: Tensor
    value: Tensor


class Mlp(NamedTuple):
    """A score is direction · ReLU(hidden), where for a node of `query`:

    hidden = state @ from_state + features @ from_features + by_query[query] + evidence @ from_evidence[query]
    """

    from_state: Tensor
    from_features: Tensor
    by_query: Tensor
    direction: Tensor
    evidence: Tensor | None = None
    from_evidence: Tensor | None = None


class Tables(NamedTuple):
    """The message function of every layer, for one batch: m = α · (h ⊙ scale + shift), with α from attention.

    Each tensor has the layer as its first axis. A table has a row for each (query, edge relation) if
    `by_query`, and else for each edge relation; the attention's context always has the former.
    """

    scale: Tensor | None
    shift: Tensor | None
    attention: Attention | None
    by_query: bool


Custom = Callable[[int, Tensor, Tensor, Tensor], Tensor]
"""In place of tables: takes the layer, and each edge's source state, target state and slot; gives its message."""


class Flow(NamedTuple):
    """A batch as message passing sees it."""

    head: Tensor
    source: Tensor
    target: Tensor
    relation: Tensor
    slot: Tensor
    """query · relations + relation, for each edge."""
    rows: list[int]
    """The nodes that hold a state before each layer, and after the last."""
    edges: list[int]
    """The edges that speak in each layer."""
    keep: list[Tensor | None]
    """Each layer's dropout mask."""
    live_rows: Tensor | None = None
    live_edges: Tensor | None = None
    """As in `Inputs`. Only a back end that `can_replay` is given padding."""


class Stack(NamedTuple):
    """All layers' weights, with the layer as the first axis of those in `transform`."""

    message: Tables | Custom
    transform: Transform
    gate: Gate | None


def by_layer(stacked: Any, layers: int) -> list[Any]:
    """Each layer's part of a stacked tensor, or of a named tuple of them. Anything else serves every layer."""
    if isinstance(stacked, Tensor):
        return list(stacked.unbind())
    if isinstance(stacked, tuple):
        return [type(stacked)(*parts) for parts in zip(*(by_layer(part, layers) for part in stacked), strict=True)]
    return [stacked] * layers
