"""Any module, built in or a user's, as the trainer uses it."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import trickgym
from trickgym import Game, TrickgymError
from trickgym.networks.checkpoint import Checkpoint, ModuleShape, Weights, as_float32, check_weights
from trickgym.networks.graph import Shape
from trickgym.support.errors import blaming
from trickgym_training.networks.mlp import MLP
from trickgym_training.networks.registry import BUILT_IN, NetworkSettings
from trickgym_training.networks.suit import SuitNetwork

SAMPLE_ROWS = 7  # no game has that many actions or features, so no wrong shape passes by chance


class Network(nn.Module):
    """`network(observation)` gives logits and values, for rows of zeros and ones of any type, on any device.

    `hands` may follow, and is passed on to a critic that sees them.
    """

    def __init__(self, module: nn.Module, settings: NetworkSettings, game: Game) -> None:
        super().__init__()
        self.module: Any = module
        self.settings, self.game = settings, game
        self.history = bool(getattr(module, "history", False))
        self.is_built_in = type(module) in BUILT_IN.values()
        self.sees_hands = type(module) is SuitNetwork and module.sees_hands
        device = next((own.device for own in (*module.parameters(), *module.buffers())), None)
        self.register_buffer("_place", torch.zeros(0, device=device), persistent=False)  # it moves with the module

    def forward(self, observation: Tensor, hands: Tensor | None = None) -> tuple[Tensor, Tensor]:
        if self.sees_hands:
            blank = observation.new_zeros(observation.shape[0], self.game.hands_size) if hands is None else hands
            observation = _join(observation, blank)
        if type(self.module) is SuitNetwork:
            return self.module(observation)
        with blaming(f"the network {self.settings.module}"):
            return self.module(observation.to(self.get_buffer("_place")))

    def critic_parameters(self) -> list[nn.Parameter]:
        """Those that a checkpoint does not hold."""
        return self.module.critic_parameters() if self.is_built_in else []

    def checkpoint(self, settings: Sequence[Game], greedy: bool) -> Checkpoint:
        games = tuple(dict.fromkeys(settings))
        if isinstance(self.module, SuitNetwork | MLP) and self.is_built_in:
            return Checkpoint(games, self.module.shape, self.module.policy_weights(), greedy=greedy)
        shape = ModuleShape(self.settings.module, self.settings.args, self.history)
        return Checkpoint(games, shape, self._own_weights(), greedy=greedy)

    def _own_weights(self) -> Weights:
        weights = {}
        for name, own in self.module.state_dict().items():
            if not isinstance(own, Tensor):
                raise TrickgymError(f"the network {self.settings.module} has a state, {name}, that is not a tensor")
            weights[name] = as_float32(name, (own.float() if own.is_floating_point() else own).cpu().numpy().copy())
        return weights

    def load(self, checkpoint: Checkpoint, source: object) -> None:
        """Take a checkpoint's weights, if they have this network's names and shapes, or lack only standings."""
        own_shape = self.module.shape if self.is_built_in else None
        if isinstance(own_shape, Shape) and checkpoint.shape == own_shape._replace(standings=False):
            self.module.load_policy(checkpoint.weights)
            return
        try:
            check_weights(checkpoint.weights, {k: own.shape for k, own in self.checkpoint([], False).weights.items()})
        except TrickgymError as error:
            raise TrickgymError(f"{source} does not fit the network {self.settings.module}: {error}") from error
        if self.is_built_in and checkpoint.shape != self.module.shape:
            raise TrickgymError(f"{source} does not fit the network: it is {checkpoint.shape}, not {self.module.shape}")
        if self.is_built_in:
            self.module.load_policy(checkpoint.weights)
        else:
            self.module.load_state_dict({name: torch.tensor(own) for name, own in checkpoint.weights.items()})

    @torch.no_grad()
    def check(self) -> None:
        """Refuse a module that does not give finite logits and values of the right shapes, on real observations."""
        name = self.settings.module
        with evaluating(self):
            outputs = self(sample_observations(self.game, self.history))
        wanted = [(SAMPLE_ROWS, self.game.num_actions), (SAMPLE_ROWS,)]
        parts = outputs if isinstance(outputs, tuple | list) else [outputs]
        found = [tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts]
        if found != wanted:
            raise TrickgymError(
                f"the network {name} must return logits of shape (rows, {self.game.num_actions}) and values of shape "
                f"(rows,); for {SAMPLE_ROWS} rows it returned {' and '.join(map(str, found))}"
            )
        for what, part in zip(("logits", "values"), parts, strict=True):
            if not part.is_floating_point() or not part.isfinite().all():
                raise TrickgymError(f"the network {name} returned {what} that are not finite numbers (NaN or infinite)")


def make_network(
    settings: NetworkSettings,
    game: Game,
    *,
    sees_hands: bool = False,
    start: tuple[str, Checkpoint] | None = None,
    device: torch.device | str = "cpu",
) -> Network:
    """A new network that has passed its checks. It takes the weights of `start`, which is a name and a checkpoint."""
    if sees_hands and not settings.can_see_hands:
        raise TrickgymError(f"the network {settings.module} has no critic that can see all hands")
    network = Network(settings.build(game, sees_hands), settings, game)
    network.check()  # which also gives lazy layers their weights
    if start:
        network.load(start[1], start[0])
    network.to(device).check()
    return network


def frozen_copy(network: Network) -> Network:
    """A copy that does not learn, such as a target network. Renew it with `load_state_dict`."""
    return copy.deepcopy(network).eval().requires_grad_(False)


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Afterwards, each part of a user's module is in the mode in which the user left it."""
    modes = [(part, part.training) for part in network.modules()]
    network.eval()
    try:
        yield
    finally:
        for part, was_training in modes:  # outermost first, and through `train`, which a user's class may extend
            if part.training != was_training:
                part.train(was_training)


