"""Three-pot Okinawa in words."""

from collections.abc import Sequence

import numpy as np

from trickgym.engine.cards import cards_in, pretty
from trickgym.engine.spec import CarryOver
from trickgym.engine.state import GameState, Style
from trickgym.games.okinawa_pots.rules import EXCHANGE, PHASES, POTS, ante, owed
from trickgym.support.errors import TrickgymError, whole_number


def describe(state: GameState) -> list[str]:
    pots = [
        f"{chips} to player {taker}" if taker >= 0 else str(chips)
        for chips, taker in zip(state.pots, state.takers, strict=True)
    ]
    cut = pretty(cards_in(state.shown)[0])
    phase = "Exchange: discard any cards, then draw" if state.phase == EXCHANGE else PHASES[state.phase].capitalize()
    return [phase, f"The cut was {cut}", f"Pots: {', '.join(pots)}"]


def describe_seat(state: GameState, seat: int) -> str:
    return "folded" if state.folded[seat] else f"exchanged {state.exchanged[seat]}" if state.exchanged[seat] else ""


def explain(state: GameState) -> list[str]:
    lines = []
    for seat in range(state.players):
        won = sum(int(state.pots[pot]) for pot in range(POTS) if state.takers[pot] == seat)
        matched = sum(int(owed(state, seat, pot)) for pot in range(POTS))
        amounts = {"antes": state.points[seat] - won + matched, "won": won, "matched": -matched}
        parts = [f"{what} {chips:+}" for what, chips in amounts.items() if chips]
        parts += ["folded"] if state.folded[seat] else []
        lines.append(f"Player {seat}: {state.points[seat]:+} ({', '.join(parts)})")
    return lines


def _restore_pots(state: GameState, pots: Sequence[int]) -> None:
    """The pots as a player at the table counts them: with the antes."""
    if len(pots) != POTS:
        raise TrickgymError(f"give the chips in each of the {POTS} pots, not {len(pots)} numbers")
    antes = int(ante(state) * state.players)
    most = antes + (int(state.pot_cap * (state.players - 1)) if state.deals else 0)
    state.matched[:] = [whole_number("a pot, with its antes,", chips, antes, most) - antes for chips in pots]


CARRIED_POTS = CarryOver(
    "pots", "the chips in each pot, with this deal's antes", lambda state: [int(state.players)] * POTS, _restore_pots
)


def style(deals: np.ndarray) -> Style:
    folded = deals["folded"] == 1
    return {
        "fold rate": (folded, np.ones_like(folded)),
        "cards exchanged": (deals["exchanged"], np.ones_like(folded)),
        "no-trick rate": ((deals["tricks"] == 0) & (deals["points"] < 0), ~folded),
    }
