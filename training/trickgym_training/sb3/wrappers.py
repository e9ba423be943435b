"""The one rule for wrappers: a model plays only if the observations and the masks that it got were the game's own."""

from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from trickgym import Game, TrickgymError
from trickgym.interop.seat_space import changes_actions
from trickgym_training.sb3.policy import game_of

CHECKED_TABLES = 64


def how_it_sees(model: MaskablePPO) -> tuple[list[Game], bool, VecNormalize | None]:
    """The settings that the model was trained under, whether it reads the history, and what normalises its input."""
    env, outer = model.get_env(), model.get_vec_normalize_env()
    normaliser: Any = outer if outer and outer.norm_obs else None
    seen: Any = model._last_obs
    try:
        game, history = game_of(model.observation_space, model.action_space)
        if seen is None and model._last_original_obs is not None and not outer:
            raise TrickgymError("it needs its VecNormalize")
        if seen is None and env and model.num_timesteps:  # it was given a new environment, which is its to reset
            seen = env.reset()
        if getattr(model.observation_space, "changes_actions", False) or changes_actions(env):
            raise TrickgymError("its actions are not the game's")
        if seen is None:
            return [game], history, normaliser
        rows = normaliser.get_original_obs() if normaliser else seen
        if normaliser and normaliser is not env and not np.array_equal(normaliser.normalize_obs(rows), seen):
            raise TrickgymError("its observations change again after VecNormalize")
        settings = {game.sample_worlds(row, 1, 0).game: None for row in rows[:CHECKED_TABLES]}  # only real ones pass
        return list(settings), history, normaliser
    except TrickgymError as error:
        raise TrickgymError(f"the model would not play as it was trained behind {_wrappers(env)}: {error}") from error


def _wrappers(env: Any) -> str:
    if hasattr(env, "venv"):
        return f"{type(env).__name__} around {_wrappers(env.venv)}"
    return str(getattr(env, "envs", [type(env).__name__])[0]) if env else "a wrapper, such as VecNormalize"
