"""A plain multilayer perceptron over the whole observation."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from trickgym import Game
from trickgym.networks.checkpoint import Weights, read_shape
from trickgym.networks.graph import FlatShape

ACTIVATIONS = {"relu": torch.relu, "tanh": torch.tanh}


class MLP(nn.Module):
    """The logits and the value share the hidden layers. Its checkpoints play without torch."""

    def __init__(self, game: Game, widths: Sequence[int] = (256, 256), activation: str = "relu") -> None:
        super().__init__()
        self.shape = read_shape(FlatShape(tuple(widths), activation)._asdict())
        self.activation, sizes = ACTIVATIONS[activation], [game.observation_size, *widths]
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.logits, self.value = nn.Linear(sizes[-1], game.num_actions), nn.Linear(sizes[-1], 1)
        with torch.no_grad():
            self.logits.weight *= 0.1  # so that the first policy is nearly uniform

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        for layer in self.hidden:
            observation = self.activation(layer(observation))
        return self.logits(observation), self.value(observation)[:, 0]

    def critic_parameters(self) -> list[nn.Parameter]:
        return list(self.value.parameters())

    def policy_weights(self) -> Weights:
        return flat_weights([*self.hidden, self.logits])

    @torch.no_grad()
    def load_policy(self, weights: Weights) -> None:
        for name, parameter in _by_name([*self.hidden, self.logits]).items():
            parameter.copy_(torch.tensor(weights[name].T))


def _by_name(layers: Sequence[nn.Module]) -> dict[str, nn.Parameter]:
    names = [*(f"hidden_{n}" for n in range(1, len(layers))), "flat_out"]
    return {
        f"{name}.{kind}": own
        for name, layer in zip(names, layers, strict=True)
        for kind, own in layer.named_parameters()
    }


def flat_weights(layers: Sequence[nn.Module]) -> Weights:
    """Hidden linear layers and then the output's, as a checkpoint holds them."""
    return {name: own.detach().cpu().float().numpy().T.copy() for name, own in _by_name(layers).items()}
