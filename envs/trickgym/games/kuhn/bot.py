"""A rule bot for Kuhn poker that never bluffs."""

from trickgym import kit
from trickgym.games.kuhn.rules import BET, PASS
from trickgym.kit import CARDS, KING, QUEEN, GameState, compiled


@compiled
def advise(state: GameState) -> int:
    """Bet with the king, and call with the queen too."""
    needed = QUEEN if state.bet[1 - state.turn] else KING
    return CARDS + (BET if kit.lowest(state.hand[state.turn]) >= needed else PASS)
