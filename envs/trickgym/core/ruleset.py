"""A game with values for its options: all that tables and batches need to know of it."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from trickgym.core import registry
from trickgym.engine.cards import CARD_NAMES, CARDS, cards_in, parse_deck
from trickgym.engine.extras import CODE_DIGITS, STOCK_PLANES
from trickgym.engine.options import Value
from trickgym.engine.rng import Stream, seeds
from trickgym.engine.state import GameState
from trickgym.support.arrays import States
from trickgym.support.errors import (
    IllegalActionError,
    TrickgymError,
    int_if_whole,
    known_keys,
    tidy,
    unknown,
    whole_number,
)

MOST_TABLES = 10_000_000


class Ruleset:
    """A game's names, sizes and options."""

    def __init__(self, name: str, options: Mapping[str, object]) -> None:
        self.spec = registry.find(name)
        known = {option.name: option for option in self.spec.rules.OPTIONS}
        for key in options:
            if key not in known:
                raise unknown(f"{self.spec.name} option", key, known)
        self.options: dict[str, Value] = {
            key: option.check(options.get(key, option.default)) for key, option in known.items()
        }
        self.spec.functions["check_options"](self.options)
        self.name, self.id = self.spec.name, self.spec.id
        self.layout = self.spec.view.LAYOUT
        self.players = int(self.options.get("players", self.layout.seats))
        self.action_names: tuple[str, ...] = (*CARD_NAMES, *self.spec.rules.CALL_NAMES)
        self.num_actions = len(self.action_names)
        self.observation_size = self.layout.size
        self.most_moves: int = self.spec.dtype["move_seat"].shape[0]  # in a deal
        self.history_size = self.most_moves * (self.layout.seats + CODE_DIGITS)
        self.hands_size = CARDS * self.layout.seats * (2 if self.spec.deals_twice else 1)
        self.true_state_size = self.hands_size + CARDS * (self.layout.seats + STOCK_PLANES)

    @classmethod
    def as_written(cls, name: object, options: object) -> Self:
        """The game that a file names, whatever the case and spaces of its words, and with 4.0 read as 4."""
        spec = registry.find(tidy(name))
        chosen = known_keys(options, f"{spec.name} option", (option.name for option in spec.rules.OPTIONS))
        return cls(spec.id, {key: int_if_whole(tidy(value)) for key, value in chosen.items()})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ruleset) and (self.id, self.options) == (other.id, other.options)

    def __hash__(self) -> int:
        return hash((self.id, *self.options.values()))

    def __repr__(self) -> str:
        return f"trickgym.game({self.id!r}, {', '.join(f'{k}={v!r}' for k, v in self.options.items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.id, self.options)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it never changes

    def replace(self, **options: object) -> Self:
        """The same game with some options changed."""
        return type(self)(self.id, {**self.options, **options})

    @property
    def stored_options(self) -> dict[str, Value]:
        """The options as files hold them. An option that a game gains changes no file that does not use it."""
        unused = [
            own.name for own in self.spec.rules.OPTIONS if own.added_later and self.options[own.name] == own.default
        ]
        return {name: value for name, value in self.options.items() if name not in unused}

    @cached_property
    def sides(self) -> tuple[tuple[int, ...], ...]:
        """The seats that win and lose together: pairs, or single seats."""
        step = 2 if self.spec.partnerships else self.players
        return tuple(tuple(range(first, self.players, step)) for first in range(step))

    @cached_property
    def pack(self) -> int:
        """The cards in use, as a bit set."""
        return self.spec.rules.pack(self.new_states(1, 0).view(np.recarray)[0])

    @cached_property
    def scale(self) -> int:
        """The points that make a reward of 1."""
        return self.spec.rules.scale(self.blank_states(1).view(np.recarray)[0])

    @cached_property
    def _blank(self) -> bytes:
        return self.new_states(1, 0).tobytes()

    def blank_states(self, n: int) -> States:
        """States with this game's options, for observations to be read into. They are quick to make."""
        return np.frombuffer(bytearray(self._blank * n), self.spec.dtype)

    def new_states(self, n: int, seed: int | None) -> States:
        """`n` game states with this game's options and their own random states, not yet dealt."""
        states = np.zeros(n, self.spec.dtype)
        states["players"] = self.players
        for option in self.spec.rules.OPTIONS:
            states[option.name] = option.to_member(self.options[option.name])
        states["rng"][:, 0] = seeds(seed, Stream.DECKS, n)
        return states

    def chosen_deal(self, options: Mapping[str, Any] | None, state: GameState | None = None) -> dict[str, Any]:
        """The members that reset options ask for, in a first deal or in that of `state`.

        PettingZoo's own test passes an unknown key, so only a near miss of one of ours is refused.
        """
        if options is None:
            return {}
        if not isinstance(options, Mapping):
            raise TrickgymError(f'reset options are a dict with "deck", "dealer" or both, not {options!r}')
        chance = self.spec.chance
        ours = ["deck", "dealer", *([chance.name] if chance else [])]
        for key in options.keys() - {*ours, "reset_mask"}:
            for meant in [own for own in ours if own in str(tidy(key))] or get_close_matches(str(tidy(key)), ours):
                raise TrickgymError(f"unknown reset option {key!r}; did you mean {meant!r}?")
        members: dict[str, Any] = {}
        if options.get("deck") is not None:
            deck = parse_deck(options["deck"], self.pack)
            members["deck"] = deck + [0] * (CARDS - len(deck))
        if options.get("dealer") is not None:
            members["dealer"] = whole_number("dealer", options["dealer"], 0, self.players - 1)
        if chance and options.get(chance.name) is not None:
            value, outcomes = chance.check(options[chance.name]), self.chance_outcomes(state)
            if value not in outcomes:
                raise TrickgymError(f"in this deal {chance.name} is {' or '.join(map(repr, outcomes))}, not {value!r}")
            members[chance.name] = chance.to_member(value)
        return members

    def chance_outcomes(self, state: GameState | None = None) -> list[Value]:
        """What a first deal, or that of `state`, may draw beside its deck. In most games that is nothing."""
        if not (chance := self.spec.chance):
            return []
        state = self.blank_states(1).view(np.recarray)[0] if state is None else state
        return [chance.from_member(value) for value in cards_in(self.spec.functions["chance_outcomes"](state))]

    def chance_in(self, state: GameState) -> dict[str, Value]:
        """What the deal of `state` drew beside its deck, as a reset option."""
        chance = self.spec.chance
        return {chance.name: chance.from_member(state[chance.name])} if chance else {}

    def name_action(self, action: object) -> str:
        known = isinstance(action, Integral) and not isinstance(action, bool) and 0 <= int(action) < self.num_actions
        return f"{action} ({self.action_names[action]})" if known else repr(action)  # type: ignore[call-overload]

    def illegal(self, action: object, mask: NDArray[np.int8], who: str) -> IllegalActionError:
        """The error for an action that `mask` does not allow."""
        legal = ", ".join(self.name_action(choice) for choice in np.flatnonzero(mask))
        return IllegalActionError(f"action {self.name_action(action)} is illegal for {who}; legal actions: {legal}")
