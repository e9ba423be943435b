"""What a seat sees in Chamberlain."""

from trickgym.engine.bits import count
from trickgym.engine.cards import HIGH, NONE, RANKS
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
from trickgym.engine.options import HIGHEST_TARGET, MOST_DEALS
from trickgym.engine.state import GameState
from trickgym.engine.tricks import best_rival_score, restore_trick, seat_at
from trickgym.engine.view import declare_shared, read_shared, write_shared
from trickgym.games.chamberlain.rules import (
    CONTRACT_POINTS,
    JACK_PRICES,
    PHASES,
    PLAY,
    SEATS,
    TRICKS,
    jacks_among,
    low_ranking,
    pack,
    price_of,
)

LAYOUT = Layout(SEATS)
SHARED = declare_shared(LAYOUT, PHASES, TRICKS, highest_score=(CONTRACT_POINTS + TRICKS) * MOST_DEALS)
PLAYED = LAYOUT.cards("played", "Cards that the seat has played, the current trick included", each=True)
SHOWN = LAYOUT.cards("shown", "The dealer's last card")
JACKS = LAYOUT.suits("jacks", "Jacks in the seat's tricks", each=True)
JACK_PRICE = LAYOUT.suit_steps("jack_price", "What the suit's jack costs", max(JACK_PRICES))
ANNOUNCED = LAYOUT.steps("announced", "The seat's number plus one; 0 before its turn", TRICKS + 1, each=True)
SAID_LOW = LAYOUT.flag("said_low", "The seat announced low", each=True)
BID = LAYOUT.steps("bid", "The largest number so far", TRICKS)
HOLDER = LAYOUT.seat("holder", "Who announced it")
LOW = LAYOUT.flag("low", "The holder's ranking is low")
NEEDED = LAYOUT.steps("needed", "Tricks that the holder still needs", 8)
SPARE = LAYOUT.steps("spare", "One more than the tricks that the holder can still afford to lose", 8)
OVERSHOT = LAYOUT.flag("overshot", "The holder has more tricks than it announced")
TRICK_PRICE = LAYOUT.steps("trick_price", "What the jacks in the current trick cost", 7)
CARDS_LEFT = LAYOUT.steps("cards_left", "Cards in the seat's own hand", TRICKS)
LEAD = LAYOUT.steps("lead", "The seat's lead over its best rival, in steps of 4 points up from −16", 8)
NEAR_TARGET = LAYOUT.steps("near_target", "Steps of 4 points that the seat has come within 12 of the target", 3, True)
EXACT_BID = LAYOUT.flag("exact_bid", "The option")
LOW_ACE_BEST = LAYOUT.flag("low_ace_best", "The option")
TRICK_POINTS = LAYOUT.flag("trick_points", "The option")
TARGET = LAYOUT.digits("target", "The option", HIGHEST_TARGET)
BLOCKS = LAYOUT.blocks

# As many cards of each suit as its jack costs.
PRICES_AS_CARDS = sum(((1 << price) - 1) << RANKS * suit for suit, price in enumerate(JACK_PRICES))


@compiled
def tricks_needed(state: GameState) -> int:
    """How many more tricks the holder needs; negative once it has too many."""
    return state.bid - state.tricks[state.holder]


@compiled
def tricks_left(state: GameState) -> int:
    """How many tricks are still to be won, the current one included."""
    return count(state.hand[0]) + (state.played[0] & state.trick != 0)


@compiled
def observe(state: GameState, seat: int, observation: Row) -> None:
    bits = new_bits()
    write_shared(bits, SHARED, state, seat)
    put_each(bits, PLAYED, state, seat, state.played)
    put(bits, SHOWN, state.shown)
    put_each_byte(bits, JACKS, state, seat, state.jacks)
    put(bits, JACK_PRICE, PRICES_AS_CARDS)
    put_each_byte(bits, ANNOUNCED, state, seat, state.announced)
    put_each_byte(bits, SAID_LOW, state, seat, state.said_low)
    put(bits, BID, state.bid)
    put_seat(bits, HOLDER, state, seat, state.holder)
    put(bits, LOW, int(state.ranking != HIGH))
    if state.phase == PLAY:
        put(bits, NEEDED, tricks_needed(state))
        put(bits, SPARE, tricks_left(state) - tricks_needed(state) + 1)
        put(bits, OVERSHOT, -tricks_needed(state))
    put(bits, TRICK_PRICE, price_of(jacks_among(state.trick)))
    put(bits, CARDS_LEFT, count(state.hand[seat]))
    put(bits, LEAD, (state.score[seat] - best_rival_score(state, seat) + 18) // 4)
    for places in range(state.players):
        put(
            bits,
            for_seat(NEAR_TARGET, places),
            (state.score[seat_at(state, seat, places)] - state.target + 16) // 4,
        )
    put(bits, EXACT_BID, state.exact_bid)
    put(bits, LOW_ACE_BEST, state.low_ace_best)
    put(bits, TRICK_POINTS, state.trick_points)
    put(bits, TARGET, state.target)
    unpack_blocks(bits, BLOCKS, observation)


@compiled
def state_from_observation(observation: Row, state: GameState) -> None:
    bits = new_bits()
    pack_blocks(observation, BLOCKS, bits)
    read_shared(bits, SHARED, state)
    state.pack, state.shown, state.target = pack(state), get(bits, SHOWN), get(bits, TARGET)
    state.exact_bid, state.low_ace_best = get(bits, EXACT_BID), get(bits, LOW_ACE_BEST)
    state.trick_points = get(bits, TRICK_POINTS)
    get_each(bits, PLAYED, state.played)
    get_each(bits, JACKS, state.jacks)
    get_each(bits, ANNOUNCED, state.announced)
    get_each(bits, SAID_LOW, state.said_low)
    state.holder = get(bits, HOLDER)
    state.bid = NONE if state.holder == NONE else get(bits, BID)
    state.ranking = low_ranking(state) if get(bits, LOW) else HIGH
    restore_trick(state)
    state.hand[state.dealer] |= state.shown & ~state.gone


@compiled
def holding(state: GameState, seat: int) -> tuple[int, int]:
    return TRICKS - count(state.played[seat]), 0
