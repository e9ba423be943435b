"""What a seat sees in partnership Okinawa."""

from trickgym.engine.bits import count
from trickgym.engine.cards import CARDS, FULL_PACK, HIGH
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
from trickgym.engine.tricks import restore_trick
from trickgym.engine.view import declare_shared, read_shared, write_shared
from trickgym.games.okinawa.rules import (
    EARLY_PLAY,
    FIRST_CARDS,
    LATE_PLAY,
    OKINAWA,
    OKINAWA_POINTS,
    PHASES,
    PLAYERS,
    TRICKS,
    pair_tricks,
)

LAYOUT = Layout(PLAYERS)
SHARED = declare_shared(LAYOUT, PHASES, TRICKS, highest_score=OKINAWA_POINTS * MOST_DEALS)
PLAYED = LAYOUT.cards("played", "Cards that the seat has played, the current trick included", each=True)
BID = LAYOUT.steps("bid", "The standing bid or the contract; Okinawa is 14", OKINAWA)
BIDDER = LAYOUT.seat("bidder", "Who made that bid")
NAMER = LAYOUT.seat("namer", "Who named trump")
FIRST_BIDS = LAYOUT.steps("first_bids", "The seat's highest bid in the first auction", OKINAWA, each=True)
PASSED = LAYOUT.flag("passed", "The seat has passed in the first auction", each=True)
RAISED = LAYOUT.flag("raised", "The seat has bid in the second auction", each=True)
PASSES = LAYOUT.steps("passes", "Passes in a row", PLAYERS - 1)
WE_NEED = LAYOUT.steps("we_need", "Tricks that our pair still needs to make or break the contract", 10)
THEY_NEED = LAYOUT.steps("they_need", "The same for the other pair", 10)
CARDS_LEFT = LAYOUT.steps("cards_left", "Cards in the seat's own hand", 8)
NEAR_TARGET = LAYOUT.steps("near_target", "Steps of 25 points that the seat has come within 150 of the target", 6, True)
LEAD = LAYOUT.steps("lead", "Our lead, in steps of 40 points up from −160", 8)
DEFENDER_POINTS = LAYOUT.flag("defender_points", "The option")
SECOND_BIDS = LAYOUT.digits("second_bids", "The seat's highest bid in the second auction", OKINAWA, each=True)
TARGET = LAYOUT.digits("target", "The option", HIGHEST_TARGET)
BLOCKS = LAYOUT.blocks


@compiled
def tricks_needed(state: GameState, seat: int) -> int:
    """How many more tricks the pair of `seat` needs, to make its contract or to break the other pair's."""
    promised = min(state.bid, TRICKS)
    goal = promised if seat & 1 == state.bidder & 1 else TRICKS + 1 - promised
    return goal - pair_tricks(state, seat)


@compiled
def observe(state: GameState, seat: int, observation: Row) -> None:
    bits = new_bits()
    write_shared(bits, SHARED, state, seat)
    put_each(bits, PLAYED, state, seat, state.played)
    put(bits, BID, state.bid)
    put_seat(bits, BIDDER, state, seat, state.bidder)
    put_seat(bits, NAMER, state, seat, state.namer)
    put_each_byte(bits, FIRST_BIDS, state, seat, state.first_bids)
    put_each_byte(bits, PASSED, state, seat, state.passed)
    put_each_byte(bits, RAISED, state, seat, state.second_bids)
    put(bits, PASSES, state.passes)
    if state.phase >= EARLY_PLAY:
        put(bits, WE_NEED, tricks_needed(state, seat))
        put(bits, THEY_NEED, tricks_needed(state, seat ^ 1))
    put(bits, CARDS_LEFT, count(state.hand[seat]))
    for places in range(PLAYERS):
        put(bits, for_seat(NEAR_TARGET, places), (state.score[seat ^ places & 1] - state.target + 175) // 25)
    put(bits, LEAD, (state.score[seat] - state.score[seat ^ 1] + 180) // 40)
    put(bits, DEFENDER_POINTS, state.defender_points)
    put_each_byte(bits, SECOND_BIDS, state, seat, state.second_bids)
    put(bits, TARGET, state.target)
    unpack_blocks(bits, BLOCKS, observation)


@compiled
def state_from_observation(observation: Row, state: GameState) -> None:
    bits = new_bits()
    pack_blocks(observation, BLOCKS, bits)
    read_shared(bits, SHARED, state)
    state.players, state.pack, state.ranking = PLAYERS, FULL_PACK, HIGH
    get_each(bits, PLAYED, state.played)
    state.bid, state.bidder, state.namer = get(bits, BID), get(bits, BIDDER), get(bits, NAMER)
    state.bidder = max(state.bidder, 0) if state.bid else state.bidder  # it becomes the seat to move
    get_each(bits, FIRST_BIDS, state.first_bids)
    get_each(bits, SECOND_BIDS, state.second_bids)
    get_each(bits, PASSED, state.passed)
    state.passes = get(bits, PASSES)
    state.defender_points, state.target = get(bits, DEFENDER_POINTS), get(bits, TARGET)
    restore_trick(state)


@compiled
def holding(state: GameState, seat: int) -> tuple[int, int]:
    return (TRICKS if state.phase == LATE_PLAY else FIRST_CARDS) - count(state.played[seat]), 0


@compiled
def to_come(state: GameState, seat: int) -> int:
    cards = 0
    for place in range(state.dealt + (seat - state.dealer - 1) % PLAYERS, CARDS, PLAYERS):
        cards |= 1 << state.deck[place]
    return cards
