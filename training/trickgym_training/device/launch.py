"""Running a row kernel on tensors."""

from typing import Any

import torch

from trickgym.engine.jit import Compilable, RowKernel
from trickgym_training.device.states import TensorStates

NUMBERS = (bool, int, float)


def launch(kernel: RowKernel, game: Compilable | None, rows: int, *arguments: Any) -> None:
    """Run `kernel` for each of `rows` rows. Its arrays are contiguous tensors and `TensorStates` on one device."""
    kernel[game](rows, *[argument if type(argument) in NUMBERS else _array(argument) for argument in arguments])


def check(device: torch.device | str) -> None:
    """Wait for the kernels that were launched on `device`, and raise what any of them raised."""


def _array(argument: torch.Tensor | TensorStates) -> Any:
    if isinstance(argument, TensorStates):
        return argument.numpy()
    if not argument.is_contiguous():
        raise ValueError(f"a kernel takes contiguous tensors, not one with the strides {argument.stride()}")
    return argument.detach().numpy() if argument.requires_grad else argument.numpy()
