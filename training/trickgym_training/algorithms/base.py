"""What an algorithm is, and what a run gives it to work with."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from trickgym import Game, TrickgymError
from trickgym.networks.checkpoint import Checkpoint
from trickgym.networks.plan import TILE
from trickgym_training.common.collector import LONGEST_STAGE, Collector
from trickgym_training.common.memory import Budget
from trickgym_training.common.ranks import Ranks
from trickgym_training.common.replay import Replay
from trickgym_training.common.settings import Settings
from trickgym_training.common.soap import Soap, state_size
from trickgym_training.common.tables import Opponents
from trickgym_training.common.transitions import Columns, Transitions
from trickgym_training.common.workers import side_by_side
from trickgym_training.networks.network import Network, evaluating
from trickgym_training.networks.registry import BUILT_IN, NetworkSettings
from trickgym_training.networks.suit import SuitNetwork

FINE_TUNING_RATE = 0.1  # of the learning rate, for weights that are already trained
LARGEST_GRADIENT = 1.0
WARM_UP_UPDATES = 20
FLOAT_BYTES = 4

Figures = Mapping[str, Tensor | float]
Loss = Callable[[Transitions], Tensor | tuple[Tensor, Figures]]


class Algorithm(Protocol):
    """A class that is made from a `Setup`. The run does the rest: progress, logs, checks, saving and resuming.

    It may have a nested `Settings` class for its section of the config, and `greedy = True` if its policy's outputs
    are action values. Its attributes are saved with the run: numbers, tensors, anything with a `state_dict`, and
    lists and dicts of those. To save something else, give it `state_dict` and `load_state_dict` of its own.
    """

    policy: Network  # what the run scores, and leaves as its checkpoint

    def __init__(self, setup: "Setup") -> None: ...

    def improve(self) -> Figures | None:
        """Collect a rollout, and learn from it. Returns figures to log."""


class Setup:
    """Makes an algorithm's networks, optimizers, collector and replay buffers, as the config asks.

    `progress` runs from 0 to 1. `rng` and torch's generator are seeded before each rollout, so that a resumed run
    draws what an unbroken one does.
    """

    def __init__(
        self,
        games: Sequence[Game],
        settings: Settings,
        network: NetworkSettings,
        against: Opponents,
        start: tuple[str, Checkpoint] | None,
        is_fine_tuning: bool,
        is_gentle: bool,
        seed: int,
        threads: int,
        ranks: Ranks,
    ) -> None:
        self.games, self.game, self.against, self.seed, self.ranks = games, games[0], against, seed, ranks
        self.settings: Any = settings
        self.network_settings, self.start, self.is_fine_tuning = network, start, is_fine_tuning
        self.is_gentle = is_fine_tuning and is_gentle
        self.device, self.progress, self.rng = ranks.device, 0.0, np.random.default_rng(seed)
        self.workers = threads if network.module == "suit" and self.device.type == "cpu" else 1
        self.torch_threads = threads // self.workers  # they would only compete with the workers
        self.budget = Budget(ranks.size)
        self.networks: list[Network] = []
        self.collectors: list[Collector] = []
        self._figures: list[Figures] = []
        self.other_steps = 0  # an algorithm that plays without a collector adds its decisions to this
        self.other_rewards: int | None = None  # and may count here those that were paid

    @property
    def steps(self) -> int:
        """A count that rises with each decision that this rank makes."""
        return self.other_steps + sum(collector.steps for collector in self.collectors)

    @property
    def is_unpaid(self) -> bool:
        """Whether it is known that no decision has had a reward."""
        counts = [own for own in (self.other_rewards, *(each.ends for each in self.collectors)) if own is not None]
        return bool(counts) and not any(counts)

    def begin_rollout(self, steps: int, progress: float) -> None:
        """The run calls this."""
        seeds = np.random.SeedSequence(self.seed, spawn_key=(self.ranks.rank, steps))
        self.rng.bit_generator.state, self.progress, self._figures = np.random.PCG64(seeds).state, progress, []
        self.ranks.seed_torch(int(self.rng.integers(2**63)))

    def mean_figures(self) -> dict[str, float]:
        """The means of what `minimize` was told in this rollout. The run logs them."""
        names = dict.fromkeys(name for figures in self._figures for name in figures)
        return {name: float(np.mean([float(own[name]) for own in self._figures if name in own])) for name in names}

    def between(self, first: float, last: float) -> float:
        """A value that moves linearly over the run. Gentle fine-tuning, which explores little, stays at the last."""
        return last if self.is_gentle else first + self.progress * (last - first)

    def network(self, *, sees_hands: bool = False) -> Network:
        """A new network of the config's kind, with the weights of `start_from` if it names some.

        With `sees_hands` its critic is asymmetric, if its kind can be.
        """
        chosen = self.network_settings
        if chosen.module in BUILT_IN:  # their sizes are known before they take any memory
            with torch.device("meta"):
                self._claim_network(chosen.build(self.game, sees_hands))
        network = Network(chosen.build(self.game, sees_hands), chosen, self.game)
        if chosen.module not in BUILT_IN:
            network.check()  # which also gives lazy layers their weights
            self._claim_network(network)
        if self.start:
            network.load(self.start[1], self.start[0])
        network.to(self.device).check()
        self.networks.append(network)
        return network

    def _claim_network(self, module: nn.Module) -> None:
        size = sum(own.numel() for own in module.parameters())
        optimizer = sum(map(state_size, module.parameters())) if self.settings.optimizer == "soap" else 2 * size
        activations = (
            module.layers.plan.activations // TILE * self.settings.minibatch if isinstance(module, SuitNetwork) else 0
        )
        self.budget.claim(
            f"a network of {size:,} weights",
            "choose a smaller network or minibatch",
            saved=FLOAT_BYTES * (size + optimizer),
            working=FLOAT_BYTES * (2 * self.workers * size + activations),
        )

    def frozen_copy(self, network: Network) -> Network:
        """A copy that does not learn, such as a target network. Renew it with `load_state_dict`."""
        size = FLOAT_BYTES * sum(own.numel() for own in network.parameters())
        self.budget.claim("a copy of the network", "choose a smaller network", saved=size)
        return copy.deepcopy(network).eval().requires_grad_(False)

    def optimizer(self, network: nn.Module, scale: float = 1.0) -> torch.optim.Optimizer:
        """The config's optimizer, at `scale` times its learning rate.

        Each `step` first averages the gradients over the ranks, clips their norm and sets the learning rate.
        """
        learning = [own for own in network.parameters() if own.requires_grad]
        if not learning:
            raise TrickgymError(f"the network {self.network_settings.module} has no parameters to train")
        new = {*network.critic_parameters()} if isinstance(network, Network) else {*learning}
        groups = [
            {"params": [own for own in learning if (own in new) == is_new], "is_new": is_new}
            for is_new in (False, True)
        ]
        optimizer: torch.optim.Optimizer
        if self.settings.optimizer == "soap":
            optimizer = Soap(groups, threads=self.workers)
        else:
            optimizer = torch.optim.Adam(groups, betas=(0.9, 0.99), foreach=True)

        def prepare(*_: object) -> None:
            self._share_and_clip(learning)
            updates = max((int(state["step"]) for state in optimizer.state.values() if state), default=0)
            for group in optimizer.param_groups:
                group["lr"] = scale * self.learning_rate(group["is_new"]) * min((updates + 1) / WARM_UP_UPDATES, 1)

        optimizer.register_step_pre_hook(prepare)
        return optimizer

    def learning_rate(self, is_new: bool = False) -> float:
        """Trained weights wait for the new value head, which no checkpoint holds, and may be treated gently."""
        first, last = self.settings.learning_rate, self.settings.final_learning_rate
        rate = first + self.progress * (last - first)
        if is_new or not self.is_fine_tuning:
            return rate
        if self.is_gentle:
            return rate * FINE_TUNING_RATE * min(0.1 + 9 * self.progress, 1)
        return rate * min(0.01 + 20 * self.progress, 1)

    def _share_and_clip(self, parameters: list[nn.Parameter]) -> None:
        parameters = parameters if self.ranks.size > 1 else [own for own in parameters if own.grad is not None]
        parts = [torch.zeros_like(own) if own.grad is None else own.grad.to_dense() for own in parameters]
        flat = torch.cat([part.reshape(-1) for part in parts]) if parts else torch.zeros(0)
        self.ranks.average(flat)
        flat *= LARGEST_GRADIENT / flat.norm().clamp(min=LARGEST_GRADIENT)
        for own, part in zip(parameters, flat.split([own.numel() for own in parameters]) if parts else (), strict=True):
            own.grad = part.view(own.shape).to(own.dtype)

    def _columns(self, hands: bool) -> Columns:
        if not self.networks:
            raise TrickgymError("make the network before the collector and the replay buffers: it says what they keep")
        return Columns(self.game, self.networks[0].history, hands, self.device)

    def collector(self, *, hands: bool = False, whole_episodes: bool = False) -> Collector:
        """Tables for self-play and the config's opponents. `hands` adds all seats' cards to the transitions."""
        columns, settings = self._columns(hands), self.settings
        held = self.game.most_moves if whole_episodes else self.game.players  # at each table
        self.budget.claim(
            f"rollouts of {settings.rollout:,} decisions",
            "choose fewer tables or rollout_steps",
            saved=settings.tables * (held * columns.dtype.itemsize + LONGEST_STAGE),
            working=settings.rollout * 4 * columns.dtype.itemsize + settings.tables * 8 * sum(columns.bits.values()),
        )
        seed = int(self.rng.integers(2**62))
        collector = Collector(
            self.games,
            self.against,
            columns,
            settings,
            self.workers,
            self.ranks,
            seed,
            whole_episodes,
            self.is_fine_tuning,
        )
        self.collectors.append(collector)
        return collector

    def replay(self, capacity: int, *, reservoir: bool = False) -> Replay:
        columns = self._columns(hands=False)
        self.budget.claim(
            f"a replay buffer of {capacity:,} transitions",
            "choose a smaller one",
            saved=capacity * columns.dtype.itemsize,
        )
        return Replay(columns, capacity, reservoir, self.rng)

    def updates(self, samples_a_decision: float = 1.0) -> range:
        """One for each minibatch that it takes to learn from that many samples for each decision of a rollout."""
        return range(max(round(samples_a_decision * self.settings.rollout / self.settings.minibatch), 1))

    def minibatches(self, batch: Transitions, epochs: int = 1) -> Iterator[Transitions]:
        """`batch` in a new order for each epoch, in as many parts as a whole rollout has minibatches."""
        for _ in range(epochs):
            for rows in np.array_split(self.rng.permutation(len(batch)), len(self.updates())):
                yield batch[rows]

    def minimize(self, optimizer: torch.optim.Optimizer, loss: Loss, batch: Transitions) -> None:
        """One step down `loss(batch)`, which is a mean over the rows, or that and a dict of figures to log.

        The threads each take a part of the batch.
        """
        if self.ranks.any(not len(batch)):
            return
        parameters, parts = [own for group in optimizer.param_groups for own in group["params"]], self._parts(batch)

        @torch.enable_grad()
        def slopes(part: Transitions) -> tuple[Sequence[Tensor | None], Figures]:
            value, figures = found if isinstance(found := loss(part), tuple) else (found, {"loss/total": found})
            figures = {name: own.detach() if isinstance(own, Tensor) else own for name, own in figures.items()}
            return torch.autograd.grad(value * (len(part) / len(batch)), parameters, allow_unused=True), figures

        gradients, figures = zip(*side_by_side(slopes, parts), strict=True)
        for parameter, *shares in zip(parameters, *gradients, strict=True):
            used = [share for share in shares if share is not None]
            parameter.grad = sum(used[1:], used[0]) if used else None
        self._figures += figures
        optimizer.step()

    def predict(self, network: nn.Module, batch: Transitions) -> Tensor:
        """A network's logits for a whole batch, with no gradient."""

        @torch.no_grad()
        def logits(part: Transitions) -> Tensor:
            starts = range(0, max(len(part), 1), self.settings.minibatch)
            return torch.cat([network(part[start : start + starts.step].observation)[0] for start in starts])

        with evaluating(network):
            return torch.cat(side_by_side(logits, self._parts(batch)))

    def _parts(self, batch: Transitions) -> list[Transitions]:
        count = max(min(self.workers, len(batch)), 1)
        return [batch[len(batch) * part // count : len(batch) * (part + 1) // count] for part in range(count)]
