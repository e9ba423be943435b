"""Policies as ONNX files."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import trickgym
from trickgym import Game, TrickgymError
from trickgym.agents import registry
from trickgym.agents.loading import load_checkpoint
from trickgym.agents.onnx import INPUT, OUTPUT, OnnxRunner, write_notes
from trickgym.agents.policy import checkpoint_of
from trickgym.agents.shipped import is_shipped, knows
from trickgym.networks.checkpoint import Checkpoint, covers, describe_settings
from trickgym.support import files
from trickgym.support.errors import blaming, check_flag, require
from trickgym_training.networks.network import Network, network_of, sample_observations


class _Logits(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.module = network.module

    def forward(self, observation: Tensor) -> Tensor:
        return self.module(observation)[0]


def export_onnx(
    policy: files.PathLike,
    path: files.PathLike,
    game: str | Game | None = None,
    *,
    trusted: bool = False,
    **options: object,
) -> None:
    """Write a run, a checkpoint or a champion as an ONNX file, which maps any number of observations to logits.

    A champion needs its `game`, and any unusual rule `options` that the file is for. The file is played and compared
    with the policy before it is written.
    """
    require("onnx", "onnx", "onnxscript", "onnxruntime")
    if files.as_path(path).suffix.lower() != ".onnx":
        raise TrickgymError(f"the file's name must end in .onnx, which is how it is known when loaded; not {path}")
    checkpoint = _find(policy, game, check_flag("trusted", trusted), options)
    rules = checkpoint.settings[0]
    network = network_of(checkpoint, rules, policy)
    network.check()
    observations = sample_observations(rules, network.history, 64)
    with blaming(f"exporting the network {network.settings.module} to ONNX"), _quietly():
        program = torch.onnx.export(
            _Logits(network).eval(),
            (observations[:3].float(),),
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_shapes=({0: torch.export.Dim("rows")},),
            dynamo=True,
            verbose=False,
        )
    model = program.model_proto  # type: ignore[union-attr]
    for node in model.graph.node:
        del node.metadata_props[:]  # they quote the source, with its paths
    notes = write_notes(describe_settings(checkpoint.settings), network.history, checkpoint.greedy)
    for key, value in (("game", rules.id), ("trickgym", notes)):
        model.metadata_props.add(key=key, value=value)
    data = model.SerializeToString()
    exported = OnnxRunner("the ONNX file", data).logits(observations.numpy(), 1)
    if not np.allclose(exported, network(observations)[0].numpy(), atol=1e-3, rtol=1e-3):
        raise TrickgymError(f"the ONNX form of the network {network.settings.module} gives other logits than it does")
    files.write(path, data)


def _find(policy: files.PathLike, game: str | Game | None, trusted: bool, options: dict[str, Any]) -> Checkpoint:
    if game is None:
        if isinstance(policy, str) and registry.find(policy):
            raise TrickgymError(f"say which game's {policy} to export, with game= (--game)")
        if options:
            raise TrickgymError(f"{next(iter(options))} needs the game that it is an option of; give game= (--game)")
        return load_checkpoint(files.as_path(policy), trusted)
    agent = trickgym.load_agent(policy, game, any_options=not options, trusted=trusted, **options)
    if not (checkpoint := checkpoint_of(agent)):
        raise TrickgymError(f"cannot export {policy}: it must be a champion, a run or a checkpoint")
    settings = checkpoint.settings
    if is_shipped(agent) and knows(agent.name, agent.game) and not covers(settings, agent.game):
        return replace(checkpoint, settings=(*settings, agent.game))
    return checkpoint


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of packages that it lacks and of its own internals."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
