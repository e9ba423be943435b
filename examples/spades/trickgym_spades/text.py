"""Spades in words."""

import numpy as np

from trickgym.kit import GameState, Goal, Piece, Style
from trickgym_spades.rules import CALL_NAMES, NIL, PHASES, PLAY, contract, nil_points, pair_tricks


def describe(state: GameState) -> list[str]:
    contracts = [f"Players {seat} and {seat + 2} need {contract(state, seat)}" for seat in range(2)]
    return [PHASES[state.phase].capitalize(), *(contracts if state.phase == PLAY else [])]


def pieces(state: GameState) -> list[Piece]:
    label = "Contract" if state.phase == PLAY else "Bid so far"
    return [Goal(label, (seat, seat + 2), pair_tricks(state, seat), contract(state, seat)) for seat in range(2)]


def describe_seat(state: GameState, seat: int) -> str:
    return CALL_NAMES[state.bids[seat] - 1] if state.bids[seat] else ""


def explain(state: GameState) -> list[str]:
    return [_explain_pair(state, seat) for seat in range(2)]


def _explain_pair(state: GameState, seat: int) -> str:
    nils = [points for own in (seat, seat + 2) if (points := nil_points(state, own))]
    told = "".join(f", with a nil {'made' if points > 0 else 'failed'}" for points in nils)
    taken = f"bid {contract(state, seat)} and took {pair_tricks(state, seat)}"
    return f"Players {seat} and {seat + 2} {taken}{told}: {state.points[seat]:+}"


def style(deals: np.ndarray) -> Style:
    bids = deals["bids"] - 1
    return {"mean bid": (bids, np.ones_like(bids, bool)), "nil rate": (bids == NIL, np.ones_like(bids, bool))}
