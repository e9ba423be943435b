"""A table that agrees with all that one player at a real table knows.

The moves are made twice. First the deck is a stand-in, and each card is swapped into the hand that plays it, which
shows where in the deck it must lie. Then the unseen cards are matched to the places that are left, in keeping with
the suits that each seat has shown that it lacks, and the moves are made again on that deck by the real rules.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from trickgym import Game, TrickgymError
from trickgym.core import kernels
from trickgym.core.table import Table
from trickgym.engine.cards import CARDS, NONE, SUIT_NAMES, cards_in, parse_card, pretty, suit_of, whole_suit
from trickgym.records.notation import choose_reading, readings, refusal
from trickgym.support.errors import whole_number

FACE_DOWN = "?"
LARGEST_SCORE = 10**12


@dataclass(frozen=True)
class Knowledge:
    """What the player to move knows. Cards and moves are as people write them."""

    hand: str
    dealer: int
    moves: str = ""
    trump: str | None = None
    seat: int | None = None
    scores: Sequence[int] | None = None
    deal: int | None = None
    carried: Mapping[str, Sequence[int]] = field(default_factory=dict)  # by the names of the game's `carry_over`


def table_for(game: Game, known: Knowledge) -> Table:
    start = _start(game, known)
    guess = _Guess(start.at(start.states))
    guess.turn_up(known.trump)
    for number, move in enumerate(_split_moves(game, known.moves), 1):
        try:
            guess.make(move, known.trump)
        except TrickgymError as error:
            raise TrickgymError(f"move {number} ({move}): {error}") from None
    guess.name_trump(known.trump, None)
    if known.seat is not None and known.seat != guess.table.turn:
        raise TrickgymError(f"after these moves it is player {guess.table.turn}'s turn, not player {known.seat}'s")
    guess.hold([parse_card(card) for card in known.hand.replace(",", " ").split()])
    start.redeal({"deck": guess.deck()})
    for action in guess.actions:
        start.step(int(start.state.deck[-action - 1]) if action < 0 else action)
    return start


def _split_moves(game: Game, text: str) -> list[str]:
    """Commas or spaces part moves. Two words stay together if they make one call."""
    moves: list[str] = []
    for piece in text.split(","):
        words = piece.split()
        while words:
            both = len(words) > 1 and any(action >= CARDS for action in readings(game, " ".join(words[:2])))
            moves.append(" ".join(words[: 1 + both]))
            del words[: 1 + both]
    return moves


def _start(game: Game, known: Knowledge) -> Table:
    """A table at the start of the deal, with its scores and all else that earlier deals left."""
    table, spec = Table(game), game.spec
    state, scores = table.state, list(known.scores or [0] * game.players)
    if len(scores) not in (game.players, len(game.sides)):
        raise TrickgymError(f"give {len(game.sides)} scores, from player 0's on, not {len(scores)}")
    scores = [
        whole_number("a score", scores[seat % len(scores)], -LARGEST_SCORE, LARGEST_SCORE)
        for seat in range(game.players)
    ]
    if any(scores[seat] != scores[side[0]] for side in game.sides for seat in side):
        raise TrickgymError("partners have the same score")
    fewest = math.ceil(max(map(abs, scores)) / spec.rules.most_points(game.options))
    carried = {own.name: own for own in spec.carry_over}
    for name, values in known.carried.items():
        if name not in carried:
            raise TrickgymError(f"{game.name} has no {name}")
        fewest = max(fewest, list(values) != carried[name].at_first(state))
    given = " and ".join(["scores", *carried])
    if fewest >= state.max_deals:
        raise TrickgymError(f"these {given} cannot be reached before the last deal, which is {state.max_deals}")
    deal = fewest + 1 if known.deal is None else known.deal
    state.deals = whole_number("with these scores, the deal's number", deal, fewest + 1, int(state.max_deals)) - 1
    state.score[: game.players] = scores
    for name, own in carried.items():
        if name in known.carried:
            own.restore(state, known.carried[name])
        elif state.deals:
            raise TrickgymError(f"after the first deal, give the {name}")
    if state.deals and kernels.is_over[spec](table.states):
        raise TrickgymError(f"with these {given}, the game would have ended before this deal")
    table.redeal({"deck": cards_in(game.pack), "dealer": known.dealer})
    return table


class _Guess:
    """A deal in which only the `fixed` cards are sure to be where they lie."""

    def __init__(self, table: Table) -> None:
        self.table, self.game, self.state = table, table.game, table.state
        self.fixed: set[int] = set()
        self.actions: list[int] = []  # −1 − n stands for the card at place n of the deck, discarded unseen
        self.allowed = np.ones((CARDS, CARDS), bool)  # by place in the deck, and card

    def turn_up(self, trump: str | None) -> None:
        """In some games a card is turned up to show trump."""
        if not self.state.shown:
            return
        if trump is None or not any(action < CARDS for action in readings(self.game, trump)):
            raise TrickgymError(f"in {self.game.name}, give the card that was turned up for trump, as in --trump 7S")
        card = self._in_pack(parse_card(trump))
        self._swap(card, cards_in(self.state.shown)[0])
        self.table.redeal({"dealer": int(self.state.dealer)})
        self.fixed.add(card)

    def name_trump(self, trump: str | None, move: str | None) -> None:
        """In others it is a call, which `trump` stands in for if `move`, the next, is not that."""
        first = self.game.spec.suit_calls
        if first is None or trump is None:
            return
        suits = range(CARDS + first, CARDS + first + len(SUIT_NAMES))
        if len(calls := [action for action in readings(self.game, trump) if action in suits]) != 1:
            raise TrickgymError(f"trump is one of {', '.join(SUIT_NAMES)}, not {trump!r}")
        if self._mask()[calls[0]] and not set(suits) & set(readings(self.game, move or "")):
            self._step(calls[0])
        elif move is None and self.state.trump != calls[0] - suits[0]:
            named = "nobody has named it yet" if self.state.trump == NONE else f"it is {SUIT_NAMES[self.state.trump]}"
            raise TrickgymError(f"trump cannot be {trump}: by the moves, {named}")

    def make(self, move: str, trump: str | None) -> None:
        self.name_trump(trump, move)
        state, seat, mask = self.state, self.table.turn, self._mask()
        mask[:CARDS] = mask[:CARDS].any()
        action = self._free_card(seat) if move == FACE_DOWN and mask[0] else choose_reading(self.game, move, mask)
        if not mask[action]:
            raise refusal(self.table, action) if action >= CARDS else TrickgymError(f"player {seat} must make a call")
        if action >= CARDS:
            self._step(action)
            return
        if move != FACE_DOWN:
            self._give(action, seat)
        lacking = self._show_void(seat) if state.led not in (NONE, suit_of(action)) else 0
        self._step(action)
        state.hand[seat] |= lacking
        if move == FACE_DOWN:
            if not int(state.discards[seat]) >> action & 1:
                raise TrickgymError(f"{FACE_DOWN} stands only for a card that is discarded face down")
            self.actions[-1] = -1 - self._place(action)

    def hold(self, cards: list[int]) -> None:
        """Give the player to move its hand. Cards that it has already played or discarded may be listed too."""
        state, seat = self.state, self.table.turn
        if twice := [card for card in cards if cards.count(card) > 1]:
            raise TrickgymError(f"the hand has {pretty(twice[0])} twice")
        if not self.fixed.issuperset(cards_in(state.discards[seat])):
            raise TrickgymError(
                f"player {seat} is to move, and knows its own discards; name them in place of {FACE_DOWN}"
            )
        cards = [card for card in cards if card not in cards_in(state.played[seat] | state.discards[seat])]
        held = cards_in(state.hand[seat])
        if len(cards) != len(held):
            raise TrickgymError(f"player {seat} is to move and must hold {len(held)} cards, not {len(cards)}")
        if missing := self.fixed.intersection(held).difference(cards):
            raise TrickgymError(f"player {seat} dealt, so its hand must have the shown card, {pretty(min(missing))}")
        for card in cards:
            self._give(card, seat)

    def deck(self) -> list[int]:
        deck = self.state.deck[: self.game.pack.bit_count()].copy()
        places = [place for place, card in enumerate(deck) if card not in self.fixed]
        fits = self.allowed[np.ix_(places, deck[places])]
        rows, columns = linear_sum_assignment(fits, maximize=True)
        if not fits[rows, columns].all():
            raise TrickgymError(
                "the unseen cards cannot be dealt so that each player lacks the suits it did not follow"
            )
        deck[places] = deck[places][columns]
        return deck.tolist()

    def _mask(self) -> np.ndarray:
        return self.table.observe(self.table.turn)["action_mask"]

    def _step(self, action: int) -> None:
        self.actions.append(action)
        if self.table.step(action) is not None:
            raise TrickgymError("it ends the deal, so there is nothing left to decide")

    def _in_pack(self, card: int) -> int:
        if not self.game.pack >> card & 1:
            raise TrickgymError(
                f"{pretty(card)} is not in the pack, which has {self.game.pack.bit_count()} cards at this table"
            )
        return card

    def _place(self, card: int) -> int:
        return self.state.deck.tolist().index(card)

    def _free_card(self, seat: int) -> int:
        free = [card for card in cards_in(self.state.hand[seat]) if card not in self.fixed]
        if not free:
            raise TrickgymError(f"player {seat} has only {pretty(cards_in(self.state.hand[seat])[0])} left")
        return free[0]

    def _give(self, card: int, seat: int) -> None:
        """Make sure that `seat` holds `card`."""
        if not int(self.state.hand[seat]) >> self._in_pack(card) & 1:
            if card in self.fixed:
                fate = (
                    "played"
                    if int(self.state.gone) >> card & 1
                    else "shown"
                    if self.state.shown == 1 << card
                    else "discarded"
                )
                raise TrickgymError(f"player {seat} cannot hold {pretty(card)}, which was {fate}")
            self._swap(card, self._free_card(seat))
        if not self.allowed[self._place(card), card]:
            raise TrickgymError(
                f"player {seat} cannot hold {pretty(card)}, having not followed suit in {SUIT_NAMES[suit_of(card)]}"
            )
        self.fixed.add(card)

    def _swap(self, one: int, other: int) -> None:
        state, both = self.state, 1 << one ^ 1 << other
        state.deck[[self._place(one), self._place(other)]] = other, one
        for sets in (state.hand, state.discards):
            sets[(sets >> one ^ sets >> other) & 1 == 1] ^= both

    def _show_void(self, seat: int) -> int:
        """Note that `seat` lacks the suit led, and take the stand-ins of that suit out of its hand for now."""
        state, suit = self.state, whole_suit(int(self.state.led))
        lacking = int(state.hand[seat]) & suit
        if sure := self.fixed.intersection(cards_in(lacking)):
            raise TrickgymError(f"player {seat} holds the shown {pretty(min(sure))}, and must follow suit")
        self.allowed[np.ix_([self._place(card) for card in cards_in(state.hand[seat])], cards_in(suit))] = False
        state.hand[seat] ^= lacking
        return lacking
