"""Numba's types as JSON, and back."""

from pkgutil import resolve_name
from typing import Any

from numba.core import types


def encode(kind: Any) -> Any:
    """A number's type as its name, an array's as words, a tuple's as a list, and a named tuple's under its class.

    Raises:
        ValueError: It is none of these.
    """
    parts: Any = kind  # Numba's stubs do not say that a tuple's type is iterable
    if isinstance(kind, types.BaseNamedTuple):
        named = parts.instance_class
        return {f"{named.__module__}:{named.__name__}": list(map(encode, parts))}
    if isinstance(kind, types.BaseTuple):
        return list(map(encode, parts))
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout} {'rw' if kind.mutable else 'r'}"
    if getattr(types, kind.name, None) != kind:
        raise ValueError(f"{kind} has no form in JSON.")
    return kind.name


def decode(encoded: Any) -> Any:
    """The type of which `encode` made this."""
    if isinstance(encoded, dict):
        [(named, fields)] = encoded.items()
        return types.BaseTuple.from_types(list(map(decode, fields)), resolve_name(named))
    if isinstance(encoded, list):
        return types.BaseTuple.from_types(list(map(decode, encoded)))
    if " " not in encoded:
        return getattr(types, encoded)
    element, dimensions, layout, access = encoded.split()
    return types.Array(decode(element), int(dimensions), layout, readonly=access == "r")
