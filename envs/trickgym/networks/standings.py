"""Inputs that show every seat's standing in the game, for a policy that plays to win.

An observation holds the scores only as binary digits, from which a network learns little. These features are
comparisons of those numbers, in operations that NumPy and torch share.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trickgym.core.game import Game

Array = Any  # of NumPy or of torch

POINT_STEPS = np.array([0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5, 7, 10, 14])  # times the game's scale
DEAL_STEPS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 15, 25])


def _sides(game: Game) -> int:
    return 2 if game.spec.partnerships else game.layout.seats


def standings_size(game: Game) -> int:
    sides, has_target = _sides(game), "target" in game.layout.entries
    return len(POINT_STEPS) * (2 * (sides - 1) + sides * has_target) + (sides - 1) ** 2 + len(DEAL_STEPS)


class _Field(NamedTuple):
    columns: slice
    copies: int
    width: int  # of a copy, with any sign
    is_signed: bool


class Standings:
    """Puts the standings after the global block of observations, or for a network that reads `digits`, the exact one.

    Its `constants` are whole numbers, so that a torch module can keep them on its device in any precision.
    """

    def __init__(self, game: Game, digits: bool = False) -> None:
        self._sides, self._end = _sides(game), game.observation_size - (0 if digits else game.layout.blocks.exact)
        self._fields = {}
        for name in game.layout.entries.keys() & {"scores", "players", "deals_left", "target"}:
            places, entry = game.layout.positions(name), game.layout.entries[name]
            columns = slice(int(places.min()), int(places.max()) + 1)
            self._fields[name] = _Field(columns, entry.copies, places.shape[2], entry.form == "signed digits")
        scale = Game(game.id, {}).scale  # the default rules', so that one network can play under all options
        self.constants = np.hstack([np.float32(POINT_STEPS * scale).astype(int), DEAL_STEPS, 2 ** np.arange(63)])

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.add_to(rows, self.constants, np.concatenate, np.float32)

    def add_to(
        self, rows: Array, constants: Array, join: Callable[..., Array], floats: Callable[[Array], Array]
    ) -> Array:
        """The same in any array library, whose `concatenate` is `join`."""
        constants, ends = floats(constants), (len(POINT_STEPS), len(POINT_STEPS) + len(DEAL_STEPS))
        steps, deal_steps, powers = constants[: ends[0]], constants[ends[0] : ends[1]], constants[ends[1] :]

        def bits(name: str) -> Array:
            return floats(rows[:, self._fields[name].columns]).reshape(-1, self._fields[name].width)

        def number(name: str) -> Array:
            """Taking the sign from each digit first keeps small negative numbers exact."""
            digits, field = bits(name), self._fields[name]
            sign = digits[:, -1:] * field.is_signed
            return ((digits - sign) @ powers[: field.width] - sign[:, 0]).reshape(-1, field.copies, 1)

        scores, is_seated = number("scores")[:, : self._sides], bits("players")[:, : self._sides, None] > 0
        rivals, is_rival = scores[:, 1:], is_seated[:, 1:]
        features = [
            (scores[:, :1] - rivals > steps) & is_rival,
            (rivals - scores[:, :1] > steps) & is_rival,
            (rivals > rivals.swapaxes(1, 2)) & is_rival & is_rival.swapaxes(1, 2),
            number("deals_left") <= deal_steps,
        ]
        if "target" in self._fields:
            features.append((number("target") - scores <= steps) & is_seated)
        flat = [own.reshape(-1, own.shape[1] * own.shape[2]) for own in features]
        return join([rows[:, : self._end], *flat, rows[:, self._end :]], 1)
