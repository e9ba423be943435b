"""MaskablePPO against a pool of its own snapshots."""

import io
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, cast

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor

from trickgym import TrickgymError
from trickgym.agents.policy import PolicyAgent
from trickgym_training.algorithms.base import Setup
from trickgym_training.sb3.models import as_agent
from trickgym_training.sb3.policy import SuitPolicy
from trickgym_training.sb3.vec_env import TrickVecEnv

SNAPSHOTS = 2  # each one more is another call of a network for every round of opponents' moves
SNAPSHOT_EVERY = 4  # rollouts
SHORTEST_STAGE = 192  # moves at each table between saves
FIGURES = {
    "loss/policy": "train/policy_gradient_loss",
    "loss/value": "train/value_loss",
    "policy/kl": "train/approx_kl",
    "policy/clipped": "train/clip_fraction",
}


class SelfPlay:
    """An `Algorithm` that reads the section [ppo]. The config's `[against]` agents take their shares of the pool.

    SB3's tables cannot be saved, so they and the pool start again after each save.
    """

    fixed_settings: ClassVar = {
        "call_entropy": 1,
        "thinning": 0,
        "averaging": 0,
        "optimizer": "adam",
        "momentum": 0.9,
        "belief_weight": 0,
        "whole_table": False,
    }

    def __init__(self, setup: Setup) -> None:
        _check(setup)
        self.setup, ppo = setup, setup.settings
        self.env = TrickVecEnv(setup.game, ppo.tables, "random", skip_forced=True, threads=setup.workers)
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
            policy_kwargs=setup.network_settings.shape._asdict(),
            device=setup.device,
        )
        self.model.set_logger(Logger(None, []))
        self.policy = cast(SuitPolicy, self.model.policy).mlp_extractor.network
        if setup.start:
            self.policy.layers.load_policy(self.policy.matrices(), setup.start[1].weights)
        flat = self.policy.flat
        adam = {"step": torch.zeros(()), "exp_avg": torch.zeros_like(flat), "exp_avg_sq": torch.zeros_like(flat)}
        self.model.policy.optimizer.state[flat] = adam  # made now, so that a resumed run can fill it
        self.snapshots: deque[PolicyAgent] = deque(maxlen=SNAPSHOTS)
        self.rollouts = 0  # since the tables started

    @property
    def can_save(self) -> bool:
        return self.rollouts * self.setup.settings.rollout_steps >= SHORTEST_STAGE

    def state_dict(self) -> dict[str, Tensor]:
        self.rollouts, flat = 0, self.policy.flat
        adam = self.model.policy.optimizer.state[flat]
        kinds = {"weights": flat.detach(), "mean": adam["exp_avg"], "square": adam["exp_avg_sq"]}
        by_layer = {kind: self.policy.layers.plan.matrices(tensor) for kind, tensor in kinds.items()}
        return {f"{name}.{kind}": own for kind in kinds for name, own in by_layer[kind].items()} | {
            "steps": adam["step"]
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.state_dict().items():
            if state[name].shape != tensor.shape or not state[name].isfinite().all():
                raise ValueError(f"it needs finite {name} of shape {tuple(tensor.shape)}")
            tensor.copy_(state[name])

    def improve(self) -> dict[str, float]:
        setup, model, ppo = self.setup, self.model, self.setup.settings
        if not self.rollouts:
            self.snapshots.clear()
            self._take_snapshot()
            self.env.seed(int(setup.rng.integers(2**32)))
            model.set_env(self.env)  # so that the tables start again
        model.ent_coef = setup.between(ppo.entropy, ppo.final_entropy)
        model.lr_schedule = ConstantSchedule(rate := setup.schedule.learning_rate())
        with _numpy_seeded(int(setup.rng.integers(2**32))):
            model.learn(ppo.rollout, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        self.rollouts += 1
        setup.other_steps += ppo.rollout
        setup.other_rewards = (setup.other_rewards or 0) + int(np.count_nonzero(model.rollout_buffer.rewards))
        if self.rollouts % SNAPSHOT_EVERY == 0:
            self._take_snapshot()
        logged = model.logger.name_to_value
        own = {"policy/entropy": -logged["train/entropy_loss"], "schedule/learning_rate": rate}
        return {name: logged[key] for name, key in FIGURES.items()} | own

    def _take_snapshot(self) -> None:
        self.snapshots.append(as_agent(self.model))
        share = max(1 - sum(share for _, share in self.setup.against), 0) / len(self.snapshots)
        self.env.set_opponents([*self.setup.against, *((agent, share) for agent in self.snapshots)])

    @property
    def extra_files(self) -> dict[str, bytes]:
        self.model.save(archive := io.BytesIO())
        return {"model.zip": archive.getvalue()}


@contextmanager
def _numpy_seeded(seed: int) -> Iterator[None]:
    """SB3 shuffles its minibatches with NumPy's global generator, which is the caller's."""
    before = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(before)  # noqa: NPY002


def _check(setup: Setup) -> None:
    if setup.ranks.size > 1:
        raise TrickgymError("algo sb3 runs in one process; use algo ppo under torchrun")
    if setup.ranks.is_accelerated:
        raise TrickgymError("algo sb3 steps its games on the host; leave accelerate out, or use algo ppo")
    if len(setup.games) > 1:
        raise TrickgymError("algo sb3 trains one setting at a time; give options in place of settings")
    if setup.network_settings.module != "suit":
        raise TrickgymError("algo sb3 trains only the network suit; use algo ppo, or MaskablePPO itself on TrickVecEnv")
    shape = setup.network_settings.shape
    if setup.start and setup.start[1].shape not in (shape, shape._replace(standings=False)):
        raise TrickgymError(f"{setup.start[0]} does not fit the network: it is {setup.start[1].shape}, not {shape}")
