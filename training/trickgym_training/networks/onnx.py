"""Policies as ONNX files."""

import logging
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor, nn

from trickgym import Game, TrickgymError
from trickgym.agents.onnx import INPUT, OnnxRunner, write_notes
from trickgym.support import files
from trickgym.support.errors import require
from trickgym_training.networks.agent import find_checkpoint
from trickgym_training.networks.network import Network, network_of
from trickgym_training.networks.probing import answers, check_rows, eagerly, sample_observations, tolerance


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
    failure = f"cannot export the network {network.settings.module} to ONNX"
    if any(isinstance(part, torch.jit.ScriptModule) for part in network.modules()):
        raise TrickgymError(
            f"{failure}: it has scripted parts; "
            "export it with the environment variable PYTORCH_JIT=0, which leaves them as they were written"
        )
    check_rows(network)
    observations = sample_observations(rules, network.history, 64)
    wanted = answers(network, observations)
    names = [name for name in wanted if name != "values" or checkpoint.values == "head"]
    try:
        with _quietly(), _len_as_shape(network), eagerly(), torch.no_grad():
            program: Any = torch.onnx.export(
                _Exported(network, names).float().eval(),  # onnxruntime lacks most operations in other precisions
                (observations[:3].float(),),
                input_names=[INPUT],
                output_names=names,
                dynamic_shapes=({0: torch.export.Dim("rows", min=2)},),  # torch 2.9 sets one row apart; ONNX does not
                dynamo=True,
                verbose=False,
            )
    except Exception as error:
        raise TrickgymError(f"{failure}: {_first_cause(error)}") from error
    model = program.model_proto
    if not model.graph.input[0].type.tensor_type.shape.dim[0].dim_param:
        raise TrickgymError(
            f"{failure}: it uses the number of rows as a Python int, which fixes that number. "
            "Pass tensor.shape[0] straight to torch, and do not loop over the rows"
        )
    for node in model.graph.node:
        del node.metadata_props[:]  # they quote the source, with its paths
    for key, value in (("game", rules.id), ("trickgym", write_notes(checkpoint, network.history))):
        model.metadata_props.add(key=key, value=value)
    data = model.SerializeToString()
    exported = OnnxRunner("the ONNX file", data).outputs(observations.numpy(), 1)
    most = 10 * tolerance(wanted["logits"])
    for name in names:
        if not np.allclose(exported[name], wanted[name].cpu().numpy(), most, most):
            raise TrickgymError(f"{failure}: the file would give other {name} than the network does")
    files.write(path, data)


def _first_cause(error: BaseException) -> str:
    """An error and the last line outside torch that led to it, without the exporter's advice to its developers."""
    if error.__cause__:
        return _first_cause(error.__cause__)
    stack = traceback.extract_tb(error.__traceback__)
    frames = [own for own in stack if not own.filename.startswith(torch.__path__[0])]
    place = f", at `{frames[-1].line}` in {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
    return f"{type(error).__name__}: " + str(error).strip().partition("\n\n")[0] + place


@contextmanager
def _len_as_shape(network: Network) -> Iterator[None]:
    """Python's `len` gives an int, which would fix the number of rows. In the network's files, it gives `shape[0]`."""

    def length(value: Any) -> Any:
        return value.shape[0] if isinstance(value, Tensor) else len(value)

    sources = {kind.__module__ for part in network.module.modules() for kind in type(part).__mro__}
    with ExitStack() as stack:
        for name in sources & sys.modules.keys():
            if name.partition(".")[0] not in ("torch", "builtins"):
                stack.enter_context(patch.object(sys.modules[name], "len", length, create=True))
        yield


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
