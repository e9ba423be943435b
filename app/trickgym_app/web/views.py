"""Positions as the browser gets them. All that leaves the server about a game in progress is made here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trickgym import Game
from trickgym.engine.cards import CARD_NAMES, CARDS, NONE, SUIT_NAMES, cards_in
from trickgym.engine.state import GameState
from trickgym.render.text import tricks_of
from trickgym_app.play.outcome import outcome
from trickgym_app.play.review import Review
from trickgym_app.play.session import Ranking, Session

View = dict[str, Any]


def position_view(game: Game, state: GameState, ended: bool, viewer: int | None) -> View:
    """What the seat `viewer` sees; with no viewer, all hands. `ended` is whether the deal has been scored."""
    tricks, text = tricks_of(state), game.spec.text
    moves = list(zip(state.move_seat[: state.moves].tolist(), state.move_action.tolist(), strict=False))
    return {
        "deal": int(state.deals) + (not ended),
        "status": text.describe(state),
        "trump": None if state.trump == NONE else SUIT_NAMES[state.trump],
        "dealer": int(state.dealer),
        "turn": None if ended else int(state.turn),
        "seats": [_seat(game, state, seat, viewer in (None, seat)) for seat in range(game.players)],
        # A finished trick stays on the table until the next card is led.
        "trick": [{"seat": seat, "card": CARD_NAMES[card]} for seat, card in (tricks[-1] if tricks else ())],
        "taker": int(state.turn) if tricks and not state.trick else None,
        "calls": [{"seat": seat, "call": game.action_names[action]} for seat, action in moves if action >= CARDS],
        "result": text.explain(state) if ended else [],
        "outcome": outcome(game, state, viewer) if state.over else None,
    }


def _seat(game: Game, state: GameState, seat: int, open_hand: bool) -> View:
    hand = cards_in(state.hand[seat])
    return {
        "score": int(state.score[seat]),
        "tricks": int(state.tricks[seat]),
        "note": game.spec.text.describe_seat(state, seat),
        "held": len(hand),
        "hand": [CARD_NAMES[card] for card in hand] if open_hand else None,
    }


def _setting(game: Game, names: Sequence[str], deals: Sequence[GameState]) -> View:
    """The game, who plays it, and its score sheet."""
    sheet = [
        {
            "points": [int(deal.points[side[0]]) for side in game.sides],
            "scores": [int(deal.score[side[0]]) for side in game.sides],
            "lines": game.spec.text.explain(deal),
        }
        for deal in deals
    ]
    about = {"game": game.name, "title": game.spec.title, "options": game.options, "sides": game.sides}
    return about | {"names": list(names), "sheet": sheet}


def ranking_view(game: Game, ranking: Ranking) -> list[View]:
    return [{"move": game.action_names[action], "chance": round(chance, 4)} for action, chance in ranking]


def session_view(session: Session) -> View:
    game, table, waiting = session.game, session.table, session.waiting
    legal = np.flatnonzero(table.observe(table.turn)["action_mask"]).tolist() if waiting == "you" else []
    return {
        **_setting(game, session.names, table.deals),
        **position_view(game, session.shown, waiting in ("deal", "over"), session.you),
        "version": session.version,
        "you": session.you,
        "waiting": waiting,
        "legal": [game.action_names[action] for action in legal],
    }


def review_view(review: Review, index: int) -> View:
    record, game = review.record, review.record.game
    frames = [
        {
            **position_view(game, frame.state, frame.state.deals > index, None),
            "number": frame.number,
            "move": None if frame.action is None else game.action_names[frame.action],
            "ranking": ranking_view(game, frame.ranking),
            "differs": frame.differs,
        }
        for frame in review.frames(index)
    ]
    about = {"agent": review.agent.name, "deals": len(record.deals), "frames": frames}
    return _setting(game, record.names, review.table.deals) | about
