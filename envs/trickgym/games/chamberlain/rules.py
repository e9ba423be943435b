"""The rules of Chamberlain, Jonathan Ling's game."""

from collections.abc import Mapping
from typing import Any

from trickgym import kit
from trickgym.engine.cards import EIGHT, NINE, TEN
from trickgym.kit import CARDS, FULL_PACK, HIGH, JACK, LOW, LOW_ACE_BEST, NONE, RANKS, SUITS, TWOS, GameState, compiled

SEATS, TRICKS = 4, 13
CONTRACT_POINTS = 5
JACKS = TWOS << JACK
JACK_PRICES = (1, 3, 2, 4)  # clubs, diamonds, hearts, spades
SHORT_PACK = FULL_PACK & ~(TWOS << EIGHT | TWOS << NINE | TWOS << TEN)

PHASES = ("announcements", "play")
ANNOUNCING, PLAY = range(len(PHASES))

# Calls. Announcing n tricks is call n for high, and call ANNOUNCE_LOW + n for low.
ANNOUNCE_LOW = TRICKS + 1
CALL_NAMES = tuple(f"{n} {ranking}" for ranking in ("high", "low") for n in range(TRICKS + 1))
ALL_CALLS = (1 << len(CALL_NAMES)) - 1

OPTIONS = (
    kit.Option("players", 4, "Players at the table", (3, SEATS)),
    kit.target(20),
    kit.Option("exact_bid", False, "A contract is made only with exactly that many tricks"),
    kit.Option("low_ace_best", False, "Low runs A (best), 2, 3 … K, in place of 2 (best), 3 … K, A"),
    kit.Option("trick_points", 0, "Points for each trick taken"),
    kit.max_deals(12),
    kit.REWARD,
)

DTYPE = kit.state_dtype(
    seats=SEATS,
    max_moves=SEATS + CARDS,
    own=[
        ("target", "i8"),
        ("exact_bid", "i8"),
        ("low_ace_best", "i8"),
        ("trick_points", "i8"),
        ("bid", "i8"),  # the largest number so far, or NONE
        ("holder", "i8"),
        ("announced", "i1", SEATS),  # each seat's number plus one, or 0 before its turn
        ("said_low", "i1", SEATS),
        ("jacks", "i1", SEATS),  # the suits of the jacks in each seat's tricks
    ],
)


def most_points(options: Mapping[str, Any]) -> int:
    return CONTRACT_POINTS + TRICKS


@compiled
def pack(state: GameState) -> int:
    return FULL_PACK if state.players == SEATS else SHORT_PACK


@compiled
def scale(state: GameState) -> int:
    return CONTRACT_POINTS


@compiled
def deal(state: GameState) -> None:
    kit.deal_round(state, TRICKS)
    last = state.deck[state.dealt - 1]
    state.shown, state.trump = 1 << last, kit.suit_of(last)
    state.phase = ANNOUNCING
    state.bid = state.holder = NONE
    for seat in range(SEATS):
        state.announced[seat] = state.said_low[seat] = state.jacks[seat] = 0


@compiled
def legal(state: GameState) -> tuple[int, int]:
    return (kit.playable(state), 0) if state.phase == PLAY else (0, ALL_CALLS)


@compiled
def apply(state: GameState, action: int) -> bool:
    if action >= CARDS:
        _announce(state, action - CARDS)
        return False
    trick = kit.play_in_turn(state, action)
    state.jacks[state.turn] |= jacks_among(trick)
    if kit.count(state.gone) < TRICKS * state.players:
        return False
    _score(state)
    return True


@compiled
def low_ranking(state: GameState) -> int:
    return LOW_ACE_BEST if state.low_ace_best else LOW


@compiled
def _announce(state: GameState, call: int) -> None:
    seat, low = state.turn, call >= ANNOUNCE_LOW
    number = call - ANNOUNCE_LOW if low else call
    state.announced[seat], state.said_low[seat] = number + 1, low
    if number > state.bid:
        state.bid, state.holder = number, seat
        state.ranking = low_ranking(state) if low else HIGH
    if seat == state.dealer:
        state.phase = PLAY
    state.turn = kit.left_of(state, seat)


@compiled
def jacks_among(cards: int) -> int:
    """The suits whose jack is one of `cards`."""
    suits = 0
    for suit in range(SUITS):
        suits |= kit.has(cards, RANKS * suit + JACK) << suit
    return suits


@compiled
def price_of(jacks: int) -> int:
    """What the jacks of a set of suits cost together."""
    price = 0
    for suit in range(SUITS):
        price += kit.has(jacks, suit) * JACK_PRICES[suit]
    return price


@compiled
def is_made(state: GameState) -> bool:
    taken = state.tricks[state.holder]
    return taken == state.bid if state.exact_bid else taken >= state.bid


@compiled
def contract_points(state: GameState, seat: int) -> int:
    """What the contract gives `seat`: the holder's gain or loss, or an opponent's loss to all 13 tricks."""
    if seat == state.holder:
        return CONTRACT_POINTS if is_made(state) else -CONTRACT_POINTS
    return -CONTRACT_POINTS if state.bid == TRICKS and is_made(state) else 0


@compiled
def _score(state: GameState) -> None:
    for seat in range(state.players):
        for_tricks = state.trick_points * state.tricks[seat]
        state.points[seat] = contract_points(state, seat) - price_of(state.jacks[seat]) + for_tricks


@compiled
def is_over(state: GameState) -> bool:
    for seat in range(state.players):
        if state.score[seat] >= state.target and state.score[seat] > kit.best_rival_score(state, seat):
            return True
    return False
