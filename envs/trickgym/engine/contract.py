"""What a game must provide, and how shared compiled code calls it.

A game is four modules, each described by a protocol here. Its actions 0 to 51 are the cards, and the rest are
its *calls*: call `i` is action 52 + `i`.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numba.extending import overload

from trickgym.engine.features import Row
from trickgym.engine.jit import ENGINE, HELPER_OPTIONS
from trickgym.engine.layout import Layout
from trickgym.engine.options import Option
from trickgym.engine.state import State, Style


class Rules(Protocol):
    """The game itself. Its functions are compiled."""

    @property
    def DTYPE(self) -> np.dtype: ...
    @property
    def OPTIONS(self) -> Sequence[Option]: ...
    @property
    def CALL_NAMES(self) -> Sequence[str]: ...

    def most_points(self, options: Mapping[str, Any]) -> int:
        """A bound on what one seat gains or loses in a deal. This alone is not compiled."""

    def pack(self, state: State) -> int:
        """The cards in use."""

    def scale(self, state: State) -> int:
        """The points that make a reward of 1."""

    def deal(self, state: State) -> None:
        """Start a deal from the deck. It may be called again, with another deck, before the first move."""

    def legal(self, state: State) -> tuple[int, int]:
        """The legal cards and the legal calls, as bit sets."""

    def apply(self, state: State, action: int) -> bool:
        """Make a legal move. If it ends the deal, set `points` and return True."""

    def is_over(self, state: State) -> bool:
        """Whether the deal just scored ends the game, the deal limit aside."""

    def next_dealer(self, state: State) -> int: ...


class View(Protocol):
    """What a seat knows. All functions are compiled."""

    LAYOUT: Layout

    def observe(self, state: State, seat: int, observation: Row) -> None: ...

    def recall(self, observation: Row, state: State) -> None:
        """The reverse of `observe`: all that the observer knows, with the observer in seat 0."""

    def holding(self, state: State, seat: int) -> tuple[int, int]:
        """How many cards a seat holds and how many it has discarded, from what everybody knows."""

    def to_come(self, state: State, seat: int) -> int:
        """The undealt cards that are sure to reach a seat."""


class Bot(Protocol):
    """The rule bot, and what it tells the search bot. All functions are compiled."""

    def advise(self, state: State) -> int:
        """An action for the seat to move, from what that seat knows."""

    def worth_trying(self, state: State) -> int:
        """The calls that a search should weigh against the bot's own move."""

    def play_bonus(self, state: State) -> float:
        """What a search adds to seat 0's points for a finished deal, when it chooses among cards."""

    def has_clues(self, state: State) -> bool:
        """Whether `likelihood` can tell hands apart at this point."""

    def likelihood(self, state: State, seat: int) -> float:
        """How well a seat's cards fit what it has done, up to a constant. It is never 0: people differ."""


class Text(Protocol):
    """Words and figures for people."""

    def describe(self, state: State) -> list[str]:
        """The phase, and the contract or the pots."""

    def describe_seat(self, state: State, seat: int) -> str:
        """What everybody has seen a seat bid or do."""

    def explain(self, state: State) -> list[str]:
        """How a finished deal was scored."""

    def style(self, deals: np.ndarray) -> Style:
        """How the seats played in some finished deals."""


_BY_DTYPE: dict[np.dtype, "Spec"] = {}


@dataclass(eq=False)
class Spec:
    """A game, apart from the values of its options."""

    name: str
    version: int
    title: str
    rules: Rules
    view: View
    bot: Bot
    text: Text
    partnerships: bool = False  # whether even seats play against odd seats
    deals_twice: bool = False  # whether `to_come` is ever non-empty
    suit_calls: int | None = None  # the first of four calls that each name a suit
    stake: Callable[[np.ndarray], np.ndarray] | None = None  # how large records' deals are; a first deal is 1
    set_pots: Callable[[State, Sequence[int]], None] | None = None  # make the next `deal` start with these pots

    def __post_init__(self) -> None:
        _BY_DTYPE[self.rules.DTYPE] = self
        self.sources = ENGINE.plus(self.name, Path(inspect.getfile(self.rules.apply)).parent.glob("*.py"))

    @property
    def id(self) -> str:
        return f"{self.name}-v{self.version}"


def _by_game(module: str, name: str) -> Callable[..., Any]:
    """A function for compiled code that calls a game's own. The record's dtype picks the game."""

    def call(*args: Any) -> Any:
        raise TypeError(f"only compiled code can call {name}")

    @overload(call, jit_options=HELPER_OPTIONS, strict=False)
    def choose(*args: Any) -> Callable[..., Any]:
        dtype = next(arg.dtype for arg in args if hasattr(arg, "fields"))
        return getattr(getattr(_BY_DTYPE[dtype], module), name)

    return call


pack = _by_game("rules", "pack")
scale = _by_game("rules", "scale")
deal = _by_game("rules", "deal")
legal = _by_game("rules", "legal")
apply = _by_game("rules", "apply")
is_over = _by_game("rules", "is_over")
next_dealer = _by_game("rules", "next_dealer")
observe = _by_game("view", "observe")
recall = _by_game("view", "recall")
holding = _by_game("view", "holding")
to_come = _by_game("view", "to_come")
advise = _by_game("bot", "advise")
worth_trying = _by_game("bot", "worth_trying")
has_clues = _by_game("bot", "has_clues")
likelihood = _by_game("bot", "likelihood")
play_bonus = _by_game("bot", "play_bonus")
