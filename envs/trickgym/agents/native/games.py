"""Our positions in OpenSpiel's own C++ games."""

from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from trickgym.core.game import Game
from trickgym.engine.cards import CARD_NAMES, CARDS, NONE, RANKS, cards_in
from trickgym.games.hearts.rules import PASS_SIZE
from trickgym.games.spades.rules import MOST_BAGS
from trickgym.support.arrays import Ints, States
from trickgym.support.errors import TrickgymError, require


class Counterpart(NamedTuple):
    """How OpenSpiel writes one of our games. The options that both have are named alike."""

    name: str
    suits: str  # the order of each rank's cards, or "" if the cards have our numbers
    draws: tuple[str, ...] = ()  # the members that chance draws before the cards; with no dealer, player 0 is eldest
    dealer_first: bool = False  # whether the dealer gets the first card, and not player 0
    calls_follow_cards: bool = True  # or else their numbers start at 0 too
    omitted: tuple[str, ...] = ()  # a state's methods for what its information string leaves out


COUNTERPARTS = {
    "hearts-v0": Counterpart("hearts", "CDHS", ("pass_direction",)),
    "spades-v0": Counterpart("spades", ""),
    # Euchre's string lacks a suit named in the second round, and is the same for a lone defender's choice and its lead.
    "euchre-v0": Counterpart("euchre", "CDHS", ("dealer",), dealer_first=True, omitted=("trump_suit", "move_number")),
    "oh_hell-v0": Counterpart("oh_hell", "CDSH", ("num_tricks", "dealer")),
    "kuhn-v0": Counterpart("kuhn_poker", "C", calls_follow_cards=False),
    "leduc-v0": Counterpart("leduc_poker", "CD", calls_follow_cards=False),
}


def openspiel(module: str = "pyspiel") -> Any:
    require("openspiel", "pyspiel")
    return import_module(module)


def _obstacle(game: Game) -> str | None:
    if game.id not in COUNTERPARTS:
        return f"{game.id} has no counterpart in OpenSpiel's own games; those with one are {', '.join(COUNTERPARTS)}"
    return (
        "OpenSpiel's own spades cannot be played with break_spades=True" if game.options.get("break_spades") else None
    )


def is_available(game: Game) -> bool:
    """Whether OpenSpiel is installed and has these rules. It is not imported to find out."""
    return not _obstacle(game) and find_spec("pyspiel") is not None


class NativeGame:
    """OpenSpiel's `game` with our options, and its number for each of our `actions`."""

    def __init__(self, rules: Game) -> None:
        if obstacle := _obstacle(rules):
            raise TrickgymError(obstacle)
        self.rules, self.players, self.counterpart = rules, rules.players, COUNTERPARTS[rules.id]
        name, suits, load = self.counterpart.name, self.counterpart.suits, openspiel().load_game
        parameters = load(name).get_type().parameter_specification
        self.game = load(name, {key: value for key, value in rules.options.items() if key in parameters})
        cards = cards_in(rules.pack)
        if suits:
            cards.sort(key=lambda card: (card % RANKS, suits.index(CARD_NAMES[card][-1])))
        first_call = len(cards) * self.counterpart.calls_follow_cards
        self.actions = {card: number for number, card in enumerate(cards)}
        self.actions |= {call: first_call + call - CARDS for call in range(CARDS, rules.num_actions)}
        self._numbers = np.array([self.actions.get(action, NONE) for action in range(rules.num_actions)])

    def seats(self, states: States) -> list[int]:
        """OpenSpiel's player in each of our seats."""
        first = 0 if "dealer" in self.counterpart.draws else int(states["dealer"][0]) + 1
        return [(seat - first) % self.players for seat in range(self.players)]

    def state(self, states: States) -> Any:
        """The native state with the cards and the moves of a single state."""
        return next(self._replay(states, self.seats(states), np.arange(states["moves"][0])))

    def seats_for_bot(self, worlds: States) -> list[int]:
        """OpenSpiel's sampler for Hearts corrupts memory if others have chosen their passes and the cards have not yet
        changed hands. Nobody sees the order of choosing, so there the bot is player 0, who chooses first."""
        return [*range(self.players)] if self.counterpart.name == "hearts" else self.seats(worlds)

    def states_for_bot(self, worlds: States) -> Iterator[Any]:
        """The native state of each world of one observation."""
        movers = worlds["move_seat"][0, : worlds["moves"][0]]
        order = np.arange(len(movers))
        if self.counterpart.name == "hearts":
            passes = PASS_SIZE * self.players * bool(worlds["pass_direction"][0])
            order[:passes] = movers[:passes].argsort(kind="stable")
            order = order if len(order) >= passes else (movers == 0).nonzero()[0]
        return self._replay(worlds, self.seats_for_bot(worlds), order)

    def _replay(self, states: States, seats: list[int], order: Ints) -> Iterator[Any]:
        """`states` differ only in their hidden cards, and `order` gives the numbers of the moves to make.

        The first state's actions are checked, since they may come from an observation that someone has altered.
        """
        start, first, apply = self.game.new_initial_state(), states[0], self._apply_checked
        for member in self.counterpart.draws:
            apply(start, int(first[member]))
        if self.counterpart.name == "spades":  # OpenSpiel miscounts the bags in a score below zero, so give only those
            scores = (first["score"] - first["points"])[[seats.index(0), seats.index(1)]].tolist()
            start.set_current_scores([max(score, score % MOST_BAGS) for score in scores])
        first_dealt = int(first["dealer"]) if self.counterpart.dealer_first else seats.index(0)
        dealt = np.roll(self._first_hands(states), -first_dealt, axis=1).swapaxes(1, 2).reshape(len(states), -1)
        shown = self._numbers[cards_in(first["shown"])].tolist()
        for actions in self._numbers[np.hstack([dealt, states["move_action"][:, order]])].tolist():
            state, turned = start.clone(), shown.copy()
            for count, action in enumerate(actions, 1):
                apply(state, action)
                if turned and count >= dealt.shape[1] and state.is_chance_node():
                    apply(state, turned.pop())
            yield state
            apply = type(state).apply_action

    def _apply_checked(self, state: Any, action: int) -> None:
        """OpenSpiel trusts an action, and an illegal one can crash the process."""
        if action not in state.legal_actions():
            raise self.rules.impossible()
        state.apply_action(action)

    def _first_hands(self, states: States) -> Ints:
        """The cards that were dealt, as states × seats × cards."""
        hands = (states["hand"] | states["played"] | states["discards"]) & ~states["shown"][:, None]
        if self.counterpart.name == "hearts":
            hands = hands & ~np.bitwise_or.reduce(states["handed"], axis=1, keepdims=True) | states["handed"]
        held = hands[:, : self.players, None] >> np.arange(CARDS) & 1
        if np.ptp(held.sum(axis=2)):
            raise self.rules.impossible()
        return held.nonzero()[2].reshape(len(states), self.players, -1)


native_game = lru_cache(maxsize=256)(NativeGame)
