"""The suit-sharing network in torch, with a value head."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from trickgym import Game
from trickgym.agents import network
from trickgym.agents.network import Graph, Input, Layer, Shape
from trickgym.engine.cards import SUITS
from trickgym_training import sparse

CRITIC_WIDTH = 64
GAINS = {"suit_out": 0.01, "table_out": 0.01, "value": 0.1}


def critic_graph(game: Game, shape: Shape, sees_hands: bool) -> Graph:
    """The value head, on the policy's last features. All hands may follow the observation in the input."""
    suits, graph = f"suits_{shape.depth}", Graph()
    if sees_hands:
        graph["hands"] = Input(game.observation_size, game.hands_size // SUITS, SUITS)
        graph["critic_known"] = Layer(suits, CRITIC_WIDTH, SUITS)
        graph["critic_suits"] = Layer("hands", CRITIC_WIDTH, SUITS, plus="critic_known", relu=True)
    graph["critic_table"] = Layer(f"table_{shape.depth}", CRITIC_WIDTH)
    graph["critic_pool"] = Layer("critic_suits" if sees_hands else suits, CRITIC_WIDTH, plus="critic_table", relu=True)
    graph["value"] = Layer("critic_pool", 1)
    return graph


class ActorCritic(nn.Module):
    """Logits and a value for each row of features. All its weights are views of one flat parameter."""

    def __init__(self, game: Game, shape: Shape, generator: torch.Generator | None = None, sees_hands: bool = True):
        super().__init__()
        self.game, self.shape = game, shape
        self.plan = sparse.Plan(network.policy_graph(game, shape) | critic_graph(game, shape, sees_hands))
        columns = {name: self.plan.columns(name) for name in ("suit_out", "table_out", "value")}
        self._columns = np.append(network.logits(game, columns, np.concatenate), columns["value"])
        self.flat = nn.Parameter(torch.zeros(self.plan.parameters))
        for name, weights in self.plan.weights(self.flat.detach()).items():
            layer, kind = name.split(".")
            if kind == "weight":
                gain = GAINS.get(layer, 0.5 if "pool" in layer else 1.0)
                weights.copy_(torch.randn(weights.shape, generator=generator) * gain / len(weights) ** 0.5)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        if not (self.flat.is_cpu and self.flat.dtype == torch.float32):
            return self.dense(features)
        outputs = sparse.run(self.plan, self.flat, features, self._columns)
        logits, values = outputs.split(self.game.num_actions, 1)
        return logits, values[:, 0]

    def dense(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The same as `forward`, in torch's own operations, for any device."""
        values = network.run(self.plan.graph, self.plan.weights(self.flat), features.to(self.flat.dtype))
        return network.logits(self.game, values, torch.cat), values["value"][:, 0, 0]

    def warm_up(self) -> None:
        """Compile the kernels, without changing anything."""
        with torch.enable_grad():
            torch.autograd.grad(self(self.flat.new_zeros(1, self.plan.inputs))[1].sum(), self.flat)

    def policy_weights(self) -> dict[str, NDArray[np.float32]]:
        """What a checkpoint holds: all but the value head."""
        weights = self.plan.weights(self.flat.detach().cpu())
        names = network.weight_shapes(network.policy_graph(self.game, self.shape))
        return {name: weights[name].numpy().copy() for name in names}

    def load_policy(self, weights: dict[str, NDArray[np.float32]]) -> None:
        views = self.plan.weights(self.flat.detach())
        for name, array in weights.items():
            views[name].copy_(torch.tensor(array))
