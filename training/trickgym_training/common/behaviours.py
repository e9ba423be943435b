"""How a network's outputs become moves while it gathers transitions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from trickgym.agents.sampling import sample
from trickgym.engine.rng import Rng
from trickgym.support.arrays import Ints, Rows


class Moves(NamedTuple):
    action: Ints
    log_prob: np.ndarray
    value: np.ndarray


@dataclass(frozen=True)
class Softmax:
    """Draw from the network's policy. A bare network stands for this."""

    network: nn.Module

    def act(self, observations: Rows, hands: Rows | None, masks: Rows, rng: Rng) -> Moves:
        inputs = [torch.from_numpy(rows) for rows in (observations, hands) if rows is not None]
        outputs, values = (part.float().cpu().numpy() for part in self.network(*inputs))
        return Moves(*self.choose(outputs, masks, rng), values)

    def choose(self, outputs: np.ndarray, masks: Rows, rng: Rng) -> tuple[Ints, np.ndarray]:
        return sample(outputs, masks, rng)


@dataclass(frozen=True)
class EpsilonGreedy(Softmax):
    """Take the legal action with the highest output, or with probability `epsilon` any legal one."""

    epsilon: float

    def choose(self, outputs: np.ndarray, masks: Rows, rng: Rng) -> tuple[Ints, np.ndarray]:
        others = self.epsilon / masks.sum(axis=1, keepdims=True, dtype=np.float32)
        logits = np.log(others.clip(min=1e-30)).repeat(masks.shape[1], axis=1)
        logits[np.arange(len(masks)), sample(outputs, masks, rng, greedy=True)[0]] = np.log(
            1 - self.epsilon + others[:, 0]
        )
        return sample(logits, masks, rng)
