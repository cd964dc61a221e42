"""Sixteen float64 values that compiled code treats as one, in the processor's vector registers.

numba vectorises neither a tile of a matrix product, nor `exp`, nor an arg-max, and those are all that
an SVR does. `Lanes` take `+ - * /` with each other and with numbers. LLVM maps them to any processor.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from ordinate.arrays import Floats
from ordinate.compiled import helper, kernel

Lanes: TypeAlias = Any

WIDTH = 16
TAG_LIMIT = 1 << 10

_CACHE_LINE = 64
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_FUSED = ("contract",)


class _LanesType(types.Type):
    pass


class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)  # type: ignore[no-untyped-call]


register_model(_LanesType)(_LanesModel)
_LANES = _LanesType("Lanes")


def _broadcast(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.VectorType(value.type, WIDTH)(None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _generator(emit: Callable[..., Any]) -> Callable[..., Any]:
    """numba's form of `emit(builder, *operands)`, which gets a number as lanes that all hold it."""
    return lambda _context, builder, _types, operands: emit(
        builder, *(_broadcast(builder, operand) for operand in operands)
    )


def _unary(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    return intrinsic(lambda _typing, a: (result(a), _generator(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _typing, a, b: (_LANES(a, b), _generator(emit)))


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    operation = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSED))
    overload(function)(lambda a, b: (lambda a, b: operation(a, b)) if _LANES in (a, b) else None)


def _chooser(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _reduction(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, lanes: Any) -> Any:
        while (half := lanes.type.count // 2) > 0:
            halves = (ir.VectorType(ir.IntType(32), half)(list(range(at, at + half))) for at in (0, half))
            lanes = combine(builder, *(builder.shuffle_vector(lanes, lanes, picks) for picks in halves))
        return builder.extract_element(lanes, ir.IntType(32)(0))

    return _unary(emit, types.float64)


def _emit_tagged(builder: Any, lanes: Any, first: Any) -> Any:
    cleared = builder.and_(builder.bitcast(lanes, _BITS), _BITS([-TAG_LIMIT] * WIDTH))
    return builder.bitcast(builder.or_(cleared, builder.add(first, _BITS(list(range(WIDTH))))), _FLOATS)


def _emit_as_exponent(builder: Any, lanes: Any) -> Any:
    return builder.bitcast(builder.shl(builder.bitcast(lanes, _BITS), _BITS([52] * WIDTH)), _FLOATS)


def _address(context: Any, builder: Any, signature: Any, operands: Any) -> tuple[Any, Any]:
    """A pointer into an array of float64 or float32, and the type of the lanes there."""
    array = signature.args[0]
    stored = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
    data = context.make_array(array)(context, builder, operands[0]).data
    return builder.bitcast(builder.gep(data, [operands[1]]), stored.as_pointer()), stored


def _emit_load(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    pointer, stored = _address(context, builder, signature, operands)
    return builder.fpext(builder.load(pointer, align=4, typ=stored), _FLOATS)


def _emit_store(context: Any, builder: Any, signature: Any, operands: Any) -> None:
    pointer, stored = _address(context, builder, signature, operands)
    builder.store(builder.fptrunc(operands[2], stored), pointer, align=4)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")

# `at` counts values from the start of a C-ordered array of any shape, and is not checked.
load: Any = intrinsic(lambda _typing, array, at: (_LANES(array, types.intp), _emit_load))
store: Any = intrinsic(lambda _typing, array, at, lanes: (types.none(array, types.intp, lanes), _emit_store))
filled = _unary(lambda _builder, lanes: lanes)

# Where either is NaN, these give the second.
larger = _binary(_chooser(">"))
smaller = _binary(_chooser("<"))

total = _reduction(lambda builder, a, b: builder.fadd(a, b))
largest = _reduction(_chooser(">"))
smallest = _reduction(_chooser("<"))

# tagged(lanes, first) writes first, first + 1, ... into the lowest bits, so that a maximum tells its place.
tagged = _binary(_emit_tagged)
_as_exponent = _unary(_emit_as_exponent)


@helper()
def tag_of(value: float) -> int:
    return int(np.float64(value).view(np.int64) & (TAG_LIMIT - 1))


_LOG2_E = 1.4426950408889634
_LN_2 = 0.6931471805599453
# Adding this rounds to a whole number, and leaves that number's biased exponent in the lowest bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
# Further down, float32 would be subnormal, which is slow.
_EXP_FLOOR = -80.0


@helper(inline=True)
def exp(x: Lanes) -> Lanes:
    """To about 1e-14, as 2^n times a Taylor polynomial of the remainder. For `x` up to 700."""
    x = larger(_EXP_FLOOR, x)
    rounded = x * _LOG2_E + _ROUNDER
    r = x - (rounded - _ROUNDER) * _LN_2
    tail = 1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800)))
    middle = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * tail)))
    return (1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * middle)))) * _as_exponent(rounded)


@kernel("i8(i8)")
def padded(count: int) -> int:
    """`count`, rounded up to whole lanes."""
    return (count + WIDTH - 1) // WIDTH * WIDTH


@kernel("f8[::1](i8)")
def aligned(count: int) -> Floats:
    """An unset array that starts on a cache line, so that no load straddles two."""
    spare = np.empty(count + _CACHE_LINE // 8)
    start = -np.int64(spare.ctypes.data) % _CACHE_LINE // 8
    return spare[start : start + count]
