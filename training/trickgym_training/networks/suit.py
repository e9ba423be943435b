"""The suit-sharing network in torch, with a value head."""

import numpy as np
import torch
from torch import Tensor, nn

from trickgym import Game
from trickgym.engine.cards import SUITS
from trickgym.networks import graph
from trickgym.networks.checkpoint import Weights
from trickgym.networks.graph import Graph, Input, Layer, Shape
from trickgym.networks.plan import Plan
from trickgym_training.networks import backward

CRITIC_WIDTH = 64
GAINS = {"suit_out": 0.01, "table_out": 0.01, "value": 0.1}


def critic_graph(game: Game, shape: Shape, sees_hands: bool) -> Graph:
    """The value head, on the policy's last features. All hands may follow the observation in the input."""
    suits, layers = f"suits_{shape.depth}", Graph()
    if sees_hands:
        layers["hands"] = Input(game.observation_size, game.hands_size // SUITS, SUITS)
        layers["critic_known"] = Layer(suits, CRITIC_WIDTH, SUITS)
        layers["critic_suits"] = Layer("hands", CRITIC_WIDTH, SUITS, plus="critic_known", relu=True)
    layers["critic_table"] = Layer(f"table_{shape.depth}", CRITIC_WIDTH)
    layers["critic_pool"] = Layer("critic_suits" if sees_hands else suits, CRITIC_WIDTH, plus="critic_table", relu=True)
    layers["value"] = Layer("critic_pool", 1)
    return layers


class ActorCritic(nn.Module):
    """Logits and a value for each row of features. All its weights are views of one flat parameter."""

    def __init__(self, game: Game, shape: Shape, generator: torch.Generator | None = None, sees_hands: bool = True):
        super().__init__()
        self.game, self.shape, self.policy = game, shape, graph.policy_graph(game, shape)
        self.plan = Plan(self.policy | critic_graph(game, shape, sees_hands))
        places = {name: self.plan.places(name) for name in self.plan.graph if name in GAINS}
        self._places = np.hstack([graph.logits(game, places, np.concatenate), places["value"][:, 0]])
        self.flat = nn.Parameter(torch.zeros(self.plan.parameters))
        for name, matrix in self.plan.matrices(self.flat.detach()).items():
            gain, weights = GAINS.get(name, 0.5 if "pool" in name else 1.0), matrix[1:]
            weights.copy_(torch.randn(weights.shape, generator=generator) * gain / len(weights) ** 0.5)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        if not (self.flat.is_cpu and self.flat.dtype == torch.float32):
            return self.dense(features)
        logits, values = backward.run(self.plan, self._places, self.flat, features).split(self.game.num_actions, 1)
        return logits, values[:, 0]

    def dense(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The same as `forward`, in torch's own operations, for any device."""
        values = graph.run(self.plan.graph, self.plan.weights(self.flat), features.to(self.flat))
        return graph.logits(self.game, values, torch.cat), values["value"][:, 0, 0]

    def warm_up(self) -> None:
        """Compile the kernels, without changing anything."""
        with torch.enable_grad():
            torch.autograd.grad(self(self.flat.new_zeros(1, self.plan.inputs))[1].sum(), self.flat)

    def by_layer(self, flat: Tensor, kind: str) -> dict[str, Tensor]:
        """Views of a tensor like `self.flat`, without its padding, which is the kernels' affair and is never stored."""
        return {f"{name}.{kind}": matrix for name, matrix in self.plan.matrices(flat.detach()).items()}

    def policy_weights(self) -> Weights:
        """What a checkpoint holds: all but the value head."""
        weights = self.plan.weights(self.flat.detach().cpu())
        return {name: weights[name].numpy().copy() for name in graph.weight_shapes(self.policy)}

    def load_policy(self, weights: Weights) -> None:
        views = self.plan.weights(self.flat.detach())
        for name, array in weights.items():
            views[name].copy_(torch.tensor(array))
