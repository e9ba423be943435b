"""The single seat's observation space, which is all of an environment that Stable-Baselines3 keeps in a zip."""

import traceback
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from trickgym.core.game import Game


class SeatSpace(Box):
    """It names its `rules`. A model that saves it gets a plain Box, which also says whether it `changes_actions`."""

    def __init__(self, game: Game, size: int) -> None:
        super().__init__(0, 1, (size,), np.int8)
        self.rules = game.id, game.stored_options

    def __reduce__(self) -> tuple[Any, ...]:
        for frame, _ in traceback.walk_stack(None):  # `model.save` has no hook, and nothing points to a wrapper
            if frame.f_code.co_name == "save" and (env := getattr(frame.f_locals.get("self"), "env", None)):
                return Box, (0, 1), vars(self) | {"changes_actions": changes_actions(env)}
        return object.__new__, (type(self),), vars(self)


def changes_actions(env: Any) -> bool:
    """Whether a VecEnv's actions are not the game's. A wrapper that moves them about has to move their masks too."""
    with suppress(Exception):  # the environment may be closed, and the model must still be saved
        if any(env.env_is_wrapped(gymnasium.ActionWrapper)):
            return True
        if env.has_attr("game_mask") and (masks := env.unwrapped.get_attr("game_mask"))[0] is not None:
            return not np.array_equal(masks, env.env_method("action_masks"))
    return False
