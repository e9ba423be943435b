"""Processor instructions for sets of bits. A set is a non-negative int64. Only compiled code calls these."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from trickgym.engine.jit import compiled

CHUNK = 32  # features that `spread` and `gather` move at once; 64 measured slower
CACHE_LINE = 64

_INT64 = ir.IntType(64)
_QUAD = ir.VectorType(_INT64, 4)
_ZERO_IS_ALLOWED = ir.Constant(ir.IntType(1), 0)


@intrinsic
def count(typing: Any, bits: Any) -> Any:
    """How many members a set of cards, suits, seats or calls has. Only compiled code can call it."""
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest(typing: Any, bits: Any) -> Any:
    """The lowest member of a set, such as the id of a hand's only card, or 64 if it is empty. Only compiled code can
    call it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], _ZERO_IS_ALLOWED)

    return types.int64(types.int64), build


@intrinsic
def highest(typing: Any, bits: Any) -> Any:
    """The highest member of a set, or `NONE` if it is empty. Only compiled code can call it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(_INT64(63), builder.ctlz(args[0], _ZERO_IS_ALLOWED))

    return types.int64(types.int64), build


@intrinsic
def nonzero_bytes(typing: Any, word: Any) -> Any:
    """A bit for each of a word's eight bytes that is not zero."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _nonzero_lanes(builder, builder.bitcast(args[0], ir.VectorType(ir.IntType(8), 8)))

    return types.int64(types.int64), build


def _nonzero_lanes(builder: Any, lanes: Any) -> Any:
    flags = builder.icmp_unsigned("!=", lanes, ir.Constant(lanes.type, None))
    return builder.zext(builder.bitcast(flags, ir.IntType(lanes.type.count)), _INT64)


@compiled
def has(bits: int, position: int) -> bool:
    """Whether a set holds the card, suit, seat or call `position`, which must not be `NONE`."""
    return (bits >> position) & 1 == 1


@compiled
def nth(bits: int, n: int) -> int:
    """The position of the set bit that has `n` set bits below it."""
    for skip in range(4):  # small counts are the usual ones, and this way they need no branch
        bits &= bits - (skip < n)
    for _ in range(4, n):
        bits &= bits - 1
    return lowest(bits)


def _chunk_at(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    kind = ir.VectorType(ir.IntType(signature.args[0].dtype.bitwidth), CHUNK)
    return builder.bitcast(builder.gep(array.data, [args[1]]), kind.as_pointer())


def _is_row(row: Any) -> bool:
    return (row.ndim, row.layout) == (1, "C")


@intrinsic
def spread(typing: Any, row: Any, start: Any, bits: Any) -> Any:
    """Write the low `CHUNK` bits as zeros and ones to `row[start : start + CHUNK]`, in one store."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.bitcast(builder.trunc(args[2], ir.IntType(CHUNK)), ir.VectorType(ir.IntType(1), CHUNK))
        features = builder.zext(flags, ir.VectorType(ir.IntType(8), CHUNK))
        builder.store(features, _chunk_at(context, builder, signature, args), align=1)
        return context.get_dummy_value()

    return (types.none(row, types.int64, types.int64), build) if _is_row(row) and row.dtype == types.int8 else None


@intrinsic
def gather(typing: Any, row: Any, start: Any) -> Any:
    """The reverse of `spread`: a bit for each non-zero value of `row[start : start + CHUNK]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _nonzero_lanes(builder, builder.load(_chunk_at(context, builder, signature, args), align=1))

    return (types.int64(row, types.int64), build) if _is_row(row) else None


@intrinsic
def as_word(typing: Any, member: Any) -> Any:
    """A game state's member of up to eight bytes as one number, its first byte lowest."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(member)(context, builder, args[0]).data
        return builder.zext(
            builder.load(builder.bitcast(data, ir.IntType(8 * member.nitems).as_pointer()), align=1), _INT64
        )

    return (types.int64(member), build) if member.dtype == types.int8 and member.nitems <= 8 else None


def _four(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(_QUAD, None), number, _INT64(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), 4), None))


def _low_bits(builder: Any, widths: Any) -> Any:
    ones = ir.Constant(_QUAD, [1] * 4)
    return builder.sub(builder.shl(ones, widths), ones)


@intrinsic
def or_quarters(typing: Any, words: Any, first: Any, value: Any, width: Any, steps: Any, left: Any, right: Any) -> Any:
    """`words[first + i] |= piece << left >> right` for the four pieces of `width` bits of `value`, all at once.

    With `steps`, a piece first becomes a thermometer of that length, of how many bits it has set.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, width, steps, left, right = (_four(builder, arg) for arg in args[2:])
        pieces = builder.lshr(value, builder.mul(width, ir.Constant(_QUAD, [0, 1, 2, 3])))
        pieces = builder.and_(pieces, _low_bits(builder, width))
        count = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_QUAD, [_QUAD]), "llvm.ctpop.v4i64")
        thermometers = builder.and_(_low_bits(builder, builder.call(count, [pieces])), _low_bits(builder, steps))
        pieces = builder.select(builder.icmp_signed(">", args[4], _INT64(0)), thermometers, pieces)
        place = builder.bitcast(builder.gep(args[0], [args[1]]), _QUAD.as_pointer())
        pieces = builder.lshr(builder.shl(pieces, left), right)
        builder.store(builder.or_(builder.load(place, align=8), pieces), place, align=8)
        return context.get_dummy_value()

    return types.none(words, *[types.int64] * 6), build


@intrinsic
def prefetch(typing: Any, array: Any, row: Any) -> Any:
    """Start bringing a row of a contiguous array into the cache. It is only a hint, so any row is safe."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows, int32 = context.make_array(signature.args[0])(context, builder, args[0]), ir.IntType(32)
        size = builder.extract_value(rows.strides, 0)
        start = builder.gep(builder.bitcast(rows.data, cgutils.voidptr_t), [builder.mul(size, args[1])])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, _INT64(0), size, _INT64(4 * CACHE_LINE)) as (offset, _):
            for line in range(4):
                place = builder.gep(builder.gep(start, [offset]), [_INT64(line * CACHE_LINE)])
                builder.call(hint, [place, int32(0), int32(2), int32(1)])
        return context.get_dummy_value()

    return types.none(array, types.int64), build


def zeroed_stack_words(builder: Any, size: int) -> Any:
    pointer = builder.bitcast(cgutils.alloca_once(builder, ir.ArrayType(_INT64, size)), _INT64.as_pointer())
    cgutils.memset(builder, pointer, _INT64(8 * size), 0)
    return pointer


@intrinsic(prefer_literal=True)
def stack_words(typing: Any, size: Any) -> Any:
    """A pointer to `size` zeroed int64 words, which live until the calling function returns."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return zeroed_stack_words(builder, size.literal_value)

    return (types.CPointer(types.int64)(size), build) if isinstance(size, types.IntegerLiteral) else None
