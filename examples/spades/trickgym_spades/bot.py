"""A simple rule bot for Spades."""

from trickgym import kit
from trickgym.kit import ACE, CARDS, HIGH, KING, QUEEN, TWOS, GameState, compiled
from trickgym_spades.rules import BIDDING, NIL, SPADES, TRICKS, bid_nil, contract, legal


@compiled
def advise(state: GameState) -> int:
    if state.phase == BIDDING:
        return CARDS + min(max(_sure_tricks(state), 1), max(TRICKS - contract(state, state.turn), 0))
    cards = legal(state)[0]
    return _duck(state, cards) if bid_nil(state, state.turn) else _win(state, cards)


@compiled
def _sure_tricks(state: GameState) -> int:
    """Aces, kings, the queen of spades, and every spade after the third."""
    hand, spades = state.hand[state.turn], kit.whole_suit(SPADES)
    honours = TWOS << ACE | TWOS << KING | TWOS << QUEEN & spades
    return kit.count(hand & honours) + max(kit.count(hand & spades) - 3, 0)


@compiled
def _duck(state: GameState, cards: int) -> int:
    losers = cards & ~state.beaters
    return kit.best(losers, HIGH) if losers else kit.worst(cards, HIGH)


@compiled
def _win(state: GameState, cards: int) -> int:
    """Take the trick as cheaply as is safe, unless partner has it."""
    winners, partner = cards & state.beaters, state.turn ^ 2
    least_useful = kit.worst(cards & ~kit.whole_suit(SPADES) or cards, HIGH)
    if not winners or (state.winner == partner and not bid_nil(state, partner)):
        return least_useful
    sure = kit.masters(state, winners, kit.unseen(state, state.turn))
    if sure:
        return kit.worst(sure, HIGH)
    return kit.worst(winners, HIGH) if state.trick else least_useful


@compiled
def worth_trying(state: GameState) -> int:
    """Nil, and the bids next to the bot's own."""
    return 1 << NIL | 0b111 << _sure_tricks(state) >> 1
