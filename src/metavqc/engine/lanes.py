"""Lanes: eight float64 values that kernels treat as one number.

Each operator is one LLVM vector instruction, so the hot loops are vectorised by construction, and
a value's result does not depend on its lane or on how a batch is split. In memory, lanes are the
rows of a C-contiguous [rows, WIDTH] array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from metavqc.engine.jit import inline, routine

WIDTH = 8
Lanes = Any  # for annotations; the type exists only inside compiled code

_REALS = ir.VectorType(ir.DoubleType(), WIDTH)
_FLAGS = ir.VectorType(ir.IntType(1), WIDTH)
_WHOLES = ir.VectorType(ir.IntType(64), WIDTH)


class _VectorType(types.Type):
    pass


_lanes, _mask = _VectorType("Lanes"), _VectorType("LaneMask")


@register_model(_VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, _REALS if kind is _lanes else _FLAGS)


def _vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """`value` itself, or a scalar repeated in every lane."""
    if isinstance(kind, _VectorType):
        return value
    scalar = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(ir.Constant(_REALS, None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_vector(context, builder, value, kind) for value, kind in pairs))

    return lower


def _binary(function: Any, result: _VectorType, emit: Callable[..., Any]) -> None:
    @type_callable(function)
    def typing(context: Any) -> Any:
        return lambda left, right: result if _lanes in (left, right) else None

    for left, right in [
        (_VectorType,) * 2,
        (_VectorType, types.Number),
        (types.Number, _VectorType),
    ]:
        lower_builtin(function, left, right)(_lowering(emit))


_FUSE = ("contract",)  # a * b + c may round once; nothing is reordered
_binary(operator.add, _lanes, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_binary(operator.sub, _lanes, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_binary(operator.mul, _lanes, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_binary(operator.truediv, _lanes, lambda builder, a, b: builder.fdiv(a, b))
_binary(operator.gt, _mask, lambda builder, a, b: builder.fcmp_ordered(">", a, b))


def _unary(result: Any, emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, value: (result(value), _lowering(emit)))


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(_REALS, [_REALS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, [value])

    return emit


def _to_single(builder: Any, value: Any) -> Any:
    return builder.fpext(builder.fptrunc(value, ir.VectorType(ir.FloatType(), WIDTH)), _REALS)


def _power_of_two(builder: Any, value: Any) -> Any:
    # Adding 2^52 leaves the biased exponent in the low bits, from where it shifts into place.
    biased = builder.bitcast(builder.fadd(value, _REALS([2.0**52 + 1023] * WIDTH)), _WHOLES)
    return builder.bitcast(builder.shl(biased, _WHOLES([52] * WIDTH)), _REALS)


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


def _exchange(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value, mask = values
    for bit in (1 << level for level in range(WIDTH.bit_length() - 1)):
        order = ir.VectorType(ir.IntType(32), WIDTH)([lane ^ bit for lane in range(WIDTH)])
        with_bit = builder.icmp_signed("!=", builder.and_(mask, mask.type(bit)), mask.type(0))
        value = builder.select(with_bit, builder.shuffle_vector(value, value, order), value)
    return value


def _total(builder: Any, value: Any) -> Any:
    parts = [builder.extract_element(value, ir.IntType(32)(lane)) for lane in range(WIDTH)]
    while len(parts) > 1:
        parts = list(map(builder.fadd, parts[: len(parts) // 2], parts[len(parts) // 2 :]))
    return parts[0]


splat = _unary(_lanes, lambda builder, value: value)
absolute = _unary(_lanes, _llvm("fabs"))
nearest = _unary(_lanes, _llvm("rint"))
sqrt = _unary(_lanes, _llvm("sqrt"))
library_sin = _unary(_lanes, _llvm("sin"))
library_cos = _unary(_lanes, _llvm("cos"))
to_single = _unary(_lanes, _to_single)  # rounds to float32 and back
power_of_two = _unary(_lanes, _power_of_two)  # of whole numbers from -1022 to 1023
bits = _unary(types.int64, _bits)  # a mask as an integer: bit i is lane i
total = _unary(types.float64, _total)  # the sum of the lanes
where: Any = intrinsic(
    lambda typing, mask, yes, no: (
        _lanes(mask, yes, no),
        _lowering(lambda builder, *values: builder.select(*values)),
    )
)
exchange: Any = intrinsic(  # lane i takes lane i ^ mask % WIDTH
    lambda typing, value, mask: (_lanes(value, types.int64), _exchange)
)
count_bits: Any = intrinsic(
    lambda typing, value: (
        types.int64(types.int64),
        lambda context, builder, signature, values: builder.ctpop(values[0]),
    )
)


def _access(unit: ir.Type) -> tuple[Any, Any]:
    """A load and a store of lanes, at an index that counts `unit`s. No bound is checked."""

    def address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        place = builder.gep(builder.bitcast(data, unit.as_pointer()), [values[1]])
        return builder.bitcast(place, _REALS.as_pointer())

    def lower_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(address(context, builder, signature, values), align=8)

    def lower_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _vector(context, builder, values[2], signature.args[2])
        builder.store(lanes, address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return (
        intrinsic(lambda typing, array, at: (_lanes(array, types.int64), lower_load)),
        intrinsic(lambda typing, array, at, x: (types.none(array, types.int64, x), lower_store)),
    )


load, store = _access(_REALS)  # by row of lanes
_read, _write = _access(ir.DoubleType())  # by element


@routine
def aligned_rows(count: int) -> np.ndarray:
    """Empty rows of lanes, none of which straddles two cache lines, as Numba's own may."""
    room = np.empty((count + 1) * WIDTH)
    first = -np.int64(room.ctypes.data) // room.itemsize % WIDTH
    return room[first : first + count * WIDTH].reshape(count, WIDTH)


@inline
def copy(source: np.ndarray, start: int, target: np.ndarray, at: int, count: int) -> None:
    """Copies `count` values between C-contiguous arrays, which are indexed as if flat."""
    if count < WIDTH:
        for i in range(count):
            target.flat[at + i] = source.flat[start + i]
        return
    for i in range(0, count - WIDTH, WIDTH):
        _write(target, at + i, _read(source, start + i))
    _write(target, at + count - WIDTH, _read(source, start + count - WIDTH))


@inline
def add(rows: np.ndarray, row: int, value: Lanes) -> None:
    store(rows, row, load(rows, row) + value)


@inline
def turn(rows: np.ndarray, a: int, b: int, cos: Lanes, sin: Lanes) -> None:
    """Rotates the plane of rows a and b, from a towards b."""
    first, second = load(rows, a), load(rows, b)
    store(rows, a, cos * first - sin * second)
    store(rows, b, sin * first + cos * second)
