"""Partnership Okinawa in words."""

import numpy as np

from trickgym.engine.state import GameState, Style
from trickgym.games.okinawa.rules import EARLY_PLAY, OKINAWA, PHASES, PLAYERS, TRICKS, pair_tricks


def _bid(tricks: int) -> str:
    return "Okinawa" if tricks == OKINAWA else str(tricks)


def _pair(seat: int) -> str:
    return f"players {seat & 1} and {seat & 1 | 2}"


def describe(state: GameState) -> list[str]:
    phase = PHASES[state.phase].capitalize()
    if state.bid == 0:
        return [phase, "No bid yet"]
    if state.phase < EARLY_PLAY:
        return [phase, f"Standing bid: {_bid(state.bid)} by player {state.bidder}"]
    return [phase, f"Contract: {_bid(state.bid)} by {_pair(state.bidder)}"]


def describe_seat(state: GameState, seat: int) -> str:
    highest = max(state.first_bids[seat], state.second_bids[seat])
    return f"bid {_bid(highest)}" if highest else "passed" if state.passed[seat] else ""


def explain(state: GameState) -> list[str]:
    bidder, taken = int(state.bidder), pair_tricks(state, state.bidder)
    outcome = "made" if state.points[bidder] > 0 else "failed"
    return [
        f"{_pair(bidder).capitalize()} bid {_bid(state.bid)} and took {taken}: {outcome}, {state.points[bidder]:+}",
        f"{_pair(bidder ^ 1).capitalize()} defended and took {TRICKS - taken}: {state.points[bidder ^ 1]:+}",
    ]


def style(deals: np.ndarray) -> Style:
    holds = np.arange(PLAYERS) % 2 == deals["bidder"][:, None] % 2
    return {
        "contracts held": (holds, np.ones_like(holds)),
        "mean contract": (deals["bid"][:, None] * holds, holds),
        "contracts made": (deals["points"] > 0, holds),
    }
