"""Leduc poker in words."""

from trickgym import kit
from trickgym.games.leduc.rules import MOST_RAISES, PHASES, RAISE_SIZES, to_call
from trickgym.kit import GameState


def unit() -> str:
    return "chip"


def _card(cards: int) -> str:
    return kit.pretty(kit.cards_in(cards)[0])


def describe(state: GameState) -> list[str]:
    public = [f"Public card: {_card(state.shown)}"] if state.shown else []
    return [PHASES[state.phase].capitalize(), f"Pot: {state.paid.sum()} chips", *public]


def describe_seat(state: GameState, seat: int) -> str:
    return f"paid {state.paid[seat]}"


def prompt(state: GameState) -> str:
    call = f"A call costs {to_call(state)} chips." if to_call(state) else "A call is free."
    return call if state.raises[state.phase] == MOST_RAISES else f"{call} A raise adds {RAISE_SIZES[state.phase]}."


def explain(state: GameState) -> list[str]:
    winner = state.points.argmax()
    result = f"player {winner} wins {state.points[winner]}" if state.points.any() else "the pot is split"
    if state.paid[0] != state.paid[1]:
        return [f"Player {1 - winner} folded, so {result}"]
    return [f"Player 0 shows {_card(state.hand[0])} and player 1 shows {_card(state.hand[1])}, so {result}"]
