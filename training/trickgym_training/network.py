"""The suit-sharing network in torch, and the critic that sees all hands."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from trickgym import Game
from trickgym.agents import network
from trickgym.agents.network import Shape
from trickgym.engine.cards import SUITS

CRITIC_SUIT_WIDTH, CRITIC_TABLE_WIDTH = 32, 64


def linear(inputs: int, outputs: int, generator: torch.Generator | None, gain: float = 1.0) -> nn.Linear:
    """A layer whose first weights come from `generator`, not from torch's global random state."""
    layer = nn.utils.skip_init(nn.Linear, inputs, outputs)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5, generator=generator)
    nn.init.zeros_(layer.bias)
    return layer


class Policy(nn.Module):
    """The part that a checkpoint holds. It takes observations as the environments give them."""

    def __init__(self, game: Game, shape: Shape, generator: torch.Generator | None = None) -> None:
        super().__init__()
        self.game, self.shape = game, shape
        gains = {"suit_out": 0.01, "table_out": 0.01} | {f"pool_{block}": 0.5 for block in range(shape.depth)}
        sizes = network.layer_sizes(game, shape)
        self.layers = nn.ModuleDict({name: linear(*sizes[name], generator, gains.get(name, 1.0)) for name in sizes})

    @property
    def _backend(self) -> network.Backend:
        return network.Backend(lambda name, x: self.layers[name](x), torch.relu_, lambda parts: torch.cat(parts, -1))

    def encode(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        blocks = network.split(self.game, observations)
        return network.encode(self._backend, self.shape, *(block.float().contiguous() for block in blocks))

    def logits(self, suits: Tensor, table: Tensor) -> Tensor:
        return network.logits(self._backend, self.game, suits, table)

    def forward(self, observations: Tensor) -> Tensor:
        return self.logits(*self.encode(observations))

    def export(self) -> dict[str, NDArray[np.float32]]:
        return {name: weights.detach().cpu().numpy().copy() for name, weights in self.layers.state_dict().items()}

    def restore(self, weights: dict[str, NDArray[np.float32]]) -> None:
        self.layers.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


class ActorCritic(nn.Module):
    """The policy, and a value head that adds the hidden cards to the policy's features."""

    def __init__(self, game: Game, shape: Shape, generator: torch.Generator) -> None:
        super().__init__()
        self.policy = Policy(game, shape, generator)
        self.hands_in = linear(game.hands_size // SUITS, CRITIC_SUIT_WIDTH, generator)
        self.suits_in = linear(shape.suit_width, CRITIC_SUIT_WIDTH, generator)
        self.pool = linear(CRITIC_SUIT_WIDTH + shape.table_width, CRITIC_TABLE_WIDTH, generator)
        self.value_out = linear(CRITIC_TABLE_WIDTH, 1, generator, 0.1)

    def forward(self, observations: Tensor, hands: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and values."""
        suits, table = self.policy.encode(observations)
        all_seen = torch.relu_(self.hands_in(hands.float().view(len(hands), SUITS, -1)) + self.suits_in(suits))
        values = self.value_out(torch.relu_(self.pool(torch.cat([all_seen.sum(1), table], -1))))
        return self.policy.logits(suits, table), values[:, 0]