def _join(left: Tensor, right: Tensor) -> Tensor:
    """NumPy joins rows of bytes several times faster."""
    if left.is_cpu and left.dtype == right.dtype == torch.int8:
        return torch.from_numpy(np.hstack([left.numpy(), right.numpy()]))
    return torch.cat([left, right], 1)


def check_rebuilding(network: Network) -> None:
    """Refuse a module whose class, `args` and `state_dict` are not enough to make it again, as loading will."""
    twin = network_of(network.checkpoint([], False), network.game, "the model, made again from its class and args,")
    observations, logits = sample_observations(network.game, network.history), []
    for own in (network, twin):
        with evaluating(own), torch.no_grad(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            logits.append(own(observations)[0].float().cpu())
    if not torch.allclose(logits[0], logits[1], atol=0.01, rtol=0.01):
        raise TrickgymError(
            f"the network {network.settings.module} gives other logits when it is made again from its class, its args "
            "and its state_dict; give all its args, and keep what it needs in parameters or persistent buffers"
        )


def sample_observations(game: Game, history: bool, rows: int = SAMPLE_ROWS) -> Tensor:
    """Observations from random play, each a move later in its game than the one before."""
    batch, agent = trickgym.make_batch(game, 1, 0, history=history), trickgym.load_agent("random", game, 0)
    steps = [batch.reset()]
    while len(steps) < rows:
        steps.append(batch.step(agent.act_batch(*steps[-1][:2])))
    return torch.from_numpy(np.concatenate([step.observation for step in steps]))


def network_of(checkpoint: Checkpoint, game: Game, source: object) -> Network:
    """A checkpoint's network in torch, ready to play. This imports a user's module, so it must be trusted."""
    settings = NetworkSettings.of(checkpoint.shape)
    with torch.random.fork_rng(devices=[]):
        network = Network(settings.build(game), settings, game)
        network.check()  # which also gives lazy layers their weights
    network.load(checkpoint, source)
    return network.eval().requires_grad_(False)
