"""Vectors of 64 float32 numbers that stay in the processor's registers. Only compiled code calls these.

The rows that they load from and store to must be contiguous, with 64 numbers from `start` on.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 64

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)
_FLAGS = ("contract", "reassoc", "nsz")


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes("Lanes")


def _pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    row = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.bitcast(builder.gep(row.data, [args[1]]), _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, row: Any, start: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args), align=4)

    return _LANES(types.float32[::1], types.int64), build


@intrinsic
def store(typing: Any, row: Any, start: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _pointer(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return types.none(types.float32[::1], types.int64, _LANES), build


@intrinsic
def add_scaled(typing: Any, total: Any, scale: Any, lanes: Any) -> Any:
    """`total + scale * lanes`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_ZEROS, args[1], ir.IntType(32)(0))
        scales = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
        return builder.fadd(args[0], builder.fmul(scales, args[2], flags=_FLAGS), flags=_FLAGS)

    return _LANES(_LANES, types.float32, _LANES), build


@intrinsic
def dot(typing: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        total = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(total, [ir.FloatType()(0), builder.fmul(*args, flags=_FLAGS)], fastmath=_FLAGS)

    return types.float32(_LANES, _LANES), build


@intrinsic
def where_positive(typing: Any, test: Any, lanes: Any) -> Any:
    """`lanes`, with zeros where `test` is zero or less."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", args[0], _ZEROS), _ZEROS, args[1])

    return _LANES(_LANES, _LANES), build
