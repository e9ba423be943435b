"""The play of the tricks, for every pair of hands, as the engine's rules unfold it."""

import itertools
from typing import NamedTuple

import numpy as np

from trickgym.core.game import Game
from trickgym.engine.cards import cards_in
from trickgym.evaluation.exact.short.positions import DRAW, Witnesses, deal_order, legal_actions, relabelling
from trickgym.evaluation.exact.subgame import DEALER, FIRST, SEATS
from trickgym.games.okinawa_pots.rules import HAND_SIZE
from trickgym.support.arrays import Ints, Rows


class Choices(NamedTuple):
    """One seat's information sets at one depth, its discards aside; and every position that is in one of them."""

    parents: Ints  # the seat's last sequence
    first: int  # their children are numbered from here on, in order
    masks: Rows
    position_sets: Ints  # for each position: its information set, its pair of hands, and its moves so far
    position_pairs: Ints
    position_moves: Rows


class PlayTree:
    """A seat's first sequences are its hands. `ends` has each finished deal's pair and both last sequences."""

    def __init__(self, game: Game) -> None:
        self.cut, *self.cards = cards_in(game.pack)
        hands = list(itertools.combinations(self.cards, HAND_SIZE))
        self.hands = np.array(hands, np.int8)
        self.pairs = np.array([(a, b) for a, b in np.ndindex(len(hands), len(hands)) if not {*hands[a]} & {*hands[b]}])
        self.sequences = [len(hands) for _ in SEATS]
        self.choices: list[list[Choices]] = [[] for _ in SEATS]
        self._unfold(game)

    def _unfold(self, game: Game) -> None:
        decks = deal_order(self.cut, [self.hands[self.pairs[:, seat]] for seat in SEATS], [])
        pairs, lasts, moves = np.arange(len(self.pairs)), self.pairs.copy(), np.zeros((len(self.pairs), 0), np.int8)
        ends, payoffs = [], []
        while len(pairs):
            witnesses = Witnesses(decks[pairs], np.hstack([np.full((len(pairs), len(SEATS)), DRAW, np.int8), moves]))
            states = witnesses.states(game, slice(None), relabelling(game, self.cut))
            masks, over = legal_actions(game, states), states["over"]
            ends.append(np.column_stack([pairs[over], lasts[over]]))
            payoffs.append(states["points"][over, FIRST] - states["points"][over, DEALER])
            firsts, has_choice = np.zeros(len(pairs), np.int64), masks.sum(axis=1) > 1
            for seat in SEATS:
                if len(own := np.flatnonzero(has_choice & (states["turn"] == seat))):
                    firsts[own] = self._add_choices(seat, pairs[own], moves[own], lasts[own, seat], masks[own])
            rows, actions = np.nonzero(masks)
            places = np.arange(len(rows)) - np.searchsorted(rows, rows)
            pairs, lasts, moves = pairs[rows], lasts[rows], np.column_stack([moves[rows], actions.astype(np.int8)])
            chosen = np.flatnonzero(has_choice[rows])
            lasts[chosen, states["turn"][rows[chosen]]] = (firsts[rows] + places)[chosen]
        self.ends, self.payoffs = np.concatenate(ends), np.concatenate(payoffs).astype(float)

    def _add_choices(self, seat: int, pairs: Ints, moves: Rows, lasts: Ints, masks: Rows) -> Ints:
        """Group positions by what the seat knows, and return the first child of each one's information set."""
        known = np.ravel_multi_index(
            (self.pairs[pairs, seat], *moves.T), (len(self.hands), *[masks.shape[1]] * moves.shape[1])
        )
        _, examples, sets = np.unique(known, return_index=True, return_inverse=True)
        first, sizes = self.sequences[seat], masks[examples].sum(axis=1)
        self.choices[seat].append(Choices(lasts[examples], first, masks[examples], sets, pairs, moves))
        self.sequences[seat] += int(sizes.sum())
        return (first + sizes.cumsum() - sizes)[sets]
