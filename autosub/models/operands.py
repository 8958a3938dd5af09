"""What the back ends' ops take. Every weight is stored [inputs, outputs]."""

from typing import NamedTuple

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
    """A score is direction · ReLU(state @ from_state + features @ from_features + by_query[query])."""

    from_state: Tensor
    from_features: Tensor
    by_query: Tensor
    direction: Tensor
