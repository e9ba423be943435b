"""A game with values for its options."""

from collections.abc import Mapping
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trickgym import games
from trickgym.engine.cards import CARD_NAMES, CARDS, parse_deck
from trickgym.engine.extras import CODE_DIGITS, FACE_DOWN
from trickgym.engine.options import Value
from trickgym.engine.rng import Stream, seeds
from trickgym.support.errors import IllegalActionError, TrickgymError, known_keys, tidy, unknown, whole_number

if TYPE_CHECKING:
    from trickgym.adapters.batch import Batch

MOST_TABLES = 10_000_000


class Game:
    """A game's names, sizes and options. Get one from `trickgym.game`."""

    def __init__(self, name: str, options: Mapping[str, object]) -> None:
        self.spec = games.find(name)
        known = {option.name: option for option in self.spec.rules.OPTIONS}
        for key in options:
            if key not in known:
                raise unknown(f"{self.spec.name} option", key, known)
        self.options: dict[str, Value] = {
            key: option.check(options.get(key, option.default)) for key, option in known.items()
        }
        self.name, self.id = self.spec.name, self.spec.id
        self.layout = self.spec.view.LAYOUT
        self.players = int(self.options.get("players", self.layout.seats))
        self.action_names: tuple[str, ...] = (*CARD_NAMES, *self.spec.rules.CALL_NAMES)
        self.num_actions = len(self.action_names)
        self.observation_size = self.layout.size
        self.history_size = self.spec.rules.DTYPE["move_seat"].shape[0] * (self.layout.seats + CODE_DIGITS)
        self.hands_size = CARDS * self.layout.seats * (2 if self.spec.deals_twice else 1)

    @classmethod
    def as_written(cls, name: object, options: object) -> "Game":
        """The game that a file names, whatever the letter case and the spaces around its words."""
        spec = games.find(tidy(name))
        chosen = known_keys(options, f"{spec.name} option", (option.name for option in spec.rules.OPTIONS))
        return cls(spec.id, {key: tidy(value) for key, value in chosen.items()})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and (self.id, self.options) == (other.id, other.options)

    def __hash__(self) -> int:
        return hash((self.id, *self.options.values()))

    def __repr__(self) -> str:
        return f"trickgym.game({self.id!r}, {', '.join(f'{k}={v!r}' for k, v in self.options.items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Game, (self.id, self.options)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        return self  # it never changes

    def replace(self, **options: object) -> "Game":
        """The same game with some options changed."""
        return Game(self.id, {**self.options, **options})

    @cached_property
    def sides(self) -> tuple[tuple[int, ...], ...]:
        """The seats that win and lose together: pairs, or single seats."""
        step = 2 if self.spec.partnerships else self.players
        return tuple(tuple(range(first, self.players, step)) for first in range(step))

    @cached_property
    def pack(self) -> int:
        """The cards in use, as a bit set."""
        return self.spec.rules.pack(self.records(1, 0).view(np.recarray)[0])

    def decode(self, observation: Any) -> dict[str, Any]:
        """An observation's fields by name, as plain values. Seats count leftwards from the observer, who is 0.

        An observation with a history also gives `history`: (seat, action name) pairs, with None for a card
        that was discarded face down.
        """
        row = self.rows(observation, ndim=1, keep_history=True)
        fields = self.layout.decode(row)
        if len(row) > self.observation_size:
            seats, actions = self.history(row)
            names = dict(enumerate(self.action_names))
            fields["history"] = [(int(s), names.get(a)) for s, a in zip(seats, actions, strict=True) if s >= 0]
        return fields

    def history(self, observation: ArrayLike) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The seats and the actions of the moves in observations made with `history=True`, for embedding.

        Both are −1 after the last move. Another seat's discard has the action `num_actions`.
        """
        rows = np.asarray(observation)
        if rows.shape[-1:] != (self.observation_size + self.history_size,):
            raise TrickgymError("this observation has no history; make the environment with history=True")
        seats = self.layout.seats
        moves = rows[..., self.observation_size :].reshape(*rows.shape[:-1], -1, seats + CODE_DIGITS)
        codes = moves[..., seats:].astype(np.int64) @ (1 << np.arange(CODE_DIGITS))
        actions = np.where(codes == FACE_DOWN, self.num_actions, codes - 1)
        return np.where(codes > 0, moves[..., :seats].argmax(axis=-1), -1), actions

    def sample_worlds(self, observation: Any, n: int, seed: int | None = None) -> "Batch":
        """`n` games, drawn uniformly from all that agree with one seat's observation.

        The observer sits in seat 0 of each, the rule options are the observation's, and finished games stay
        finished. The worlds' histories start here.
        """
        from trickgym.adapters.worlds import sample_worlds  # a batch needs this class

        return sample_worlds(self, self.rows(observation, ndim=1), whole_number("n", n, 1, MOST_TABLES), seed)

    def records(self, n: int, seed: int | None) -> np.ndarray:
        """`n` records with this game's options and their own random states, not yet dealt."""
        states = np.zeros(n, self.spec.rules.DTYPE)
        states["players"] = self.players
        for option in self.spec.rules.OPTIONS:
            states[option.name] = option.to_record(self.options[option.name])
        states["rng"][:, 0] = seeds(seed, Stream.DECKS, n)
        return states

    def chosen_deal(self, options: Mapping[str, Any] | None) -> dict[str, Any]:
        """The record members that reset options ask for. Unknown keys are ignored, as PettingZoo requires."""
        if options is None:
            return {}
        if not isinstance(options, Mapping):
            raise TrickgymError(f'reset options are a dict with "deck", "dealer" or both, not {options!r}')
        members: dict[str, Any] = {}
        if options.get("deck") is not None:
            deck = parse_deck(options["deck"], self.pack)
            members["deck"] = deck + [0] * (CARDS - len(deck))
        if options.get("dealer") is not None:
            members["dealer"] = whole_number("dealer", options["dealer"], 0, self.players - 1)
        return members

    def rows(self, observation: Any, ndim: int, keep_history: bool = False) -> NDArray[np.int8]:
        """One observation or a batch of them, checked and in the form that compiled code takes."""
        if isinstance(observation, Mapping):
            observation = observation.get("observation")
        rows, size = np.asarray(observation), self.observation_size
        if rows.ndim != ndim or rows.shape[-1] not in (size, size + self.history_size) or rows.dtype.kind not in "biuf":
            shape = f"({size},)" if ndim == 1 else f"(tables, {size})"
            raise TrickgymError(f"{self.name} observations are numbers of shape {shape}, not {rows.dtype} {rows.shape}")
        return np.ascontiguousarray(rows if keep_history else rows[..., :size], np.int8)

    def name_action(self, action: object) -> str:
        known = isinstance(action, Integral) and not isinstance(action, bool) and 0 <= int(action) < self.num_actions
        return f"{action} ({self.action_names[action]})" if known else repr(action)  # type: ignore[call-overload]

    def illegal(self, action: object, mask: NDArray[np.int8], who: str) -> IllegalActionError:
        """The error for an action that `mask` does not allow."""
        legal = ", ".join(self.name_action(choice) for choice in np.flatnonzero(mask))
        return IllegalActionError(f"action {self.name_action(action)} is illegal for {who}; legal actions: {legal}")


def game(name: "str | Game", **options: object) -> Game:
    """The game called `name`, with its default options except for `options`."""
    return name.replace(**options) if isinstance(name, Game) else Game(name, options)
