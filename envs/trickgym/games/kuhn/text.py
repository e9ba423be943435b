"""Kuhn poker in words."""

from trickgym import kit
from trickgym.games.kuhn.rules import ANTE, PLAYERS
from trickgym.kit import GameState


def unit() -> str:
    return "chip"


def describe(state: GameState) -> list[str]:
    return ["Betting", f"Pot: {PLAYERS * ANTE + state.bet.sum()} chips"]


def describe_seat(state: GameState, seat: int) -> str:
    if state.bet[seat]:
        return "bet"
    return "passed" if state.passed[seat] else ""


def prompt(state: GameState) -> str:
    return "Bet 1 chip to call, or pass to fold." if state.bet.any() else "Bet 1 chip, or pass."


def explain(state: GameState) -> list[str]:
    winner = state.points.argmax()
    if state.bet[0] != state.bet[1]:
        return [f"Player {1 - winner} folded, so player {winner} wins {state.points[winner]}"]
    cards = [kit.pretty(kit.cards_in(hand)[0]) for hand in state.hand]
    return [f"Player {winner} wins {state.points[winner]}, with {cards[winner]} against {cards[1 - winner]}"]
