"""All that a game is written from, and `check_game` to test one. docs/own_game.md explains how.

A game is four modules, which must define these names. `help("trickgym.engine.game_api")` describes them all.

- `rules`: `DTYPE`, `OPTIONS`, `CALL_NAMES`, `most_points(options)`, `pack(state)`, `scale(state)`, `deal(state)`,
  `legal(state)`, `apply(state, action)` and `is_over(state)`.
- `view`: `LAYOUT` and `holding(state, seat)`.
- `bot`: `advise(state)`.
- `text`: `describe(state)`, `describe_seat(state, seat)`, and `explain(state)` or `account(state, seat)`.

A card is its id, which is `RANKS` × suit + rank. A *set* of cards, suits, seats or calls is one integer, with the bit
`1 << member` for each. So `a | b`, `a & b` and `a & ~b` are the union, the intersection and the difference.

Attributes:
    SUITS: 4. The suits 0 to 3 are clubs, diamonds, hearts and spades.
    SUIT_NAMES: Their names, in lower case.
    RANKS: 13. Rank 0 is the two, and rank 8 is the ten.
    JACK: The rank 9.
    QUEEN: The rank 10.
    KING: The rank 11.
    ACE: The rank 12.
    CARDS: 52. The actions below it are the cards, and call `i` is the action `CARDS + i`.
    FULL_PACK: The set of all 52 cards.
    TWOS: The set of the four twos. `TWOS << rank` is the four cards of any rank.
    NONE: −1, for no card, suit or seat.
    HIGH: The usual ranking, best card first: A K Q … 2.
    LOW: The ranking 2 3 … K A.
    LOW_ACE_BEST: The ranking A 2 3 … K.
    REWARD: The option `reward`, which every game's `OPTIONS` must include. The engine does all that it asks for.
    MOST_DEALS: 1,000, the most that the option `max_deals` may be.
    HIGHEST_TARGET: 1,000,000, the most that the option `target` may be.
    Row: The type of one observation: an int8 array of zeros and ones.
    Piece: The type of what `pieces` lists: a `Fact`, `Cards`, a `Goal`, a `Pile` or `Prices`.
    Style: The type of what `style` returns. For each figure's name it has two arrays of deals × seats: the values, and
        flags for those that count. A match reports the mean of the values that count.
"""

from trickgym.core.checks.play import check_game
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
from trickgym.engine.knowledge import discard, hand_over, may_hold, outstanding, received, unseen
from trickgym.engine.layout import Layout
from trickgym.engine.options import HIGHEST_TARGET, MOST_DEALS, REWARD, Option, max_deals, target
from trickgym.engine.pieces import Cards, Fact, Goal, Piece, Pile, Prices, counted, signed
from trickgym.engine.spec import CarryOver, Spec
from trickgym.engine.state import GameState, Row, Style, state_dtype
from trickgym.engine.suits import beaters_of, masters, suit_cards, suit_followed
from trickgym.engine.tricks import (
    best_rival_score,
    clear_trick,
    deal_round,
    draw,
    hand_size,
    left_of,
    next_to_play,
    play_card,
    play_in_turn,
    playable,
    restore_trick,
    seat_at,
    take_trick,
)
from trickgym.engine.view import declare_passing, declare_shared, read_shared, write_shared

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
    "Cards", "Fact", "Goal", "Piece", "Pile", "Prices", "counted", "signed",
    "CarryOver", "Spec",
    "GameState", "Style", "state_dtype",
    "beaters_of", "best_rival_score", "clear_trick", "deal_round", "draw", "left_of", "may_hold", "outstanding",
    "play_card", "play_in_turn", "playable", "restore_trick", "seat_at", "take_trick", "unseen",
    "discard", "hand_over", "hand_size", "next_to_play", "received", "suit_cards", "suit_followed",
    "declare_passing", "declare_shared", "masters", "read_shared", "write_shared",
]  # fmt: skip
