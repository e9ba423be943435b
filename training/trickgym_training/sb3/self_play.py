"""MaskablePPO against a pool of its own snapshots."""

import io
from collections import deque
from typing import cast

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor

from trickgym import TrickgymError
from trickgym.networks.checkpoint import Checkpoint, Weights
from trickgym_training.common.ranks import Ranks
from trickgym_training.runs.config import Config
from trickgym_training.sb3.models import ModelAgent, as_agent, to_checkpoint
from trickgym_training.sb3.policy import SuitPolicy
from trickgym_training.sb3.vec_env import TrickVecEnv

SNAPSHOTS = 2  # each one more is another call of a network for every round of opponents' moves
SNAPSHOT_EVERY = 4  # rollouts
FIGURES = {
    "loss/policy": "train/policy_gradient_loss",
    "loss/value": "train/value_loss",
    "policy/kl": "train/approx_kl",
    "policy/clipped": "train/clip_fraction",
}


class SelfPlay:
    """A learner for `train`. The config's `[against]` agents take their shares of the pool."""

    def __init__(self, config: Config, ranks: Ranks, weights: Weights | None = None) -> None:
        if ranks.size > 1:
            raise TrickgymError("algo sb3 runs in one process; use algo ppo under torchrun")
        self.config, self.game, ppo = config, config.rules, config.ppo
        self.env = TrickVecEnv(self.game, ppo.tables, "random", skip_forced=True)
        self.model = MaskablePPO(
            SuitPolicy,
            self.env,
            n_steps=ppo.rollout_steps,
            batch_size=ppo.minibatch,
            n_epochs=ppo.epochs,
            gamma=1.0,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip,
            max_grad_norm=1.0,
            policy_kwargs=config.network.model_dump(),
            seed=config.seed % 2**32,
            device=ranks.device,
        )
        self.model.set_logger(Logger(None, []))
        self.network = cast(SuitPolicy, self.model.policy).mlp_extractor.network
        self.network.load_policy(weights or {})
        flat = self.network.flat
        adam = {"step": torch.zeros(()), "exp_avg": torch.zeros_like(flat), "exp_avg_sq": torch.zeros_like(flat)}
        self.model.policy.optimizer.state[flat] = adam  # made now, so that a resumed run can fill it
        self.snapshots: deque[ModelAgent] = deque(maxlen=SNAPSHOTS)
        self.rollouts = 0
        self._take_snapshot()

    def tensors(self) -> dict[str, Tensor]:
        network, adam = self.network, self.model.policy.optimizer.state[self.network.flat]
        moments = network.by_layer(adam["exp_avg"], "mean") | network.by_layer(adam["exp_avg_sq"], "square")
        return network.by_layer(network.flat, "weights") | moments | {"steps": adam["step"]}

    def warm_up(self) -> None:
        self.network.warm_up()

    def begin_stage(self, seed: int) -> None:
        self.snapshots.clear()
        self.rollouts = 0
        self._take_snapshot()
        self.model.set_random_seed(seed % 2**32)
        self.model.set_env(self.env)  # so that the tables start again

    def improve(self, progress: float) -> dict[str, float]:
        ppo, model = self.config.ppo, self.model
        rate, model.ent_coef = self.config.schedule(progress)
        model.lr_schedule = ConstantSchedule(rate)
        with torch.enable_grad():
            model.learn(ppo.tables * ppo.rollout_steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        self.rollouts += 1
        if self.rollouts % SNAPSHOT_EVERY == 0:
            self._take_snapshot()
        logged = model.logger.name_to_value
        return {name: logged[key] for name, key in FIGURES.items()} | {"policy/entropy": -logged["train/entropy_loss"]}

    def _take_snapshot(self) -> None:
        self.snapshots.append(as_agent(self.model))
        share = max(1 - sum(self.config.against.values()), 0) / len(self.snapshots)
        self.env.set_opponents([*self.config.against.items(), *((agent, share) for agent in self.snapshots)])

    def checkpoint(self) -> Checkpoint:
        return to_checkpoint(self.model, self.game, {})

    def extra_files(self) -> dict[str, bytes]:
        self.model.save(archive := io.BytesIO())
        return {"model.zip": archive.getvalue()}
