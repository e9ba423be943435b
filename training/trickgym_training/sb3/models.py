"""MaskablePPO models as agents and as checkpoints."""

import copy
import hashlib
import os
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

import trickgym
from trickgym import Game, TrickgymError
from trickgym.agents.policy import Logits, NetworkAgent
from trickgym.networks.checkpoint import Checkpoint
from trickgym.networks.graph import FlatShape
from trickgym.support.arrays import Rows
from trickgym_training.networks.mlp import flat_weights
from trickgym_training.sb3.policy import SuitPolicy, game_of

ACTIVATIONS: dict[type, str] = {nn.ReLU: "relu", nn.Tanh: "tanh"}
_ONE_DISTRIBUTION = threading.Lock()  # a policy keeps just one, which threads would overwrite


class ModelAgent(NetworkAgent):
    """A frozen copy of a model's policy."""

    def __init__(self, model: MaskablePPO, name: str, seed: int | None, deterministic: bool) -> None:
        game, self.history = game_of(model.observation_space, model.action_space)
        super().__init__(name, game, seed)
        self.deterministic = deterministic
        # The last distribution holds tensors that cannot be copied, and the optimiser is not needed.
        stand_ins: dict[int, Any] = {
            id(model.policy.action_dist): MaskableCategoricalDistribution(game.num_actions),
            id(model.policy.optimizer): None,
        }
        self.policy = copy.deepcopy(model.policy, stand_ins)
        self.policy.set_training_mode(False)
        weights = b"".join(values.detach().cpu().numpy().tobytes() for values in self.policy.parameters())
        self.fingerprint = hashlib.sha256(weights + bytes([deterministic])).hexdigest()
        normaliser = model.get_vec_normalize_env()
        self.normaliser = None if normaliser is None else copy.deepcopy(normaliser)

    @torch.no_grad()
    def logits(self, observations: Rows) -> Logits:
        seen = observations if self.normaliser is None else self.normaliser.normalize_obs(observations)
        inputs = torch.as_tensor(seen, device=self.policy.device)
        if isinstance(self.policy, SuitPolicy):  # several times faster than building a distribution
            return self.policy.mlp_extractor.forward_actor(inputs).cpu().numpy()
        with _ONE_DISTRIBUTION:
            distribution: Any = self.policy.get_distribution(inputs)
            return distribution.distribution.logits.cpu().numpy()


def _check(model: object) -> MaskablePPO:
    if not isinstance(model, MaskablePPO):
        raise TrickgymError(f"this takes a MaskablePPO model, not {model!r}")
    return model


def as_agent(
    model: MaskablePPO, seed: int | None = None, *, deterministic: bool = False, name: str = "sb3"
) -> ModelAgent:
    """The model as it is now, as an opponent or a contestant. Further training leaves the agent as it is."""
    return ModelAgent(_check(model), name, seed, deterministic)


def load_zip(path: Path, deterministic: bool) -> ModelAgent:
    """What `trickgym.load_agent` calls for a zip that the user trusts."""
    try:
        model = MaskablePPO.load(path, device="cpu", custom_objects={"seed": None, "n_envs": 1})
    except Exception as error:
        raise TrickgymError(f"cannot load {path} as a MaskablePPO model: {type(error).__name__}: {error}") from error
    return as_agent(model, deterministic=deterministic, name=str(path))


def to_checkpoint(model: MaskablePPO, game: Game, notes: dict[str, Any]) -> Checkpoint:
    policy, (own_game, history) = model.policy, game_of(model.observation_space, model.action_space)
    if own_game.id != game.id:
        raise TrickgymError(f"the model plays {own_game.id}, not {game.id}")
    if isinstance(policy, SuitPolicy):
        return replace(policy.mlp_extractor.network.checkpoint([game]), training=notes)
    plain = type(policy) is MaskableActorCriticPolicy and type(policy.features_extractor) is FlattenExtractor
    if not plain or history or policy.activation_fn not in ACTIVATIONS or model.get_vec_normalize_env():
        raise TrickgymError(
            "export takes SuitPolicy, or MlpPolicy with Tanh or ReLU on plain observations without history; "
            "as_agent takes any model"
        )
    hidden = [layer for layer in policy.mlp_extractor.policy_net if isinstance(layer, nn.Linear)]
    shape = FlatShape(tuple(layer.out_features for layer in hidden), ACTIVATIONS[policy.activation_fn])
    return Checkpoint((game,), shape, flat_weights([*hidden, policy.action_net]), notes)


def export(model: MaskablePPO, path: str | os.PathLike[str], game: str | Game | None = None, **options: object) -> None:
    """Save the model's policy as a checkpoint, which plays without torch and loads without running code.

    The checkpoint records the rules of the model's environment. Give `game` and `options` if it has none.
    """
    env = _check(model).get_env()
    if game is None:
        if env is None or not env.has_attr("game"):
            raise TrickgymError(
                "the model has no trickgym environment to tell its rules; give the game and its options"
            )
        game = env.get_attr("game", 0)[0]
    to_checkpoint(model, trickgym.game(game, **options), {"algo": "sb3", "steps": model.num_timesteps}).save(path)
