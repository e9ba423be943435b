"""Carrying on from what earlier releases stored."""

from typing import Any

import numpy as np
import torch

from trickgym.networks.graph import Layer
from trickgym_training.algorithms import registry
from trickgym_training.networks.suit import SuitLayers
from trickgym_training.runs.config import Config
from trickgym_training.runs.trees import StateDict, Tree

SOAP_PARTS = ("mean", "square", "left", "right", "left_basis", "right_basis")

# Settings that earlier releases lacked, with the values that say how those trained.
PLAIN_GRADIENT = {"momentum": 0.9, "averaging": 0.0}
UNSTORED = {"ppo": PLAIN_GRADIENT, "mmd": PLAIN_GRADIENT, "rnad": PLAIN_GRADIENT | {"thinning": 0.0}}


def with_unstored_settings(stored: dict[str, Any]) -> dict[str, Any]:
    section = registry.section_of(str(stored.get("algo", registry.DEFAULT)))
    if section not in UNSTORED or not isinstance(stored.get(section), dict):
        return stored
    return stored | {section: UNSTORED[section] | stored[section]}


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
        "collector": StateDict(steps=steps, ends=steps),
    }
