"""What both tables say during a deal: what has just happened, and what is asked."""

from collections.abc import Sequence

import numpy as np

from trickgym import Game
from trickgym.core.table import Table
from trickgym.engine.cards import CARDS, NONE, SUIT_NAMES, pretty, suit_of
from trickgym.engine.pieces import players
from trickgym.engine.state import GameState
from trickgym.records.notation import show_move
from trickgym_app.play.history import last_action


def who(seats: Sequence[int], you: int | None) -> str:
    """One seat or a pair, as the seat `you` thinks of it."""
    if you not in seats:
        return players(seats).capitalize()
    return " and ".join(["You", *(f"player {seat}" for seat in seats if seat != you)])


def legal_actions(table: Table) -> list[int]:
    return np.flatnonzero(table.observe(table.turn)["action_mask"]).tolist()


def _was_discarded(after: GameState, seat: int, action: int) -> bool:
    return bool(int(after.discards[seat]) >> action & 1)


def name_move(table: Table, action: int) -> str:
    """A legal move in a sentence. A bare card is one that is played."""
    after = table.at(table.states)
    after.step(action)
    move = show_move(table.game, action)
    return f"discarding {move}" if _was_discarded(after.state, table.turn, action) else move


def tell_move(game: Game, before: GameState, after: GameState, you: int | None) -> list[str]:
    """The move between two positions as the seat `you` saw it, and who took the trick if it ended one."""

    def does(seat: int, verb: str) -> str:
        return f"You {verb}" if seat == you else f"Player {seat} {verb}s"

    seat, action = last_action(after)
    if action >= CARDS:
        told = f"{who([seat], you)}: {game.action_names[action]}."
    elif _was_discarded(after, seat, action):
        told = f"{does(seat, 'discard')} {pretty(action) if you in (None, seat) else 'a card'}."
    else:
        told = f"{does(seat, 'play')} {pretty(action)}."
    takers = np.flatnonzero(after.tricks > before.tricks).tolist()
    return [told, *(f"{does(taker, 'take')} the trick." for taker in takers)]


def prompt(table: Table) -> str:
    """What the seat to move is asked."""
    state, cards = table.state, [action for action in legal_actions(table) if action < CARDS]
    must_follow = {suit_of(card) for card in cards} == {state.led}
    if own := table.game.spec.functions["prompt"](state):
        return f"{own} You must follow suit, with one of your {SUIT_NAMES[state.led]}." if must_follow else own
    if not cards:
        return "Make your call."
    if state.led == NONE:
        return "Lead a card to start the trick."
    if any(suit_of(card) == state.led for card in cards):
        return f"Follow suit: play one of your {SUIT_NAMES[state.led]}."
    return f"You have no {SUIT_NAMES[state.led]}, so play any card."


def stakes(table: Table) -> dict[int, str]:
    """What the legal calls stand to win or lose, by action, for those that have a stake."""
    stake = table.game.spec.functions["call_stake"]
    calls = [action for action in legal_actions(table) if action >= CARDS]
    return {action: words for action in calls if (words := stake(table.state, action - CARDS))}
