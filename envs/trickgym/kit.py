"""All that a game is written from, and `check_game` to test one. docs/own_game.md explains how."""

from trickgym.core.checks import check_game
from trickgym.engine.bits import count, has, highest, lowest
from trickgym.engine.cards import (
    ACE,
    CARDS,
    FULL_PACK,
    HIGH,
    JACK,
    KING,
    LOW,
    LOW_ACE_BEST,
    NONE,
    QUEEN,
    RANKS,
    SUIT_NAMES,
    SUITS,
    TWOS,
    above,
    best,
    cards_in,
    pretty,
    suit_of,
    whole_suit,
    worst,
)
from trickgym.engine.features import (
    Row,
    for_seat,
    get,
    get_each,
    new_bits,
    pack_blocks,
    put,
    put_each,
    put_each_byte,
    put_seat,
    unpack_blocks,
)
from trickgym.engine.jit import compiled
from trickgym.engine.layout import Layout
from trickgym.engine.options import HIGHEST_TARGET, MOST_DEALS, REWARD, Option, max_deals, target
from trickgym.engine.pieces import Fact, Goal, Piece, Pile, Prices
from trickgym.engine.spec import CarryOver, Spec
from trickgym.engine.state import GameState, Style, state_dtype
from trickgym.engine.tricks import (
    beaters_of,
    best_rival_score,
    clear_trick,
    deal_round,
    draw,
    left_of,
    may_hold,
    outstanding,
    play_card,
    play_in_turn,
    playable,
    restore_trick,
    seat_at,
    take_trick,
    unseen,
)
from trickgym.engine.view import declare_shared, masters, read_shared, write_shared

__all__ = [  # noqa: RUF022  (by subject)
    "check_game",
    "count", "has", "highest", "lowest",
    "ACE", "CARDS", "FULL_PACK", "HIGH", "JACK", "KING", "LOW", "LOW_ACE_BEST",
    "NONE", "QUEEN", "RANKS", "SUITS", "SUIT_NAMES", "TWOS", "above", "best",
    "cards_in", "pretty", "suit_of", "whole_suit", "worst",
    "Row", "for_seat", "get", "get_each", "pack_blocks", "put", "put_each", "put_each_byte",
    "put_seat", "unpack_blocks",
    "compiled",
    "new_bits", "Layout",
    "HIGHEST_TARGET", "MOST_DEALS", "REWARD", "Option", "max_deals", "target",
    "Fact", "Goal", "Piece", "Pile", "Prices",
    "CarryOver", "Spec",
    "GameState", "Style", "state_dtype",
    "beaters_of", "best_rival_score", "clear_trick", "deal_round", "draw", "left_of", "may_hold", "outstanding",
    "play_card", "play_in_turn", "playable", "restore_trick", "seat_at", "take_trick", "unseen",
    "declare_shared", "masters", "read_shared", "write_shared",
]  # fmt: skip
