"""Pads training inputs to fixed shapes inside one buffer, since a CUDA graph reads fixed addresses."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from autosub.models.inputs import Inputs

_ALIGNMENT = 128
"""In bytes. Triton would compile a kernel again for an array that is not aligned."""


class Extent(NamedTuple):
    """The sizes that differ between batches of as many queries."""

    nodes: int
    features: int
    rules: int
    softmax_width: int
    rows: list[int]
    edges: list[int]

    @classmethod
    def of(cls, inputs: Inputs) -> "Extent":
        rules = 0 if inputs.rule_slot is None else len(inputs.rule_slot)
        width = inputs.softmax_table.shape[1]
        return cls(len(inputs.query), len(inputs.feature_value), rules, width, inputs.rows, inputs.edges)

    def holds(self, other: "Extent") -> bool:
        return self.joined(other) == self

    def joined(self, other: "Extent") -> "Extent":
        """The least extent that holds both."""
        counts = map(max, self[:-2], other[:-2])
        rows, edges = list(map(max, self.rows, other.rows)), list(map(max, self.edges, other.edges))
        return Extent._make((*counts, rows, edges))

    def with_headroom(self) -> "Extent":
        """Room for most other batches. The sampler bounds a batch's nodes, but one hub can double its edges."""

        def steady(count: int) -> int:
            return count + count // 8

        def erratic(count: int) -> int:
            return count + count // 2 + 2048

        nodes = steady(self.nodes)
        rows, edges = [min(erratic(count), nodes) for count in self.rows], list(map(erratic, self.edges))
        return Extent(nodes, steady(self.features), erratic(self.rules), steady(self.softmax_width), rows, edges)


class _Place(NamedTuple):
    span: slice
    """In bytes."""
    dtype: np.dtype
    shape: tuple[int, ...]


class Layout:
    """Where each array lies in a buffer of `size` bytes, for inputs like `example` that `capacity` holds.

    Padding changes no loss and no gradient: no softmax takes a padded node, a padded rule has no confidence, and
    the kernels stop at the live edges.
    """

    def __init__(self, example: Inputs, capacity: Extent) -> None:
        self.capacity, self.size = capacity, 0
        self._places: dict[str, _Place] = {}
        for name, array in self._arrays(example).items():
            shape = self._padded_shape(name, array.shape)
            size = math.prod(shape) * array.itemsize
            self._places[name] = _Place(slice(self.size, self.size + size), array.dtype, shape)
            self.size += size + -size % _ALIGNMENT

    def write(self, inputs: Inputs, buffer: np.ndarray) -> None:
        """Fill a `buffer` of bytes on the host."""
        minus_infinity = self.capacity.nodes + len(inputs.head)
        fillers = {"feature_ptr": len(inputs.feature_value), "softmax_table": minus_infinity}
        for name, array in self._arrays(inputs).items():
            span, dtype, shape = self._places[name]
            padded = buffer[span].view(dtype).reshape(-1, shape[-1] or 1)
            rows, columns = array.shape if array.ndim == 2 else (1, len(array))
            padded[:rows, :columns] = array
            padded[rows:] = padded[:rows, columns:] = fillers.get(name, 0)

    def read(self, buffer: Tensor) -> Inputs:
        """The padded inputs, as views of a `buffer` of bytes on any device."""
        fields = dict.fromkeys(Inputs._fields)
        for name, (span, dtype, shape) in self._places.items():
            fields[name] = buffer[span].view(getattr(torch, dtype.name)).view(shape)
        return Inputs._make(fields.values())._replace(rows=self.capacity.rows, edges=self.capacity.edges)

    def _arrays(self, inputs: Inputs) -> dict[str, np.ndarray]:
        table, nodes = inputs.softmax_table, len(inputs.query)
        inputs = inputs._replace(
            softmax_table=np.where(table < nodes, table, table + (self.capacity.nodes - nodes)),
            dropout_keys=inputs.dropout_keys and np.array(inputs.dropout_keys, np.int64),
            live_rows=np.array(inputs.rows, np.int32),
            live_edges=np.array(inputs.edges, np.int32),
        )
        return {name: field for name, field in inputs._asdict().items() if isinstance(field, np.ndarray)}

    def _padded_shape(self, name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
        capacity = self.capacity
        match name:
            case "query" | "scalars":
                return (capacity.nodes, *shape[1:])
            case "source" | "target" | "edge_relation" | "slot" | "weight" | "degrees":
                return (*shape[:-1], capacity.edges[-1])
            case "feature_ptr":
                return (capacity.nodes + 1,)
            case "feature_column" | "feature_value":
                return (capacity.features,)
            case "rule_target" | "rule_slot" | "rule_confidence":
                return (capacity.rules,)
            case "softmax_table":
                return (shape[0], capacity.softmax_width)
        return shape
