"""What a seat sees in Oh Hell. The exact bids are digits, and a network reads what each seat still needs."""

from trickgym import kit
from trickgym.games.oh_hell import rules
from trickgym.games.oh_hell.rules import MOST_POINTS_PER_TRICK, MOST_TRICKS, PLAY, SEATS
from trickgym.kit import GameState, compiled

HIGHEST_SCORE = (2 * rules.LARGEST_OPENING - 1) * (rules.BONUS + MOST_POINTS_PER_TRICK * MOST_TRICKS)
TRICK_WORTHS = (1, 2, 3, 5, 8, 15, 40)


@compiled
def holding(state: GameState, seat: int) -> tuple[int, int]:
    return state.num_tricks - kit.count(state.played[seat]), 0


@compiled
def needed(state: GameState, seat: int) -> int:
    """How many more tricks a seat needs. It is negative once the seat has too many."""
    return int(state.bid[seat]) - int(state.tricks[seat])


@compiled
def tricks_left(state: GameState, seat: int) -> int:
    """How many tricks are still to be won, the current one included."""
    return state.num_tricks - kit.count(state.played[seat] & ~state.trick)


@compiled
def unwanted(state: GameState, seat: int) -> int:
    """The tricks left less all that the seats still need."""
    tricks = tricks_left(state, seat)
    for each in range(SEATS):
        tricks -= max(needed(state, each), 0)
    return tricks


@compiled
def to_follow(state: GameState, seat: int) -> int:
    """How many seats bid, or play to the current trick, after the one that is to move."""
    if state.phase == PLAY:
        return state.players - 1 - kit.count(state.trick)
    return state.dealer - state.turn + state.players * (state.dealer < state.turn)


@compiled
def _overshot(state: GameState, seat: int) -> bool:
    return needed(state, seat) < 0


@compiled
def _spare(state: GameState, seat: int) -> int:
    return tricks_left(state, seat) - needed(state, seat) + 1


@compiled
def _contested(state: GameState, seat: int) -> int:
    return -unwanted(state, seat)


@compiled
def _winner_needs(state: GameState, seat: int) -> int:
    return min(max(needed(state, state.winner), -1), 1) + 2 if state.trick else 0


@compiled
def _trick_worth(state: GameState, seat: int) -> int:
    """The penalty makes a large worth call for the opposite play, so a network gets each case in its own field."""
    return 0 if state.off_bid_penalty else _worth(state)


@compiled
def _penalty_worth(state: GameState, seat: int) -> int:
    return _worth(state) if state.off_bid_penalty else 0


@compiled
def _worth(state: GameState) -> int:
    steps = 0
    for least in TRICK_WORTHS:
        steps += state.points_per_trick >= least
    return steps


LAYOUT = kit.Layout(SEATS)
kit.declare_shared(LAYOUT, rules.PHASES, MOST_TRICKS, highest_score=HIGHEST_SCORE)
LAYOUT.cards("played", "Cards that the seat has played, the current trick included", each=True)
LAYOUT.cards("unseen", "Cards whose place the seat does not know", value=kit.unseen)
LAYOUT.flag("has_bid", "The seat has bid", each=True)
LAYOUT.steps("needed", "Tricks that the seat still needs for its bid", 10, each=True, value=needed)
LAYOUT.flag("overshot", "The seat has more tricks than it bid", each=True, value=_overshot)
LAYOUT.steps("spare", "One more than the tricks that the observer can still afford to lose", 8, value=_spare)
LAYOUT.steps("unwanted", "Tricks left beyond all that the seats still need", 12, value=unwanted)
LAYOUT.steps("contested", "Tricks that the seats still need beyond those left", 4, value=_contested)
LAYOUT.steps("winner_needs", "The seat that is winning is 1 over, 2 on or 3 under its bid", 3, value=_winner_needs)
LAYOUT.steps("to_follow", "Seats that bid, or play to this trick, after the one to move", SEATS - 1, value=to_follow)
LAYOUT.steps("cards_left", "Cards in the seat's own hand", MOST_TRICKS, value=kit.hand_size)
LAYOUT.steps(
    "trick_worth", f"How many of {TRICK_WORTHS} `points_per_trick` reaches", len(TRICK_WORTHS), value=_trick_worth
)
LAYOUT.steps(
    "penalty_worth",
    "Under `off_bid_penalty`, this takes the place of `trick_worth`",
    len(TRICK_WORTHS),
    value=_penalty_worth,
)
LAYOUT.flag("off_bid_penalty", "The option")
LAYOUT.card_list("shown", "The turned card", 1)
LAYOUT.digits("bid", "The seat's bid, or 0 before its turn", MOST_TRICKS, each=True)
LAYOUT.digits("num_tricks", "The cards that each player got in this deal", MOST_TRICKS)
LAYOUT.digits("num_suits", "The option", kit.SUITS)
LAYOUT.digits("num_cards_per_suit", "The option", kit.RANKS)
LAYOUT.digits("num_tricks_fixed", "The option", MOST_TRICKS, signed=True)
LAYOUT.digits("points_per_trick", "The option", MOST_POINTS_PER_TRICK)
