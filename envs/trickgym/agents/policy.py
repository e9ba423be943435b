"""A trained network as an agent. It needs no torch."""

import hashlib
import math
from abc import abstractmethod
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trickgym.agents.base import BatchAgent
from trickgym.core.game import Game
from trickgym.engine.jit import Kernel
from trickgym.engine.rng import Rng, uniform
from trickgym.networks.checkpoint import Checkpoint, binding_options, describe_options
from trickgym.networks.runner import Runner
from trickgym.support.arrays import Floats, Ints, Rows
from trickgym.support.errors import TrickgymError

Logits = NDArray[np.float32]


@Kernel
def _sample(logits: Logits, masks: Rows, rng: Rng, greedy: bool, actions: Ints, log_probs: Logits) -> None:
    for row in range(len(masks)):
        choice, top, total = 0, -math.inf, 0.0
        for action in range(masks.shape[1]):
            if masks[row, action] and (logits[row, action] > top or not masks[row, choice]):
                choice, top = action, logits[row, action]
        for action in range(masks.shape[1]):
            if masks[row, action]:
                weight = math.exp(logits[row, action] - top)
                total += weight
                if not greedy and uniform(rng) * total < weight:
                    choice = action
        actions[row], log_probs[row] = choice, logits[row, choice] - top - math.log(total)


def sample(logits: Logits, masks: Rows, rng: Rng, greedy: bool = False) -> tuple[Ints, Logits]:
    """A legal action for each row, whatever the logits hold, and the log of its probability."""
    if logits.shape != masks.shape:
        raise TrickgymError(f"the logits have shape {logits.shape}, but the masks {masks.shape}")
    actions, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    _sample(np.ascontiguousarray(logits, np.float32), masks, rng, greedy, actions, log_probs)
    return actions, log_probs


class NetworkAgent(BatchAgent):
    """An agent with logits. It samples its moves, or takes the likeliest if `deterministic`."""

    deterministic = False

    @abstractmethod
    def logits(self, observations: Rows) -> Logits:
        """The network's output for every action, legal or not."""

    def choose(self, observations: Rows, masks: Rows) -> Ints:
        actions, choices = masks.argmax(axis=1), np.flatnonzero(masks.sum(axis=1) > 1)
        if len(choices):
            logits = self.logits(observations[choices])
            actions[choices] = sample(logits, masks[choices], self.rng, self.deterministic)[0]
        return actions

    def weigh(self, observations: Rows, masks: Rows) -> Floats:
        logits = np.where(masks, self.logits(observations).astype(float), -np.inf)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)


class PolicyAgent(NetworkAgent):
    """A checkpoint as an agent."""

    def __init__(
        self,
        name: str,
        checkpoint: Checkpoint,
        game: Game,
        seed: int | None = None,
        *,
        deterministic: bool = False,
        any_options: bool = False,
    ) -> None:
        super().__init__(name, game, seed)
        self.checkpoint, self.deterministic, self.any_options = checkpoint, deterministic, any_options
        self._check_rules(game)
        weights = b"".join(checkpoint.weights[name].tobytes() for name in sorted(checkpoint.weights))
        self.fingerprint = hashlib.sha256(weights + bytes([deterministic])).hexdigest()
        self._runner = Runner(game, checkpoint.shape, checkpoint.weights)

    def for_game(self, game: Game, seed: int | None) -> Self:
        self._check_rules(game)
        return super().for_game(game, seed)

    def _check_rules(self, game: Game) -> None:
        settings = self.checkpoint.settings
        if settings[0].id != game.id:
            raise TrickgymError(f"{self.name} was trained for {settings[0].id}, not {game.id}")
        if not self.any_options and not self.checkpoint.covers(game):
            trained = "; ".join(describe_options(binding_options(own)) for own in settings)
            raise TrickgymError(
                f"{self.name} was trained with {trained}, not with {describe_options(binding_options(game))}. "
                "Give those options, or play it anyway with any_options=True (--any-options)"
            )

    def logits(self, observations: Rows) -> Logits:
        return self._runner.logits(self.game.rows(observations, ndim=2))
