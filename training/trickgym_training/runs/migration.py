"""Carrying on from what earlier releases stored."""

import numpy as np
import torch

from trickgym.networks.graph import Layer
from trickgym_training.networks.suit import SuitLayers
from trickgym_training.runs.capture import StateDict, Tree
from trickgym_training.runs.config import Config

SOAP_PARTS = ("mean", "square", "left", "right", "left_basis", "right_basis")

# The keys of [ppo] that a game's shipped recipe has changed: what each was, and what it is now.
RETUNED = {
    "okinawa-v0": {
        "rollout_steps": (48, 24),
        "minibatch": (4096, 6144),
        "learning_rate": (0.012, 0.015),
        "thinning": (2, 3),
    }
}


def with_earlier_recipe(wanted: Config, stored: Config) -> Config:
    """A folder keeps what was settled when it began: agents' versions, standings, and a recipe's earlier settings."""
    settled: dict[str, object] = {"agent_versions": stored.agent_versions}
    if wanted.network.standings is None:
        settled["network"] = wanted.network.model_copy(update={"standings": stored.network.standings})
    wanted = wanted.model_copy(update=settled)
    changes = RETUNED.get(stored.game, {})
    pairs = {key: (getattr(stored.ppo, key), getattr(wanted.ppo, key)) for key in changes}
    if any(pair == (changes[key][1],) * 2 for key, pair in pairs.items()):  # it was begun from today's recipe
        return wanted
    kept = {key: pair[0] for key, pair in pairs.items() if pair == changes[key]}
    return wanted.model_copy(update={"ppo": wanted.ppo.model_copy(update=kept)})


def tree_of_version_1(config: Config, steps: int, arrays: dict[str, np.ndarray]) -> Tree:
    """That state held tensors under their layers' names. It kept no tables, so new ones start, as they did then."""
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    if config.algo == "sb3":
        return StateDict(tensors)
    graph = SuitLayers(config.rules, config.network.shape, sees_hands=True).plan.graph
    layers = [name for name, node in graph.items() if isinstance(node, Layer)]
    soap = [{part: tensors[f"{name}.{part}"] for part in SOAP_PARTS} | {"step": tensors["steps"]} for name in layers]
    return {
        "policy": StateDict({f"module.matrices.{name}": tensors[f"{name}.weights"] for name in layers}),
        "optimizer": StateDict(state=dict(enumerate(soap))),
        "collector": StateDict(steps=steps, ends=steps, arrangement=None),
    }
