"""Writing a layout's fields to an observation, and reading them back, in compiled code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trickgym.engine.bits import CHUNK, count, gather, highest, lowest, spread
from trickgym.engine.cards import FULL_PACK, NONE, SUITS, whole_suit
from trickgym.engine.jit import compiled
from trickgym.engine.layout import (
    BY_SUIT,
    CARD_DIGITS,
    CARD_LIST,
    EXACT_START,
    ONE_HOT,
    SIGNED_DIGITS,
    STEPS,
    SUIT_ROOM,
    SUIT_STEPS,
    TABLE_START,
    Blocks,
    Field,
)
from trickgym.engine.state import State
from trickgym.engine.tricks import seat_at

Bits = Any  # a pointer to the scratch area's words
Row = NDArray[np.int8]


@compiled
def put_bits(bits: Bits, start: int, width: int, value: int) -> None:
    """Store the low `width` bits of `value`, at most 62, in a place that is still zero."""
    word, shift, value = start >> 6, start & 63, value & ((1 << width) - 1)
    bits[word] |= value << shift
    bits[word + 1] |= value >> 1 >> (63 - shift)


@compiled
def get_bits(bits: Bits, start: int, width: int) -> int:
    word, shift = start >> 6, start & 63
    low = np.int64(np.uint64(bits[word]) >> np.uint64(shift))
    return (low | bits[word + 1] << 1 << (63 - shift)) & ((1 << width) - 1)


@compiled
def for_seat(field: Field, places: int) -> Field:
    """The copy of a field that belongs to the seat `places` to the observer's left."""
    return Field(field.start + places * field.width, field.width, field.encoding)


@compiled
def put(bits: Bits, field: Field, value: int) -> None:
    start, width, encoding = field.start, field.width, field.encoding
    if encoding == BY_SUIT:
        for suit in range(SUITS):
            put_bits(bits, start + suit * SUIT_ROOM, width, value >> suit * width)
    elif encoding == SUIT_STEPS:
        for suit in range(SUITS):
            put_bits(bits, start + suit * SUIT_ROOM, width, (1 << count(value & whole_suit(suit))) - 1)
    elif encoding == ONE_HOT:
        put_bits(bits, start, width, 1 << (value + 1) >> 1)
    elif encoding == STEPS:
        put_bits(bits, start, width, (1 << min(max(value, 0), width)) - 1)
    elif encoding == CARD_LIST:
        cards, codes = value, 0
        for place in range(width // CARD_DIGITS):
            codes |= (lowest(cards) + 1 if cards else 0) << place * CARD_DIGITS
            cards &= cards - 1
        put_bits(bits, start, width, codes)
    else:
        put_bits(bits, start, width, value)


@compiled
def get(bits: Bits, field: Field) -> int:
    """Read back what `put` wrote. Whatever the bits are, the value is within the field's range."""
    start, width, encoding = field.start, field.width, field.encoding
    value = get_bits(bits, start, width)
    if encoding == BY_SUIT:
        for suit in range(1, SUITS):
            value |= get_bits(bits, start + suit * SUIT_ROOM, width) << suit * width
    elif encoding == ONE_HOT:
        value = highest(value)
    elif encoding == STEPS:
        value = count(value)
    elif encoding == SIGNED_DIGITS:
        value -= value >> (width - 1) << width
    elif encoding == CARD_LIST:
        codes, value = value, 0
        for place in range(width // CARD_DIGITS):
            value |= 1 << (codes >> place * CARD_DIGITS) % (1 << CARD_DIGITS) >> 1 & FULL_PACK
    return value


@compiled
def put_seat(bits: Bits, field: Field, state: State, observer: int, seat: int) -> None:
    """Write `seat` as the number of places to the observer's left."""
    places = seat - observer
    put(bits, field, NONE if seat == NONE else places + state.players if places < 0 else places)


@compiled
def put_each(bits: Bits, field: Field, state: State, observer: int, values: NDArray[Any]) -> None:
    """Write a value for each seat, the observer's first."""
    for places in range(len(values)):
        if places < state.players:
            put(bits, for_seat(field, places), np.int64(values[seat_at(state, observer, places)]))  # type: ignore[arg-type]


@compiled
def get_each(bits: Bits, field: Field, values: NDArray[Any]) -> None:
    for seat in range(len(values)):
        values[seat] = get(bits, for_seat(field, seat))


@compiled
def unpack(bits: Bits, start: int, size: int, row: Row, at: int) -> None:
    """Turn `size` bits into features of `row`, from `at` on. The last chunk overlaps the one before it."""
    for chunk in range((size + CHUNK - 1) // CHUNK):
        offset = min(chunk * CHUNK, size - CHUNK)
        spread(row, at + offset, get_bits(bits, start + offset, CHUNK))


@compiled
def pack(row: Row, at: int, size: int, bits: Bits, start: int) -> None:
    """The reverse of `unpack`."""
    for chunk in range((size + CHUNK - 1) // CHUNK):
        offset = min(chunk * CHUNK, size - CHUNK)
        put_bits(bits, start + offset, CHUNK, gather(row, at + offset))


@compiled
def unpack_blocks(bits: Bits, blocks: Blocks, observation: Row) -> None:
    for suit in range(SUITS):
        unpack(bits, suit * SUIT_ROOM, blocks.suit, observation, suit * blocks.suit)
    unpack(bits, TABLE_START, blocks.table, observation, SUITS * blocks.suit)
    unpack(bits, EXACT_START, blocks.exact, observation, SUITS * blocks.suit + blocks.table)


@compiled
def pack_blocks(observation: Row, blocks: Blocks, bits: Bits) -> None:
    for suit in range(SUITS):
        pack(observation, suit * blocks.suit, blocks.suit, bits, suit * SUIT_ROOM)
    pack(observation, SUITS * blocks.suit, blocks.table, bits, TABLE_START)
    pack(observation, SUITS * blocks.suit + blocks.table, blocks.exact, bits, EXACT_START)
