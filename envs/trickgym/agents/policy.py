"""A trained network as an agent."""

from typing import Self

import numpy as np

from trickgym.agents.base import BatchAgent
from trickgym.agents.sampling import Logits, sample, softmax
from trickgym.core.game import Game
from trickgym.networks.checkpoint import Checkpoint
from trickgym.networks.runner import Runner
from trickgym.support.arrays import Floats, Ints, Rows
from trickgym.support.errors import TrickgymError


class PolicyAgent(BatchAgent):
    """It samples its moves from the logits of its `runner`, or takes the likeliest if `deterministic`.

    It refuses options that the network was not trained under, unless `any_options`.
    """

    is_pure = True

    def __init__(
        self,
        runner: Runner,
        game: Game,
        seed: int | None = None,
        deterministic: bool = False,
        any_options: bool = False,
    ) -> None:
        super().__init__(runner.name, game, seed)
        self.runner, self.history = runner.for_game(game, any_options), runner.history
        self.deterministic, self.any_options = deterministic or runner.greedy, any_options

    @property
    def checkpoint(self) -> Checkpoint | None:
        return self.runner.checkpoint

    @property
    def fingerprint(self) -> str:
        """What a league knows it by."""
        return self.runner.digests[self.deterministic]

    @property
    def suit_symmetry(self) -> str:  # type: ignore[override]
        if not self.runner.shares_suits:
            return "none"
        return "order" if self.deterministic else "full"

    def for_game(self, game: Game, seed: int | None) -> Self:
        runner = self.runner.for_game(game, self.any_options)
        twin = super().for_game(game, seed)
        twin.runner = runner
        return twin

    def prefer(self, observations: Rows, masks: Rows) -> Floats:
        return softmax(self._logits(observations, masks), masks) if len(masks) else np.zeros(masks.shape)

    def choose(self, observations: Rows, masks: Rows) -> Ints:
        actions, choices = masks.argmax(axis=1), np.flatnonzero(masks.sum(axis=1) > 1)
        if len(choices) < len(masks):
            observations, masks = observations[choices], masks[choices]
        if len(choices):
            actions[choices] = sample(self._logits(observations, masks), masks, self.rng, self.deterministic)[0]
        return actions

    def _logits(self, observations: Rows, masks: Rows) -> Logits:
        self.check_history(observations)
        logits = self.runner.logits(observations, self.threads)
        if logits.shape != masks.shape:
            raise TrickgymError(f"the network of {self.name} gave logits of shape {logits.shape}, not {masks.shape}")
        if not np.isfinite(logits).all() and not np.isfinite(logits[masks != 0]).all():
            raise TrickgymError(f"the network of {self.name} gave a logit that is not a finite number")
        return logits


def checkpoint_of(agent: object) -> Checkpoint | None:
    """The checkpoint that an agent plays, if it plays one."""
    return agent.checkpoint if isinstance(agent, PolicyAgent) else None
