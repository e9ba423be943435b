"""Positions of the short game, made by the engine from decks and moves."""

from typing import Any, NamedTuple

import numpy as np

from trickgym.core.game import Game
from trickgym.engine import flow, game_api
from trickgym.engine.cards import CARDS, NONE, cards_in, suit_of
from trickgym.engine.jit import Kernel
from trickgym.evaluation.exact.subgame import DEALER, SEATS
from trickgym.games.okinawa_pots import SPEC, rules
from trickgym.support.arrays import Ints, Rows, States

DRAW = CARDS + rules.DRAW
MOST_RANKS = 3


def is_short(game: Game) -> bool:
    return game.spec is SPEC and game.players == len(SEATS) and int(game.options["ranks"]) <= MOST_RANKS


def relabelling(game: Game, cut: int) -> Rows:
    """What each action of the tree becomes when the cut is `cut`. The tree is built with the lowest card as its cut.

    Trumps stay trumps, and cards and side suits keep their order, so the game is the same. `NONE` stays `NONE`.
    """
    pack = cards_in(game.pack)
    labels = np.append(np.arange(game.num_actions), NONE).astype(np.int8)
    labels[pack] = sorted(pack, key=lambda card: (card != cut, suit_of(card) != suit_of(cut), card))
    return labels


class Witnesses(NamedTuple):
    """For each of some decisions, the top of a deck and the moves that lead there. `NONE` is padding, anywhere."""

    decks: Rows
    moves: Rows

    def states(self, game: Game, rows: Ints | slice, labels: Rows) -> States:
        decks = labels[self.decks[rows]]
        states = game.new_states(1, 0).repeat(len(decks))
        _replay[game.spec](decks, labels[self.moves[rows]], states)
        return states


@Kernel
def _replay(decks: Rows, moves: Rows, states: States) -> None:
    for row in range(len(states)):
        state, size = states[row], 0
        state.pack, state.dealer = game_api.pack(state), DEALER
        for card in decks[row]:
            state.deck[size], size = card, size + (card != NONE)
        flow.start_deal(state)
        for place in range(moves.shape[1]):
            action: Any = np.int64(moves[row, place])
            if action != NONE:
                if not flow.is_legal(state, action):
                    raise ValueError("the solver's tree has a move that the rules do not allow")
                flow.move(state, action)


def legal_actions(game: Game, states: States) -> Rows:
    masks = np.empty((len(states), game.num_actions), np.int8)
    _masks[game.spec](states, masks)
    return masks


@Kernel
def _masks(states: States, masks: Rows) -> None:
    for row in range(len(states)):
        flow.write_mask(states[row], states[row].turn, masks[row])


def deal_order(cut: int, hands: list[Rows], draws: list[Rows]) -> Rows:
    """The tops of decks that give each seat its hand, and then its draws."""
    dealt = np.stack(hands, axis=2).reshape(len(hands[0]), -1)
    return np.hstack([np.full((len(dealt), 1), cut), dealt, *draws]).astype(np.int8)
