"""Chamberlain in words."""

import numpy as np

from trickgym.engine.cards import HIGH, JACK, RANKS, SUITS, cards_in, pretty
from trickgym.engine.state import GameState, Style
from trickgym.games.chamberlain.rules import PHASES, PLAY, SEATS, contract_points, is_made, price_of


def _jacks(state: GameState, seat: int) -> str:
    return " ".join(pretty(RANKS * suit + JACK) for suit in range(SUITS) if state.jacks[seat] >> suit & 1)


def _contract(state: GameState) -> str:
    return f"{'exactly ' if state.exact_bid else ''}{state.bid} {'high' if state.ranking == HIGH else 'low'}"


def describe(state: GameState) -> list[str]:
    lines = [PHASES[state.phase].capitalize(), f"The dealer showed {pretty(cards_in(state.shown)[0])}"]
    if state.holder >= 0:
        label = "Contract" if state.phase == PLAY else "Largest so far"
        lines.append(f"{label}: {_contract(state)} by player {state.holder}")
    return lines


def describe_seat(state: GameState, seat: int) -> str:
    if not state.announced[seat]:
        return ""
    said = f"said {state.announced[seat] - 1} {'low' if state.said_low[seat] else 'high'}"
    return f"{said}, took {_jacks(state, seat)}" if state.jacks[seat] else said


def explain(state: GameState) -> list[str]:
    lines = []
    for seat in range(state.players):
        parts, for_contract = [], contract_points(state, seat)
        if seat == state.holder:
            outcome = "made" if is_made(state) else "failed"
            parts.append(f"{_contract(state)} {outcome} by taking {state.tricks[seat]}: {for_contract:+}")
        elif for_contract:
            parts.append(f"the holder took all 13 {for_contract:+}")
        if state.jacks[seat]:
            parts.append(f"{_jacks(state, seat)} {-price_of(int(state.jacks[seat])):+}")
        if state.trick_points:
            parts.append(f"tricks {state.tricks[seat]:+}")
        lines.append(f"Player {seat}: {state.points[seat]:+} ({', '.join(parts) or 'no jacks'})")
    return lines


def style(deals: np.ndarray) -> Style:
    holds, bid = np.arange(SEATS) == deals["holder"][:, None], deals["bid"][:, None]
    made = np.where(deals["exact_bid"][:, None], deals["tricks"] == bid, deals["tricks"] >= bid)
    return {
        "contracts held": (holds, np.ones_like(holds)),
        "mean contract": (bid * holds, holds),
        "contracts made": (made, holds),
        "jacks a deal": (sum(deals["jacks"] >> suit & 1 for suit in range(SUITS)), np.ones_like(holds)),
    }
