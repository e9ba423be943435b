"""Who won, in words."""

from trickgym import Game
from trickgym.engine.state import GameState
from trickgym.render.text import winners


def outcome(game: Game, state: GameState, you: int | None) -> str:
    """The end of a finished game, as told to the seat `you`, or to an onlooker."""
    best = winners(game, state)
    if len(best) == game.players:
        return "Game over. It is a draw"
    one_side = len(best) == len(game.sides[0])
    if you in best:
        return "Game over. You win" if one_side else "Game over. You share first place"
    *first, last = map(str, best)
    if not first:
        return f"Game over. Player {last} wins"
    return f"Game over. Players {', '.join(first)} and {last} {'win' if one_side else 'share first place'}"
