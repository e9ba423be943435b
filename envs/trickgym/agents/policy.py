"""A trained network as an agent. It needs no torch."""

import hashlib
import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from trickgym.agents.base import BatchAgent
from trickgym.core.game import Game
from trickgym.engine.jit import Kernel
from trickgym.engine.rng import Rng, uniform
from trickgym.networks.checkpoint import Checkpoint, covers, describe_options, options_apart
from trickgym.networks.graph import FlatShape, Shape
from trickgym.networks.runner import Runner
from trickgym.support.arrays import Floats, Ints, Rows
from trickgym.support.errors import TrickgymError

Logits = NDArray[np.float32]


@Kernel
def _sample(logits: Logits, masks: Rows, rng: Rng, greedy: bool, actions: Ints, log_probs: Logits) -> None:
    legal = np.zeros(masks.shape[1] + 1, np.uint64)
    for row in range(len(masks)):
        size = 0
        for action in range(masks.shape[1]):  # listing them takes no branch, which would be mispredicted
            legal[size], size = action, size + (masks[row, action] != 0)
        choice, top, total = legal[0] if size else np.uint64(0), -math.inf, 0.0
        for place in range(size):
            if logits[row, legal[place]] > top:
                choice, top = legal[place], logits[row, legal[place]]
        for place in range(size):
            weight = math.exp(logits[row, legal[place]] - top)
            total += weight
            if not greedy and uniform(rng) * total < weight:
                choice = legal[place]
        actions[row], log_probs[row] = choice, logits[row, choice] - top - math.log(total)


@Kernel
def _softmax(logits: Logits, masks: Rows, probabilities: Floats) -> None:
    for row in range(len(masks)):
        top, total = -math.inf, 0.0
        for action in range(masks.shape[1]):
            top = max(top, logits[row, action]) if masks[row, action] else top
        for action in range(masks.shape[1]):
            if masks[row, action]:
                probabilities[row, action] = math.exp(logits[row, action] - top)
                total += probabilities[row, action]
        for action in range(masks.shape[1]):
            if masks[row, action]:
                probabilities[row, action] /= total


def sample(logits: Logits, masks: Rows, rng: Rng, greedy: bool = False) -> tuple[Ints, Logits]:
    """A legal action for each row, whatever the logits hold, and the log of its probability."""
    if logits.shape != masks.shape:
        raise TrickgymError(f"the logits have shape {logits.shape}, but the masks {masks.shape}")
    actions, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    _sample(np.ascontiguousarray(logits, np.float32), masks, rng, greedy, actions, log_probs)
    return actions, log_probs


class NetworkAgent(BatchAgent):
    """An agent with logits. It samples its moves, or takes the likeliest if `deterministic`."""

    deterministic, is_pure = False, True

    def identify_by(self, content: bytes) -> None:
        self._digests = [hashlib.sha256(content + bytes([greedy])).hexdigest() for greedy in (False, True)]

    @property
    def fingerprint(self) -> str:
        """What a league knows it by."""
        return self._digests[self.deterministic]

    @abstractmethod
    def logits(self, observations: Rows) -> Logits:
        """The network's output for every action, legal or not."""

    def choose(self, observations: Rows, masks: Rows) -> Ints:
        actions, choices = masks.argmax(axis=1), np.flatnonzero(masks.sum(axis=1) > 1)
        if len(choices):
            logits = self._checked_logits(observations[choices], masks[choices])
            actions[choices] = sample(logits, masks[choices], self.rng, self.deterministic)[0]
        return actions

    def likeliest(self, observations: Rows, masks: Rows) -> Ints:
        return sample(self._checked_logits(observations, masks), masks, self.rng, greedy=True)[0]

    def weigh(self, observations: Rows, masks: Rows) -> Floats:
        return (super().weigh if self.deterministic else self.prefer)(observations, masks)

    def prefer(self, observations: Rows, masks: Rows) -> Floats:
        probabilities = np.zeros(masks.shape)
        if len(masks):
            _softmax(self._checked_logits(observations, masks), masks, probabilities)
        return probabilities

    def _checked_logits(self, observations: Rows, masks: Rows) -> Logits:
        self.check_history(observations)
        logits = np.ascontiguousarray(self.logits(observations), np.float32)
        if logits.shape != masks.shape:
            raise TrickgymError(f"the network of {self.name} gave logits of shape {logits.shape}, not {masks.shape}")
        if not np.isfinite(logits).all() and not np.isfinite(logits[masks != 0]).all():
            raise TrickgymError(f"the network of {self.name} gave a logit that is not a finite number")
        return logits


class TrainedAgent(NetworkAgent):
    """A stored policy. It knows the `settings` that it was trained under, and refuses others unless `any_options`."""

    def __init__(
        self,
        name: str,
        settings: Sequence[Game],
        content: bytes,
        game: Game,
        seed: int | None,
        deterministic: bool,
        any_options: bool,
    ) -> None:
        super().__init__(name, game, seed)
        self.settings, self.deterministic, self.any_options = settings, deterministic, any_options
        self.check_rules(game)
        self.identify_by(content)

    def for_game(self, game: Game, seed: int | None) -> Self:
        self.check_rules(game)
        return super().for_game(game, seed)

    def check_rules(self, game: Game) -> None:
        if self.settings[0].id != game.id:
            raise TrickgymError(f"{self.name} was trained for {self.settings[0].id}, not {game.id}")
        if not self.any_options and not covers(self.settings, game):
            nearest = min(self.settings, key=lambda own: len(options_apart(own, game)))
            trained, asked = options_apart(nearest, game), options_apart(game, nearest)
            among = f" (the nearest of its {len(self.settings)} settings)" * (len(self.settings) > 1)
            raise TrickgymError(
                f"{self.name} was trained with {describe_options(trained)}{among}, not with {describe_options(asked)}. "
                "Give those options, or play it anyway with any_options=True (--any-options)"
            )


class CheckpointAgent(TrainedAgent):
    """A checkpoint as an agent. `prepare` makes its network ready."""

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
        weights = b"".join(checkpoint.weights[name].tobytes() for name in sorted(checkpoint.weights))
        super().__init__(
            name, checkpoint.settings, weights, game, seed, deterministic or checkpoint.greedy, any_options
        )
        self.checkpoint = checkpoint
        self.prepare()

    @abstractmethod
    def prepare(self) -> None: ...


class PolicyAgent(CheckpointAgent):
    """A checkpoint of a built-in network."""

    @property
    def breaks_no_ties(self) -> bool:  # type: ignore[override]
        return not self.deterministic

    def prepare(self) -> None:
        shape = cast(Shape | FlatShape, self.checkpoint.shape)
        self._runner, self.treats_suits_alike = (
            Runner(self.game, shape, self.checkpoint.weights),
            isinstance(shape, Shape),
        )

    def logits(self, observations: Rows) -> Logits:
        return self._runner.logits(self.game.rows(observations, ndim=2), self.threads)
