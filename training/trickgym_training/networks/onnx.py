"""Policies as ONNX files."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from trickgym import Game, TrickgymError
from trickgym.agents.onnx import INPUT, OnnxRunner, write_notes
from trickgym.support import files
from trickgym.support.errors import blaming, require
from trickgym_training.networks.agent import find_checkpoint
from trickgym_training.networks.network import Network, network_of
from trickgym_training.networks.probing import answers, check_meaning, eagerly, sample_observations, tolerance


class _Exported(nn.Module):
    def __init__(self, network: Network, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, observation: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network.outputs(observation)
        return tuple(outputs[name] for name in self.names)


def export_onnx(
    policy: files.PathLike,
    path: files.PathLike,
    game: str | Game | None = None,
    *,
    trusted: bool = False,
    **options: object,
) -> None:
    """Write a run, a checkpoint or a champion as an ONNX file, which maps any number of observations to logits.

    Any value head and further outputs go in too. A champion needs its `game`, and any unusual rule `options` that the
    file is for. The file is played and compared with the policy before it is written.
    """
    require("onnx", "onnx", "onnxscript", "onnxruntime")
    if files.as_path(path).suffix.lower() != ".onnx":
        raise TrickgymError(f"the file's name must end in .onnx, which is how it is known when loaded; not {path}")
    checkpoint = find_checkpoint(policy, game, trusted, options)
    network, rules = network_of(checkpoint, policy), checkpoint.settings[0]
    if any(isinstance(part, torch.jit.ScriptModule) for part in network.modules()):
        raise TrickgymError(
            f"torch cannot export the scripted parts of the network {network.settings.module}; "
            "export it with the environment variable PYTORCH_JIT=0, which leaves them as they were written"
        )
    check_meaning(network)
    observations = sample_observations(rules, network.history, 64)
    wanted = answers(network, observations)
    names = [name for name in wanted if name != "values" or checkpoint.values == "head"]
    with blaming(f"exporting the network {network.settings.module} to ONNX"), _quietly(), eagerly(), torch.no_grad():
        program = torch.onnx.export(
            _Exported(network, names).float().eval(),  # onnxruntime lacks most operations in other precisions
            (observations[:3].float(),),
            input_names=[INPUT],
            output_names=names,
            dynamic_shapes=({0: torch.export.Dim("rows")},),
            dynamo=True,
            verbose=False,
        )
    model = program.model_proto  # type: ignore[union-attr]
    for node in model.graph.node:
        del node.metadata_props[:]  # they quote the source, with its paths
    for key, value in (("game", rules.id), ("trickgym", write_notes(checkpoint, network.history))):
        model.metadata_props.add(key=key, value=value)
    data = model.SerializeToString()
    exported = OnnxRunner("the ONNX file", data).outputs(observations.numpy(), 1)
    most = 10 * tolerance(wanted["logits"])
    for name in names:
        if not np.allclose(exported[name], wanted[name].cpu().numpy(), most, most):
            raise TrickgymError(
                f"the ONNX form of the network {network.settings.module} gives other {name} than it does"
            )
    files.write(path, data)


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
