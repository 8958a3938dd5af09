"""A batch in the form that the predictor computes on."""

from typing import Any, NamedTuple


class Inputs(NamedTuple):
    """NumPy arrays on the host, and tensors once a back end has sent them. What a model does not read is None.

    Making these is all of a pass's work on the host, so the rest can be recorded as a CUDA graph.
    """

    relation: Any
    head: Any
    """`[queries]`, as in `Batch`."""
    query: Any
    """`[nodes]`: each node's query."""

    source: Any
    target: Any
    edge_relation: Any
    slot: Any
    """`[edges]`, as in `Flow`."""
    weight: Any
    """`[edges]`: the factor of each message, which turns a sum into a mean where that is asked for."""
    degrees: Any
    """`[DEGREES, edges]`, as in `Batch`."""

    feature_ptr: Any
    feature_column: Any
    feature_value: Any
    """The columns of a `Features`."""
    scalars: Any
    """`[nodes, SCALARS]`: the first features again, as a dense matrix."""
    rule_target: Any
    rule_slot: Any
    rule_confidence: Any
    """The columns of a `Rules`."""

    rows: list[int]
    edges: list[int]
    """As in `Flow`."""
    dropout_keys: Any
    """An integer for each layer, if dropout applies."""

    softmax_table: Any = None
    softmax_target: Any = None
    """For training: the `table` and `target` of a `Sample`."""
    outside: Any = None
    """`[queries]`: the logit of "outside", for a model that does not learn it."""

    live_rows: Any = None
    live_edges: Any = None
    """In padded inputs, `rows` and `edges` count the padding too, and these hold the true counts."""


INDEX_FIELDS = frozenset(
    ["relation", "head", "query", "source", "target", "edge_relation", "slot", "feature_ptr", "feature_column"]
)
"""Those that a back end takes in its own index type."""
