"""All that a run needs to carry on, as a safetensors file. Nothing is pickled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trickgym import TrickgymError
from trickgym.networks.checkpoint import Checkpoint
from trickgym.support.tensors import pack_tensors, unpack_tensors
from trickgym.support.errors import check_version, whole_number
from trickgym_training.runs.config import MOST_STEPS, Config
from trickgym_training.runs.recipes import read_config

FORMAT_VERSION = 1


@dataclass
class RunState:
    """A run between two stages. Tables and random numbers are not kept: each stage makes its own from the seed."""

    config: Config
    steps: int = 0
    seconds: float = 0.0
    curve: list[tuple[int, float]] = field(default_factory=list)  # steps, and points a deal in the checks
    tensors: dict[str, np.ndarray] = field(default_factory=dict)

    def keep(self, live: Mapping[str, Tensor]) -> None:
        self.tensors = {name: tensor.detach().cpu().numpy().copy() for name, tensor in live.items()}

    def restore(self, live: Mapping[str, Tensor]) -> None:
        """Copy the kept tensors into a learner's own."""
        for name, tensor in live.items():
            kept = self.tensors.get(name)
            if kept is None or kept.shape != tensor.shape or not np.isfinite(kept).all():
                raise TrickgymError(f"the run's state is broken: it needs finite {name} of shape {tuple(tensor.shape)}")
            tensor.detach().copy_(torch.tensor(kept))

    def to_bytes(self) -> bytes:
        progress = {"steps": self.steps, "seconds": self.seconds, "curve": self.curve}
        metadata = {"format": "run", "version": FORMAT_VERSION, "config": self.config.model_dump(), **progress}
        return pack_tensors(self.tensors, metadata)

    @classmethod
    def from_bytes(cls, data: bytes, source: object) -> "RunState":
        tensors, stored = unpack_tensors(data, source, "run's state")
        try:
            check_version(stored, "run", FORMAT_VERSION)
            curve = [(_steps(steps), float(score)) for steps, score in stored["curve"]]
            if not 0 <= stored["seconds"] < np.inf:
                raise TrickgymError(f"its seconds are {stored['seconds']}")
            return cls(read_config(stored["config"]), _steps(stored["steps"]), stored["seconds"], curve, tensors)
        except KeyError as error:
            raise TrickgymError(f"cannot resume from {source}: its metadata lacks {error}") from error
        except (TypeError, ValueError, OverflowError) as error:
            raise TrickgymError(f"cannot resume from {source}: {error}") from error


def _steps(value: Any) -> int:
    return whole_number("its steps", value, 0, 2 * MOST_STEPS)
