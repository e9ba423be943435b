"""Blocks of 4 × 16 float32 numbers that stay in the processor's registers. Only compiled code calls these.

Nothing here checks an index: a `Plan` pads every matrix to whole blocks.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from trickgym.engine.jit import compiled

LANES, BLOCK = 16, 4

Block = Any  # a tuple of BLOCK vectors
Flat = np.ndarray  # of float32, contiguous

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)
_FUSED = ("contract",)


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
def _load(typing: Any, flat: Any, start: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args), align=4)

    return _LANES(types.float32[::1], types.int64), build


@intrinsic
def _store(typing: Any, flat: Any, start: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _pointer(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return types.none(types.float32[::1], types.int64, _LANES), build


@intrinsic
def _add_scaled(typing: Any, total: Any, scale: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_ZEROS, args[1], ir.IntType(32)(0))
        scales = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
        return builder.fadd(args[0], builder.fmul(scales, args[2], flags=_FUSED), flags=_FUSED)

    return _LANES(_LANES, types.float32, _LANES), build


@intrinsic
def nonzero(typing: Any, flat: Any, start: Any) -> Any:
    """A bit for each number of a vector that is not zero."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.fcmp_unordered("!=", builder.load(_pointer(context, builder, signature, args), align=4), _ZEROS)
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(types.float32[::1], types.int64), build


@intrinsic
def _where_positive(typing: Any, test: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", args[0], _ZEROS), _ZEROS, args[1])

    return _LANES(_LANES, _LANES), build


@intrinsic
def _zero(typing: Any) -> Any:
    return _LANES(), lambda context, builder, signature, args: _ZEROS


@compiled
def zeros() -> Block:
    return _zero(), _zero(), _zero(), _zero()


@compiled
def load(flat: Flat, start: int, stride: int) -> Block:
    """Four vectors, `stride` numbers apart."""
    return (
        _load(flat, start),
        _load(flat, start + stride),
        _load(flat, start + 2 * stride),
        _load(flat, start + 3 * stride),
    )


@compiled
def store(flat: Flat, start: int, stride: int, block: Block) -> None:
    _store(flat, start, block[0])
    _store(flat, start + stride, block[1])
    _store(flat, start + 2 * stride, block[2])
    _store(flat, start + 3 * stride, block[3])


@compiled
def add_scaled(total: Block, scale: float, block: Block) -> Block:
    return (
        _add_scaled(total[0], scale, block[0]),
        _add_scaled(total[1], scale, block[1]),
        _add_scaled(total[2], scale, block[2]),
        _add_scaled(total[3], scale, block[3]),
    )


@compiled
def add(left: Block, right: Block) -> Block:
    return add_scaled(left, 1.0, right)


@compiled
def add_to(flat: Flat, start: int, stride: int, block: Block) -> None:
    """With a stride of 0, all four vectors are added to the same place."""
    _store(flat, start, _add_scaled(_load(flat, start), 1.0, block[0]))
    _store(flat, start + stride, _add_scaled(_load(flat, start + stride), 1.0, block[1]))
    _store(flat, start + 2 * stride, _add_scaled(_load(flat, start + 2 * stride), 1.0, block[2]))
    _store(flat, start + 3 * stride, _add_scaled(_load(flat, start + 3 * stride), 1.0, block[3]))


@compiled
def where_positive(test: Block, block: Block) -> Block:
    """`block`, with zeros where `test` is zero or less."""
    return (
        _where_positive(test[0], block[0]),
        _where_positive(test[1], block[1]),
        _where_positive(test[2], block[2]),
        _where_positive(test[3], block[3]),
    )


@compiled
def add_product(
    total: Block, left: Flat, at: int, down: int, across: int, right: Flat, start: int, stride: int, terms: int
) -> Block:
    """`total + L @ R`, where `L[i, k]` is `left[at + i * down + k * across]`.

    Row `k` of `R` is the vector at `right[start + k * stride]`.
    """
    first, second, third, fourth = total
    for term in range(terms):
        lanes, place = _load(right, start + term * stride), at + term * across
        first = _add_scaled(first, left[np.uint64(place)], lanes)
        second = _add_scaled(second, left[np.uint64(place + down)], lanes)
        third = _add_scaled(third, left[np.uint64(place + 2 * down)], lanes)
        fourth = _add_scaled(fourth, left[np.uint64(place + 3 * down)], lanes)
    return first, second, third, fourth
