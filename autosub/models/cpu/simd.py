"""A float32 vector as wide as the CPU's registers, for Numba kernels.

With explicit vectors, one compiled kernel is fast for every dimension. LLVM lowers them for any CPU.
Nothing here checks bounds: `offset` counts elements from the start of a contiguous float32 array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model

from autosub.jit import leaf

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined]
LANES = 16 if "+avx512f" in _FEATURES else 8

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)

Vector = Any
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(f"float32x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: Any) -> None:
        super().__init__(manager, vector_type, _FLOATS)


_VECTOR = _VectorType()


def vector_pointer(builder: Any, pointer: Any) -> Any:
    """The `emit_` functions and this one are for intrinsics, which write LLVM's own code."""
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def emit_splat(builder: Any, number: Any) -> Any:
    lane = builder.insert_element(_FLOATS(ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(lane, lane, _INTS(None))


def emit_fma(builder: Any, *operands: Any) -> Any:
    return _call(builder, "fmuladd", _FLOATS, list(operands))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


def _vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """The arguments as vectors: a number fills every lane."""
    pairs = zip(args, signature.args, strict=True)
    return [
        x if kind == _VECTOR else emit_splat(builder, context.cast(builder, x, kind, types.float32))
        for x, kind in pairs
    ]


def _call(builder: Any, name: str, result: Any, args: list[Any], **flags: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32"), args, **flags
    )


def _lanewise(emit: Callable[..., Any], *kinds: Any, result: Any = _VECTOR) -> tuple[Any, Any]:
    return result(*kinds), lambda context, builder, *call: emit(builder, *_vectors(context, builder, *call))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(vector_pointer(builder, _address(context, builder, *call)), align=4)

    return _VECTOR(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], vector_pointer(builder, _address(context, builder, signature, args)), align=4)

    return types.void(array, types.intp, _VECTOR), emit


@intrinsic
def item(_: Any, array: Any, offset: Any) -> Any:
    """One element of a contiguous array of any type and shape."""
    return array.dtype(array, types.intp), lambda context, builder, *call: builder.load(
        _address(context, builder, *call)
    )


@intrinsic
def splat(_: Any, number: Any) -> Any:
    return _lanewise(lambda builder, x: x, number)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c."""
    return _lanewise(emit_fma, a, b, c)


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b. A NaN in `a` or `b` takes `otherwise`."""
    return _lanewise(
        lambda builder, a, b, *xy: builder.select(builder.fcmp_ordered("<", a, b), *xy), a, b, then, otherwise
    )


@intrinsic
def if_equal(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _lanewise(
        lambda builder, a, b, *xy: builder.select(builder.fcmp_ordered("==", a, b), *xy), a, b, then, otherwise
    )


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, x: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", _FLOAT, [_FLOAT(-0.0), x], fastmath=("reassoc",))

    return _lanewise(emit, x, result=types.float32)


@intrinsic
def _power_of_two(_: Any, shifted: Any) -> Any:
    """2**n, for the whole number n that stands in the low bits of `n + _ROUNDER`."""

    def emit(builder: Any, x: Any) -> Any:
        exponent = builder.add(builder.bitcast(x, _INTS), _INTS([127] * LANES))
        return builder.bitcast(builder.shl(exponent, _INTS([23] * LANES)), _FLOATS)

    return _lanewise(emit, shifted)


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b), a, b)

    overload(symbol, inline="always")(lambda a, b: (lambda a, b: apply(a, b)) if _VECTOR in (a, b) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

_ROUNDER = np.float32(1.5 * 2**23)


@leaf
def add_to(array: np.ndarray, offset: int, value: Vector) -> None:
    store(array, offset, load(array, offset) + value)


@leaf
def relu(x: Vector) -> Vector:
    return if_less(x, 0, 0, x)


@leaf
def exp(x: Vector) -> Vector:
    """Accurate to a few parts in a million from -60 to 60, and constant beyond: 2**n · exp(r), for a small r."""
    y = if_less(x, -60, -60, if_less(60, x, 60, x))
    shifted = fma(y, 1 / np.log(2), _ROUNDER)
    r = fma(shifted - _ROUNDER, -np.log(2), y)
    series = fma(fma(fma(fma(fma(r, 1 / 120, 1 / 24), r, 1 / 6), r, 1 / 2), r, 1), r, 1)
    return series * _power_of_two(shifted)


@leaf
def sigmoid(x: Vector) -> Vector:
    return 1 / (exp(0 - x) + 1)


@leaf
def tanh(x: Vector) -> Vector:
    return fma(sigmoid(x + x), 2, -1)
