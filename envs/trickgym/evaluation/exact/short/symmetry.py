"""Decisions that differ only in the names of the side suits. An agent that treats suits alike is asked just one."""

from functools import lru_cache

import numpy as np

from trickgym.core.game import Game
from trickgym.engine.bits import has
from trickgym.engine.cards import CARDS, RANKS, SUITS
from trickgym.engine.jit import Kernel
from trickgym.evaluation.exact.short.positions import MOST_RANKS, relabelling
from trickgym.evaluation.exact.short.tree import Seat
from trickgym.evaluation.exact.subgame import POSITIONS_AT_ONCE, SEATS, Twins
from trickgym.support.arrays import Ints, States

IN_HAND, DISCARDED, FIRST_PLAYED = 1, 2, 3  # what a seat knows of a card; later plays count on from the last
ROLES = 10
SIGNATURES = ROLES**MOST_RANKS  # a suit's is its cards' roles, as digits


@lru_cache(maxsize=2 * len(SEATS))
def twins_of(game: Game, seat: Seat) -> Twins:
    treeplex, labels = seat.treeplex, relabelling(game, seat.play.cut)
    choices = np.flatnonzero(treeplex.sizes > 1)
    suits, rest = np.zeros((len(choices), SUITS), np.int64), np.zeros(len(choices), np.int64)
    for start in range(0, len(choices), POSITIONS_AT_ONCE):
        part = slice(start, start + POSITIONS_AT_ONCE)
        _sign[game.spec](seat.witnesses.states(game, choices[part], labels), suits[part], rest[part])
    keys = np.column_stack([suits[:, 0], np.sort(suits[:, 1:]), rest]) @ SIGNATURES ** np.arange(SUITS + 1)
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    rows, children = treeplex.children(choices)
    actions = treeplex.actions[children].astype(np.int64)
    is_side_card = (actions >= RANKS) & (actions < CARDS)  # the tree's trumps are the first suit
    moves = np.where(
        is_side_card, game.num_actions + RANKS * suits[rows, actions // RANKS % SUITS] + actions % RANKS, actions
    )
    _, examples, likes = np.unique(kinds[rows] * (moves.max() + 1) + moves, return_index=True, return_inverse=True)
    is_first, twins = np.zeros(len(treeplex.sizes), bool), np.arange(len(treeplex.actions))
    is_first[choices[firsts]], twins[children] = True, children[examples][likes]
    return is_first, twins


@Kernel
def _sign(states: States, suits: Ints, rest: Ints) -> None:
    for row, state in enumerate(states):
        seat, played = state.turn, 0
        rest[row] = state.phase * ROLES + state.exchanged[1 - seat]
        for suit in range(SUITS):
            for place in range(MOST_RANKS):
                card = RANKS * suit + RANKS - 1 - place
                suits[row, suit] += (
                    IN_HAND * has(state.hand[seat], card) + DISCARDED * has(state.discards[seat], card)
                ) * ROLES**place
        for move in range(state.moves):
            card = state.move_action[move]
            if card < CARDS and has(state.gone, card):
                suits[row, card // RANKS] += (FIRST_PLAYED + played) * ROLES ** (RANKS - 1 - card % RANKS)
                played += 1
