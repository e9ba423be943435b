"""A rule bot for Leduc poker that never bluffs."""

from trickgym import kit
from trickgym.games.leduc.rules import CALL, FIRST_ROUND, FOLD, RAISE, legal, strength, to_call
from trickgym.kit import CARDS, KING, QUEEN, RANKS, GameState, compiled


@compiled
def advise(state: GameState) -> int:
    """In the first round, raise with a king and call with a queen. In the second, that takes a pair and a king."""
    to_raise, to_stay = (KING, QUEEN) if state.phase == FIRST_ROUND else (RANKS, KING)
    own = strength(state, state.turn)
    if own >= to_raise and kit.has(legal(state)[1], RAISE):
        return CARDS + RAISE
    return CARDS + (FOLD if own < to_stay and to_call(state) > 0 else CALL)
