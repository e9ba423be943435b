"""The rules of Spades."""

from collections.abc import Mapping
from typing import Any

from trickgym import kit
from trickgym.kit import CARDS, FULL_PACK, GameState, compiled

PLAYERS, TRICKS, SPADES = 4, 13, 3
POINTS_A_TRICK, NIL_POINTS, MOST_BAGS, BAG_PENALTY = 10, 100, 10, 100
MOST_POINTS = POINTS_A_TRICK * TRICKS + 2 * NIL_POINTS + 2 * BAG_PENALTY

PHASES = ("bidding", "play")
BIDDING, PLAY = range(len(PHASES))

# A bid of n tricks is call n, which is action 52 + n.
NIL = 0
CALL_NAMES = ("nil", *(f"bid {tricks}" for tricks in range(1, TRICKS + 1)))

OPTIONS = (
    kit.Option("break_spades", False, "Spades may be led once one has been played"),
    kit.target(500),
    kit.max_deals(1),
    kit.REWARD,
)

DTYPE = kit.state_dtype(
    seats=PLAYERS,
    max_moves=PLAYERS + CARDS,
    own=[
        ("break_spades", "i8"),
        ("target", "i8"),
        ("bids", "i1", PLAYERS),  # each seat's bid plus one, or 0 before its turn
    ],
)


def most_points(options: Mapping[str, Any]) -> int:
    return MOST_POINTS


@compiled
def pack(state: GameState) -> int:
    return FULL_PACK


@compiled
def scale(state: GameState) -> int:
    return 50


@compiled
def deal(state: GameState) -> None:
    kit.deal_round(state, TRICKS)
    state.phase, state.trump = BIDDING, SPADES
    for seat in range(PLAYERS):
        state.bids[seat] = 0


@compiled
def contract(state: GameState, seat: int) -> int:
    """What `seat` and its partner have bid so far."""
    return max(state.bids[seat] - 1, 0) + max(state.bids[seat ^ 2] - 1, 0)


@compiled
def pair_tricks(state: GameState, seat: int) -> int:
    return state.tricks[seat] + state.tricks[seat ^ 2]


@compiled
def bid_nil(state: GameState, seat: int) -> bool:
    return state.bids[seat] == NIL + 1


@compiled
def legal(state: GameState) -> tuple[int, int]:
    if state.phase == BIDDING:
        return 0, (2 << max(TRICKS - contract(state, state.turn), 0)) - 1
    cards, spades = kit.playable(state), kit.whole_suit(SPADES)
    may_play_spades = (state.trick != 0) | (state.break_spades * (state.gone & spades) != 0)
    return cards if may_play_spades else cards & ~spades or cards, 0


@compiled
def apply(state: GameState, action: int) -> bool:
    if action >= CARDS:
        state.bids[state.turn] = action - CARDS + 1
        state.phase = PLAY if state.turn == state.dealer else BIDDING
        state.turn = kit.left_of(state, state.turn)
        return False
    kit.play_in_turn(state, action)
    if state.gone != FULL_PACK:
        return False
    for seat in range(PLAYERS):
        state.points[seat] = contract_points(state, seat) + nil_points(state, seat) + nil_points(state, seat ^ 2)
    return True


@compiled
def contract_points(state: GameState, seat: int) -> int:
    promised = contract(state, seat)
    bags = pair_tricks(state, seat) - promised
    if bags < 0:
        return -POINTS_A_TRICK * promised
    return POINTS_A_TRICK * promised + bags - BAG_PENALTY * ((state.score[seat] % MOST_BAGS + bags) // MOST_BAGS)


@compiled
def nil_points(state: GameState, seat: int) -> int:
    if not bid_nil(state, seat):
        return 0
    return -NIL_POINTS if state.tricks[seat] else NIL_POINTS


@compiled
def is_over(state: GameState) -> bool:
    return max(state.score[0], state.score[1]) >= state.target and state.score[0] != state.score[1]


@compiled
def next_dealer(state: GameState) -> int:
    return kit.left_of(state, state.dealer)
