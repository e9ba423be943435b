"""The suit-sharing network in torch, with a value head."""

import threading
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trickgym import Game
from trickgym.engine.cards import SUITS
from trickgym.networks import graph
from trickgym.networks.checkpoint import Weights
from trickgym.networks.graph import Graph, Input, Layer, Shape
from trickgym.networks.plan import Plan, split_matrices
from trickgym.networks.standings import standings_size, with_standings
from trickgym_training.networks import backward

CRITIC_WIDTH = 64
GAINS = {"suit_out": 0.01, "table_out": 0.01, "value": 0.1}


def critic_graph(game: Game, shape: Shape, sees_hands: bool) -> Graph:
    """The value head, on the policy's last features. All hands may follow the observation in the input."""
    suits, layers = f"suits_{shape.depth}", Graph()
    if sees_hands:
        start = game.observation_size + shape.standings * standings_size(game)
        layers["hands"] = Input(start, game.hands_size // SUITS, SUITS)
        layers["critic_known"] = Layer(suits, CRITIC_WIDTH, SUITS)
        layers["critic_suits"] = Layer("hands", CRITIC_WIDTH, SUITS, plus="critic_known", relu=True)
    layers["critic_table"] = Layer(f"table_{shape.depth}", CRITIC_WIDTH)
    layers["critic_pool"] = Layer("critic_suits" if sees_hands else suits, CRITIC_WIDTH, plus="critic_table", relu=True)
    layers["value"] = Layer("critic_pool", 1)
    return layers


class SuitLayers:
    """The network as a function of one flat array of parameters, laid out for the compiled kernels."""

    def __init__(self, game: Game, shape: Shape, sees_hands: bool) -> None:
        self.game, self.shape, self.policy = game, shape, graph.policy_graph(game, shape)
        self.plan = Plan(self.policy | critic_graph(game, shape, sees_hands))
        places = {name: self.plan.places(name) for name in self.plan.graph if name in GAINS}
        self.places = np.hstack([graph.logits(game, places, np.concatenate), places["value"][:, 0]])

    def initial(self) -> Tensor:
        flat = torch.zeros(self.plan.parameters)
        for name, matrix in self.plan.matrices(flat).items():
            gain, weights = GAINS.get(name, 0.5 if "pool" in name else 1.0), matrix[1:]
            weights.copy_(torch.randn(weights.shape) * gain / len(weights) ** 0.5)
        return flat

    def compiled(self, flat: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        rows = features.to(torch.int8).contiguous().numpy()
        rows = with_standings(self.game, rows) if self.shape.standings else rows
        logits, values = backward.run(self.plan, self.places, flat, rows).split(self.game.num_actions, 1)
        return logits, values[:, 0]

    def dense(self, matrices: Mapping[str, Tensor], features: Tensor) -> tuple[Tensor, Tensor]:
        """The same as `compiled`, in torch's own operations, for any device and for export."""
        if self.shape.standings:
            floats = partial(torch.as_tensor, dtype=torch.float32, device=features.device)
            features = with_standings(self.game, features, torch.cat, floats)
        values = graph.run(self.plan.graph, split_matrices(matrices), features.to(matrices["value"]))
        return graph.logits(self.game, values, torch.cat), values["value"][:, 0, 0]

    def policy_weights(self, matrices: Mapping[str, Tensor]) -> Weights:
        """What a checkpoint holds: all but the value head."""
        weights = split_matrices(matrices)
        return {name: weights[name].detach().cpu().float().numpy().copy() for name in graph.weight_shapes(self.policy)}

    @torch.no_grad()
    def load_policy(self, matrices: Mapping[str, Tensor], weights: Weights) -> None:
        """A policy that had no standings starts by ignoring them."""
        views = split_matrices(matrices)
        for name, array in weights.items():
            views[name].zero_()[: len(array)] = torch.tensor(array)


def can_compile(parameter: Tensor, features: Tensor) -> bool:
    """The kernels take only zeros and ones."""
    is_traced = torch.compiler.is_compiling() or torch.jit.is_tracing()
    if is_traced or not parameter.is_cpu or parameter.dtype != torch.float32 or features.requires_grad:
        return False
    return features.dtype in (torch.int8, torch.bool) or bool((features == features.bool()).all())


class _Flat(torch.autograd.Function):
    """The flat array that the layers' matrices are views of, as a function of them."""

    @staticmethod
    def forward(ctx: Any, network: "SuitNetwork", *matrices: Tensor) -> Tensor:
        ctx.views = network.views
        return network.flat.detach()

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        return None, *(slopes.as_strided(*view) for view in ctx.views)


class SuitNetwork(nn.Module):
    """Each layer is one parameter: a row of biases, and then its weights, inputs × outputs.

    With `sees_hands` the critic is asymmetric, and all hands follow the observation in the input.
    """

    _tying = threading.Lock()

    def __init__(
        self,
        game: Game,
        suit_width: int = 64,
        table_width: int = 128,
        depth: int = 1,
        standings: bool = False,
        sees_hands: bool = False,
    ):
        super().__init__()
        self.shape, self.sees_hands = Shape(suit_width, table_width, depth, standings), sees_hands
        self.layers = SuitLayers(game, self.shape, sees_hands)
        self.flat = self.layers.initial()
        self.matrices = nn.ParameterDict(list(self.layers.plan.matrices(self.flat).items()))
        self.views = [(own.shape, own.stride(), own.storage_offset()) for own in self.matrices.values()]

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        matrices = list(self.matrices.parameters())
        if not can_compile(matrices[0], features):
            return self.layers.dense(dict(self.matrices), features)
        with self._tying:
            start, size = self.flat.data_ptr(), self.flat.element_size()
            if any(
                own.data_ptr() not in (0, start + view[2] * size)
                for own, view in zip(matrices, self.views, strict=True)
            ):
                self._tie()
        return self.layers.compiled(_Flat.apply(self, *matrices) if torch.is_grad_enabled() else self.flat, features)

    def _tie(self) -> None:
        """Copying or moving a module gives each parameter memory of its own."""
        self.flat = torch.zeros(self.layers.plan.parameters)
        for name, view in self.layers.plan.matrices(self.flat).items():
            self.matrices[name].data = view.copy_(self.matrices[name].detach())

    def critic_parameters(self) -> list[nn.Parameter]:
        return [matrix for name, matrix in self.matrices.items() if name not in self.layers.policy]

    def policy_weights(self) -> Weights:
        return self.layers.policy_weights(dict(self.matrices))

    def load_policy(self, weights: Weights) -> None:
        self.layers.load_policy(dict(self.matrices), weights)
