"""Inputs that show every seat's standing in the game, for a policy that plays to win.

An observation holds the scores only as binary digits, from which a network learns little. These features are
comparisons of those numbers, in operations that NumPy and torch share.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from trickgym.core.game import Game

Array = Any  # of NumPy or of torch

POINT_STEPS = np.array([0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5, 7, 10, 14])  # times the game's scale
DEAL_STEPS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 15, 25])


def _sides(game: Game) -> int:
    return 2 if game.spec.partnerships else game.layout.seats


@cache
def _point_steps(game_id: str) -> np.ndarray:
    """They come from the default options, so that one network can play under all."""
    usual = Game(game_id, {})
    return POINT_STEPS * usual.spec.rules.scale(usual.new_states(1, 0).view(np.recarray)[0])


def standings_size(game: Game) -> int:
    sides, has_target = _sides(game), "target" in game.layout.entries
    return len(POINT_STEPS) * (2 * (sides - 1) + sides * has_target) + (sides - 1) ** 2 + len(DEAL_STEPS)


def with_standings(
    game: Game, rows: Array, join: Callable[..., Array] = np.concatenate, floats: Callable[[Array], Array] = np.float32
) -> Array:
    """`rows` with the standings after their global block. `join` and `floats` are their array library's."""

    def field(name: str) -> Array:
        places = game.layout.positions(name)
        return floats(rows[:, int(places.min()) : int(places.max()) + 1]).reshape(-1, places.shape[2])

    def number(name: str) -> Array:
        """Taking the sign from each digit first keeps small negative numbers exact."""
        digits, entry = field(name), game.layout.entries[name]
        sign = digits[:, -1:] * (entry.form == "signed digits")
        return ((digits - sign) @ floats(2.0 ** np.arange(entry.field.width)) - sign[:, 0]).reshape(-1, entry.copies, 1)

    sides, steps = _sides(game), floats(_point_steps(game.id))
    scores, is_seated = number("scores")[:, :sides], field("players")[:, :sides, None] > 0
    rivals, is_rival = scores[:, 1:], is_seated[:, 1:]
    features = [
        (scores[:, :1] - rivals > steps) & is_rival,
        (rivals - scores[:, :1] > steps) & is_rival,
        (rivals > rivals.swapaxes(1, 2)) & is_rival & is_rival.swapaxes(1, 2),
        number("deals_left") <= floats(DEAL_STEPS),
    ]
    if "target" in game.layout.entries:
        features.append((number("target") - scores <= steps) & is_seated)
    end = game.observation_size - game.layout.blocks.exact
    flat = [own.reshape(-1, own.shape[1] * own.shape[2]) for own in features]
    return join([rows[:, :end], *flat, rows[:, end:]], 1)
