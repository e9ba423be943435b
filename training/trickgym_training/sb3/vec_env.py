"""The vector environment, in Stable-Baselines3's form."""

import time
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from trickgym import Game
from trickgym.interop.opposition import Pool
from trickgym.interop.vector import SoloVectorEnv

MOST_IMAGES = 4


class TrickVecEnv(VecEnv):
    """`num_envs` tables for MaskablePPO. It takes the arguments of `gymnasium.make_vec`, and a `seed`.

    A slot follows one seat for a whole game. The tables share their attributes, and methods run once for all.
    """

    def __init__(
        self, game: str | Game, num_envs: int, opponents: Pool = "rule", *, seed: int | None = None, **settings: Any
    ) -> None:
        self.env = SoloVectorEnv(game, num_envs, opponents, **settings)
        self.game = self.env.game
        super().__init__(self.env.num_envs, self.env.single_observation_space, self.env.single_action_space)
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._start = time.time()
        self._seeds[0] = seed

    def set_opponents(self, opponents: Pool) -> None:
        self.env.set_opponents(opponents)

    def action_masks(self) -> np.ndarray:
        return self.env.action_masks()

    def reset(self) -> np.ndarray:
        observations, _ = self.env.reset(seed=self._seeds[0], options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, _, info = self.env.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        seconds = time.time() - self._start
        for table in np.flatnonzero(ended).tolist():
            infos[table] = {
                "terminal_observation": info["final_obs"][table].copy(),
                "TimeLimit.truncated": False,
                "episode": {"r": float(self._returns[table]), "l": int(self._lengths[table]), "t": seconds},
                **{key: int(info["final_info"][key][table]) for key in ("score", "deals", "seat")},
            }
        self._returns[ended] = self._lengths[ended] = 0
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> list[Any]:
        return [self.env.render_one(table) for table in range(min(self.num_envs, MOST_IMAGES))]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        result = getattr(self.env, method_name)(*args, **kwargs)
        return [result[table] if method_name == "action_masks" else result for table in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
